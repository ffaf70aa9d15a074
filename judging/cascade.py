"""Which judges to ask about one pair (a golden's answer and a replay's), and what their opinions add up to.

Judges favour whichever answer stands in one position, so nothing is settled on one order alone.
docs/cascade.md gives the rule, its guarantees and its blind spots.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from judging.evidence import Outcome
from judging.trust import Standing, standing


class Tier(StrEnum):
    """From the cheapest to the most senior."""

    SCREEN = "screen"
    CHECK = "check"
    ADJUDICATE = "adjudicate"


class View(StrEnum):
    """Of the replay, in whichever order the answers were shown."""

    EQUIVALENT = "equivalent"
    IMPROVED = "improved"
    REGRESSED = "regressed"
    UNCERTAIN = "uncertain"


LEAST_CONFIDENCE = 0.5  # An opinion under this counts as uncertain.
PASS_ALONE = {Tier.SCREEN: 0.85, Tier.CHECK: 0.80, Tier.ADJUDICATE: LEAST_CONFIDENCE}


@dataclass(frozen=True)
class Opinion:
    tier: Tier
    swapped: bool  # The replay was shown first.
    view: View
    confidence: float
    reason: str = ""

    @property
    def passes(self) -> bool:
        return self.view in (View.EQUIVALENT, View.IMPROVED) and self.confidence >= LEAST_CONFIDENCE

    @property
    def objects(self) -> bool:
        return self.view == View.REGRESSED and self.confidence >= LEAST_CONFIDENCE


Ask = Callable[[Tier, bool], Opinion]  # One model call in one order. What it raises propagates.
Audits = Mapping[Tier, Sequence[bool]]  # Each tier's audited passes, oldest first; True is overturned.


@dataclass(frozen=True)
class Bench:
    models: Mapping[Tier, str]  # Only the tiers that have one. Equal names are one model.
    distrusted: frozenset[Tier] = frozenset()
    audit_share: float = 0.1
    unproven: frozenset[Tier] = frozenset()  # Every pass of these is audited.

    def __post_init__(self) -> None:
        if not 0 <= self.audit_share <= 1:
            raise ValueError(f"The share to audit must lie between 0 and 1, not {self.audit_share}.")

    @classmethod
    def from_audits(cls, models: Mapping[Tier, str], audits: Audits, audit_share: float = 0.1) -> "Bench":
        """The bench with each cheap tier at the standing it has earned. One without audits is unproven."""
        return cls(models, distrusted(audits), audit_share, _standing_at(Standing.NEW, audits))

    @property
    def seated(self) -> tuple[Tier, ...]:
        """The tiers to ask, cheapest first. A model that is named twice sits once, in its most senior tier."""
        seats = {self.models[tier]: tier for tier in Tier if tier in self.models}
        return tuple(tier for tier in Tier if tier in seats.values())


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    view: View
    settled_by: Tier | None  # None when the outcome is uncertain.
    opinions: tuple[Opinion, ...]  # One for each call, in the order made.
    audited: Tier | None  # The cheap tier whose pass was audited.
    overturned: bool  # That pass was not upheld.


def distrusted(audits: Audits) -> frozenset[Tier]:
    """The cheap tiers that may not settle pairs."""
    return _standing_at(Standing.DISTRUSTED, audits)


def judge(ask: Ask, bench: Bench, *, calls_match: bool, draw: float) -> Judgement:
    """Judge one pair. `draw` is a hash of it in [0, 1), so that asking again makes the same calls."""
    if not 0 <= draw < 1:
        raise ValueError(f"The draw must be at least 0 and under 1, not {draw}.")
    # A far digit picks the order, so that the audited pairs, which have the low draws, come in both.
    hearing = _Hearing(ask, first=int(draw * 10_000) % 2 == 1)
    tiers = [tier for tier in bench.seated if calls_match or tier != Tier.SCREEN]
    if not tiers or tiers[-1] in bench.distrusted - {Tier.ADJUDICATE}:
        return hearing.close(Outcome.UNCERTAIN, None)
    *cheap, senior = tiers
    sampled = draw < bench.audit_share

    audited = None
    for tier in cheap:
        if (sampled or tier not in bench.distrusted) and hearing.passes_alone(tier):
            if not sampled and tier not in bench.unproven:
                return hearing.close(Outcome.PASS, tier)
            audited = tier
            break

    if audited and hearing.opinion(senior, hearing.first).passes:
        outcome = Outcome.PASS
    elif Tier.CHECK in cheap:
        outcome = hearing.check_and_adjudicate()
    else:
        outcome = hearing.both_orders(senior)
    return hearing.close(outcome, senior, audited)


def _standing_at(wanted: Standing, audits: Audits) -> frozenset[Tier]:
    return frozenset(tier for tier in (Tier.SCREEN, Tier.CHECK) if standing(audits.get(tier, ())) == wanted)


class _Hearing:
    """The opinions on one pair, each paid for once and only when it could matter."""

    def __init__(self, ask: Ask, first: bool) -> None:
        self.ask = ask
        self.first = first  # The adjudicator's first order. Cheap tiers begin with the other.
        self.heard: dict[tuple[Tier, bool], Opinion] = {}

    def opinion(self, tier: Tier, swapped: bool) -> Opinion:
        if (tier, swapped) not in self.heard:
            self.heard[tier, swapped] = self.ask(tier, swapped)
        return self.heard[tier, swapped]

    def passes_alone(self, tier: Tier) -> bool:
        opinions = (self.opinion(tier, swapped) for swapped in (not self.first, self.first))
        return all(each.passes and each.confidence >= PASS_ALONE[tier] for each in opinions)

    def both_orders(self, tier: Tier) -> Outcome:
        """With no second judge, the two orders are the two opinions."""
        if self.passes_alone(tier):
            return Outcome.PASS
        if tier != Tier.SCREEN and self._always_objects(tier):
            return Outcome.FAIL
        return Outcome.UNCERTAIN

    def check_and_adjudicate(self) -> Outcome:
        """Check stands in for the adjudicator's second order when the two agree, which saves the dear call."""
        check = self.opinion(Tier.CHECK, not self.first)
        ruling = self.opinion(Tier.ADJUDICATE, self.first)
        if ruling.objects and check.objects:
            return Outcome.FAIL
        doubted = any(each.objects for (tier, _), each in self.heard.items() if tier == Tier.CHECK)
        if ruling.passes and ((check.passes and not doubted) or self.passes_alone(Tier.ADJUDICATE)):
            return Outcome.PASS
        # One objection so far stands only if both tiers repeat it the other way round.
        if (
            (ruling.objects or check.objects)
            and self.opinion(Tier.CHECK, self.first).objects
            and self.opinion(Tier.ADJUDICATE, not self.first).objects
        ):
            return Outcome.FAIL
        return Outcome.UNCERTAIN

    def close(self, outcome: Outcome, tier: Tier | None, audited: Tier | None = None) -> Judgement:
        return Judgement(
            outcome=outcome,
            view=self._view(outcome),
            settled_by=None if outcome == Outcome.UNCERTAIN else tier,
            opinions=tuple(self.heard.values()),
            audited=audited,
            overturned=audited is not None and outcome != Outcome.PASS,
        )

    def _always_objects(self, tier: Tier) -> bool:
        return all(self.opinion(tier, swapped).objects for swapped in (not self.first, self.first))

    def _view(self, outcome: Outcome) -> View:
        if outcome != Outcome.PASS:
            return View.REGRESSED if outcome == Outcome.FAIL else View.UNCERTAIN
        # "Improved" in one order and "equivalent" in the other is position bias, not an improvement.
        views = {each.view for each in self.heard.values() if each.passes}
        return View.IMPROVED if views == {View.IMPROVED} else View.EQUIVALENT
