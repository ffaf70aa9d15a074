"""All that is settled before anything is spent: the inputs, by hash, and the likely cost. No model is called."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.db import transaction
from pydantic import ValidationError

from evolution import costs, curriculum, plans, scorers, splitting, strategies, task_sets
from evolution.acceptance.sequential import fewest_tasks
from evolution.kit import Setting
from evolution.models import Run, StoredTask, TaskSet
from evolution.options import MOST_ROLLOUTS, Options
from evolution.progress import State
from evolution.scorers.metric import Metric
from evolution.strategies.contract import Strategy
from evolution.task import Split, Task
from metrics import runs as metric_runs
from metrics import versions
from metrics.digests import digest_of
from metrics.models import MetricVersion
from runtime import roles
from runtime.models import ModelRole
from skills import files, snapshots
from skills.contents import Contents
from skills.repositories import commit_of, contents_of
from skills.repository import MAIN
from traces import goldens
from traces.agents import task as agents
from traces.shell import requirements
from workspaces.access import Access, Permission
from workspaces.errors import Conflict, Invalid
from workspaces.models import Workspace
from workspaces.text import plural

SCREENING_TRIES = 5
_SPARE = 32
"""The most rollouts that an eval's own budget holds for those that are lost to a fault, or with a worker."""


@dataclass(frozen=True)
class Cast:
    """What a run's options name."""

    scorer: scorers.Scorer
    strategy: Strategy | None

    @classmethod
    def of(cls, options: Options) -> "Cast":
        strategy = strategies.load(options.strategy, options.strategy_options) if options.strategy else None
        return cls(scorers.load(options.scorer, options.scorer_options), strategy)

    @property
    def roles(self) -> list[str]:
        proposing = [ModelRole.PROPOSER.value] if self.strategy and self.strategy.proposer_calls else []
        return [ModelRole.SOLVER.value, *self.scorer.roles, *proposing]


def read_options(given: Mapping[str, Any]) -> Options:
    try:
        return Options.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(f"The option {first['loc'][0]!s:.60} is wrong. {first['msg']}.") from None


def prepare(access: Access, kind: str, task_set: TaskSet, options: Options, commit: str = "") -> Run:
    """A run that is ready to be authorised, or an error that says what it would need."""
    access.require(Permission.PROPOSE)
    workspace, evolving = access.workspace, kind == Run.Kind.EVOLVE
    if evolving and commit:
        raise Invalid("A run evolves main. Only an eval can name another commit.")
    tasks, main = task_sets.tasks_of(task_set), contents_of(workspace)
    different = Counter(seat.split for seat in set(splitting.seats(tasks).values()))
    options = _for_evolving(options, tasks, different) if evolving else _for_scoring(kind, options, tasks)
    cast = Cast.of(options)
    scorer = cast.scorer
    metric = versions.choose(workspace, scorer.metric, scorer.version) if isinstance(scorer, Metric) else None
    _check(access, cast, options, main, metric)
    commit = commit_of(workspace, commit or MAIN)
    start = contents_of(workspace, commit)
    run = Run(
        workspace=workspace,
        user=access.actor.user,
        kind=kind,
        task_set=task_set,
        commit=commit,
        start=snapshots.store(workspace, start.files),
        main=snapshots.store(workspace, main.files),
        first_metric=metric,
        metric=metric,
        budget=options.budget or 0,
        settings=options.model_dump(mode="json"),
    )
    sizes = different.copy() if evolving else Counter(str(task.split) for task in tasks if options.covers(task.split))
    if evolving:
        sizes["dev"], sizes["locked"] = plans.usable(options, sizes["dev"], sizes["locked"])
    run.checkpoint = State.first(run.start.digest, run.budget).model_dump(mode="json")
    run.preflight = {
        "pins": _pins(run, main, tasks),
        "tasks": {split.value: sizes[split.value] for split in Split},
        "estimate": asdict(costs.estimate(workspace, start, tasks, cast.roles, cast.strategy, options)),
    }
    run.preflight["warnings"] = _warnings(run, tasks, different)
    with transaction.atomic():
        run.save()
        access.audit("run.preflight", f"{run}, to {kind} on {task_set}")
    return run


def check_again(run: Run, *, main_too: bool) -> None:
    """Once a run has begun, main may move: its result is merged with what is there by then."""
    main = contents_of(run.workspace) if main_too else snapshots.load(run.main)
    pinned = run.preflight["pins"]
    now = _pins(run, main, task_sets.tasks_of(run.task_set))
    _compare(run, pinned, {name: now.get(name) for name in pinned.keys() | now.keys()})


def check_models(run: Run) -> None:
    """Scores from two models do not compare."""
    _compare(run, run.preflight["pins"], _models(run.workspace, Cast.of(run.options)))


def earlier_reads(run: Run) -> int:
    """How many other runs have read any of its locked tasks."""
    locked = StoredTask.objects.filter(task_set=run.task_set_id, split=Split.LOCKED).values("fingerprint")
    sharing = StoredTask.objects.filter(fingerprint__in=locked, split=Split.LOCKED).values("task_set")
    return run.workspace.runs.filter(read_locked=True, task_set__in=sharing).exclude(pk=run.pk).count()


def _compare(run: Run, pinned: Mapping[str, str], now: Mapping[str, str | None]) -> None:
    if changed := sorted(name for name in now if now[name] != pinned.get(name)):
        raise Conflict(
            f"Since the preflight of {run}, this has changed: {', '.join(changed)}. Put it back, or start a new run."
        )


def _pins(run: Run, main: Contents, tasks: Sequence[Task]) -> dict[str, str]:
    cast = Cast.of(run.options)
    return {
        **cast.scorer.check(tasks, Setting(run.workspace, main, run.first_metric)),
        "main": files.digest_of(main.files),
        "start": run.start.digest,
        "tasks": run.task_set.digest,
        "options": digest_of(run.settings),
        **_models(run.workspace, cast),
    }


def _models(workspace: Workspace, cast: Cast) -> dict[str, str]:
    found = {role: roles.setting_for(workspace, role) for role in cast.roles}
    # Not its address, which may move while the model stays the same.
    return {f"{role} model": digest_of(str(setting or "")) for role, setting in found.items()}


def _for_evolving(options: Options, tasks: Sequence[Task], have: Counter[str]) -> Options:
    if not options.strategy or not options.budget:
        raise Invalid("To evolve, a run needs a strategy and a budget of rollouts.")
    need = {Split.TRAIN: plans.FEWEST_TRAIN, Split.DEV: fewest_tasks(options.alpha), Split.LOCKED: plans.FEWEST_LOCKED}
    if any(have[split] < need[split] for split in Split):
        count, least = have.total(), sum(need.values())
        twins = f", with {plural(len(tasks) - count, 'duplicate')} left out" * (count < len(tasks))
        frozen = " Each keeps the split that its file, or an earlier set, gave it." * (count >= least)
        raise Invalid(
            f"There are too few tasks to tell a gain from noise. A run needs at least {least} different "
            f"tasks ({_listed(need)}), and these are {count} ({_listed(have)}){twins}.{frozen} "
            "A hundred or more serve well."
        )
    if options.budget < (least := plans.least_budget(options)):
        raise Invalid(
            f"A budget of {plural(options.budget, 'rollout')} is too small to try one candidate, prove it and read the "
            f"locked split. It takes at least {least}, and some hundreds serve well."
        )
    return options


def _for_scoring(kind: str, options: Options, tasks: Sequence[Task]) -> Options:
    if kind == Run.Kind.SCREEN:
        options = options.model_copy(update={"tries": SCREENING_TRIES, "split": "all"})
    needed = options.tries * sum(options.covers(task.split) for task in tasks)
    if not needed:
        raise Invalid(f"The {options.split} split of these tasks is empty. Choose another.")
    if needed > (most := options.budget or MOST_ROLLOUTS):
        raise Invalid(f"This takes {plural(needed, 'rollout')}, and the budget is {most:,}. Use fewer tasks or tries.")
    budget = min(most, options.budget or needed + min(needed, _SPARE))
    return options.model_copy(update={"budget": budget, "strategy": "", "curriculum": ""})


def _listed(sizes: Mapping[Any, int]) -> str:
    return ", ".join(f"{sizes[split]:,} {split}" for split in Split)


def _check(access: Access, cast: Cast, options: Options, main: Contents, metric: MetricVersion | None) -> None:
    requirements.check(agents.Task(()), main.manifest)
    for role in cast.roles:
        # An agent that is a command may need no model of Pawl's.
        is_needed = role != ModelRole.SOLVER or main.manifest.agent.is_builtin
        if is_needed and roles.setting_for(access.workspace, role) is None:
            raise Invalid(f"No model is set for the {role} role. Set one under Settings, or set PAWL_MODEL.")
    if cast.strategy:
        cast.strategy.check(main, by_instance_admin=access.actor.is_instance_admin)
        if cast.strategy.needs_examples and not cast.scorer.targets_are_answers:
            raise Invalid(
                f"The {options.strategy} strategy learns from targets that are answers, and the {options.scorer} "
                "scorer has none. Choose another strategy, such as reflect."
            )
    if any(phase.of_metric for phase in curriculum.phases(options)):
        if metric is None:
            raise Invalid("A curriculum evolves the metric that scores the run, so it needs the metric scorer.")
        metric_runs.require_labels(metric.metric)


def _warnings(run: Run, tasks: Sequence[Task], whole: Counter[str]) -> list[str]:
    workspace, used, found = run.workspace, run.preflight["tasks"], []
    if used["locked"] and run.kind != Run.Kind.SCREEN and (reads := earlier_reads(run)):
        found.append(f"{plural(reads, 'run')} read these locked tasks before. Each use makes them a less fair test.")
    if run.options.dollars and not run.preflight["estimate"]["dollars"]:
        found.append("The models have no prices, so the cap in dollars will stop nothing. Set them under Settings.")
    if twins := len(tasks) - whole.total():
        found.append(f"The tasks hold {plural(twins, 'duplicate')}. Those with the same input count as one.")
    if run.kind != Run.Kind.EVOLVE:
        return found
    for split in (Split.DEV, Split.LOCKED):
        if used[split] < whole[split]:
            found.append(f"The budget allows for {used[split]:,} of the {whole[split]:,} {split} tasks.")
    if run.options.acceptance != "sequential":
        found.append(f"The {run.options.acceptance} rule holds no error rate, and may well promote noise.")
    if run.metric and roles.setting_for(workspace, ModelRole.AUDIT) is None:
        found.append("No model is set for the audit role, so nothing will notice a skill that games the metric.")
    if not goldens.current_versions(workspace).exists():
        found.append("There is no golden, so the gate will hold the result for your review.")
    return found
