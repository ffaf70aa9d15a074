"""Spans sent to the OTLP endpoint. They come late, twice and out of order, so each is kept and its trace built anew."""

import hashlib
import logging
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.utils import timezone

from traces import privacy, store
from traces.formats import spans, weaving
from traces.formats.loose import Json, as_text
from traces.formats.steps import Step
from traces.formats.threads import Links, links_of
from traces.masking import Masker
from traces.models import ReceivedSpan, SpanGroup, Trace
from workspaces import limits
from workspaces.access import Access, Permission
from workspaces.errors import PawlError
from workspaces.locking import lock
from workspaces.models import Workspace

logger = logging.getLogger(__name__)

KEPT = timedelta(days=1)
"""For how long after its last span a conversation can still be added to."""
BUILT_AT_ONCE_BYTES = 256 * 1024
_REQUEST_SECONDS = 2
_SWEEP_SECONDS = 2
_PURGED_AT_ONCE = 200
_SPANS_RECALLED = 5
_NAMES = ("trace", "id", "parent")


def receive(access: Access, values: Iterable[object]) -> list[str]:
    """Keep spans, given in OTLP's JSON form. Returns the reason for each that was rejected."""
    access.require(Permission.CAPTURE)
    workspace, masker = access.workspace, privacy.masker_of(access.workspace)
    rejected: list[str] = []
    bodies: dict[str, dict[str, Json]] = defaultdict(dict)
    for value in values:
        if not isinstance(value, dict) or not spans.recognises(value):
            rejected.append("A span needs a trace id and a span id.")
            continue
        step = weaving.step_of(value)
        bodies[_key(step.trace)][_key(step.id)] = step.as_json()
    touched = []
    for trace_key, group in bodies.items():
        try:
            touched.append(_keep(workspace, trace_key, _masked(workspace, masker, trace_key, group)))
        except PawlError as error:
            rejected += [str(error)] * len(group)
    deadline = time.monotonic() + _REQUEST_SECONDS  # The exporter is waiting. A sweep builds what is left.
    for group_id in touched:
        if time.monotonic() < deadline:
            _build_if_due(group_id)
    return rejected


def build_due() -> None:
    deadline = time.monotonic() + _SWEEP_SECONDS
    due = SpanGroup.objects.filter(due_at__lte=timezone.now()).order_by("due_at").values_list("pk", flat=True)
    for group_id in due[:1000]:
        if time.monotonic() < deadline:
            _build_if_due(group_id)


def purge() -> None:
    """Forget the spans of conversations that have gone quiet. Their traces stay."""
    quiet = SpanGroup.objects.filter(received_at__lt=timezone.now() - KEPT, due_at=None)
    if old := list(quiet.values_list("pk", flat=True)[:_PURGED_AT_ONCE]):
        with transaction.atomic():
            quiet.filter(pk__in=old).delete()


def _masked(workspace: Workspace, masker: Masker, trace_key: str, bodies: dict[str, Json]) -> dict[str, Json]:
    """Together, and in the light of the last few: a password that one span names, the next may merely use."""
    earlier = ReceivedSpan.objects.filter(group__workspace=workspace, group__trace_key=trace_key).order_by("-pk")
    masker = masker.recalling(list(earlier.values_list("body", flat=True)[:_SPANS_RECALLED]))
    # A pattern that happens to match an id must not cut the tree apart.
    return {
        key: hidden | {name: body.get(name, "") for name in _NAMES}
        for (key, body), hidden in zip(bodies.items(), masker.value(list(bodies.values())), strict=True)
    }


@transaction.atomic
def _keep(workspace: Workspace, trace_key: str, bodies: dict[str, Json]) -> int:
    lock(workspace)
    now = timezone.now()
    group, _ = workspace.span_groups.get_or_create(
        trace_key=trace_key, defaults={"conversation": trace_key, "received_at": now}
    )
    known = set(group.spans.filter(key__in=bodies).values_list("key", flat=True))
    new = {key: body for key, body in bodies.items() if key not in known}
    if not new:
        return group.pk
    group.size += sum(len(as_text(body)) for body in new.values())
    if group.size > limits.CONVERSATION_BYTES:
        raise PawlError(f"The spans of one trace id may hold {limits.size(limits.CONVERSATION_BYTES)}.")
    ReceivedSpan.objects.bulk_create(ReceivedSpan(group=group, key=key, body=body) for key, body in new.items())
    group.received_at = now
    group.save(update_fields=["size", "received_at"])
    SpanGroup.objects.filter(pk=group.pk, due_at=None).update(due_at=now + _wait(group))
    return group.pk


def _build_if_due(group_id: int) -> None:
    due = SpanGroup.objects.filter(pk=group_id, due_at__lte=timezone.now()).select_related("workspace")
    if (seen := due.first()) is None:
        return
    try:
        with transaction.atomic():
            lock(seen.workspace)
            if group := due.first():
                _build(group)
    except Exception:  # The spans are kept, and one conversation must not hold up the rest at every sweep.
        logger.exception("Could not build a trace from the %s", seen)
        due.update(due_at=None)


def _wait(group: SpanGroup) -> timedelta:
    """Building reads all of a conversation's spans, so the larger it is the less often that is done."""
    size = _size(_conversation(group))
    return timedelta(seconds=0 if size <= BUILT_AT_ONCE_BYTES else size / limits.MIB)


def _build(group: SpanGroup) -> None:
    has_waited = bool(_wait(group))
    for member in {group, *_conversation(group).exclude(due_at=None)}:
        _link(member, links_of([Step.from_json(span.body) for span in member.spans.all()]))
    group.refresh_from_db()
    members = _conversation(group)
    if not has_waited and (wait := _wait(group)):  # It has just joined a large one.
        members.filter(pk=group.pk).update(due_at=timezone.now() + wait)
        return
    received = list(ReceivedSpan.objects.filter(group__in=members).order_by("pk"))
    steps = [Step.from_json(span.body) for span in received]
    by_key = {step.key: span for step, span in zip(steps, received, strict=True)}
    unclaimed = {span.trace_id for span in received if span.trace_id}
    conversations = [(woven, [by_key[step.key] for step in woven.steps]) for woven in weaving.weave(steps)]
    own = [next((span.trace_id for span in its if span.trace_id), None) for _, its in conversations]
    # A trace whose first span has given way to a better one, which came late, keeps its number.
    spare = sorted(unclaimed - set(own), reverse=True)
    ReceivedSpan.objects.filter(group__in=members).exclude(trace=None).update(trace=None)
    for (woven, its), earlier in zip(conversations, own, strict=True):
        trace_id = _store(group.workspace, earlier or (spare.pop() if spare else None), woven)
        ReceivedSpan.objects.filter(pk=its[0].pk).update(trace=trace_id)
        unclaimed.discard(trace_id)
    # These were parts of a conversation that seemed separate until the spans between them came.
    Trace.objects.filter(pk__in=unclaimed - store.blessed_among(unclaimed)).delete()
    members.update(due_at=None, received_at=timezone.now())


def _store(workspace: Workspace, earlier: int | None, woven: weaving.Woven) -> int | None:
    try:
        recording = woven.recording()
    except PawlError as error:
        logger.warning("A conversation sent to %s as spans has stopped growing: it is %s", workspace, error)
        return earlier
    if earlier and store.blessed_among([earlier]):
        draft = store.draft(workspace, recording, Trace.Source.CAPTURED)
        if draft.messages == Trace.objects.get(pk=earlier).messages:
            return earlier
    return store.grow(workspace, earlier, recording).pk


def _link(group: SpanGroup, links: Links) -> None:
    """Join a group to those of its session, or lacking one, to the groups before and after it in the same history."""
    groups = group.workspace.span_groups
    was = Links(group.session, group.opening, group.closing)
    if links == was:
        return
    groups.filter(pk=group.pk).update(**asdict(links))
    others = groups.exclude(pk=group.pk).order_by("-pk")
    found: list[SpanGroup | None] = []
    if links.session:
        found.append(others.filter(session=links.session).first())
    else:
        found += [_unpaired(others, "closing", "opening", links.opening)] if links.opening != was.opening else []
        found += [_unpaired(others, "opening", "closing", links.closing)] if links.closing != was.closing else []
    for other in filter(None, found):
        group.refresh_from_db(fields=["conversation"])
        both = groups.filter(conversation__in=[group.conversation, other.conversation])
        if _size(both) <= limits.SESSION_BYTES:
            _conversation(group).update(conversation=other.conversation)


def _unpaired(others: QuerySet[SpanGroup], their_end: str, own_end: str, mark: str) -> SpanGroup | None:
    """A group whose end fits this one's, and that has no such neighbour yet: two users may well say the same."""
    if not mark:
        return None
    paired = others.filter(**{own_end: mark}).values("conversation")
    return others.filter(**{their_end: mark}).exclude(conversation__in=paired).first()


def _conversation(group: SpanGroup) -> QuerySet[SpanGroup]:
    return SpanGroup.objects.filter(workspace=group.workspace_id, conversation=group.conversation)


def _size(groups: QuerySet[SpanGroup]) -> int:
    return groups.aggregate(size=Sum("size"))["size"] or 0


def _key(given: str) -> str:
    return hashlib.sha256(given.encode(errors="replace")).hexdigest()
