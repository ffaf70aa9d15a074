from decimal import Decimal

from django.db import models
from django.utils.functional import cached_property

from evolution.models.tasks import StoredTask, TaskSet
from evolution.options import Options
from evolution.progress import State, Step
from metrics.models import MetricVersion
from runtime.models import Job
from skills.models import Edit, Snapshot
from traces.models import Trace
from workspaces.fields import DocumentField, ProseField
from workspaces.models import User, Workspace


class Run(models.Model):
    """One evolution, or one scoring of a commit. Preflight makes the row, and authorising it starts its job."""

    class Kind(models.TextChoices):
        EVOLVE = "evolve"
        EVAL = "eval"
        SCREEN = "screen"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="runs")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    task_set = models.ForeignKey(TaskSet, models.RESTRICT, related_name="runs")
    commit = models.CharField(max_length=64)
    start = models.ForeignKey(Snapshot, models.RESTRICT, related_name="+")
    main = models.ForeignKey(Snapshot, models.RESTRICT, related_name="+")
    """Where the manifest and the scorer's files come from. It differs from `start` only in an eval."""
    first_metric = models.ForeignKey(MetricVersion, models.RESTRICT, null=True, related_name="+")
    metric = models.ForeignKey(MetricVersion, models.RESTRICT, null=True, related_name="+")
    """What graded at the start and what grades now, under the metric scorer."""
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    """The newest. Each resumption is a job."""
    pausing = models.BooleanField(default=False)
    budget = models.PositiveIntegerField()
    rollouts = models.PositiveIntegerField(default=0)
    """Counted as each begins, so that one lost with its worker counts too."""
    faults_in_a_row = models.PositiveIntegerField(default=0)
    dollars = models.DecimalField(max_digits=18, decimal_places=10, default=Decimal(0))
    simulated = models.BooleanField(default=False)
    alarmed = models.BooleanField(default=False)
    """Whether an audit's alarm stands against its best candidate."""
    read_locked = models.BooleanField(default=False)
    edit = models.ForeignKey(Edit, models.SET_NULL, null=True, related_name="+")
    revert = models.ForeignKey(Edit, models.SET_NULL, null=True, related_name="+")
    screened = models.ForeignKey(TaskSet, models.SET_NULL, null=True, related_name="+")
    """The hard tasks that a screening found."""
    evidence = models.FileField(max_length=200, blank=True)
    receipt = models.CharField(max_length=64, blank=True)
    """The digest of the evidence's receipt."""
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)
    settings = DocumentField()
    preflight = DocumentField()
    checkpoint = DocumentField(default=dict)
    result = DocumentField(default=dict)

    def __str__(self) -> str:
        return f"run {self.pk}"

    @cached_property
    def options(self) -> Options:
        return Options.model_validate(self.settings)

    @property
    def progress(self) -> State:
        return State.model_validate(self.checkpoint)

    @property
    def lane(self) -> str:
        return f"run-{self.pk}"

    @property
    def state(self) -> str:
        if self.finished_at:
            return "done"
        if self.job is None:
            return "paused" if self.rollouts else "ready"
        if self.job.is_open:
            return "pausing" if self.pausing else "running"
        return "paused" if self.job.state == Job.State.DONE else self.job.state


class Generation(models.Model):
    """One step of a run. Its row is made with its proposal, and has a `record` once it is decided."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="generations")
    number = models.PositiveIntegerField()
    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, null=True, related_name="+")
    commit = models.CharField(max_length=64, blank=True)
    tag = models.PositiveIntegerField(null=True)
    """The N of its tag, evo-N."""
    created_at = models.DateTimeField(auto_now_add=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    metric = models.ForeignKey(MetricVersion, models.RESTRICT, null=True, related_name="+")
    """In a metric phase, the job that evolved the metric and the version that grades from here on."""
    rollouts = models.PositiveIntegerField(default=0)
    dollars = models.DecimalField(max_digits=18, decimal_places=10, default=Decimal(0))
    """The run's, up to its end."""
    diff = ProseField(blank=True)
    """The start of what was attempted, before the guard."""
    proposal = DocumentField(null=True)
    """Empty if the strategy had nothing more to try."""
    memory = DocumentField(default=dict)
    audit = DocumentField(null=True)
    record = DocumentField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="generation_unique")]

    def __str__(self) -> str:
        return f"generation {self.number}"

    @cached_property
    def step(self) -> Step:
        return Step.model_validate(self.record)


class Sample(models.Model):
    """One scored rollout of a candidate on a task. When the metric changes, its output is scored in a new row."""

    class State(models.TextChoices):
        PENDING = "pending"
        SCORED = "scored"
        VOID = "void"  # It faulted each time, or the budget ran out. It is evidence of nothing.

    run = models.ForeignKey(Run, models.CASCADE, related_name="samples")
    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, related_name="+")
    task = models.ForeignKey(StoredTask, models.RESTRICT, related_name="+")
    repeat = models.PositiveIntegerField()
    epoch = models.PositiveIntegerField(default=0)
    """How many times the metric had changed."""
    generation = models.PositiveIntegerField()
    """The one that first asked for it."""
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    rollouts = models.PositiveIntegerField(default=0)
    faults = models.PositiveIntegerField(default=0)
    score = models.FloatField(null=True)
    crashed = models.BooleanField(default=False)
    trace = models.ForeignKey(Trace, models.SET_NULL, null=True, related_name="+")
    skills = DocumentField(null=True)
    feedback = ProseField(blank=True)
    attempt = DocumentField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "snapshot", "task", "repeat", "epoch"], name="sample_unique")
        ]
        indexes = [models.Index(fields=["run", "state"]), models.Index(fields=["run", "generation"])]

    def __str__(self) -> str:
        return f"sample {self.pk}"
