"""Calls seen in front of real tools, and how they join the conversations that made them.

A sighting is stored at once in a trace of its session's calls, and leaves that trace when a captured
conversation claims it. So it is in exactly one trace at all times, and nothing waits on a timer.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Sum
from django.utils import timezone

from runtime.chat import Message, ToolCall
from skills.tool_aliases import could_be
from traces import privacy, store
from traces.conversation import Call, pair_calls
from traces.formats.recordings import Recording
from traces.matchers import canonical
from traces.models import Sighting, Trace
from traces.tools import claims
from workspaces import limits
from workspaces.access import Access, Permission
from workspaces.locking import lock
from workspaces.models import Workspace
from workspaces.text import one_line, plural

CLAIMABLE = timedelta(hours=1)
"""For how long a conversation can claim a call."""
CALLS_A_TRACE = 100
_BYTES_A_TRACE = limits.MIB
_PAUSE = timedelta(minutes=10)
_MARK = "sighted"
_WORD = re.compile(r"[A-Za-z0-9]+")


def report(access: Access, session: str, calls: Iterable[Call]) -> None:
    """Store calls that real tools have answered. Those of one `session` belong together."""
    access.require(Permission.CAPTURE)
    workspace, session, masker = access.workspace, one_line(session, 100), privacy.masker_of(access.workspace)
    for call in calls:
        stored = masker.value(asdict(call))
        size = len(json.dumps(stored))
        with transaction.atomic():
            lock(workspace)
            trace_id = _open_trace(workspace, session, size)
            key, tool = _digest(stored["arguments"]), one_line(call.tool, 300)
            new = workspace.sightings.create(session=session, key=key, tool=tool, size=size, call=stored)
            earlier = Sighting.objects.filter(trace=trace_id).order_by("pk") if trace_id else ()
            _store_unclaimed(workspace, trace_id, [*earlier, new])


def corrected(workspace: Workspace, trace_id: int | None, messages: Sequence[Message]) -> list[Message]:
    """The conversation, with the real name, result and error flag of each call that was sighted.

    Call it each time that the conversation has grown. What it has corrected before may be given to it again.
    """
    if not any(message.role == "tool" for message in messages) or not workspace.sightings.exists():
        return list(messages)
    pairs, results = pair_calls(messages), list(messages)
    calls = [told for told, _ in pairs]
    answered = {index: at for index, (_, at) in enumerate(pairs) if at is not None and _MARK not in messages[at].extra}
    opening = next((message.text for message in messages if message.role == "user"), "")
    places = {
        index: _digest([opening, index, asdict(calls[index]), messages[at].text]) for index, at in answered.items()
    }
    with transaction.atomic():
        trace_id = workspace.traces.filter(pk=trace_id or 0).values_list("pk", flat=True).first()
        earlier = {each.claim: each for each in _claimed(workspace, trace_id, places.values())}
        found = {place: each for place, each in earlier.items() if trace_id and each.trace_id in (trace_id, None)}
        # They were claimed in the conversation's first store, when it had no trace yet.
        Sighting.objects.filter(pk__in=[each.pk for each in found.values() if not each.trace_id]).update(trace=trace_id)
        new = {places[i]: (calls[i], messages[at].text) for i, at in answered.items() if places[i] not in found}
        found = earlier | _claim(workspace, trace_id, new, earlier)
    for index, position in answered.items():
        if sighting := found.get(places[index]):
            call, told = Call(**sighting.call), calls[index]
            calls[index] = claims.restated(told, call.tool, call.arguments)
            real, call_id = call.as_result(told.id), messages[position].tool_call_id
            results[position] = replace(real, tool_call_id=call_id, extra={**real.extra, _MARK: True})
    return claims.with_calls(results, calls)


def _claimed(workspace: Workspace, trace_id: int | None, places: Iterable[str]) -> list[Sighting]:
    """The trace's own come last. Another's serve a conversation that has branched, or gone on after a blessing."""
    claimed = workspace.sightings.filter(claim__in=list(places))
    return sorted(claimed, key=lambda each: (each.trace_id == trace_id, each.trace_id is None, each.pk))


def _claim(
    workspace: Workspace, trace_id: int | None, asked: dict[str, tuple[ToolCall, str]], earlier: dict[str, Sighting]
) -> dict[str, Sighting]:
    """Take the unclaimed sightings of these calls, each given with the result that the model was told.

    A place that another trace has claimed `earlier` is the same call or its twin, so only its twin is taken.
    """
    unclaimed = workspace.sightings.filter(claim="", created_at__gte=timezone.now() - CLAIMABLE)
    if not asked or not unclaimed.exists():
        return {}
    lock(workspace)
    masker = privacy.masker_of(workspace)
    readings = {
        place: [(name, _digest(masker.value(arguments))) for name, arguments in claims.readings(told)]
        for place, (told, _) in asked.items()
    }
    waiting: defaultdict[str, list[Sighting]] = defaultdict(list)
    for each in unclaimed.filter(key__in={key for both in readings.values() for _, key in both}).order_by("pk"):
        waiting[each.key].append(each)
    found, left = {}, set()
    for place, (_, result) in reversed(asked.items()):  # The newest call takes the newest sighting.
        same = [each for name, key in readings[place] for each in waiting[key] if could_be(name, each.tool)]
        if same := [each for each in same if earlier.get(place, each).call == each.call]:
            words = _words(masker.text(result))
            found[place] = best = max(same, key=lambda each: (_likeness(each, words), len(each.tool), each.pk))
            waiting[best.key].remove(best)
            left.add(best.trace_id)
            best.claim, best.trace_id = place, trace_id
    Sighting.objects.bulk_update(found.values(), ["claim", "trace"])
    for loose in left - store.blessed_among(left):
        if rest := list(Sighting.objects.filter(trace=loose).order_by("pk")):
            _store_unclaimed(workspace, loose, rest)
        elif loose:
            Trace.objects.filter(pk=loose).delete()
    return found


def _likeness(sighting: Sighting, told: set[str]) -> float:
    """Agents wrap, escape and shorten results, so two calls that were alike are told apart by their words."""
    words = _words(sighting.call["result"] or "")
    return len(words & told) / (len(words | told) or 1)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.replace("\\n", " ")))


def _open_trace(workspace: Workspace, session: str, size: int) -> int | None:
    """The trace of the session's latest unclaimed calls, unless it has paused or grown large."""
    recent = workspace.sightings.filter(session=session, claim="", created_at__gte=timezone.now() - _PAUSE)
    trace_id = recent.order_by("pk").values_list("trace", flat=True).last()
    if trace_id is None:
        return None
    held = Sighting.objects.filter(trace=trace_id).aggregate(calls=Count("pk"), size=Sum("size", default=0))
    return trace_id if held["calls"] < CALLS_A_TRACE and held["size"] + size <= _BYTES_A_TRACE else None


def _store_unclaimed(workspace: Workspace, trace_id: int | None, sightings: Sequence[Sighting]) -> None:
    messages = [message for each in sightings for message in Call(**each.call).as_messages(f"sighting_{each.pk}")]
    recording = Recording(tuple(messages), metadata={"tool_session": sightings[0].session})
    trace = store.grow(workspace, trace_id, recording)
    tools = ", ".join(dict.fromkeys(sighting.tool for sighting in sightings))
    title = one_line(f"{plural(len(sightings), 'call')} outside any conversation: {tools}", 140)
    Trace.objects.filter(pk=trace.pk).update(title=title)
    Sighting.objects.filter(pk__in=[sighting.pk for sighting in sightings]).update(trace=trace)


def _digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode(errors="replace")).hexdigest()
