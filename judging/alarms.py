"""Keeping a workspace's alarms in step with every replay of main."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.dispatch import receiver

from judging import erosion
from judging.models import Alarm, Replay
from runtime import jobs
from runtime.models import Job
from skills import acting
from skills.models import Action
from skills.repository import MAIN
from traces import goldens
from traces.models import GoldenVersion
from workspaces.access import Access, Actor
from workspaces.models import Workspace

KIND = "alarms"
LEAST_REPLAYS = 12
"""Fewer cannot reach the odds that raise an alarm, however they fall."""
EDITS_NAMED = 6


def pooled(workspace: Workspace) -> QuerySet[Replay]:
    """Whole replays of commits that were main. A forked one has less to get wrong, so it does not compare."""
    current = Replay.objects.filter(version__in=goldens.current_versions(workspace))
    return current.filter(fork=0, outcome__in=Replay.JUDGED).exclude(commit="")


def moves_of_main(workspace: Workspace) -> QuerySet[Action]:
    return Action.objects.filter(edit__workspace=workspace, ref=MAIN, done=True).order_by("pk")


def standing(*workspaces: Workspace | int) -> QuerySet[Alarm]:
    """The alarms to show. Retiring or revising a golden ends its own at once, without waiting for a refresh."""
    revised = GoldenVersion.objects.filter(golden=OuterRef("golden"), created_at__gt=OuterRef("created_at"))
    shown = Alarm.objects.filter(~Exists(revised), workspace__in=workspaces).exclude(golden__retired=True)
    return shown.select_related("golden").order_by("pk")


def request(workspace: Workspace) -> Job | None:
    """Have the alarms refreshed in the background, if that could change anything."""
    known = pooled(workspace)
    could_alarm = known.exclude(outcome=Replay.Outcome.PASS).exists() and known.count() >= LEAST_REPLAYS
    if not (could_alarm or workspace.alarms.exists()):
        return None
    waiting = workspace.jobs.filter(kind=KIND, state=Job.State.QUEUED).first()
    return waiting or jobs.enqueue(Access(workspace, Actor()), KIND, {}, lane=KIND)


def refresh(workspace: Workspace) -> list[Alarm]:
    """Raise, update and clear alarms. One that still stands keeps its row, and so its date."""
    moves = list(moves_of_main(workspace).values_list("old", "new", "edit__number"))
    samples = _samples(workspace, [(old, new) for old, new, _ in moves])
    found = erosion.watch(samples) if len(samples) >= LEAST_REPLAYS else []
    simulated = pooled(workspace).filter(rollout__trace__simulated=True)
    with transaction.atomic():
        kept = {alarm.golden_id: alarm for alarm in standing(workspace)}
        alarms = []
        for fall in found:
            alarm = kept.get(fall.golden) or Alarm(workspace=workspace, golden_id=fall.golden)
            blamed = [] if fall.unchanged_main else moves[max(fall.first_merge - 1, 0) : fall.last_merge]
            alarm.edits = list(dict.fromkeys(number for _, _, number in blamed))
            alarm.before, alarm.after = float(fall.before), float(fall.after)
            alarm.simulated = (simulated.filter(version__golden=fall.golden) if fall.golden else simulated).exists()
            alarm.save()
            alarms.append(alarm)
        workspace.alarms.exclude(pk__in=[alarm.pk for alarm in alarms]).delete()
    return alarms


def describe(alarm: Alarm) -> str:
    subject = f"“{alarm.golden.name}”" if alarm.golden else "all goldens together"
    fall = f"Main's pass rate on {subject} fell from {alarm.before:.0%} to {alarm.after:.0%}"
    if not alarm.edits:
        return f"{fall} while main was unchanged, so the model or the world moved."
    *earlier, last = alarm.edits
    if not earlier:
        return f"{fall} with edit {last}."
    if len(alarm.edits) > EDITS_NAMED:
        return f"{fall} over the {len(alarm.edits)} edits from edit {earlier[0]} to edit {last}."
    return f"{fall} over edits {', '.join(map(str, earlier))} and {last}."


@jobs.kind(KIND, queue=jobs.CONTROL, seconds=300)
def run(context: jobs.Context) -> dict[str, Any]:
    return {"alarms": len(refresh(context.job.workspace))}


def _samples(workspace: Workspace, moves: list[tuple[str, str]]) -> list[erosion.Sample]:
    """Position 0 is main before any edit, and position n is what the nth move made of it."""
    position = {old: place for place, (old, _) in enumerate(moves)}
    position |= {new: place for place, (_, new) in enumerate(moves, start=1)}
    rows = pooled(workspace).order_by("pk").values_list("commit", "version__golden", "outcome", "purpose")
    return [
        # A commit that no move names is main before its first edit, or the work of a merge made just now.
        erosion.Sample(
            position.get(commit, len(moves)), golden, outcome == Replay.Outcome.PASS, why == Replay.Purpose.PATROL
        )
        for commit, golden, outcome, why in rows
    ]


@receiver(acting.acted)
def _look_after_merge(action: Action, **_: Any) -> None:
    if action.ref == MAIN:  # After the commit, by when the edit's own replays count as main's.
        transaction.on_commit(lambda: request(action.edit.workspace), robust=True)
