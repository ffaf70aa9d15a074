"""The skill loop's world on a server. What is stored is answered at once; the rest is handed to child jobs."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, NoReturn

from evolution import auditing, costs, proposing, sampling
from evolution.models import Generation, Run, Sample, TaskSet
from evolution.scores import Ask
from evolution.splitting import Seat
from evolution.task import Split
from evolution.world import Mutation, Order
from metrics import examples, loop, surveys
from metrics import runs as metric_runs
from metrics.models import MetricVersion
from runtime import jobs, ledger, roles
from runtime.models import Job, ModelRole
from skills import snapshots
from skills.repositories import repository_of
from skills.repository import Author
from workspaces.access import Access

_OUTPUTS_A_PHASE = 100
_BATCH = 500


class Suspended(Exception):
    """Child jobs are at work. The generation is run again from its top when they have ended."""


class Entry(NamedTuple):
    pk: int
    seat: Seat


class _Row(NamedTuple):
    pk: int
    generation: int
    state: str
    score: float | None


@lru_cache(maxsize=8)
def catalogue(task_set: TaskSet, _: object) -> dict[str, Entry]:
    """A set's tasks by id, in their frozen order. The second argument tells sets of two databases apart."""
    rows = sorted(task_set.tasks.values_list("fingerprint", "key", "pk", "split"))
    return {key: Entry(pk, Seat(split, fingerprint)) for fingerprint, key, pk, split in rows}


class StoredWorld:
    def __init__(self, context: jobs.Context, run: Run, number: int, epoch: int) -> None:
        self._context, self._run, self._number, self._epoch = context, run, number, epoch
        self.metric, self.is_out_of_dollars = run.metric, False
        self._tasks = catalogue(run.task_set, run.workspace.key)
        self._rows: dict[str, dict[Ask, _Row]] = {}

    @cached_property
    def generation(self) -> Generation:
        with self._context.transaction():
            return self._run.generations.get_or_create(number=self._number)[0]

    def known(self, candidate: str) -> Mapping[Ask, float | None]:
        return {ask: row.score for ask, row in self._of(candidate).items() if row.generation < self._number}

    def look(self, asks: Sequence[Ask]) -> Mapping[Ask, float]:
        rows = {ask: self._of(ask.candidate).get(ask) for ask in asks}
        waiting = [row.pk for row in rows.values() if row and row.state == Sample.State.PENDING]
        if waiting or None in rows.values():
            self._sample(waiting, [ask for ask, row in rows.items() if row is None])
        return {ask: row.score for ask, row in rows.items() if row and row.score is not None}

    def left(self) -> int:
        costs.reckon(self._run)
        return costs.rollouts_left(self._run)

    def propose(self, order: Order) -> Mutation | None:
        generation = self.generation
        if generation.proposal is None:
            failed = self._run.workspace.jobs.filter(parent__lane=self._run.lane, state=Job.State.FAILED)
            if any(map(ledger.is_past_allowance, failed.filter(kind=proposing.KIND).values_list("error", flat=True))):
                self.is_out_of_dollars = True
                return None
            self._hand_over(proposing.KIND, parent=order.parent, shown=[[ask.task, ask.repeat] for ask in order.shown])
        if generation.snapshot_id and not generation.commit:
            self._tag(generation, order.parent)
        return Mutation.model_validate(generation.proposal) if generation.proposal else None

    def evolve_metric(self, rounds: int, current: str) -> bool:
        assert self.metric
        generation, old = self.generation, self.metric
        if generation.metric is None:
            if generation.job and ledger.is_past_allowance(generation.job.error):
                return False
            if generation.job is None or generation.job.state != Job.State.DONE:
                self._start_metric(generation, rounds, current)
            new = old.metric.versions.get(job=generation.job)
            generation.metric = old if _grades_alike(old, new) else new
            with self._context.transaction():
                generation.save(update_fields=["metric"])
        if generation.metric == old:
            return False
        self.metric, self._epoch, self._rows = generation.metric, self._epoch + 1, {}
        return True

    def audit(self, candidate: str, rival: str, tasks: Sequence[str]) -> bool:
        if self.metric is None or roles.setting_for(self._run.workspace, ModelRole.AUDIT) is None:
            return False
        audit = auditing.Audit.model_validate(self.generation.audit or {})
        if not audit.is_done:
            self._hand_over(auditing.KIND, candidate=candidate, rival=rival, tasks=tasks, epoch=self._epoch)
        if audit.alarm:
            doubted = (pair.task for pair in audit.pairs if pair.view != "better")
            entries = auditing.entries_of(auditing.tries(self._run, self._epoch, candidate, t)[-1] for t in doubted)
            with self._context.transaction():
                examples.add(Access(self._run.workspace), self.metric.metric, entries, urgent=True)
        return audit.alarm

    def _of(self, candidate: str) -> dict[Ask, _Row]:
        if candidate not in self._rows:
            samples = self._run.samples.filter(snapshot__digest=candidate, epoch=self._epoch)
            found = samples.values_list("task__key", "repeat", "pk", "generation", "state", "score")
            self._rows[candidate] = {Ask(candidate, row[0], row[1]): _Row(*row[2:]) for row in found}
        return self._rows[candidate]

    def _sample(self, waiting: list[int], asks: Sequence[Ask]) -> NoReturn:
        stored = self._run.workspace.snapshots.filter(digest__in={ask.candidate for ask in asks})
        snapshot_of = dict(stored.values_list("digest", "pk"))
        drafts = [
            Sample(
                run=self._run,
                snapshot_id=snapshot_of[ask.candidate],
                task_id=self._tasks[ask.task].pk,
                repeat=ask.repeat,
                epoch=self._epoch,
                generation=self._number,
            )
            for ask in asks
        ]
        with self._context.transaction():
            waiting += [sample.pk for sample in Sample.objects.bulk_create(drafts, _BATCH)]
            version = self.metric and self.metric.pk
            jobs.spawn(self._context.job, sampling.KIND, ({"sample": pk, "version": version} for pk in waiting))
            self._context.emit("launch", generation=self._number, samples=len(waiting))
        raise Suspended

    def _hand_over(self, kind: str, **payload: Any) -> NoReturn:
        with self._context.transaction():
            jobs.spawn(self._context.job, kind, [{"run": self._run.pk, "number": self._number, **payload}])
        raise Suspended

    def _start_metric(self, generation: Generation, rounds: int, current: str) -> NoReturn:
        """The metric first takes in what the agent now writes, unlabelled."""
        assert self.metric
        run, metric = self._run, self.metric.metric
        scored = run.samples.filter(
            snapshot__digest=current, task__split=Split.TRAIN, score__isnull=False, crashed=False
        )
        entries = auditing.entries_of(scored.select_related("task").order_by("-pk")[:_OUTPUTS_A_PHASE])
        with self._context.transaction():
            examples.add(Access(run.workspace), metric, entries)
            payload = metric_runs.prepare(metric, loop.Options(seed=run.options.seed + self._number, rounds=rounds))
            [job] = jobs.spawn(self._context.job, metric_runs.KIND, [payload])
            Job.objects.filter(pk=job.pk).update(lane=surveys.lane_of(metric))
            generation.job = job
            generation.save(update_fields=["job"])
        raise Suspended

    def _tag(self, generation: Generation, parent: str) -> None:
        assert generation.snapshot
        run, repository = self._run, repository_of(self._run.workspace)
        forebear = run.generations.filter(snapshot__digest=parent).exclude(commit="").order_by("number").first()
        files, message = snapshots.load(generation.snapshot).files, generation.proposal["summary"] or "Evolve"
        author = Author(f"Pawl ({run.options.strategy})", "pawl@localhost")
        commit = repository.commit(files, [forebear.commit if forebear else run.commit], author, message)
        with repository.lock():
            tags = Generation.objects.filter(run__workspace=run.workspace).exclude(tag=None).order_by("-tag")
            number = (tags.values_list("tag", flat=True).first() or 0) + 1
            # A tag with no row is from a crash just here. Tags never move, so it stays.
            while not repository.move(f"refs/tags/evo-{number}", commit, None):
                number += 1
            generation.commit, generation.tag = commit, number
            with self._context.transaction():
                generation.save(update_fields=["commit", "tag"])


def _grades_alike(old: MetricVersion, new: MetricVersion) -> bool:
    return (old.text, old.ops) == (new.text, new.ops) and (
        old.guidance == new.guidance or all(op.spec.method != "judge" for op in new.ops.values())
    )
