"""Replays of unchanged main, which tell a changed model or world from a changed skill.

They cost money, so none starts by itself until a workspace sets `patrol_hours`.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from statistics import fmean
from typing import Any

from django.db import transaction
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.dispatch import receiver
from django.utils import timezone

from judging import alarms, calibration, costs, erosion, gate, policy, replays
from judging.models import GateSetting, Replay
from runtime import jobs, roles
from runtime.jobs.scheduler import swept
from runtime.models import Job, ModelRole
from skills import acting
from skills.models import Action
from skills.repository import MAIN
from traces import goldens
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Conflict, Invalid, PawlError
from workspaces.locking import lock
from workspaces.models import Workspace
from workspaces.text import plural

KIND = "patrol"
EVERY_MERGES = 5
WAVE = 50
"""A patrol holds the gate's lane, so an edit that arrives waits for at most this many of its replays."""
_PRICED_BY = 200


@dataclass(frozen=True)
class Cost:
    replays: int
    tokens: int | None
    dollars: float | None
    """The agent's tokens in each golden's last replay of main, priced as an edit's are. None until there is one."""

    def __str__(self) -> str:
        if self.tokens is None:
            return f"{plural(self.replays, 'replay')}, at a cost not known until main has been replayed"
        money = f" and ${max(self.dollars, 0.01):,.2f}" if self.dollars else ""
        return f"{plural(self.replays, 'replay')}, about {plural(self.tokens, 'token')}{money}"


@dataclass(frozen=True)
class Outlook:
    hours: int | None
    once: Cost
    baseline: Cost
    last: Job | None


def plan(workspace: Workspace, *, baseline: bool) -> dict[int, int]:
    """How many times to replay each golden version: once, or as often as it takes to have a baseline."""
    versions = goldens.current_versions(workspace).values_list("pk", flat=True)
    counts = dict.fromkeys(versions, 1)
    if not baseline:
        return counts
    # Only those short of a baseline are counted, so that the work does not grow with the record.
    last_needed = Subquery(_record(workspace).values("pk")[erosion.BASELINE - 1 : erosion.BASELINE])
    short = list(versions.alias(last_needed=last_needed).filter(last_needed=None))
    tallies = alarms.pooled(workspace).filter(version__in=short).values_list("version")
    passing = Count("pk", filter=Q(outcome=Replay.Outcome.PASS))
    known = {version: (seen, passes) for version, seen, passes in tallies.annotate(Count("pk"), passes=passing)}
    for version in short:
        seen, passes = known.get(version, (0, 0))
        if passes or seen < gate.CALIBRATION:  # One that main never passes has no rate to fall from.
            counts[version] = max(1, erosion.BASELINE - seen)
    return counts


def outlook(workspace: Workspace) -> Outlook:
    """What a patrol would cost if it started now."""
    latest = Subquery(_record(workspace).values("rollout__tokens")[:1])
    newest = goldens.current_versions(workspace).annotate(size=latest).order_by("-pk")
    sizes = [size for size in newest.values_list("size", flat=True)[:_PRICED_BY] if size is not None]
    rate = costs.dollars_a_token(workspace, roles.setting_for(workspace, ModelRole.SOLVER)) if sizes else 0

    def cost(*, baseline: bool) -> Cost:
        count = sum(plan(workspace, baseline=baseline).values())
        if not sizes:
            return Cost(count, None, None)
        tokens = count * fmean(sizes)
        return Cost(count, round(tokens), tokens * rate)

    hours = policy.setting_of(workspace).patrol_hours
    return Outlook(hours, cost(baseline=False), cost(baseline=True), _patrols(workspace).last())


@transaction.atomic
def start(access: Access, *, baseline: bool = False) -> Job:
    access.require(Permission.REVIEW)
    lock(access.workspace)
    if running := _patrols(access.workspace).filter(state__in=Job.OPEN).first():
        raise Conflict(f"A patrol is already under way, as job {running.pk}. Wait for it to end.")
    if not (counts := plan(access.workspace, baseline=baseline)):
        raise Invalid("There is no golden to replay. Bless a trace first.")
    access.audit("patrol.start", plural(sum(counts.values()), "replay"))
    return _enqueue(access, counts)


def start_if_due(workspace: Workspace) -> Job | None:
    if not _is_due(workspace):  # Nearly always, and then no lock is needed.
        return None
    with transaction.atomic():
        lock(workspace)
        return start(Access(workspace, Actor()), baseline=True) if _is_due(workspace) else None


@jobs.kind(KIND, queue=jobs.CONTROL, seconds=900)
def run(context: jobs.Context) -> dict[str, Any] | jobs.Wait:
    job = context.job
    if context.has_open_children:
        return jobs.WAIT
    moved = calibration.has_moved(job.workspace, job.result.get("main", ""), job.result.get("harness", ""))
    with context.transaction():
        replays.close(job)
        if moved:
            calibration.forget(job.replays.all())
    if cause := replays.outage(job.replays.all()):
        raise PawlError(f"The patrol could not finish. {cause}")
    if left := _left(job):
        if not job.replays.exists() or not (moved or _is_awaited(job)):
            _launch(context, left)
            return jobs.WAIT
        with context.transaction():  # The rest goes to the back of the lane.
            if "continued" not in job.result:
                context.save(continued=_enqueue(Access(job.workspace, Actor(job.user)), left).pk)
    judged = job.replays.filter(outcome__in=Replay.JUDGED)
    if not judged.exists() and (fault := job.replays.filter(outcome=Replay.Outcome.FAULT).first()):
        raise PawlError(f"The patrol could not finish. {fault.cause}")
    return {
        "replays": judged.count(),
        "passes": judged.filter(outcome=Replay.Outcome.PASS).count(),
        "simulated": judged.filter(rollout__trace__simulated=True).exists(),
    }


def _record(workspace: Workspace) -> QuerySet[Replay]:
    """The replays of main on the outer query's golden version, newest first, as their index has them."""
    return alarms.pooled(workspace).filter(version=OuterRef("pk")).order_by("-created_at")


def _left(job: Job) -> Counter[int]:
    current = set(goldens.current_versions(job.workspace).values_list("pk", flat=True))
    wanted = Counter({version: count for version, count in job.payload["counts"] if version in current})
    return wanted - Counter(job.replays.values_list("version", flat=True))


def _launch(context: jobs.Context, left: Counter[int]) -> None:
    job, stage = context.job, calibration.stage_of(context.job.workspace)
    # In rounds, so that a provider's bad minutes do not all fall on one golden.
    rounds = [version for turn in range(max(left.values())) for version in left if left[version] > turn]
    wave = gate.Wave(tuple(gate.Ask(version, gate.Purpose.CALIBRATE) for version in rounds[:WAVE]))
    drafts = replays.drafts(stage, wave, job.replays.values("wave").distinct().count())
    for draft in drafts:
        draft.purpose = Replay.Purpose.PATROL
    with context.transaction():
        context.save(main=stage.commit, harness=stage.harness)
        replays.launch(context, stage, drafts)


def _is_awaited(job: Job) -> bool:
    return job.workspace.jobs.filter(lane=job.lane, state=Job.State.QUEUED, pk__gt=job.pk).exists()


def _is_due(workspace: Workspace) -> bool:
    hours = policy.setting_of(workspace).patrol_hours
    if hours is None or not goldens.current_versions(workspace).exists():
        return False
    if (last := _patrols(workspace).last()) is None:
        return True
    ended = last.finished_at  # From its end, so that a long patrol is not followed at once by the next.
    if ended is None:
        return False
    merges = alarms.moves_of_main(workspace).filter(created_at__gt=ended).count()
    return merges >= EVERY_MERGES or timezone.now() - ended >= timedelta(hours=hours)


def _enqueue(access: Access, counts: Mapping[int, int]) -> Job:
    return jobs.enqueue(access, KIND, {"counts": sorted(map(list, counts.items()))}, lane=calibration.LANE)


def _patrols(workspace: Workspace) -> QuerySet[Job]:
    return workspace.jobs.filter(kind=KIND, parent=None).order_by("pk")


@receiver(swept)
def _keep_schedules(**_: Any) -> None:
    for setting in GateSetting.objects.filter(patrol_hours__isnull=False).select_related("workspace"):
        start_if_due(setting.workspace)


@receiver(acting.acted)
def _count_merge(action: Action, **_: Any) -> None:
    if action.ref == MAIN:
        transaction.on_commit(lambda: start_if_due(action.edit.workspace), robust=True)


@receiver(jobs.job_ended)
def _look_for_alarms(job: Job, **_: Any) -> None:
    if job.kind == KIND:
        alarms.request(job.workspace)
