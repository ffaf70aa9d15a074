"""What needs a person, across all the workspaces that they can see.

Each function in `SOURCES` finds one kind of need, with one query for all the workspaces together.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from evolution.models import Run
from judging import alarms, live_falls
from judging.models import Drift
from runtime.models import Budget, Job, ModelCall
from skills.models import Edit
from traces.models import Golden, Trace
from workspaces.access import Access, Actor, Permission
from workspaces.models import Role, Workspace
from workspaces.text import plural

FAILURES_WITHIN = timedelta(days=7)
NEAR_BUDGET = 0.8

Ids = Sequence[int]


@dataclass(frozen=True)
class Need:
    workspace_id: int
    kind: str
    message: str
    route: str
    """The name of the workspace's page that deals with it, which takes `arguments`."""
    arguments: Sequence[object] = ()
    count: int = 1
    since: datetime | None = None
    simulated: bool = False


@dataclass(frozen=True)
class Standing:
    workspace: Workspace
    goldens: int
    simulated: bool
    spent_dollars: Decimal
    """This month."""
    monthly_dollars: Decimal | None


@dataclass(frozen=True)
class Item:
    standing: Standing
    need: Need

    @property
    def page(self) -> str:
        return reverse(self.need.route, args=[self.standing.workspace.name, *self.need.arguments])


@dataclass(frozen=True)
class Survey:
    needs: list[Item]
    """The most pressing kind first."""
    workspaces: list[Standing]

    @property
    def spent_dollars(self) -> Decimal:
        """Real money only."""
        return sum((each.spent_dollars for each in self.workspaces if not each.simulated), Decimal(0))


def survey(actor: Actor) -> Survey:
    standings = {each.workspace.pk: each for each in _standings(actor)}
    needs = [need for source in SOURCES for need in source(list(standings))]
    return Survey([Item(standings[need.workspace_id], need) for need in needs], list(standings.values()))


def _alarms(workspaces: Ids) -> Iterator[Need]:
    for alarm in alarms.standing(*workspaces):
        said = alarms.describe(alarm)
        yield Need(alarm.workspace_id, "alarm", said, "coverage", since=alarm.created_at, simulated=alarm.simulated)


def _falls(workspaces: Ids) -> Iterator[Need]:
    for fall in live_falls.standing().filter(edit__workspace__in=workspaces):
        edit = fall.edit
        yield Need(edit.workspace_id, "alarm", fall.message, "edit", [edit.number], 1, fall.created_at, fall.simulated)


def _held_edits(workspaces: Ids) -> Iterator[Need]:
    held = Edit.objects.filter(workspace__in=workspaces, state=Edit.State.HELD).values_list("workspace")
    for workspace, count, since in held.annotate(Count("pk"), since=Min("created_at")).order_by("since"):
        yield Need(workspace, "held", f"{plural(count, 'edit')} to review.", "review", count=count, since=since)


def _runs(workspaces: Ids) -> Iterator[Need]:
    """Those with an audit's alarm, or that wait for someone to resume them, until a newer one of their kind begins."""
    alike = Run.objects.filter(workspace=OuterRef("workspace"), kind=OuterRef("kind"))
    newer = alike.filter(pk__gt=OuterRef("pk"), job__isnull=False)
    waiting = Q(alarmed=True, edit=None) | Q(finished_at=None, job__state=Job.State.DONE)
    rows = Run.objects.filter(waiting, ~Exists(newer), workspace__in=workspaces)
    for workspace, pk, alarmed, since, simulated in rows.values_list(
        "workspace", "pk", "alarmed", "created_at", "simulated"
    ):
        kind, said = ("alarm", "may be gaming its metric") if alarmed else ("paused", "is paused")
        yield Need(workspace, kind, f"Run {pk} {said}.", "run", [pk], 1, since, simulated)


def _drift(workspaces: Ids) -> Iterator[Need]:
    current = Q(version__is_current=True, version__golden__retired=False, version__golden__workspace__in=workspaces)
    drifts = Drift.objects.filter(current).values_list("version__golden__workspace")
    for workspace, count, since in drifts.annotate(Count("version", distinct=True), Min("created_at")):
        said = f"The world has moved on from {plural(count, 'golden')}."
        yield Need(workspace, "drift", said, "drift", count=count, since=since)


def _failed_jobs(workspaces: Ids) -> Iterator[Need]:
    """A failure stops counting once a later job of its kind has succeeded."""
    started = Job.objects.filter(parent=None)
    later = started.filter(workspace=OuterRef("workspace"), kind=OuterRef("kind"), pk__gt=OuterRef("pk"))
    failed = started.filter(
        ~Exists(later.filter(state=Job.State.DONE)),
        workspace__in=workspaces,
        state=Job.State.FAILED,
        finished_at__gt=timezone.now() - FAILURES_WITHIN,
    )
    rows = failed.values_list("workspace").annotate(Count("pk"), Max("pk"), Min("finished_at"))
    for workspace, count, last, since in rows:
        route, arguments = ("job", [last]) if count == 1 else ("jobs", [])
        yield Need(workspace, "failed", f"{plural(count, 'job')} failed.", route, arguments, count, since)


def _budgets(workspaces: Ids) -> Iterator[Need]:
    for budget in Budget.objects.filter(workspace__in=workspaces, month=timezone.now().date().replace(day=1)):
        limits = {
            "dollars": (budget.spent_dollars, budget.monthly_dollars),
            "tokens": (budget.spent_tokens, budget.monthly_tokens),
        }
        for unit, (spent, limit) in limits.items():
            if limit and (share := float(spent) / float(limit)) >= NEAR_BUDGET:
                said = f"{share:.0%} of this month's budget in {unit} is spent. Once all is, edits are held unjudged."
                yield Need(budget.workspace_id, "budget", said, "gate")


SOURCES: tuple[Callable[[Ids], Iterator[Need]], ...] = (
    _alarms,
    _falls,
    _runs,
    _held_edits,
    _drift,
    _failed_jobs,
    _budgets,
)


def _standings(actor: Actor) -> Iterator[Standing]:
    own = {"workspace": OuterRef("pk")}
    goldens = Golden.objects.filter(**own, retired=False).values("workspace").annotate(count=Count("pk"))
    answered = ModelCall.objects.filter(**own, state=ModelCall.State.ANSWERED)
    newest = (
        Subquery(rows.order_by("-pk").values("simulated")[:1]) for rows in (answered, Trace.objects.filter(**own))
    )
    workspaces = actor.workspaces().select_related("budget")
    month = timezone.now().date().replace(day=1)
    for each in workspaces.annotate(golden_count=Subquery(goldens.values("count")), simulated=Coalesce(*newest)):
        Access(each, actor, Role.VIEWER).require(Permission.VIEW)
        budget = getattr(each, "budget", Budget())
        spent = budget.spent_dollars if budget.month == month else Decimal(0)
        yield Standing(each, each.golden_count or 0, bool(each.simulated), spent, budget.monthly_dollars)
