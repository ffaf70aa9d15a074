"""One generation of the skill loop: solve, observe, evolve, gate, reload. It follows from the state and the scores."""

import math
from random import Random

from evolution import acceptance, curriculum, observing, racing, scores
from evolution.acceptance import Decision, Trial
from evolution.acceptance.sequential import INTERIM_SHARE, MOST_REPEATS
from evolution.plans import Plan
from evolution.progress import State, Step
from evolution.scores import Ask
from evolution.world import Mutation, Order, Tab, World
from workspaces.text import plural

_PROVABLE = 3.5
"""A gain of about this over the root of the dev split's size is worth a trial. Short of that, gains add up."""
_STEADY = 0.05
"""Below this variance, one failure is as good as two."""
_TRIAL_SHARE = 0.25
_STALLED = 2
_REFUSALS = 6
"""So many proposals in a row that cannot be tried end the search, since each is paid for."""
_FRONTIER = 5
_BARE_A_GENERATION = 4
_ROUNDS_AFTER_ALARM = 8


def advance(world: World, plan: Plan, before: State) -> tuple[State, Step]:
    generation = _Generation(world, plan, before)
    generation.take()
    state, step = generation.state, generation.step
    step.current, step.best = state.current, state.best
    state.number, state.left = state.number + 1, world.left()
    return state, step


class _Generation:
    def __init__(self, world: World, plan: Plan, before: State) -> None:
        self.world, self.plan, self.options = world, plan, plan.options
        self.state, self.tab = before.model_copy(deep=True), Tab(world, before.left)
        self.step = Step(number=before.number, kind="trial", epoch=before.epoch)
        self.random = Random(f"{self.options.seed} {before.number}")
        self.phases = curriculum.phases(self.options)
        self.races = self.options.acceptance == "sequential"

    def take(self) -> None:
        state, phase = self.state, self.phases[self.state.phase]
        due, state.due = state.due, ""
        if due == "trial":
            self.step.note = "The current candidate is scored again, under the new metric."
            self._try(state.current)
        elif due == "metric":
            self._evolve_metric(_ROUNDS_AFTER_ALARM)
        elif phase.of_metric:
            self._evolve_metric(phase.length)
            self._end_phase("The curriculum is over.")
        elif cause := self._obstacle(phase.length) or self._evolve_skills():
            self._close_search(cause)

    def _close_search(self, cause: str) -> None:
        state, self.step.note = self.state, cause
        if self.races and self._is_ending() and state.current != state.best:
            # Even if it has had a trial, that was held to a small part of the error rate.
            self._try(state.current, 1.0)
        elif state.current != state.tried:
            self._try(state.current, 2 * INTERIM_SHARE)
        if state.due != "metric":
            self._end_phase(cause)

    def _obstacle(self, length: int) -> str:
        if self._spare() < 2 * self.options.batch:
            return "The budget leaves no room for another generation."
        if self.state.in_phase >= length:
            return f"The search has had its {plural(length, 'generation')}."
        if len(refusals := self.state.refusals) >= _REFUSALS:
            return f"None of the last {_REFUSALS} proposals could be tried. The last: {refusals[-1]}"
        if self.state.stale >= self.options.patience:
            return f"The last {plural(self.state.stale, 'generation')} kept nothing."
        return ""

    def _is_ending(self) -> bool:
        return self.state.phase + 1 == len(self.phases) or self._spare() < 2 * self.options.batch

    def _end_phase(self, cause: str) -> None:
        state = self.state
        if self._is_ending():
            state.ended = cause
        else:
            state.phase, state.in_phase, state.stale, state.refusals = state.phase + 1, 0, 0, ()

    def _spare(self) -> int:
        """What the search may spend, with a trial of a new candidate and the locked split still to be paid for."""
        state, plan, passes = self.state, self.plan, self._passes
        rivals = [state.best, plan.start if self.races else state.current]
        return (
            self.tab.left - 2 * len(plan.locked) - passes * len(plan.dev) - self.tab.lacking(rivals, plan.dev, passes)
        )

    @property
    def _passes(self) -> int:
        """How many tries of each dev task are set aside for a trial."""
        if self.races:
            is_affordable = 4 * len(self.plan.dev) <= _TRIAL_SHARE * (self.options.budget or 0)
            return 2 if is_affordable and self.state.noise.variance >= _STEADY else 1
        return self.options.dev_passes

    def _evolve_skills(self) -> str:
        """Returns why it cannot, if it cannot."""
        state, step, options = self.state, self.step, self.options
        parent = self._parent()
        seen = self._observe(parent)
        if not seen.failures:
            if self._spare() <= options.batch:
                return "The budget is spent."
            unscored = len(self.plan.train) - len(scores.means(self.tab.record(parent), self.plan.train))
            return f"No training task fails{f', but {unscored:,} met only faults' if unscored else ''}."
        if not (shown := seen.shown(options.view, options.batch)):
            return "No training task passes, so there is no success to show."
        self._measure_lift()
        if (mutation := self.world.propose(Order(parent, shown))) is None:
            return "The strategy has nothing more to try."
        step.kind, step.parent, step.mutation, step.candidate = "mutation", parent, mutation, mutation.candidate
        state.in_phase, state.stale = state.in_phase + 1, state.stale + 1
        for ask in seen.failures:
            state.shown[ask.task] = state.shown.get(ask.task, 0) + 1
        state.refusals = (*state.refusals, mutation.fate) if mutation.refusal else ()
        if mutation.refusal or mutation.candidate in (parent, state.current):
            step.decision, step.note = Decision.DROP, mutation.refusal or "It changed nothing."
        elif not self.races:
            self._try(mutation.candidate)
        else:
            self._race(mutation, [*state.frontier.get(parent, ()), *(ask.task for ask in seen.failures)])
            if state.promise >= _PROVABLE / math.sqrt(len(self.plan.dev)):
                self._try(state.current)
        return ""

    def _parent(self) -> str:
        frontier = self.state.frontier
        if self.plan.keeps_frontier and frontier and self.state.stale >= _STALLED and self.random.random() < 0.5:
            return self.random.choices(list(frontier), [len(wins) for wins in frontier.values()])[0]
        return self.state.current

    def _observe(self, parent: str) -> observing.Observation:
        state, tab, batch = self.state, self.tab, self.options.batch
        hints = state.hints | scores.means(tab.record(parent), self.plan.train)
        order = observing.likeliest(self.plan.train, hints, state.shown, self.random)
        repeats = 1 if self._noise().variance < _STEADY else 2
        seen = observing.observe(tab, parent, order, batch, repeats=repeats, reserve=tab.left - self._spare() + batch)
        state.hints |= scores.means(tab.record(state.current), self.plan.train)
        return seen

    def _noise(self) -> racing.Noise:
        record = self.tab.record(self.state.current)
        return self.state.noise.including({task: record[task] for task in self.plan.train if task in record})

    def _measure_lift(self) -> None:
        if self.plan.bare:
            asks = [Ask(self.plan.bare, task) for task in self.state.hints]
            room = min(_BARE_A_GENERATION, self._spare() - 2 * self.options.batch)
            self.tab.look([ask for ask in asks if not self.tab.has(ask)][: max(0, room)])

    def _race(self, mutation: Mutation, failures: list[str]) -> None:
        state, step, tab, train = self.state, self.step, self.tab, self.plan.train
        aimed = list(dict.fromkeys(failures if mutation.aimed is None else mutation.aimed))[: 2 * self.options.batch]
        rest = [task for task in train if task not in aimed]
        others = self.random.sample(rest, min(self.plan.others, len(rest), max(0, self._spare() - len(aimed))))
        tried = {task: tab.tries(state.current, task) for task in (*aimed, *others)}
        step.race = racing.Race(
            candidate=mutation.candidate,
            current=state.current,
            aimed=tuple(aimed),
            others=tuple(others),
            tried={task: count for task, count in tried.items() if count},
            hints={task: state.hints[task] for task, count in tried.items() if not count and task in state.hints},
            variance=self._noise().variance,
            tidying=mutation.tidying,
            allowance=max(0, self._spare()),
        )
        step.finish = finish = racing.run(step.race, tab.look)
        step.decision = Decision.KEEP if finish.kept else Decision.DROP
        if drawn := scores.means(tab.record(mutation.candidate), others):
            step.train = scores.level(list(drawn.values()))
        if finish.kept:
            loser = state.current
            self._reload(mutation.candidate)
            state.promise += finish.promise
            state.frontier = {loser: finish.broken} if finish.broken else {}
        elif finish.fixed:
            state.frontier = dict([*state.frontier.items(), (mutation.candidate, finish.fixed)][-_FRONTIER:])

    def _reload(self, candidate: str) -> None:
        state = self.state
        state.noise = self._noise()
        state.current, state.stale = candidate, 0
        state.hints |= scores.means(self.tab.record(candidate), self.plan.train)

    def _try(self, candidate: str, share: float = INTERIM_SHARE) -> None:
        state, step, plan, tab = self.state, self.step, self.plan, self.tab
        sides, room = [candidate, state.best, plan.start], tab.left - 2 * len(plan.locked)
        repeats, tasks = self._passes, len(plan.dev)
        if self.races:
            most = 1 if self._noise().variance < _STEADY else MOST_REPEATS
            repeats = max(
                times for times in range(1, most + 1) if times == 1 or tab.lacking(sides, plan.dev, times) <= room
            )
            while tasks > 1 and tab.lacking(sides, plan.dev[:tasks]) > room:
                tasks -= max(1, tasks // 20)
        step.candidate, step.trial = (
            candidate,
            Trial(
                candidate=candidate,
                current=state.current,
                best=state.best,
                start=plan.start,
                tasks=tasks,
                repeats=repeats,
                error_rate=max(0.0, self.options.alpha - state.error_spent) * share,
            ),
        )
        step.ruling = ruling = acceptance.decide(step.trial, plan.dev, tab.look, self.options)
        step.decision = ruling.decision
        if on_dev := scores.means(tab.record(candidate), plan.dev):
            step.dev = scores.level(list(on_dev.values()))
        state.error_spent += 0.0 if ruling.proven else step.trial.error_rate
        if ruling.decision == Decision.PROMOTE:
            self._promote(candidate)
        if ruling.decision != Decision.DROP and candidate != state.current:
            self._reload(candidate)
        elif ruling.decision == Decision.DROP and candidate == state.current:
            state.current, state.frontier = state.best, {}
        state.tried, state.promise = state.current, 0.0

    def _promote(self, candidate: str) -> None:
        state = self.state
        new, old = (scores.means(self.tab.record(side), self.plan.dev) for side in (candidate, state.best))
        raised = [task for task in new if task in old and new[task] > old[task]]
        self.step.alarm = self.world.audit(candidate, state.best, raised)
        if state.clean == state.best and not self.step.alarm:
            state.clean = candidate
        state.best = candidate
        if self.step.alarm and self.options.wait_for_labels and self.options.curriculum:
            state.due = "metric"

    def _evolve_metric(self, rounds: int) -> None:
        """A new metric voids every score, so the best must earn its place again, and then the current one."""
        state, step = self.state, self.step
        step.kind = "metric"
        if not self.world.evolve_metric(rounds, state.current):
            step.note = "The metric stays as it was."
            return
        state.epoch = step.epoch = state.epoch + 1
        step.note, self.tab = "The metric changed.", Tab(self.world, self.tab.left)
        current, incumbent = state.current, state.clean
        state.current = state.best = state.clean = state.tried = self.plan.start
        state.hints, state.shown, state.frontier, state.noise = {}, {}, {}, racing.Noise()
        if incumbent != self.plan.start:
            self._try(incumbent)
        if current != incumbent:
            state.current, state.due = current, "trial"
