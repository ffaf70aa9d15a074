"""The form that prepares a run."""

from inspect import cleandoc
from pkgutil import resolve_name
from typing import Any

from django import forms
from django.db.models import Count
from django.http import HttpRequest

from evolution import scorers, strategies, task_sets
from evolution.models import Run, TaskSet
from evolution.options import Options
from metrics.tables import FILE_BYTES
from traces import store
from workspaces.access import Access
from workspaces.errors import Invalid

_KINDS = [
    (Run.Kind.EVOLVE, "Evolve the skills"),
    (Run.Kind.EVAL, "Score one commit"),
    (Run.Kind.SCREEN, "Find the hard tasks"),
]
_RULES = [
    ("sequential", "Sequential test, which holds its error rate"),
    ("passes", "Several passes: promote, roll back or observe"),
    ("band", "One pass, with a band"),
]
_VIEWS = [("normal", "Failures and successes"), ("fail_only", "Failures alone"), ("success_only", "Successes alone")]
_LINES = {"rows": 2, "class": "code", "placeholder": "key=value"}
_NOT_OPTIONS = ("kind", "source", "file", "commit")


def _number(name: str, label: str, kind: type[forms.IntegerField] = forms.IntegerField) -> forms.Field:
    about = Options.model_fields[name]
    return kind(label=label, required=False, initial=about.default, help_text=about.description or "")


class RunForm(forms.Form):
    """It only reads the fields. Preflight says what is valid."""

    kind = forms.ChoiceField(label="What to do", choices=_KINDS)
    source = forms.ChoiceField(label="Tasks")
    file = forms.FileField(
        label="File of tasks",
        required=False,
        allow_empty_file=True,
        help_text="CSV, xlsx or JSON Lines with input and target. HumanEval, MBPP+ and Spider files are known too.",
    )
    scorer = forms.ChoiceField()
    strategy = forms.ChoiceField(help_text="For evolving.")
    budget = forms.IntegerField(label="Budget", required=False, initial=600, help_text="Rollouts. A hard cap.")
    dollars = _number("dollars", "Cap in dollars", forms.FloatField)
    scorer_options = forms.CharField(required=False, widget=forms.Textarea(_LINES), help_text="One to a line.")
    strategy_options = forms.CharField(required=False, widget=forms.Textarea(_LINES), help_text="One to a line.")
    acceptance = forms.ChoiceField(choices=_RULES)
    view = forms.ChoiceField(label="Feedback", choices=_VIEWS)
    seed = _number("seed", "Seed")
    batch = _number("batch", "Batch")
    generations = _number("generations", "Most generations")
    patience = _number("patience", "Patience")
    skill_characters = _number("skill_characters", "Size cap, in characters")
    alpha = _number("alpha", "Error rate", forms.FloatField)
    curriculum = forms.CharField(required=False, help_text="Evolves the metric too, like eval:8,skill:25.")
    contract = forms.CharField(required=False, help_text="What a good output is. The audit is told this.")
    wait_for_labels = forms.BooleanField(label="Pause for labels when the audit raises an alarm", required=False)
    commit = forms.CharField(required=False, help_text="To score. By default, main.")
    tries = _number("tries", "Tries")

    def __init__(self, access: Access, request: HttpRequest) -> None:
        sized = task_sets.listed(access).annotate(size=Count("tasks")).values_list("pk", "name", "size")
        sets = [(str(pk), f"{name} ({size:,} tasks)") for pk, name, size in sized[:100]]
        initial = {"source": request.GET.get("tasks")}
        super().__init__(request.POST or None, request.FILES or None, initial=initial)
        self.access = access
        choices = {
            "source": [
                *sets,
                ("file", "A new file"),
                ("traces", "This workspace's traces"),
                ("goldens", "Its goldens"),
            ],
            "scorer": [(name, _about(name, scorers.BUILT_IN.get(name))) for name in scorers.names()],
            "strategy": [(name, _about(name, strategies.BUILT_IN.get(name))) for name in strategies.names()],
        }
        for name, offered in choices.items():
            self.fields[name].choices = offered  # type: ignore[attr-defined]

    @property
    def first(self) -> list[forms.BoundField]:
        return list(self)[:7]

    @property
    def rest(self) -> list[forms.BoundField]:
        return list(self)[7:]

    def task_set(self) -> TaskSet:
        source, file = self.cleaned_data["source"], self.cleaned_data["file"]
        if file is not None:
            return task_sets.from_file(self.access, file.read(FILE_BYTES + 1), file.name)
        if source == "file":
            raise Invalid("Choose a file of tasks.")
        if source == "traces":
            return task_sets.from_traces(self.access, store.find(self.access.workspace), "traces")
        return task_sets.from_goldens(self.access) if source == "goldens" else task_sets.find(self.access, int(source))

    def options(self) -> dict[str, Any]:
        given = {name: value for name, value in self.cleaned_data.items() if name not in _NOT_OPTIONS}
        if self.cleaned_data["kind"] != Run.Kind.EVOLVE:
            given["budget"] = None
        return given | {name: _pairs(given[name]) for name in ("scorer_options", "strategy_options")}


def _about(name: str, kind: object) -> str:
    """A plugin is not imported just to describe it."""
    about = cleandoc((resolve_name(kind) if isinstance(kind, str) else kind).__doc__ or "") if kind else ""
    return ": ".join([name, *about.splitlines()[:1]])


def _pairs(text: str) -> dict[str, str]:
    lines = [line.partition("=") for line in text.splitlines() if line.strip()]
    if odd := [key for key, sign, _ in lines if not sign]:
        raise Invalid(f"{odd[0]!r:.60} is not an option. Write it as key=value.")
    return {key.strip(): value.strip() for key, _, value in lines}
