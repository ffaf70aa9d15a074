"""Ids that are held inside JSON, where no foreign key says so.

A path's steps are keys or indexes; `*` is every item of a list, and `#` the keys of an object.
"""

from collections.abc import Callable, Mapping
from typing import Any

from evolution.task import GOLDEN

Translate = Callable[[str, int], int]
"""Takes a model's label and an id."""

_VERSION, _TRACE = "traces.GoldenVersion", "traces.Trace"

PATHS: Mapping[tuple[str, str], Mapping[str, str]] = {
    ("evolution.StoredTask", "content"): {f"context.{GOLDEN}": _VERSION},
    ("judging.Verdict", "choices"): {"#": _VERSION},
    ("judging.Verdict", "history"): {"#": _VERSION},
    ("judging.Verdict", "fixed"): {"*": _VERSION},
    ("judging.Verdict", "ruling"): {"suspects.*": _VERSION, "counted.*": _VERSION, "stale.*": _VERSION},
    ("judging.Verdict", "concerns"): {"*.about.*": _VERSION},
    ("runtime.Job", "payload"): {
        "commits.#": _TRACE,
        "counts.*.0": _VERSION,
        "delivery": "operations.Delivery",
        "main": "skills.Snapshot",
        "metric": "metrics.Metric",
        "replay": "judging.Replay",
        "run": "evolution.Run",
        "sample": "evolution.Sample",
        "scene.start": "traces.Folder",
        "snapshot": "skills.Snapshot",
        "solver": "runtime.ModelSetting",
        "token": "workspaces.Token",
        "traces.*": _TRACE,
        "verdict": "judging.Verdict",
        "version": "metrics.MetricVersion",
        "versions.*": _VERSION,
    },
    ("runtime.Job", "result"): {
        "continued": "runtime.Job",
        "golden": "traces.Golden",
        "metric": "metrics.Metric",
        "retried_as": "runtime.Job",
        "run": "evolution.Run",
        "trace": _TRACE,
    },
    ("runtime.Event", "data"): {"golden": "traces.Golden", "replay": "judging.Replay"},
}
LANES = {"metric": "metrics.Metric", "run": "evolution.Run"}
"""A job's lane may be one of these words, a hyphen and an id."""


def translated(label: str, column: str, document: Any, translate: Translate) -> Any:
    for path, target in PATHS[label, column].items():
        document = _at(document, path.split("."), target, translate)
    return document


def ids_in(label: str, column: str, document: Any, target: str) -> set[int]:
    found = set()

    def note(model: str, id: int) -> int:
        if model == target:
            found.add(id)
        return id

    translated(label, column, document, note)
    return found


def _at(value: Any, steps: list[str], target: str, translate: Translate) -> Any:
    """What has another shape than the path expects is no id, and stays as it is."""
    match steps, value:
        case [], int() if not isinstance(value, bool):
            return translate(target, value)
        case ["#"], dict():
            return {str(translate(target, int(key))) if key.isdecimal() else key: it for key, it in value.items()}
        case [step, *rest], dict() if step in value:
            return value | {step: _at(value[step], rest, target, translate)}
        case [step, *rest], list():
            return [_at(it, rest, target, translate) if step in ("*", str(at)) else it for at, it in enumerate(value)]
    return value
