"""The skill loop's world in memory, so that thousands of runs take seconds. A candidate goes by its text."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from evolution import loop, outcomes, plans
from evolution.options import Options
from evolution.progress import State, Step
from evolution.scores import Ask
from evolution.world import Mutation, Order


class MemoryWorld:
    def __init__(self, score: Callable[[Ask], float], rewrite: Callable[[str, Sequence[Ask]], str]) -> None:
        """`rewrite` is given the parent and the failures that it is shown."""
        self.scores: defaultdict[str, dict[Ask, float]] = defaultdict(dict)
        self.paid: set[Ask] = set()
        self.steps: list[Step] = []
        self._score, self._rewrite, self._budget = score, rewrite, 0

    def run(self, options: Options, start: str, splits: Mapping[str, Sequence[str]]) -> str:
        """Returns the best candidate. The locked split is read, and paid for, as in a real run."""
        self._budget = options.budget or 0
        dev, locked = plans.usable(options, len(splits["dev"]), len(splits["locked"]))
        plan = plans.Plan(
            options, start, splits["train"], splits["dev"][:dev], splits["locked"][:locked], keeps_frontier=True
        )
        state = State.first(start, self._budget)
        while not state.is_over:
            state, step = loop.advance(self, plan, state)
            self.steps.append(step)
        outcomes.read_locked(self.look, start, state.best, plan.locked)
        return state.best

    def known(self, candidate: str) -> Mapping[Ask, float]:
        return self.scores[candidate]

    def look(self, asks: Sequence[Ask]) -> Mapping[Ask, float]:
        for ask in asks:
            if ask not in self.scores[ask.candidate]:
                self.paid.add(ask)
                self.scores[ask.candidate][ask] = self._score(ask)
        return {ask: self.scores[ask.candidate][ask] for ask in asks}

    def left(self) -> int:
        return self._budget - len(self.paid)

    def propose(self, order: Order) -> Mutation | None:
        failed = [ask for ask in order.shown if self.scores[ask.candidate][ask] < 1]
        return Mutation(candidate=self._rewrite(order.parent, failed))

    def evolve_metric(self, rounds: int, current: str) -> bool:
        return False

    def audit(self, candidate: str, rival: str, tasks: Sequence[str]) -> bool:
        return False
