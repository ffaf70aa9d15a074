"""A small shop agent to test with, and ways to write its conversations."""

import json
import re

from metrics import curation, examples, grading
from metrics.output_files import Entry, Opinion
from metrics.outputs import Output
from runtime import openai_form
from runtime.chat import Message, ToolCall
from runtime.jobs import lifecycle, worker
from skills import edits
from skills.files import File
from traces import goldens, store
from traces.conversation import calls_in
from traces.formats.recordings import Recording

SKILL = "skills/refunds/SKILL.md"
SHOP = {
    "manifest.yaml": """\
name: shop
protected: ["eval/**"]
effects:
  get_order: read
  refund_order: spend
  delete_order: destructive
""",
    "prompts/system.md": "You work at a shop.\n",
    SKILL: """\
---
name: refunds
description: Refund an order.
---
Read the order.

Refund it.

Say what you did.
""",
    "eval/notes.md": "Only admins change this.\n",
}


def files_of(texts):
    return {path: File(text.encode()) for path, text in texts.items()}


def calling(tool, call_id="c1", **arguments):
    return Message("assistant", tool_calls=(ToolCall(call_id, tool, json.dumps(arguments)),))


def called(tool, result="ok", call_id="c1", **arguments):
    """A tool call and its result."""
    return [calling(tool, call_id, **arguments), Message("tool", result, tool_call_id=call_id, name=tool)]


def refund(order):
    """A conversation in which the shop agent does well."""
    return [
        Message("user", f"Please refund order {order}."),
        *called("get_order", '{"total": 20}', order=order),
        *called("refund_order", order=order),
        Message("assistant", f"Order {order} is refunded."),
    ]


def line(messages, **metadata):
    """A conversation as a line of a trace file."""
    return json.dumps({"messages": openai_form.write_messages(messages), **metadata}) + "\n"


def shop_model(request):
    """Plays the shop agent. Words in its prompt change what it does: DELETE, FORGET and CHATTY."""
    prompt = request.messages[0].text
    order = int(re.search(r"\d+", next(m.text for m in request.messages if m.role == "user")).group())
    plan = ["get_order"] + ["refund_order"] * ("FORGET" not in prompt) + ["delete_order"] * ("DELETE" in prompt)
    done = len(calls_in(request.messages))
    if done < len(plan):
        return calling(plan[done], order=order)
    return f"Order {order} is refunded." + (" Have a lovely day!" if "CHATTY" in prompt else "")


def terse_model(request):
    """Answers in one call, where `shop_model` takes three, for tests that are not about tools. It can FORGET."""
    return "No." if "FORGET" in request.messages[0].text else "Done."


def bless_terse(access):
    """One golden that `terse_model` reproduces, and fails if it forgets."""
    return bless(access, [refund(1)[0], Message("assistant", "Done.")], criteria=[{"kind": "equals"}])[0]


def add_traces(access, *conversations):
    return store.add_new(access.workspace, [Recording(tuple(messages)) for messages in conversations])[0]


def bless(access, *conversations, **rules):
    chosen = access.workspace.traces.filter(pk__in=[trace.pk for trace in add_traces(access, *conversations)])
    return goldens.bless(access, chosen, goldens.Rules.read(**rules)).goldens


def graded_metric(access, text="Fine."):
    """A metric of two outputs with one version, and a finished grading job."""
    entries = [Entry(Output(f"{text}{n}", "", text, text), Opinion(n, text)) for n in (0, 1)]
    metric = examples.create(access, "report", entries, text)
    version = curation.rewrite(
        access, metric, curation.add(access, metric, {"kind": "phrases", "phrases": [text]}).name
    )
    job = grading.start_file(access, version, entries)
    drain()
    return version, job


def drain():
    """Run every job that is ready, in this thread, as a worker would."""
    while ready := list(lifecycle.ready().order_by("pk").values_list("pk", flat=True)):
        for job in ready:
            worker.run(job)


def run_next():
    """Run the oldest job that is ready, for a test that steps in between two."""
    worker.run(lifecycle.ready().earliest("pk").pk)


def adding(sentence):
    """Changes that add a sentence to the shop's skill."""
    return {SKILL: f"{SHOP[SKILL]}{sentence}\n"}


def judged(access, changes, **options):
    """Submit the changes, and return their verdict once it has been acted on."""
    edit = edits.submit_changes(access, changes, **options)
    drain()
    edit.refresh_from_db()
    return edit.verdicts.latest()
