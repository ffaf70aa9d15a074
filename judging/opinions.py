"""Paying for each question once, however many replays ask it and whenever they do."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from judging.models import Opinion
from metrics.digests import digest_of
from runtime import jobs, judge_calls, llm
from runtime.chat import ChatRequest
from runtime.lookups import LookupFailed
from runtime.models import ModelSetting
from workspaces.errors import PawlError

_CHECK_EVERY = 0.25


@dataclass(frozen=True)
class Answer:
    data: Any
    simulated: bool = False
    cached: bool = False


@dataclass
class _Asking:
    over: threading.Event = field(default_factory=threading.Event)
    outage: PawlError | None = None


_asking: dict[tuple[int, str], _Asking] = {}


def ask(context: jobs.Context, judge: ModelSetting, request: ChatRequest) -> Answer:
    def call() -> Answer:
        reply = judge_calls.ask(llm.Model(context, judge.role, judge), request)
        return Answer(reply.data, reply.simulated)

    sent = [message.text for message in request.messages]
    return once(context, digest_of([str(judge), judge.base_url, sent, request.schema]), call)


def once(context: jobs.Context, question: str, find: Callable[[], Answer]) -> Answer:
    """The stored answer to the question with this digest, or else the one that `find` gives."""
    workspace = context.job.workspace_id
    mine = _Asking()
    while (first := _asking.setdefault((workspace, question), mine)) is not mine:
        while not first.over.wait(_CHECK_EVERY):
            context.check()
        if first.outage:  # Or each waiting replay would sit through the same time-outs in turn.
            raise type(first.outage)(str(first.outage))
    try:
        if stored := Opinion.objects.filter(workspace=workspace, question=question).first():
            return Answer(stored.answer, stored.simulated, cached=True)
        answer = find()
        row = Opinion(workspace_id=workspace, question=question, answer=answer.data, simulated=answer.simulated)
        Opinion.objects.bulk_create([row], ignore_conflicts=True)  # Another process may have asked too.
        return answer
    except (judge_calls.JudgeUnavailable, LookupFailed) as error:
        mine.outage = error
        raise
    finally:
        del _asking[workspace, question]
        mine.over.set()
