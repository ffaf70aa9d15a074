"""What a run will probably cost, and what it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from django.db.models import Q, QuerySet

from evolution.models import Run
from evolution.options import Options
from evolution.strategies.contract import Strategy
from evolution.task import Task
from runtime import ledger, roles
from runtime.chat import Message, Usage
from runtime.models import ModelCall, ModelRole
from skills.contents import Contents
from traces.agents.briefing import brief
from traces.models import Rollout
from workspaces.models import Workspace

_CHARACTERS_A_TOKEN = 3.5
_SAMPLED = 20
_REPLY_TOKENS = 300
_PROPOSAL = Usage(input=4_000, output=800)
_ROLLOUTS_A_GENERATION = 20


@dataclass(frozen=True)
class Estimate:
    """If the whole budget is spent. The gate's replays of the resulting edit are not in it."""

    rollouts: int
    calls: int
    tokens: int
    dollars: float


def estimate(
    workspace: Workspace,
    start: Contents,
    tasks: Sequence[Task],
    cast: Sequence[str],
    strategy: Strategy | None,
    options: Options,
) -> Estimate:
    """`cast` holds the roles that it calls."""
    rollouts, some = options.budget or 0, tasks[:_SAMPLED]
    asked = fmean(len(task.input) + len(brief(start, [Message("user", task.input)]).prompt) for task in some)
    growth = options.skill_characters / 8 if strategy else 0
    recent = Rollout.objects.filter(snapshot__workspace=workspace, turns__gt=0).order_by("-pk")[:_SAMPLED]
    turns = fmean([*recent.values_list("turns", flat=True)] or [1])
    answered = workspace.model_calls.filter(role=ModelRole.SOLVER, state=ModelCall.State.ANSWERED).order_by("-pk")
    seen = [Usage(call.tokens - call.output_tokens, call.output_tokens) for call in answered[:_SAMPLED]]
    seen = seen or [Usage(0, _REPLY_TOKENS)]
    read = max(asked / _CHARACTERS_A_TOKEN, fmean(each.input for each in seen)) + growth / _CHARACTERS_A_TOKEN
    a_turn = Usage(round(read), round(fmean(each.output for each in seen)))
    generations = min(options.generations, rollouts // _ROLLOUTS_A_GENERATION + 1)
    lines: dict[str, tuple[float, Usage]] = dict.fromkeys(cast, (rollouts, a_turn))
    lines[ModelRole.SOLVER] = (rollouts * turns, a_turn)
    if strategy and strategy.proposer_calls:
        lines[ModelRole.PROPOSER] = (generations * strategy.proposer_calls, _PROPOSAL)
    settings = {role: setting for role in lines if (setting := roles.setting_for(workspace, role))}
    lines = {role: lines[role] for role in settings}  # An agent that is a command may have no model.
    return Estimate(
        rollouts,
        round(sum(calls for calls, _ in lines.values())),
        round(sum(calls * usage.total for calls, usage in lines.values())),
        sum(lines[role][0] * float(ledger.price(setting, lines[role][1])) for role, setting in settings.items()),
    )


def calls_of(run: Run) -> QuerySet[ModelCall]:
    roots = list(run.workspace.jobs.filter(lane=run.lane).values_list("pk", flat=True))
    family = run.workspace.jobs.filter(Q(parent__in=roots) | Q(pk__in=roots))
    return ModelCall.objects.filter(job__in=family)


def reckon(run: Run) -> None:
    """Bring its spending up to date. Retention may have taken a long pause's jobs, so it never falls."""
    spend = ledger.total(calls_of(run))
    run.dollars, run.simulated = max(run.dollars, spend.dollars), run.simulated or spend.simulated
    run.save(update_fields=["dollars", "simulated"])
    run.refresh_from_db(fields=["rollouts"])


def rollouts_left(run: Run) -> int:
    """Under both caps, with a tenth of the dollars in hand because skills grow and cost more."""
    left, cap = run.budget - run.rollouts, run.options.dollars
    if cap and run.dollars and run.rollouts:
        left = min(left, int(0.9 * (cap - float(run.dollars)) / (float(run.dollars) / run.rollouts)))
    return max(0, left)
