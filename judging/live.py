"""Grading captured traces by commit, and noticing when results fall after a merge."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q
from django.dispatch import receiver
from django.utils import timezone

from judging import alarms, metric_criterion
from judging.models import LiveGrade, MetricUse
from judging.statistics import falls
from metrics import grading, trace_outputs, versions
from metrics.models import MetricVersion
from runtime import jobs
from runtime.jobs.scheduler import swept
from runtime.models import Job
from skills import snapshots
from skills.models import Edit
from skills.repositories import commit_of, contents_of
from traces.models import Trace
from workspaces.access import Access
from workspaces.models import Workspace

KIND = "live_grading"
EVERY = timedelta(minutes=1)
AFTER_A_FAULT = timedelta(minutes=30)
SETTLED = timedelta(minutes=2)
"""A conversation younger than this is probably still under way."""
NEWEST = 1_000
BASELINE = 200
"""A commit is compared with those before it, back to about this many grades."""


@dataclass(frozen=True)
class Result:
    """How the traces made under one commit were graded."""

    commit: str
    edit: Edit | None
    """The edit whose merge made it, unless that was undone."""
    passed: int
    failed: int
    abstained: int
    simulated: bool
    before: falls.Counts

    @property
    def has_fallen(self) -> bool:
        return self.edit is not None and falls.has_fallen(self.before, (self.passed, self.failed))

    def __str__(self) -> str:
        now = f"{self.passed:,} of {self.passed + self.failed:,} live traces passed"
        if not (self.edit and self.has_fallen):
            return f"{now}."
        before = f"{self.before[0]:,} of {sum(self.before):,}"
        return f"Results fell after edit {self.edit.number}: {now}, against {before} before."


def results(workspace: Workspace) -> list[Result]:
    """Newest first."""
    version = metric_criterion.use_of(workspace).live
    if version is None:
        return []
    verdicts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    simulated = Count("pk", filter=Q(trace__simulated=True))
    for commit, verdict, count, fake in version.live_grades.values_list("commit", "verdict").annotate(
        Count("pk"), fake=simulated
    ):
        verdicts[commit].update({verdict: count, "simulated": fake})
    moves = list(alarms.moves_of_main(workspace).select_related("edit"))
    last_of_edit = {move.edit_id: move for move in moves}
    # An edit's earlier moves were undone, and what came of them is no reason to undo it again.
    history = [(move.new, move.edit if last_of_edit[move.edit_id] == move else None) for move in moves]
    found: list[Result] = []
    for commit, edit in [(moves[0].old if moves else commit_of(workspace), None), *history]:
        if own := verdicts.get(commit):
            counts, is_simulated = (own["pass"], own["fail"], own["abstain"]), version.simulated or own["simulated"] > 0
            merged = edit if edit and edit.state == Edit.State.MERGED else None
            found.insert(0, Result(commit, merged, *counts, is_simulated, _baseline(found)))
    return found


def fallen(workspace: Workspace) -> list[Result]:
    return [result for result in results(workspace) if result.has_fallen]


@receiver(swept)
def start_due(**_: Any) -> None:
    now = timezone.now()
    due = MetricUse.objects.exclude(live=None).filter(Q(looked_at=None) | Q(looked_at__lt=now - EVERY))
    for use in due.select_related("workspace", "live"):
        workspace = use.workspace
        busy = Q(state__in=Job.OPEN) | Q(state=Job.State.FAILED, finished_at__gt=now - AFTER_A_FAULT)
        if not due.filter(pk=use.pk).update(looked_at=now) or workspace.jobs.filter(busy, kind=KIND).exists():
            continue
        if use.live and (commits := _ungraded(workspace, use.live)):
            snapshot = snapshots.store(workspace, contents_of(workspace).files)
            jobs.enqueue(Access(workspace), KIND, {"version": use.live.pk, "snapshot": snapshot.pk, "commits": commits})


@jobs.kind(KIND, queue=jobs.ROLLOUTS, seconds=3600)
def run(context: jobs.Context) -> dict[str, Any]:
    workspace, payload = context.job.workspace, context.job.payload
    version = versions.of_workspace(workspace).get(pk=payload["version"])
    outputs, lengths = [], {}
    for trace in workspace.traces.filter(pk__in=payload["commits"]).iterator(100):
        outputs.append(trace_outputs.output_of(trace, version.metric.pack))
        lengths[str(trace.pk)] = trace.message_count
    main = snapshots.load(workspace.snapshots.get(pk=payload["snapshot"]))
    # Each alone: beside siblings from other commits, a change for the better would look like a drawback.
    verdicts = {each.output.id: each.verdict for each in grading.grade(context, version, grading.apart(outputs), main)}
    rows = [
        LiveGrade(
            version=version, trace_id=int(id), commit=payload["commits"][id], message_count=lengths[id], verdict=verdict
        )
        for id, verdict in verdicts.items()
    ]
    with context.transaction():
        LiveGrade.objects.bulk_create(
            rows, update_conflicts=True, unique_fields=["version", "trace"], update_fields=["message_count", "verdict"]
        )
    return {"graded": len(rows)}


def _baseline(earlier: Sequence[Result]) -> falls.Counts:
    passed = failed = 0
    for result in earlier:
        passed, failed = passed + result.passed, failed + result.failed
        # Going back past a fall would blame every later edit for it.
        if passed + failed >= BASELINE or result.has_fallen:
            break
    return passed, failed


def _ungraded(workspace: Workspace, version: MetricVersion) -> dict[str, str]:
    """The ids of the traces that are due, each with main's commit when it began."""
    captured = workspace.traces.filter(source=Trace.Source.CAPTURED, created_at__lt=timezone.now() - SETTLED)
    graded = version.live_grades.filter(trace=OuterRef("pk"), message_count=OuterRef("message_count"))
    newest = captured.annotate(graded=Exists(graded)).order_by("-pk").values_list("pk", "created_at", "graded")[:NEWEST]
    moves = list(alarms.moves_of_main(workspace).values_list("created_at", "old", "new"))
    times = [at for at, _, _ in moves]
    commits = [moves[0][1] if moves else commit_of(workspace), *(new for _, _, new in moves)]
    return {str(pk): commits[bisect_right(times, began)] for pk, began, is_graded in newest if not is_graded}
