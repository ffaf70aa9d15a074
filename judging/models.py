from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from judging import gate
from runtime.models import Job
from skills.models import Edit, Snapshot
from traces.models import GoldenVersion, Rollout
from workspaces.fields import DocumentField, ProseField
from workspaces.models import Workspace


class GateSetting(models.Model):
    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="gate_setting")
    thoroughness = models.CharField(
        max_length=16,
        choices=[(level.value, level.value.title()) for level in gate.Thoroughness],
        default=gate.Thoroughness.STANDARD.value,
    )
    replay_budget = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(100_000)]
    )

    def __str__(self) -> str:
        return f"gate of {self.workspace}"

    @property
    def policy(self) -> gate.Policy:
        return gate.Policy(gate.Thoroughness(self.thoroughness), self.replay_budget)


class Verdict(models.Model):
    """One judgement of an edit against one commit of main. An edit judged again has several."""

    class Cause(models.TextChoices):
        # The gate's own causes, and then those that it never hears of.
        CLEAR = "clear"
        REGRESSION = "regression"
        UNCERTAIN = "uncertain"
        OUT_OF_BUDGET = "out_of_budget"
        NO_GOLDENS = "no_goldens"
        HARD_EFFECT = "hard_effect"
        PROTECTED = "protected"
        CONFLICT = "conflict"
        UNCHANGED = "unchanged"
        FAULT = "fault"

    edit = models.ForeignKey(Edit, models.CASCADE, related_name="verdicts")
    job = models.ForeignKey(Job, models.RESTRICT, related_name="verdicts")
    created_at = models.DateTimeField(auto_now_add=True)

    # Fixed when judging starts, so that a job which resumes asks the gate the same question.
    main = models.CharField(max_length=64, blank=True)
    old = models.ForeignKey(Snapshot, models.RESTRICT, null=True, related_name="+")
    new = models.ForeignKey(Snapshot, models.RESTRICT, null=True, related_name="+")
    harness = models.CharField(max_length=64, blank=True)
    protected = DocumentField(default=list)
    thoroughness = models.CharField(max_length=16, default=gate.Thoroughness.STANDARD.value)
    replay_budget = models.PositiveIntegerField(default=0)
    history = DocumentField(default=dict)
    """For each golden version judged by, its cached outcomes on main."""

    decision = models.CharField(max_length=8, blank=True, choices=[(d.value, d.value) for d in gate.Decision])
    cause = models.CharField(max_length=16, choices=Cause, blank=True)
    reason = ProseField(blank=True)
    ruling = DocumentField(default=dict)
    """The gate's own account, if it ruled: suspects, e-value, what was ruled out."""
    simulated = models.BooleanField(default=False)
    decided_at = models.DateTimeField(null=True)

    class Meta:
        get_latest_by = "pk"

    def __str__(self) -> str:
        return f"verdict on {self.edit}"

    @property
    def policy(self) -> gate.Policy:
        return gate.Policy(gate.Thoroughness(self.thoroughness), self.replay_budget)

    @property
    def outcomes_on_main(self) -> dict[int, list[gate.Outcome]]:
        return {int(version): list(map(gate.Outcome, outcomes)) for version, outcomes in self.history.items()}


class Replay(models.Model):
    """A rollout of a golden that was asked for, and once it has run, how Level 0 found it."""

    class Side(models.TextChoices):
        OLD = "old"
        NEW = "new"

    class Outcome(models.TextChoices):
        PENDING = "pending"
        PASS = "pass"
        FAIL = "fail"
        UNCERTAIN = "uncertain"
        FAULT = "fault"
        DROPPED = "dropped"  # Never run, because the verdict ended first.

    JUDGED = (Outcome.PASS, Outcome.FAIL, Outcome.UNCERTAIN)

    job = models.ForeignKey(Job, models.RESTRICT, related_name="replays")
    """The job that asked for it."""
    verdict = models.ForeignKey(Verdict, models.CASCADE, null=True, related_name="replays")
    version = models.ForeignKey(GoldenVersion, models.CASCADE, related_name="replays")
    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, related_name="+")
    harness = models.CharField(max_length=64)
    side = models.CharField(max_length=4, choices=Side)
    purpose = models.CharField(max_length=16, choices=[(p.value, p.value) for p in gate.Purpose])
    wave = models.PositiveIntegerField()
    ask = models.PositiveIntegerField()
    """Its ask's place in the wave. The two replays of a pair share it."""
    stake = models.FloatField(default=0)

    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.PENDING)
    cause = ProseField(blank=True)
    rollout = models.OneToOneField(Rollout, models.RESTRICT, null=True, related_name="replay")
    tools_called = DocumentField(default=list)
    hard_effects = DocumentField(default=dict)
    """The class of each tool by which it had a hard effect."""
    calibrates = models.BooleanField(default=False)
    """Whether it still tells how main behaves."""
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["version", "calibrates"]), models.Index(fields=["job", "outcome"])]

    def __str__(self) -> str:
        return f"replay {self.pk}"
