"""What a check will probably cost, and what it did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import fmean

from django.db.models import Count, Q, Sum

from judging import bisection, gate
from judging.calibration import Standing
from judging.models import Replay
from runtime import ledger, roles
from runtime.chat import Message, Usage
from runtime.models import Job, ModelCall, ModelRole, ModelSetting
from skills.models import Edit
from traces.models import GoldenVersion
from workspaces.models import Workspace

_TIERS = (ModelRole.SCREEN, ModelRole.CHECK, ModelRole.ADJUDICATE)
_RECENT_CALLS = 500
_OUTPUT_SHARE = 0.1  # Of an agent's tokens, until the ledger knows better.
_OPINION_TOKENS = 80
_SECOND_LOOKS = 3  # Further replays for each one expected to miss by chance.


@dataclass(frozen=True)
class Estimate:
    """`dollars` is for a harmless edit, calibration included. A harmful one can cost the `most`."""

    goldens: int
    replays: int
    calibration_replays: int
    tokens: int
    dollars: float
    most_replays: int
    most_dollars: float


@dataclass(frozen=True)
class Line:
    label: str
    spend: ledger.Spend


@dataclass(frozen=True)
class Panel:
    lines: Sequence[Line]
    total: ledger.Spend
    judges_dollars: Decimal
    all_adjudicated: ledger.Spend | None
    """By estimate, had the adjudicator judged every replay in both orders. None if there is no adjudicator."""


def estimate(
    workspace: Workspace, standings: Mapping[int, Standing], policy: gate.Policy, solver: ModelSetting | None
) -> Estimate:
    """For replaying the golden versions in `standings`."""
    sizes = {
        version: [r.rollout.tokens for r in standing.replays if r.rollout] for version, standing in standings.items()
    }
    unknown = GoldenVersion.objects.filter(pk__in=[version for version, seen in sizes.items() if not seen])
    for version in unknown.select_related("trace").defer("stored_cassette").iterator():
        sizes[version.pk] = [_recorded_tokens(version.trace.conversation)]
    each = fmean(map(fmean, sizes.values())) if sizes else 0
    calibrating = len(gate.calibration_wave({version: s.outcomes for version, s in standings.items()}).asks)
    misses = sum(1 - s.passes / len(s.replays) for s in standings.values() if s.reproducible)
    most = policy.budget_for(len(standings)) if standings else 0
    likely = min(most, len(standings) + round(_SECOND_LOOKS * misses))
    if policy.thoroughness == gate.Thoroughness.THOROUGH:
        likely = max(likely, most // 3)
    rate = dollars_a_token(workspace, solver)
    return Estimate(
        goldens=len(standings),
        replays=likely,
        calibration_replays=calibrating,
        tokens=round((likely + calibrating) * each),
        dollars=(likely + calibrating) * each * rate,
        most_replays=most,
        most_dollars=(most + calibrating + bisection.BUDGET * bool(most)) * each * rate,
    )


def dollars_a_token(workspace: Workspace, solver: ModelSetting | None) -> float:
    """What a token of the agent's has lately cost, with the judging that came of it."""
    if solver is None:
        return 0
    answered = workspace.model_calls.filter(state=ModelCall.State.ANSWERED).exclude(job=None)  # Not captured calls.
    recent = list(answered.order_by("-pk")[:_RECENT_CALLS])
    agents = [call for call in recent if call.role == ModelRole.SOLVER]
    own = [call for call in agents if call.model == str(solver)]
    listed = float(solver.input_price) * (1 - _OUTPUT_SHARE) + float(solver.output_price) * _OUTPUT_SHARE
    judging = float(sum(call.cost for call in recent if call.role != ModelRole.SOLVER))
    paid = float(sum(call.cost for call in own)) / max(1, sum(call.tokens for call in own))
    return (paid or listed / 1e6) + judging / max(1, sum(call.tokens for call in agents)) * bool(agents)


def panel(edit: Edit) -> Panel:
    """Everything that was spent on an edit, over all its verdicts."""
    # Given these as subqueries, PostgreSQL reads the whole ledger.
    roots = list(edit.verdicts.values_list("job", flat=True))
    jobs = list(Job.objects.filter(Q(pk__in=roots) | Q(parent__in=roots)).values_list("pk", flat=True))
    calls = ModelCall.objects.filter(job__in=jobs)
    labels = {ModelRole.SOLVER: "Replays", **{tier: tier.label for tier in _TIERS}}
    lines = [Line(label, ledger.total(calls.filter(role=role))) for role, label in labels.items()]
    return Panel(
        lines, ledger.total(calls), sum((line.spend.dollars for line in lines[1:]), Decimal(0)), _all_adjudicated(edit)
    )


def _all_adjudicated(edit: Edit) -> ledger.Spend | None:
    adjudicator = roles.setting_for(edit.workspace, ModelRole.ADJUDICATE)
    if adjudicator is None:
        return None
    judged = Replay.objects.filter(job__in=edit.verdicts.values("job"), outcome__in=Replay.JUDGED)
    found = judged.aggregate(replays=Count("pk"), tokens=Sum("judge_tokens", default=0))
    usage = Usage(input=2 * found["tokens"], output=2 * found["replays"] * _OPINION_TOKENS)
    return ledger.Spend(2 * found["replays"], usage.total, ledger.price(adjudicator, usage), simulated=False)


def _recorded_tokens(messages: Sequence[Message]) -> int:
    """Each of the agent's messages cost one reading of all that came before it."""
    total = so_far = 0
    for message in messages:
        so_far += (len(message.text) + sum(len(call.arguments) for call in message.tool_calls)) // 4 + 4
        total += so_far if message.role == "assistant" else 0
    return total or so_far
