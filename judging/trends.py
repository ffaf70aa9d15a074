"""A workspace day by day: how main did, what became of its edits, and what Pawl spent.

Replays and model calls are too many to sum for a page. So the scheduler sums them into days, and
a page adds only what came since.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Count, Max, Q, Sum
from django.db.models.functions import TruncDate
from django.dispatch import receiver
from django.utils import timezone

from judging.models import Day, Replay
from metrics.intervals import wilson
from runtime.jobs.scheduler import swept
from skills.models import Edit
from traces.models import GoldenVersion
from workspaces.models import Workspace

MOST_DAYS = 90
SUMMED_EVERY = timedelta(minutes=5)
_UNSETTLED = timedelta(hours=6)
"""For this long a day is summed again, as its calls settle and its edits' replays come to count for main."""
_TURNED_AWAY = (Edit.State.REVERTED, Edit.State.REJECTED, Edit.State.UNDONE)


@dataclass(frozen=True)
class Figures:
    date: date
    replays: int
    passes: int
    merged: int
    turned_away: int
    waiting: int
    """Edits count on the day that they were submitted, by the state that they are in now."""
    dollars: Decimal
    simulated: bool

    @property
    def pass_rate(self) -> float | None:
        return self.passes / self.replays if self.replays else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return wilson(self.passes / self.replays, self.replays) if self.replays else None


def by_day(workspace: Workspace, days: int = 30) -> list[Figures]:
    """Every one of the last so many days, oldest first."""
    now = timezone.now()
    dates = [now.date() - timedelta(days=back) for back in reversed(range(days))]
    stored = {day.date: day for day in workspace.days.filter(date__gte=dates[0])}
    summed_at = max((day.summed_at for day in stored.values()), default=_start_of(dates[0]))
    sums = _add_up(workspace, stored, summed_at, now)
    submitted = workspace.edits.filter(created_at__gte=_start_of(dates[0])).values_list("created_at", "state")
    edits = Counter((when.date(), state) for when, state in submitted)

    def figures(day: Day) -> Figures:
        outcomes = ((Edit.State.MERGED,), _TURNED_AWAY, Edit.OPEN)
        merged, turned_away, waiting = (sum(edits[day.date, state] for state in states) for states in outcomes)
        return Figures(day.date, day.replays, day.passes, merged, turned_away, waiting, day.dollars, day.simulated)

    return [figures(sums.get(each) or Day(date=each)) for each in dates]


def sum_up(workspace: Workspace) -> None:
    """Whole days are summed afresh, so that two schedulers at once count nothing twice."""
    now = timezone.now()
    last = workspace.days.aggregate(at=Max("summed_at"))["at"] or now - timedelta(days=MOST_DAYS)
    today = {now.date(): Day(workspace=workspace, date=now.date(), summed_at=now)}
    Day.objects.bulk_create(
        _add_up(workspace, today, _start_of((last - _UNSETTLED).date()), now).values(),
        update_conflicts=True,
        unique_fields=["workspace", "date"],
        update_fields=["dollars", "replays", "passes", "simulated", "summed_at"],
    )


@receiver(swept)
def sum_those_due(**_: Any) -> None:
    now = timezone.now()
    fresh = Day.objects.filter(date=now.date(), summed_at__gt=now - SUMMED_EVERY)
    for workspace in Workspace.objects.exclude(pk__in=fresh.values("workspace")):
        sum_up(workspace)


def _add_up(workspace: Workspace, days: dict[date, Day], since: datetime, until: datetime) -> dict[date, Day]:
    """Add to `days` what happened between the two times."""
    between = Q(created_at__gte=since, created_at__lt=until)
    on = TruncDate("created_at", tzinfo=UTC)

    def day_of(each: date) -> Day:
        return days.setdefault(each, Day(workspace=workspace, date=each, summed_at=until))

    # A call with no job is the user's own agent's, which budgets leave out too.
    calls = workspace.model_calls.filter(between).exclude(job=None).values_list(on)
    for each, dollars, simulated in calls.annotate(Sum("cost"), fake=Count("pk", filter=Q(simulated=True))):
        day = day_of(each)
        day.dollars, day.simulated = day.dollars + dollars, day.simulated or simulated > 0
    # A case that main has yet to pass says nothing of how well main keeps up its good work.
    blessed = GoldenVersion.objects.filter(golden__workspace=workspace, exemplary=True)
    replays = Replay.objects.filter(between, version__in=blessed, outcome__in=Replay.JUDGED).exclude(commit="")
    passed = Count("pk", filter=Q(outcome=Replay.Outcome.PASS))
    for each, count, passes in replays.values_list(on).annotate(Count("pk"), passes=passed):
        day = day_of(each)
        day.replays, day.passes = day.replays + count, day.passes + passes
    return days


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)
