"""The goldens that the world has moved away from, and blessing them again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import BooleanField, Case, Q, QuerySet, When

from judging.models import Drift, Replay, Verdict
from judging.refreshing import Refresher
from skills.models import Edit
from traces import conversation, goldens
from traces.models import Golden
from workspaces.access import Access, Permission
from workspaces.errors import Conflict, Invalid
from workspaces.models import Workspace
from workspaces.rows import one

_OPEN = Q(version__is_current=True, version__golden__retired=False)
# An edit that is held or was turned away must not get to write the golden that it is judged by.
_OF_MAIN = ~Q(replay__purpose=Replay.Purpose.BISECT) & (
    (Q(replay__side=Replay.Side.OLD) & ~Q(replay__commit=""))
    | Q(replay__side=Replay.Side.NEW, replay__verdict__edit__state=Edit.State.MERGED)
    # A repeated edit merges on the replays of an earlier one, which from then on stand for main.
    | (Q(replay__calibrates=True) & ~Q(replay__verdict__edit__state=Edit.State.UNDONE))
)


@dataclass(frozen=True)
class Reblessing:
    goldens: list[Golden]
    refused: list[tuple[Golden, str]]


def open_for(workspace: Workspace) -> QuerySet[Drift]:
    """One for each golden whose current version has drifted. Each says whether it `can_rebless`."""
    return _one_a_golden(Drift.objects.filter(_OPEN, version__golden__workspace=workspace))


def of_verdict(verdict: Verdict) -> QuerySet[Drift]:
    """One for each golden that drifted in its replays, whether or not it was blessed again since."""
    return _one_a_golden(Drift.objects.filter(replay__in=verdict.evidence))


def rebless(access: Access, ids: Sequence[int] | None = None) -> Reblessing:
    """Make a new version from each of these drifts, or from every open one. If none can be, that is an error."""
    access.require(Permission.REVIEW)
    if ids is None:
        ids = [drift.pk for drift in open_for(access.workspace)]
    if not ids:
        raise Invalid("There is no drift to re-bless.")
    known = _annotated(Drift.objects.filter(version__golden__workspace=access.workspace))
    done = Reblessing([], [])
    for drift in [one(known, "drift", pk=pk) for pk in ids]:
        try:
            done.goldens.append(_rebless(access, drift))
        except (Invalid, Conflict) as error:
            done.refused.append((drift.version.golden, str(error)))
    if not done.goldens:
        golden, reason = done.refused[0]
        raise Conflict(f"Golden {golden.pk} cannot be re-blessed. {reason}")
    return done


def _rebless(access: Access, drift: Drift) -> Golden:
    version, rollout, now = drift.version, drift.replay.rollout, Drift.objects.filter(pk=drift.pk)
    if not now.filter(_OPEN).exists():
        raise Conflict(
            "It has been changed or retired since it drifted. Reload the list of drift, and choose from that."
        )
    if rollout is None or not now.filter(_OF_MAIN).exists():
        raise Conflict(
            "This drift was seen in a replay of an edit that is not merged. "
            "Merge it first, or record the task again and bless that."
        )
    old, new = (conversation.answer(trace.conversation) for trace in (version.trace, rollout.trace))
    refresher = Refresher(old, new, drift.changes)
    rules = replace(
        goldens.Rules.of(version),
        criteria=[refresher.criterion(criterion) for criterion in version.criteria],
        facts=[refresher.fact(fact) for fact in version.facts],
    )
    goldens.revise(access, version.golden, rules=rules, trace=rollout.trace)
    return version.golden


def _annotated(drifts: QuerySet[Drift]) -> QuerySet[Any]:
    can_rebless = Case(When(_OPEN & _OF_MAIN, then=True), default=False, output_field=BooleanField())
    drifts = drifts.select_related("version__golden", "replay__rollout").defer("version__stored_cassette")
    return drifts.annotate(can_rebless=can_rebless)


def _one_a_golden(drifts: QuerySet[Drift]) -> QuerySet[Drift]:
    """The newest that can be blessed, or failing that the newest."""
    ranked = _annotated(drifts).order_by("version__golden", "can_rebless", "pk")
    chosen = dict(ranked.values_list("version__golden", "pk"))
    return ranked.filter(pk__in=chosen.values())
