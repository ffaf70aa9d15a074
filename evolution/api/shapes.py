"""How runs, generations and samples are written over REST."""

from typing import Any

from rest_framework import serializers

from evolution import reports
from evolution.models import Generation, Run, Sample
from evolution.options import Options
from evolution.task import Split

_FIELDS: dict[str, type[serializers.Field]] = {
    "string": serializers.CharField,
    "integer": serializers.IntegerField,
    "number": serializers.FloatField,
    "boolean": serializers.BooleanField,
    "object": serializers.DictField,
}


class NewRunSerializer(serializers.Serializer):
    """With a field for each of a run's options, which `Options` then checks."""

    kind = serializers.ChoiceField(Run.Kind.values, default=Run.Kind.EVOLVE)
    task_set = serializers.IntegerField(min_value=1, max_value=2**63 - 1)
    commit = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="For an eval. Default: main."
    )
    authorize_model_calls = serializers.BooleanField(default=False, help_text="Without it, there is only a preflight.")

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        for name, schema in Options.model_json_schema()["properties"].items():
            shape = schema.get("anyOf", [schema])[0]
            given: dict[str, Any] = {"required": name == "scorer", "allow_null": name != "scorer"}
            given |= {
                "help_text": schema.get("description"),
                **({"allow_blank": True} if shape["type"] == "string" else {}),
            }
            is_choice = "enum" in shape
            fields[name] = (
                serializers.ChoiceField(shape["enum"], **given) if is_choice else _FIELDS[shape["type"]](**given)
            )
        return fields

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if unknown := sorted(set(self.initial_data) - set(self.fields)):
            raise serializers.ValidationError(f"A run has no option {unknown[0]!r:.60}.")
        return attrs


class RunSerializer(serializers.ModelSerializer):
    run = serializers.IntegerField(source="pk")
    workspace = serializers.CharField(source="workspace.name")
    state = serializers.CharField(help_text="ready, running, pausing, paused, failed, cancelled or done.")
    options = serializers.JSONField(source="settings")
    preflight = serializers.JSONField()
    promoted = serializers.SerializerMethodField(help_text="Whether it submitted a better commit as an edit.")
    edit = serializers.IntegerField(source="edit.number", allow_null=True)
    revert = serializers.IntegerField(source="revert.number", allow_null=True)
    locked = serializers.SerializerMethodField(help_text="before, after, and the interval of the difference.")
    result = serializers.JSONField()
    summary = serializers.SerializerMethodField()

    class Meta:
        model = Run
        fields = [
            *("run", "workspace", "kind", "state", "task_set", "commit", "options", "preflight", "job", "budget"),
            *("rollouts", "dollars", "simulated", "alarmed", "promoted", "edit", "revert", "locked", "result"),
            *("summary", "screened", "receipt", "created_at", "finished_at"),
        ]

    def get_promoted(self, run: Run) -> bool:
        return run.edit_id is not None

    def get_locked(self, run: Run) -> dict[str, Any] | None:
        return run.result.get("locked")

    def get_summary(self, run: Run) -> str:
        return reports.sentence(run)


class GenerationSerializer(serializers.ModelSerializer):
    tag = serializers.SerializerMethodField()
    decision = serializers.CharField(source="step.decision", allow_null=True, help_text="promote, keep or drop.")
    reason = serializers.CharField(source="step.reason")
    record = serializers.JSONField(help_text="Its row of the ledger.")

    class Meta:
        model = Generation
        fields = ["number", "tag", "commit", "decision", "reason", "record", "metric", "rollouts", "dollars"]

    def get_tag(self, generation: Generation) -> str | None:
        return f"evo-{generation.tag}" if generation.tag else None


class GenerationDetailSerializer(GenerationSerializer):
    audit = serializers.JSONField(help_text="Null for an agent's token, as it tells of dev tasks.")

    class Meta(GenerationSerializer.Meta):
        fields = [*GenerationSerializer.Meta.fields, "diff", "audit"]


class RunSampleSerializer(serializers.ModelSerializer):
    candidate = serializers.CharField(source="snapshot.digest")
    task = serializers.CharField(source="task.key")
    split = serializers.ChoiceField(list(Split), source="task.split")
    attempt = serializers.JSONField()
    skills = serializers.JSONField()

    class Meta:
        model = Sample
        fields = [
            *("id", "candidate", "task", "split", "repeat", "epoch", "generation", "state", "score", "feedback"),
            *("attempt", "skills", "trace"),
        ]
