"""A verdict as people read it, the same for pages, REST and the command line."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery

from judging import coverage, gate
from judging.models import Replay, Verdict
from skills import snapshots
from skills.models import Comment, Edit
from traces.models import GoldenVersion, Rollout, Trace
from workspaces.models import Workspace

_ALARM = {Replay.Outcome.FAIL: 3, Replay.Outcome.UNCERTAIN: 2, Replay.Outcome.FAULT: 1}
_VERBS: dict[str, str] = {
    Replay.Outcome.FAIL: "Failed",
    Replay.Outcome.UNCERTAIN: "Could not be judged in",
    Replay.Outcome.PASS: "Passed",
}


@dataclass(frozen=True)
class GoldenReport:
    version: GoldenVersion
    cached: Sequence[gate.Outcome]
    """Outcomes on main from before this edit."""
    old: Sequence[Replay]
    new: Sequence[Replay]
    why: str
    """Why it was chosen."""
    fork: int
    fixed: bool
    suspect: bool
    counted: bool | None
    """Whether it counts toward PASS. None until the gate has ruled."""

    @property
    def telling_new(self) -> Replay | None:
        """The replay with the edit that a reviewer should see first: the most alarming."""
        ran = (replay for replay in self.new if replay.rollout_id)
        return max(ran, key=_alarm, default=None)

    @cached_property
    def telling_old(self) -> Replay | None:
        """The replay of main to set beside it: the best, from this verdict or else from its cache."""
        ran = [replay for replay in self.old if replay.outcome in Replay.JUDGED]
        if not ran and self.new:
            earlier = self.version.replays.filter(
                Q(side=Replay.Side.OLD) | Q(calibrates=True),
                harness=self.new[0].harness,
                fork=self.fork,
                outcome__in=Replay.JUDGED,
                pk__lt=self.new[0].pk,
            )
            ran = list(earlier.order_by("-pk")[: gate.HISTORY])
        return min(ran, key=_alarm, default=None)

    @property
    def tally(self) -> str:
        """Such as: Failed 6 of 6 with the edit, 0 of 6 without."""
        new = [replay.outcome for replay in self.new if replay.outcome in Replay.JUDGED]
        old = [*self.cached, *(replay.outcome for replay in self.old if replay.outcome in Replay.JUDGED)]
        if not new:
            return ""
        outcome = next(each for each in _VERBS if each in new)
        without = f", {old.count(outcome)} of {len(old)} without" if old else ""
        return f"{_VERBS[outcome]} {new.count(outcome)} of {len(new)} with the edit{without}."

    @property
    def cause(self) -> str:
        """What went wrong with the edit, or failing that, why main cannot reproduce the golden."""
        if self.telling_new and self.telling_new.cause:
            return self.telling_new.cause
        return self.telling_old.cause if self.counted is False and self.telling_old else ""


def edits_of(workspace: Workspace) -> QuerySet[Edit]:
    """Edits with their latest verdict's `decision` and `reason`, and their `comment_count`, for lists."""
    latest = Verdict.objects.filter(edit=OuterRef("pk")).order_by("-pk")
    fields = {name: Subquery(latest.values(name)[:1]) for name in ("decision", "reason", "simulated", "job")}
    comments = Comment.objects.filter(edit=OuterRef("pk")).values("edit").annotate(count=Count("pk"))
    return workspace.edits.annotate(**fields, comment_count=Subquery(comments.values("count")))


def goldens_of(verdict: Verdict, only: int | None = None) -> list[GoldenReport]:
    """Each golden's replays: suspects first, then those with anything amiss. `only` is a version's id."""
    cached = {version: seen for version, seen in verdict.outcomes_on_main.items() if only in (None, version)}
    ran = verdict.evidence.filter(version__in=cached).exclude(outcome=Replay.Outcome.DROPPED)
    sides: defaultdict[tuple[int, str], list[Replay]] = defaultdict(list)
    for replay in ran.select_related("rollout").order_by("pk"):
        sides[replay.version_id, replay.side].append(replay)
    suspects = {version: rank for rank, version in enumerate(verdict.ruling.get("suspects", []))}
    counted = set(verdict.ruling.get("counted", []))
    versions = GoldenVersion.objects.filter(pk__in=cached).select_related("golden").defer("stored_cassette")
    reports = [
        GoldenReport(
            version,
            cached[version.pk],
            old=sides[version.pk, Replay.Side.OLD],
            new=sides[version.pk, Replay.Side.NEW],
            why=verdict.choices[str(version.pk)]["why"],
            fork=verdict.choices[str(version.pk)]["fork"],
            fixed=version.pk in verdict.fixed,
            suspect=version.pk in suspects,
            counted=version.pk in counted if verdict.ruling else None,
        )
        for version in versions.order_by("golden")
    ]
    if verdict.decision:  # Rows that jump about while replays fill in are hard to follow.
        reports.sort(key=lambda row: (suspects.get(row.version.pk, len(suspects)), not row.cause, not row.fixed))
    return reports


def counts_of(edit: Edit) -> dict[str, int]:
    """The replays that an edit has cost over all its verdicts: `replays`, and `calibration_replays` apart."""
    ran = Replay.objects.filter(
        verdict__edit=edit, rollout__ending__in=[Rollout.Ending.FINISHED, Rollout.Ending.CRASHED]
    )
    calibrating = Q(purpose=gate.Purpose.CALIBRATE)
    return ran.aggregate(replays=Count("pk", filter=~calibrating), calibration_replays=Count("pk", filter=calibrating))


def suggestions(verdict: Verdict) -> list[Trace]:
    """Recent traces that, once blessed, would cover the skills that nothing covers."""
    if not verdict.uncovered:
        return []
    paths = [skill["path"] for skill in verdict.uncovered]
    sides = (snapshots.load(snapshot) for snapshot in reversed(verdict.sides))
    return next(filter(None, (coverage.suggestions(verdict.edit.workspace, side, paths) for side in sides)), [])


def _alarm(replay: Replay) -> int:
    return _ALARM.get(Replay.Outcome(replay.outcome), 0)
