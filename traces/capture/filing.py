"""Adding a captured call to the trace of its conversation. The index is in the database, so any process can."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from functools import cached_property, partial
from itertools import takewhile

from django.db.models import Q

from runtime import openai_form
from runtime.chat import Message
from runtime.models import ModelSetting
from traces import store
from traces.capture import sightings, stitching
from traces.capture.stitching import Mark, Stitch
from traces.formats.recordings import Recording
from traces.models import CallMark, Trace
from traces.shell.placing import without_commands
from workspaces import limits
from workspaces.errors import Invalid, TooLarge
from workspaces.models import Workspace

_CANDIDATES = 20
"""For each key. Thousands of conversations may have ended on the same words."""


class Filing:
    """Use it inside a transaction that holds the workspace's `lock`."""

    def __init__(self, workspace: Workspace, stitch: Stitch) -> None:
        self._workspace, self._stitch = workspace, stitch
        self._marks = CallMark.objects.filter(workspace=workspace).order_by("-pk")
        found = {row.pk: (_mark(row), row.trace_id) for row in self._candidates()}
        self._place = place = stitch.place([found[pk][0] for pk in sorted(found, reverse=True)])
        self._trace_id = next((trace for mark, trace in found.values() if place and mark is place.mark), None)

    @property
    def is_early(self) -> bool:
        """Whether it speaks of a call that has not been recorded, and that another process may yet record."""
        return self._stitch.has_past and (self._place is None or self._place.has_gap)

    def was_overtaken(self) -> bool:
        """Whether a later call has stored this one already, as part of its history. True once for each such call."""
        owed = self._marks.filter(tip=self._stitch.mark(None, ()).tip, is_open=False, response="").first()
        return bool(owed and owed.delete())

    def store(self, setting: ModelSetting, task: str) -> Trace:
        place, exchange = self._place, self._stitch.exchange
        trace_id = None if place is None or place.how == "branch" else self._trace_id
        messages = self._stitch.messages(place, lambda: without_commands(self._earlier.conversation))
        if len(messages) > limits.TRACE_MESSAGES:
            raise TooLarge(f"its conversation has more than {limits.TRACE_MESSAGES:,} messages")
        messages = sightings.corrected(self._workspace, trace_id, messages)
        tools = exchange.request.tools or (openai_form.read_tools(self._earlier.tools) if place else ())
        metadata = {**(self._earlier.metadata if place else {}), "model": setting.model}
        metadata |= {key: value for key, value in [("task", task), ("simulated", exchange.reply.simulated)] if value}
        trace = store.grow(self._workspace, trace_id, Recording(tuple(messages), tools, metadata), model=str(setting))
        mark = self._stitch.mark(place, messages)
        if place and trace_id:
            _retire(trace_id, mark, is_retry=place.how == "instead")
        new = partial(CallMark, workspace=self._workspace, trace=trace)
        unseen = takewhile(lambda tip: not place or tip != place.mark.tip, self._stitch.tips if self.is_early else ())
        owed = [new(tip=tip, length=0, is_whole=False, is_open=False) for tip in unseen]
        CallMark.objects.bulk_create([*owed, new(**asdict(mark))])
        return trace

    @cached_property
    def _earlier(self) -> Trace:
        assert self._trace_id is not None
        return Trace.objects.only("metadata", "tools").get(pk=self._trace_id)

    def _candidates(self) -> list[CallMark]:
        stitch, open_marks = self._stitch, self._marks.filter(is_open=True)
        if stitch.follows:
            return [*self._marks.filter(response=stitch.follows)[:1], *open_marks.filter(asked=stitch.asked)[:1]]
        if not stitch.has_past:
            return []
        keys = [Q(tip=stitch.tips[0]), Q(asked=stitch.asked), Q(said=stitch.said), Q(tip__in=stitch.tips[1:])]
        exact = list(open_marks.filter(exact=stitch.exact)[:1])
        return exact or [row for key in keys for row in open_marks.filter(key)[:_CANDIDATES]]


def named(workspace: Workspace, name: str) -> Sequence[Message]:
    """The conversation up to a response that Pawl itself wrote, which no provider keeps."""
    marks = CallMark.objects.filter(workspace=workspace, response=stitching.digest(name))
    if not (mark := marks.select_related("trace").last()):
        raise Invalid(f'"previous_response_id": there is no response {name!r:.80}')
    return stitching.first(without_commands(mark.trace.conversation), mark.length)


def _retire(trace_id: int, new: Mark, *, is_retry: bool) -> None:
    marks = CallMark.objects.filter(trace=trace_id, is_open=True)
    if is_retry:  # The client may go on from either answer, but the trace no longer holds the first.
        marks.exclude(tip=new.tip).update(response="")
    else:
        marks.filter(response="").delete()
        marks.update(is_open=False, steps=[])


def _mark(row: CallMark) -> Mark:
    return Mark(**{field.name: getattr(row, field.name) for field in fields(Mark)})
