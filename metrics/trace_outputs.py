"""A trace, or any conversation, as an output to grade."""

import json
from collections.abc import Sequence
from dataclasses import replace

from metrics.digests import digest_of
from metrics.outputs import Output
from metrics.tables import text_of
from runtime import openai_form
from runtime.chat import Message
from traces import conversation
from traces.models import Trace
from workspaces.text import one_line


def output_of(trace: Trace, pack: str) -> Output:
    output = output_from(str(trace.pk), trace.conversation, pack)
    task, context = trace.metadata.get("task_id"), trace.metadata.get("context")
    output = replace(output, context=context) if isinstance(context, dict) else output
    return output if task is None else replace(output, task_id=one_line(text_of(task), 200))


def output_from(id: str, messages: Sequence[Message], pack: str) -> Output:
    """The trace pack grades all that an agent did. The others grade its final answer."""
    asked = next((message.text for message in messages if message.role == "user"), "")
    whole = json.dumps(openai_form.write_messages(messages), ensure_ascii=False)
    return Output(id, digest_of(asked)[:16], asked, whole if pack == "trace" else conversation.answer(messages))
