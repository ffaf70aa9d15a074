"""The rows in which a golden's criteria and matchers are typed. A row with no kind is left out."""

from typing import Any

from django import forms
from django.http import QueryDict

from traces.goldens import Rules
from traces.models import GoldenVersion
from workspaces import limits
from workspaces.errors import Invalid


def _input(label: str, used_by: str, hint: str = "", widget: type[forms.Widget] = forms.TextInput) -> Any:
    """An input that is shown for the kinds of row in `used_by`, or with *, for all."""
    return widget({"aria-label": label, "placeholder": hint or label, "data-for": used_by, "rows": 1})


class CriterionRow(forms.Form):
    kind = forms.ChoiceField(
        required=False,
        choices=[
            ("", "No criterion"),
            ("equals", "Equals"),
            ("contains", "Contains"),
            ("pattern", "Matches the pattern"),
            ("json_field", "Has the JSON field"),
            ("number", "Gives the number"),
        ],
        widget=forms.Select({"aria-label": "Kind of criterion", "data-chooser": ""}),
    )
    path = forms.CharField(required=False, widget=_input("JSON field", "json_field number", "order.total"))
    value = forms.CharField(required=False, widget=_input("Value", "*", widget=forms.Textarea))
    tolerance = forms.FloatField(
        required=False, widget=_input("Tolerance", "number", "± 0", forms.NumberInput)
    )


class MatcherRow(forms.Form):
    rule = forms.ChoiceField(
        required=False,
        choices=[
            ("", "No matcher"),
            ("ignore", "Any value of"),
            ("text", "Any case or spacing of"),
            ("unordered", "Any order of"),
            ("pattern", "Any match of"),
        ],
        widget=forms.Select({"aria-label": "Kind of matcher", "data-chooser": ""}),
    )
    tool = forms.CharField(required=False, widget=_input("Tool", "*"))
    argument = forms.CharField(required=False, widget=_input("Argument", "*"))
    pattern = forms.CharField(required=False, widget=_input("Pattern", "pattern"))


class RulesForm:
    def __init__(self, data: QueryDict | None = None, version: GoldenVersion | None = None) -> None:
        self.criteria = _rows(CriterionRow, "criteria", data, version.stored_criteria if version else [])
        self.matchers = _rows(MatcherRow, "matchers", data, version.stored_matchers if version else [])

    def rules(self) -> Rules:
        return Rules.read(_filled(self.criteria, "kind"), _filled(self.matchers, "rule"))


def _rows(row: type[forms.Form], prefix: str, data: QueryDict | None, initial: list[Any]) -> Any:
    most = limits.RULES_PER_GOLDEN
    factory = forms.formset_factory(row, extra=int(not initial), max_num=most, absolute_max=most + 1)
    return factory(data if data and f"{prefix}-TOTAL_FORMS" in data else None, initial=initial, prefix=prefix)


def _filled(rows: Any, chooser: str) -> list[dict[str, Any]]:
    if not rows.is_bound:
        return []
    if not rows.is_valid():
        problems = (problem for row in rows.errors for field in row.values() for problem in field)
        raise Invalid(next(problems, "The form arrived incomplete. Reload the page and try again."))
    chosen = (row for row in rows.cleaned_data if row.get(chooser))
    return [{name: value for name, value in row.items() if value} for row in chosen]
