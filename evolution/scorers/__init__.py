"""The scorers, by name. Loading one and calling its `grade` need no Django."""

from collections.abc import Mapping
from typing import Any

from evolution.scorers.command import Command
from evolution.scorers.contract import Attempt, Score, Scorer
from evolution.scorers.goldens import Goldens
from evolution.scorers.judge import Judge
from evolution.scorers.metric import Metric
from evolution.scorers.sql import Sql
from evolution.scorers.text import Contains, Exact, Regex
from evolution.scorers.unit_tests import Tests
from evolution.scorers.workbook import Workbook
from runtime import plugins

__all__ = ["BUILT_IN", "Attempt", "Score", "Scorer", "load", "names"]

BUILT_IN: dict[str, type[Scorer]] = {
    "exact": Exact,
    "contains": Contains,
    "regex": Regex,
    "tests": Tests,
    "sql": Sql,
    "workbook": Workbook,
    "goldens": Goldens,
    "judge": Judge,
    "metric": Metric,
    "command": Command,
}
_GROUP = plugins.Group("pawl.scorers", "scorer", BUILT_IN)


def names() -> list[str]:
    """Those of plugins too, none of which is imported for this."""
    return _GROUP.names()


def load(name: str, options: Mapping[str, Any] = {}) -> Scorer:
    kind = plugins.kind_of(_GROUP, BUILT_IN, Scorer, name)  # type: ignore[type-abstract]
    return plugins.configured(kind, options, f"the {name} scorer")
