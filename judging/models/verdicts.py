"""Verdicts, and the replays behind them."""

from django.db import models

from judging import gate
from runtime.models import Job
from skills.models import Edit, Snapshot
from traces.models import GoldenVersion, Rollout
from workspaces.fields import DocumentField, ProseField
from workspaces.models import User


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
        DAMAGE = "damage"
        TRIGGER = "trigger"
        UNCOVERED = "uncovered"
        GROWTH = "growth"
        OVER_BUDGET = "over_budget"
        PROTECTED = "protected"
        STACKED = "stacked"
        CONFLICT = "conflict"
        UNCHANGED = "unchanged"
        FAULT = "fault"

    edit = models.ForeignKey(Edit, models.CASCADE, related_name="verdicts")
    job = models.ForeignKey(Job, models.RESTRICT, related_name="verdicts")
    created_at = models.DateTimeField(auto_now_add=True)
    afresh = models.BooleanField(default=False)
    """Someone asked for it to be judged again, so no earlier verdict will do."""
    approver = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    approved = DocumentField(default=list)
    """The points against it that a reviewer accepted on an older main. It merges if none is new."""

    # Fixed when judging starts, so that a job which resumes asks the gate the same question.
    main = models.CharField(max_length=64, blank=True)
    old = models.ForeignKey(Snapshot, models.RESTRICT, null=True, related_name="+")
    new = models.ForeignKey(Snapshot, models.RESTRICT, null=True, related_name="+")
    harness = models.CharField(max_length=64, blank=True)
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True)
    """A digest of all that the replays depend on. Equal ones mean a repeated edit."""
    reuses = models.ForeignKey("self", models.RESTRICT, null=True, related_name="+")
    beneath = DocumentField(default=list)
    """The numbers of the open edits that it was judged on top of."""
    protected = DocumentField(default=list)
    damage = DocumentField(default=list)
    misrouted = DocumentField(default=list)
    """Trigger prompts that main routes rightly and the edit does not."""
    choices = DocumentField(default=dict)
    """For each golden version judged by: `why`, the edited `skills` that it covers, and its `fork`."""
    edited_skills = DocumentField(default=list)
    estimate = DocumentField(default=dict)
    thoroughness = models.CharField(max_length=16, default=gate.Thoroughness.STANDARD.value)
    replay_budget = models.PositiveIntegerField(default=0)
    history = DocumentField(default=dict)
    """For each golden version judged by, its cached outcomes on main."""

    decision = models.CharField(max_length=8, blank=True, choices=[(d.value, d.value) for d in gate.Decision])
    cause = models.CharField(max_length=16, choices=Cause, blank=True)
    reason = ProseField(blank=True)
    concerns = DocumentField(default=list)
    """Every conclusion that stands against merging, the decisive one first."""
    fixed = DocumentField(default=list)
    """The golden versions that main never passes and the edit did."""
    uncovered = DocumentField(default=list)
    summary = ProseField(blank=True)
    summarised_by = models.CharField(max_length=320, blank=True)
    culprit = DocumentField(null=True)
    """The `hunks` at fault, their `diff`, how many hunks there are `of`, and whether the `rest_passed`."""
    ruling = DocumentField(default=dict)
    """The gate's own account, if it ruled: suspects, e-value, what was ruled out."""
    simulated = models.BooleanField(default=False)
    decided_at = models.DateTimeField(null=True)

    class Meta:
        get_latest_by = "pk"

    def __str__(self) -> str:
        return f"verdict on {self.edit}"

    @property
    def evidence(self) -> "models.QuerySet[Replay]":
        """The replays that it rests on, which for a repeated edit are an earlier verdict's."""
        return Replay.objects.filter(verdict=self.reuses_id or self.pk)

    @property
    def sides(self) -> tuple[Snapshot, Snapshot]:
        """The old snapshot and the new, for a verdict that got as far as comparing them."""
        if self.old is None or self.new is None:
            raise ValueError(f"The {self} compared nothing.")
        return self.old, self.new

    @property
    def policy(self) -> gate.Policy:
        return gate.Policy(gate.Thoroughness(self.thoroughness), self.replay_budget)

    @property
    def outcomes_on_main(self) -> dict[int, list[gate.Outcome]]:
        return {int(version): list(map(gate.Outcome, outcomes)) for version, outcomes in self.history.items()}


class Replay(models.Model):
    """A rollout of a golden that was asked for, and once it has run, how it was found."""

    class Side(models.TextChoices):
        OLD = "old"
        NEW = "new"

    class Purpose(models.TextChoices):
        # The gate's own, and then those that it never sees.
        CALIBRATE = "calibrate"
        SCREEN = "screen"
        PAIR = "pair"
        PATROL = "patrol"
        BISECT = "bisect"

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
    version = models.ForeignKey(GoldenVersion, models.CASCADE, related_name="replays", db_index=False)
    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, related_name="+")
    harness = models.CharField(max_length=64)
    side = models.CharField(max_length=4, choices=Side)
    purpose = models.CharField(max_length=16, choices=Purpose)
    wave = models.PositiveIntegerField()
    ask = models.PositiveIntegerField()
    """Its ask's place in the wave. The two replays of a pair share it."""
    stake = models.FloatField(default=0)
    fork = models.PositiveIntegerField(default=0)
    """How many of the agent's recorded messages it reused."""
    hunks = DocumentField(default=list)
    """In a bisection, the parts of the edit that it ran with."""
    commit = models.CharField(max_length=64, blank=True)
    """The commit of main that it ran on, or that its edit became."""

    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.PENDING)
    cause = ProseField(blank=True)
    rollout = models.OneToOneField(Rollout, models.RESTRICT, null=True, related_name="replay")
    hearing = DocumentField(default=dict)
    """What the judges said, if any were asked: `settled_by`, `view`, `opinions`, `simulated`."""
    judge_tokens = models.PositiveIntegerField(default=0)
    """The size of the question that a judge would be asked about it, whether or not one was."""
    tools_called = DocumentField(default=list)
    skills_read = DocumentField(default=list)
    hard_effects = DocumentField(default=dict)
    """The class of each tool by which it had a hard effect."""
    calibrates = models.BooleanField(default=False)
    """Whether it still tells how main behaves."""
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [
            models.Index(fields=["version", "harness"], condition=models.Q(calibrates=True), name="replay_calibrating"),
            models.Index(fields=["version", "created_at"]),
            models.Index(fields=["job", "outcome"]),
        ]

    def __str__(self) -> str:
        return f"replay {self.pk}"
