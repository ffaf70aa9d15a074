"""Simulated agents and edits for the gate's benchmark: a golden is only a chance of passing."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from judging.gate import HISTORY, Decision, Observation, Outcome, Policy, Purpose, Ruling, next_step

Rates = list[float]
Agent = Callable[[Random], float]
Histories = dict[int, list[Outcome]]

DEPENDABLE = 0.8


def noisy(rng: Random) -> float:
    return rng.betavariate(1.64, 0.86)


def steady(rng: Random) -> float:
    return noisy(rng) if rng.random() < 0.1 else rng.betavariate(49, 1)


@dataclass(frozen=True)
class Edit:
    """Each golden's pass rate when its history was cached, on main today, and with the edit."""

    cached: Rates
    old: Rates
    new: Rates


Harm = Callable[[Agent, int, Random], Edit]


def neutral(agent: Agent, goldens: int, rng: Random) -> Edit:
    rates = [agent(rng) for _ in range(goldens)]
    return Edit(rates, rates, rates)


def one_broken(agent: Agent, goldens: int, rng: Random) -> Edit:
    return _broken(1, agent, goldens, rng)


def three_broken(agent: Agent, goldens: int, rng: Random) -> Edit:
    return _broken(3, agent, goldens, rng)


def diffuse(agent: Agent, goldens: int, rng: Random) -> Edit:
    rates = neutral(agent, goldens, rng).old
    return Edit(rates, rates, [0.75 * rate for rate in rates])


def one_halved(agent: Agent, goldens: int, rng: Random) -> Edit:
    others = neutral(agent, goldens - 1, rng).old
    at = rng.randrange(goldens)
    old, new = ([*others[:at], rate, *others[at:]] for rate in (0.95, 0.5))
    return Edit(old, old, new)


def main_broke(agent: Agent, goldens: int, rng: Random) -> Edit:
    """A neutral edit, after three goldens stopped working on main."""
    broken = three_broken(agent, goldens, rng)
    return Edit(broken.old, broken.new, broken.new)


def main_eroded(agent: Agent, goldens: int, rng: Random) -> Edit:
    """A neutral edit, after every golden got worse on main."""
    eroded = diffuse(agent, goldens, rng)
    return Edit(eroded.old, eroded.new, eroded.new)


def _broken(count: int, agent: Agent, goldens: int, rng: Random) -> Edit:
    while True:  # A workspace without enough dependable goldens to break is drawn again.
        rates = neutral(agent, goldens, rng).old
        dependable = [golden for golden, rate in enumerate(rates) if rate >= DEPENDABLE]
        if len(dependable) >= count:
            victims = rng.sample(dependable, count)
            return Edit(rates, rates, [0.0 if g in victims else rate for g, rate in enumerate(rates)])


def replay(rate: float, rng: Random) -> Outcome:
    return Outcome.PASS if rng.random() < rate else Outcome.FAIL


def cache(rates: Rates, replays: int, rng: Random) -> Histories:
    return {golden: [replay(rate, rng) for _ in range(replays)] for golden, rate in enumerate(rates)}


@dataclass(frozen=True)
class Trial:
    ruling: Ruling
    waves: list[list[Observation]]

    @property
    def replays(self) -> int:
        return sum(seen.ask.cost for wave in self.waves for seen in wave)

    @property
    def calibration(self) -> int:
        return sum(seen.ask.purpose == Purpose.CALIBRATE for wave in self.waves for seen in wave)

    def rounds(self, at_once: int) -> int:
        """The time taken, in replays, when this many run at once."""
        sizes = (sum(seen.ask.cost or 1 for seen in wave) for wave in self.waves)
        return sum(-(-size // at_once) for size in sizes)


def judge(edit: Edit, history: Histories, policy: Policy, rng: Random) -> Trial:
    """Drive the gate to its ruling, as the job that judges an edit does."""
    waves: list[list[Observation]] = []
    while not isinstance(step := next_step(history, waves, policy), Ruling):
        waves.append(
            [
                Observation(
                    ask,
                    old=None if ask.purpose == Purpose.SCREEN else replay(edit.old[ask.golden], rng),
                    new=None if ask.purpose == Purpose.CALIBRATE else replay(edit.new[ask.golden], rng),
                )
                for ask in step.asks
            ]
        )
    return Trial(step, waves)


def remember(history: Histories, trial: Trial) -> Histories:
    """The history for the next edit: every replay of main, and those of the edit if it merged."""
    kept = {golden: [] if golden in trial.ruling.stale else list(past) for golden, past in history.items()}
    seen = [observation for wave in trial.waves for observation in wave]
    outcomes = [(each.ask.golden, each.old) for each in seen]
    if trial.ruling.decision == Decision.PASS:
        outcomes += [(each.ask.golden, each.new) for each in seen]
    for golden, outcome in outcomes:
        if outcome is not None:
            kept[golden].append(outcome)
    return {golden: past[-HISTORY:] for golden, past in kept.items()}
