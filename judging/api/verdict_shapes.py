"""The JSON of edits and verdicts."""

from typing import Any

from rest_framework import serializers

from judging import costs, policy, reports
from judging.models import GateSetting, Replay
from skills import diffs, edits
from skills.models import Action, Comment, Edit
from traces.api.goldens import EffectSerializer


class EditSerializer(serializers.Serializer):
    """Takes an edit from `reports.edits_of`."""

    edit = serializers.IntegerField(source="number")
    title = serializers.CharField()
    author = serializers.CharField()
    state = serializers.ChoiceField(Edit.State.values)
    decision = serializers.CharField(allow_null=True, help_text="PASS, WARN or BLOCK; null until judged.")
    reason = serializers.CharField(allow_null=True)
    simulated = serializers.BooleanField()
    dry_run = serializers.BooleanField()
    base = serializers.CharField()
    commit = serializers.CharField()
    paths = serializers.ListField(child=serializers.CharField())
    job = serializers.IntegerField()
    created_at = serializers.DateTimeField()

    def to_representation(self, edit: Any) -> dict[str, Any]:
        row = super().to_representation(edit)
        if edit.state == Edit.State.JUDGING:  # A ruling is final only once it has been acted on.
            row.update(decision=None, reason=None)
        return row


class ReplaySerializer(serializers.ModelSerializer):
    trace = serializers.IntegerField(source="rollout.trace_id", allow_null=True)

    hearing = serializers.DictField(help_text="What the judges said, if any were asked.")

    class Meta:
        model = Replay
        fields = ["id", "purpose", "outcome", "cause", "trace", "hearing"]


class GoldenReportSerializer(serializers.Serializer):
    golden = serializers.IntegerField(source="version.golden_id")
    name = serializers.CharField(source="version.golden.name")
    version = serializers.IntegerField(source="version.number")
    why = serializers.CharField()
    fork = serializers.IntegerField(help_text="How many of the agent's recorded messages its replays reused.")
    fixed = serializers.BooleanField()
    suspect = serializers.BooleanField()
    counted = serializers.BooleanField(allow_null=True)
    cause = serializers.CharField()
    tally = serializers.CharField(help_text="Its replays, as a sentence.")
    cached = serializers.ListField(child=serializers.CharField())
    old = ReplaySerializer(many=True)
    new = ReplaySerializer(many=True)


class ActionSerializer(serializers.ModelSerializer):
    commit = serializers.CharField(source="new")

    class Meta:
        model = Action
        fields = ["kind", "actor", "ref", "commit", "created_at"]


class CommentSerializer(serializers.ModelSerializer):
    class Meta:
        model = Comment
        fields = ["id", "author", "text", "created_at"]
        read_only_fields = ["author"]


class EstimateSerializer(serializers.Serializer):
    goldens = serializers.IntegerField()
    replays = serializers.IntegerField()
    calibration_replays = serializers.IntegerField()
    tokens = serializers.IntegerField()
    dollars = serializers.FloatField()
    most_replays = serializers.IntegerField()
    most_dollars = serializers.FloatField()


class SpendSerializer(serializers.Serializer):
    calls = serializers.IntegerField()
    tokens = serializers.IntegerField()
    dollars = serializers.FloatField()


class VerdictSerializer(EditSerializer):
    """An edit with the evidence behind its latest verdict."""

    cause = serializers.CharField(allow_null=True)
    concerns = serializers.ListField(child=serializers.DictField(), help_text="All that stands against it.")
    summary = serializers.CharField()
    replays = serializers.IntegerField()
    calibration_replays = serializers.IntegerField()
    repeats = serializers.IntegerField(allow_null=True, help_text="The edit whose replays it reused.")
    beneath = serializers.ListField(child=serializers.IntegerField(), help_text="Open edits that it is built on.")
    estimate = EstimateSerializer(allow_null=True)
    tokens = serializers.IntegerField()
    dollars = serializers.FloatField()
    cost = serializers.DictField(child=SpendSerializer(allow_null=True), help_text="For replays and each tier.")
    damage = serializers.ListField(child=serializers.DictField())
    misrouted = serializers.ListField(child=serializers.DictField())
    suggested_traces = serializers.ListField(child=serializers.IntegerField())
    drifted = serializers.ListField(
        child=serializers.IntegerField(), help_text="Goldens that the world has moved on from."
    )
    ruled_out = serializers.DictField(allow_null=True)
    e_value = serializers.FloatField(allow_null=True)
    culprit = serializers.CharField(allow_null=True, help_text="The diff of the hunk at fault.")
    diff = serializers.CharField()
    goldens = GoldenReportSerializer(many=True)
    actions = ActionSerializer(many=True)
    comments = CommentSerializer(many=True)

    def to_representation(self, edit: Any) -> dict[str, Any]:
        verdict, panel = edit.verdicts.latest(), costs.panel(edit)
        spends = {line.label.lower(): line.spend for line in panel.lines} | {"all_adjudicated": panel.all_adjudicated}
        drifted = verdict.evidence.filter(drift__isnull=False).values_list("version__golden", flat=True)
        return {
            **EditSerializer(edit).data,
            **reports.counts_of(edit),
            **{name: getattr(verdict, name) for name in ("concerns", "summary", "beneath", "damage", "misrouted")},
            "cause": verdict.cause or None,
            "repeats": verdict.reuses and verdict.reuses.edit.number,
            "estimate": verdict.estimate or None,
            "tokens": panel.total.tokens,
            "dollars": float(panel.total.dollars),
            "cost": {name: spend and SpendSerializer(spend).data for name, spend in spends.items()},
            "suggested_traces": [trace.pk for trace in reports.suggestions(verdict)],
            "drifted": sorted(set(drifted)),
            "ruled_out": verdict.ruling.get("ruled_out") if verdict.decision == "PASS" else None,
            "e_value": verdict.ruling.get("e_value"),
            "culprit": verdict.culprit and verdict.culprit["diff"],
            "diff": diffs.unified(edits.diff_of(edit)),
            "goldens": GoldenReportSerializer(reports.goldens_of(verdict), many=True).data,
            "actions": ActionSerializer(edit.actions.filter(done=True), many=True).data,
            "comments": CommentSerializer(edit.comments.all(), many=True).data,
        }


class SubmissionSerializer(serializers.Serializer):
    archive = serializers.FileField(required=False, help_text="The whole workspace, as a zip or tar file.")
    unwrap = serializers.BooleanField(default=True, help_text="Leave out a single folder that wraps it all.")
    changes = serializers.DictField(
        child=serializers.CharField(allow_null=True, allow_blank=True, trim_whitespace=False),
        required=False,
        help_text="Instead of an archive: the new text of each path, or null to delete it.",
    )
    base = serializers.CharField(default="", allow_blank=True, help_text="The commit it started from.")
    title = serializers.CharField(default="", allow_blank=True)
    dry_run = serializers.BooleanField(default=False)
    key = serializers.CharField(
        default="", allow_blank=True, max_length=100, help_text="Sent again, it returns the edit that it first made."
    )


class EditFilterSerializer(serializers.Serializer):
    state = serializers.ChoiceField(Edit.State.values, required=False)


class ComparisonRequestSerializer(serializers.Serializer):
    a = serializers.FileField(allow_empty_file=True)
    b = serializers.FileField(allow_empty_file=True)


class ComparisonSerializer(serializers.Serializer):
    same_effects = serializers.BooleanField(source="difference.same")
    outcome = serializers.CharField()
    cause = serializers.CharField()
    missing = EffectSerializer(source="difference.missing", many=True)
    unexpected = EffectSerializer(source="difference.unexpected", many=True)


class StandingSerializer(serializers.Serializer):
    golden = serializers.IntegerField()
    replays = serializers.IntegerField()
    passes = serializers.IntegerField()
    reproducible = serializers.BooleanField(allow_null=True, help_text="Null until calibrated.")
    cause = serializers.CharField()


class CalibrateSerializer(serializers.Serializer):
    goldens = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1), default=list, max_length=10_000
    )
    afresh = serializers.BooleanField(default=False)


class GateSettingSerializer(serializers.ModelSerializer):
    class Meta:
        model = GateSetting
        fields = policy.FIELDS
