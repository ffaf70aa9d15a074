"""The JSON of the routes for metrics."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from metrics import output_files, surveys, versions
from metrics.models import Connection, Example, Grade, Label, Metric, MetricVersion, OpEvent, Round
from metrics.output_files import Opinion
from metrics.outputs import Output
from metrics.tables import text_of
from runtime.models import Job


def id_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=2**31 - 1, **options)


class MetricAuditSerializer(serializers.Serializer):
    agreement = serializers.FloatField(help_text="Balanced accuracy. An abstention counts as half.")
    low = serializers.FloatField()
    high = serializers.FloatField()
    labels = serializers.IntegerField()


class MetricVersionSerializer(serializers.ModelSerializer):
    version = serializers.IntegerField(source="number")
    expression = serializers.CharField(source="text")
    sentence = serializers.CharField()
    audit = serializers.SerializerMethodField()

    class Meta:
        model = MetricVersion
        fields = ["metric", "version", "expression", "sentence", "audit", "note", "simulated", "created_at"]

    @extend_schema_field(MetricAuditSerializer(allow_null=True))
    def get_audit(self, version: MetricVersion) -> dict[str, Any] | None:
        found = versions.audit(version)
        return asdict(found) if found else None


class MetricSerializer(serializers.ModelSerializer):
    outputs = serializers.IntegerField(source="examples.count")
    labels = serializers.SerializerMethodField()
    newest = MetricVersionSerializer(source="versions.last", allow_null=True)
    survey = serializers.SerializerMethodField(help_text="A job that its queue and its ops' figures still wait for.")

    class Meta:
        model = Metric
        fields = ["id", "name", "pack", "from_traces", "outputs", "labels", "newest", "survey", "created_at"]

    def get_labels(self, metric: Metric) -> int:
        return Label.objects.filter(example__metric=metric).count()

    def get_survey(self, metric: Metric) -> int | None:
        job = surveys.jobs_of(metric).filter(kind=surveys.KIND, state__in=Job.OPEN).last()
        return job.pk if job else None


class MetricRoundSerializer(serializers.ModelSerializer):
    expression = serializers.CharField(source="text")

    class Meta:
        model = Round
        fields = ["job", "number", "expression", "score", "dev", "locked"]


class OpinionSerializer(serializers.Serializer):
    label = serializers.JSONField(help_text="pass, fail, or the chance of a pass.")  # type: ignore[assignment]
    reason = serializers.CharField(default="", allow_blank=True, max_length=output_files.LONGEST_REASON)

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        return {"opinion": Opinion(output_files.passing_of(given["label"]), given["reason"])}


class OutputSerializer(serializers.Serializer):
    input = serializers.CharField(default="", allow_blank=True, trim_whitespace=False)
    output = serializers.JSONField(help_text="Text. For the trace pack, the messages.")
    context = serializers.DictField(default=dict)  # type: ignore[assignment]


def output_of(given: dict[str, Any]) -> Output:
    return Output("pasted", "pasted", given["input"], text_of(given["output"]), given["context"])


class ExampleSerializer(serializers.Serializer):
    example = serializers.IntegerField(source="pk")
    id = serializers.CharField(source="key")
    task_id = serializers.CharField(source="task")
    input = serializers.CharField(source="output.input")
    output = serializers.CharField(source="output.output")
    context = serializers.DictField(source="output.context")  # type: ignore[assignment]
    split = serializers.SerializerMethodField()
    label = serializers.FloatField(source="label.passing", default=None)  # type: ignore[assignment]
    reason = serializers.CharField(source="label.reason", default="")

    def get_split(self, example: Example) -> str:
        return "locked" if example.locked else "dev" if hasattr(example, "label") else "train"


class OpFindingSerializer(serializers.Serializer):
    answer = serializers.CharField()
    reason = serializers.CharField()
    quote = serializers.CharField()
    flagged = serializers.BooleanField()


class TallySerializer(serializers.Serializer):
    examined = serializers.IntegerField()
    fired = serializers.IntegerField()
    abstained = serializers.IntegerField()
    flagged = serializers.IntegerField()
    caught = serializers.IntegerField()
    alarms = serializers.IntegerField()
    precision = serializers.FloatField(allow_null=True)
    seconds = serializers.FloatField()
    overlaps = serializers.SerializerMethodField()

    def get_overlaps(self, tally: Any) -> dict[str, float]:
        return dict(tally.overlaps)


class OpEventSerializer(serializers.ModelSerializer):
    parents = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = OpEvent
        fields = ["event", "detail", "parents", "created_at"]


class FiringSerializer(serializers.Serializer):
    example = ExampleSerializer()
    finding = OpFindingSerializer(allow_null=True)


class GradeSerializer(serializers.ModelSerializer):
    id = serializers.CharField(source="key")
    fired = serializers.ListField(child=serializers.CharField())
    findings = serializers.DictField(child=OpFindingSerializer())

    class Meta:
        model = Grade
        fields = ["id", "verdict", "fired", "findings", "trace"]


class ConnectionSerializer(serializers.ModelSerializer):
    url = serializers.CharField(write_only=True, max_length=4000)

    class Meta:
        model = Connection
        fields = ["name", "place", "url"]
        read_only_fields = ["name", "place"]
