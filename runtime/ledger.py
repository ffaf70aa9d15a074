"""The record of every model call, and the budget that stops them.

A call reserves its estimated cost before it is made and settles to the real one after, so that
many calls at once cannot each spend the same last dollar.
"""

import json
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone

from runtime import prepared
from runtime.chat import ChatRequest, Usage
from runtime.models import Budget, Job, ModelCall, ModelSetting
from workspaces.access import Access, Permission
from workspaces.errors import PawlError
from workspaces.models import Workspace
from workspaces.text import one_line

_MILLION = 1_000_000
_CHARACTERS_PER_TOKEN = 3  # Low for English, so that estimates err high.
_USUAL_REPLY_TOKENS = 1024
_LONGEST_REPLY_TOKENS = 256_000  # An agent may ask for any number, even one that no column holds.
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_SETTLED = ("state", "error", "simulated", "throttle", "seconds", "cost", *_TOKENS)
_PAST_ALLOWANCE = "The next model call would pass this job's budget of"


class OverBudget(PawlError):
    code = "over_budget"
    status = 402


@dataclass(frozen=True)
class Spend:
    calls: int
    tokens: int
    dollars: Decimal
    simulated: bool


def price(setting: ModelSetting, usage: Usage) -> Decimal:
    """A cache price that is left blank is the input price."""
    read, write = (
        setting.input_price if rate is None else rate for rate in (setting.cache_read_price, setting.cache_write_price)
    )
    fresh = usage.input * setting.input_price + usage.output * setting.output_price
    return Decimal(fresh + usage.cache_read * read + usage.cache_write * write) / _MILLION


def estimate(request: ChatRequest) -> Usage:
    characters = sum(
        len(message.text) + sum(len(call.arguments) for call in message.tool_calls) for message in request.messages
    ) + sum(len(tool.description) + len(json.dumps(tool.parameters)) for tool in request.tools)
    reply = min(request.max_tokens or _USUAL_REPLY_TOKENS, _LONGEST_REPLY_TOKENS)
    return Usage(input=characters // _CHARACTERS_PER_TOKEN + 1, output=reply)


@transaction.atomic(savepoint=False)
def reserve(job: Job, setting: ModelSetting, request: ChatRequest, throttle: str = "") -> ModelCall:
    call = ModelCall(workspace_id=job.workspace_id, job=job, role=setting.role, model=str(setting), throttle=throttle)
    _charge(call, setting, estimate(request))
    if not _spend_within_limits(job.workspace_id, _month_of(timezone.now()), call.cost, call.tokens):
        _spend_or_refuse(call)
    if job.allowance is not None and not _draw(job, call.cost, within=job.allowance):
        raise OverBudget(f"{_PAST_ALLOWANCE} ${job.allowance.normalize():f}. An admin can raise that of an edit.")
    prepared.insert(call)
    return call


def is_past_allowance(cause: str) -> bool:
    """Whether a fault, or a job's error, was the job's own budget rather than the month's."""
    return _PAST_ALLOWANCE in cause


@transaction.atomic
def settle(call: ModelCall, setting: ModelSetting, usage: Usage, *, error: str = "", simulated: bool = False) -> None:
    reserved_dollars, reserved_tokens = call.cost, call.tokens
    _charge(call, setting, usage)
    call.state = ModelCall.State.FAILED if error else ModelCall.State.ANSWERED
    call.error, call.simulated, call.throttle = error, simulated, ""
    call.seconds = (timezone.now() - call.created_at).total_seconds()
    _spend(call.workspace_id, _month_of(call.created_at), call.cost - reserved_dollars, call.tokens - reserved_tokens)
    if call.job and call.job.allowance is not None:
        _draw(call.job, call.cost - reserved_dollars)
    prepared.save(call, *_SETTLED)


def observed(
    workspace: Workspace, setting: ModelSetting, usage: Usage, seconds: float, error: str, *, simulated: bool
) -> ModelCall:
    """An unsaved row for a call that the user's own agent made.

    Budgets leave it out: they must not stop that agent, and its traffic must not starve the gate.
    """
    state = ModelCall.State.FAILED if error else ModelCall.State.ANSWERED
    call = ModelCall(workspace=workspace, role=setting.role, model=one_line(str(setting), 320), state=state)
    call.seconds, call.error, call.simulated = seconds, error, simulated
    _charge(call, setting, usage)
    return call


def budget_of(workspace: Workspace) -> Budget:
    return _this_month(Budget.objects.filter(workspace=workspace).first() or Budget(workspace=workspace))


@transaction.atomic
def set_budget(access: Access, **limits: Decimal | int | None) -> Budget:
    """Change any of `monthly_dollars`, `monthly_tokens` and `edit_dollars`. None lifts a limit."""
    access.require(Permission.ADMINISTER)
    Budget.objects.update_or_create(workspace=access.workspace, defaults=limits)
    access.audit("budget.set", ", ".join(f"{name} is {value}" for name, value in limits.items()))
    return budget_of(access.workspace)


def total(calls: QuerySet[ModelCall]) -> Spend:
    tokens = F("input_tokens") + F("output_tokens") + F("cache_read_tokens") + F("cache_write_tokens")
    sums = calls.aggregate(
        calls=Count("pk"),
        tokens=Sum(tokens, default=0),
        dollars=Sum("cost", default=Decimal(0)),
        fake=Count("pk", filter=Q(simulated=True)),
    )
    return Spend(sums["calls"], sums["tokens"], sums["dollars"], sums["fake"] > 0)


def _spending(workspace_id: int, month: date, dollars: Decimal, tokens: int) -> prepared.Change:
    spent = {"spent_dollars": F("spent_dollars") + dollars, "spent_tokens": F("spent_tokens") + tokens}
    return Budget.objects.filter(workspace=workspace_id, month=month), spent


_spend = prepared.update(_spending)


@prepared.update
def _spend_within_limits(workspace_id: int, month: date, dollars: Decimal, tokens: int) -> prepared.Change:
    budget, spent = _spending(workspace_id, month, dollars, tokens)
    return budget.filter(
        Q(monthly_dollars=None) | Q(monthly_dollars__gte=spent["spent_dollars"]),
        Q(monthly_tokens=None) | Q(monthly_tokens__gte=spent["spent_tokens"]),
    ), spent


def _spend_or_refuse(call: ModelCall) -> None:
    """For the month's first call, or one that does not fit."""
    budget = _this_month(Budget.objects.select_for_update().get_or_create(workspace_id=call.workspace_id)[0])
    budget.spent_dollars += call.cost
    budget.spent_tokens += call.tokens
    if budget.monthly_dollars is not None and budget.spent_dollars > budget.monthly_dollars:
        raise _over(f"${budget.monthly_dollars.normalize():f}")
    if budget.monthly_tokens is not None and budget.spent_tokens > budget.monthly_tokens:
        raise _over(f"{budget.monthly_tokens:,} tokens")
    budget.save(update_fields=["month", "spent_dollars", "spent_tokens"])


def _draw(job: Job, dollars: Decimal, within: Decimal | None = None) -> bool:
    """Add to what a job and its family have spent, unless that would take them past `within`."""
    root = Job.objects.filter(pk=job.parent_id or job.pk)
    fitting = root if within is None else root.filter(spent__lte=within - dollars)
    return bool(fitting.update(spent=F("spent") + dollars))


def _charge(call: ModelCall, setting: ModelSetting, usage: Usage) -> None:
    call.input_tokens, call.output_tokens = usage.input, usage.output
    call.cache_read_tokens, call.cache_write_tokens = usage.cache_read, usage.cache_write
    call.cost = price(setting, usage)


def _month_of(moment: datetime) -> date:
    return moment.date().replace(day=1)


def _this_month(budget: Budget) -> Budget:
    month = _month_of(timezone.now())
    if budget.month != month:
        budget.month, budget.spent_dollars, budget.spent_tokens = month, Decimal(0), 0
    return budget


def _over(limit: str) -> OverBudget:
    return OverBudget(f"The next model call would pass this month's budget of {limit}. An admin can raise it.")
