"""Storing traces, and finding them again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from runtime import openai_form
from traces import adapters, privacy, words
from traces.formats.recordings import Recording
from traces.matchers import canonical
from traces.models import GoldenVersion, Tag, Trace
from traces.search import narrow
from workspaces.errors import Conflict, Invalid
from workspaces.models import Workspace
from workspaces.text import one_line, parse_json, storable

FILTERS = 20

_TAGS_A_TRACE = 20
_GROWING = ["title", "message_count", "call_count", "model", "simulated", "metadata", "tools", "messages"]


def draft(workspace: Workspace, recording: Recording, source: Trace.Source, *, simulated: bool = False) -> Trace:
    return _draft(workspace, privacy.masked(workspace, recording), source, simulated)


def _draft(workspace: Workspace, recording: Recording, source: Trace.Source, simulated: bool = False) -> Trace:
    """Of a recording that has been masked."""
    messages = recording.messages
    typed = (adapters.typed(message.text) for message in messages if message.role == "user")
    opening = next((text for text in typed if text.strip()), "")
    return Trace(
        workspace=workspace,
        source=source,
        title=one_line(opening, 140) or "No user message",
        message_count=len(messages),
        call_count=sum(len(message.tool_calls) for message in messages),
        simulated=simulated or recording.metadata.get("simulated") is True,
        metadata=dict(recording.metadata),
        tools=openai_form.write_tools(recording.tools),
        messages=openai_form.write_messages(messages),
    )


def add_new(
    workspace: Workspace, recordings: Sequence[Recording], source: Trace.Source = Trace.Source.IMPORTED
) -> tuple[list[Trace], int]:
    """The stored trace of each recording, in order, and how many of them were not there before."""
    masker = privacy.masker_of(workspace)
    recordings = [privacy.masked(workspace, recording, masker) for recording in recordings]
    digests = [recording.digest for recording in recordings]
    known = {trace.digest: trace for trace in workspace.traces.filter(digest__in=digests)}
    new = []
    for digest, recording in zip(digests, recordings, strict=True):
        if digest not in known:
            known[digest] = _draft(workspace, recording, source)
            known[digest].digest = digest
            new.append(known[digest])
    Trace.objects.bulk_create(new)
    _tag(new)
    return [known[digest] for digest in digests], len(new)


@transaction.atomic(savepoint=False)
def grow(workspace: Workspace, trace_id: int | None, recording: Recording, *, model: str = "") -> Trace:
    """Store a conversation that may go on, in place of its earlier state.

    A trace that was blessed or deleted meanwhile is left as it is, and the conversation gets a new one.
    """
    trace = draft(workspace, recording, Trace.Source.CAPTURED)
    trace.model = one_line(model, 300)
    earlier = workspace.traces.select_for_update().filter(pk=trace_id).only("pk").first() if trace_id else None
    if earlier and not blessed_among([earlier.pk]):
        trace.pk = earlier.pk
        trace.save(update_fields=_GROWING)
        trace.tags.all().delete()
    else:
        trace.save()
    _tag([trace])
    return trace


def blessed_among(trace_ids: Iterable[int | None]) -> set[int]:
    """Those that some version of a golden rests on, and that therefore must not change."""
    return set(GoldenVersion.objects.filter(trace__in=trace_ids).values_list("trace", flat=True))


def lock_for_change(trace: Trace) -> None:
    """Until the transaction ends. Raises Conflict if it has been blessed."""
    Trace.objects.select_for_update().only("pk").get(pk=trace.pk)
    if blessed_among([trace.pk]):
        raise Conflict(f"Trace {trace.pk} is already a golden, which must not change. Record the task again.")


def find(
    workspace: Workspace,
    *,
    where: Sequence[str] = (),
    search: str = "",
    blessed: bool | None = None,
    tools: Sequence[str] = (),
    source: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[Trace]:
    """A workspace's traces, replays and written cases apart. Each of `where` is KEY=VALUE, from a trace's metadata.
    `since` and `until` are days in UTC, and both count."""
    # By exclusion, because given a list of sources SQLite looks each up, and must then sort all that it found.
    traces = workspace.traces.exclude(source__in=sorted(set(Trace.Source) - set(Trace.LISTED)))
    if source:
        traces = traces.filter(source=source)
    if max(len(where), len(tools)) > FILTERS:
        raise Invalid(f"Use at most {FILTERS} filters of a kind at once.")
    for condition in where:
        key, equals, value = storable(condition).partition("=")
        if not equals:
            raise Invalid(f"The filter {condition!r} must be KEY=VALUE, such as model=gpt-4o.")
        spellings = {value.strip()}
        with suppress(Invalid):
            spellings.add(_tag_value(parse_json(value.lower())))  # So that 1.0 finds 1, and True finds true.
        traces = traces.filter(pk__in=Tag.objects.filter(key=key.strip(), value__in=spellings).values("trace"))
    if blessed is not None:
        is_golden = Q(pk__in=workspace.goldens.filter(retired=False).values("trace"))
        traces = traces.filter(is_golden if blessed else ~is_golden)
    if since:
        traces = traces.filter(created_at__gte=datetime.combine(since, time.min, UTC))
    if until:
        traces = traces.filter(created_at__lte=datetime.combine(until, time.max, UTC))
    query = words.read_query(search)
    return narrow(traces, replace(query, words=[*query.words, *map(words.tool_word, tools)]))


def _tag(traces: Sequence[Trace]) -> None:
    Tag.objects.bulk_create(
        Tag(trace=trace, key=key, value=value)
        for trace in traces
        for key, value in islice(_tags(trace.metadata), _TAGS_A_TRACE)
    )


def _tags(metadata: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    nested = metadata.get("metadata")
    for key, value in {**metadata, **(nested if isinstance(nested, dict) else {})}.items():
        if isinstance(value, str | int | float) and len(key) <= 60 and len(text := _tag_value(value)) <= 100:
            yield storable(key), text


def _tag_value(value: Any) -> str:
    return storable(value if isinstance(value, str) else canonical(value))
