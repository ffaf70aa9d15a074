"""Decorators that make a scorer or a strategy of a plain function. Its keyword-only parameters become options."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, SupportsFloat, get_type_hints

from pydantic import BaseModel, create_model

from evolution.scorers.contract import Attempt, Score, Scorer
from evolution.strategies.contract import Brief, Desk, Proposal, Strategy
from evolution.task import Task
from skills.files import File
from workspaces.errors import PawlError
from workspaces.text import one_line

Changes = Mapping[str, str | None]
"""New text by path. None removes a file."""


def scorer(function: Callable[..., bool | float | Score]) -> type[Scorer]:
    """`function(task, output)` gives true or false, a number from 0 to 1, or a Score. It must be pure."""

    class FunctionScorer(Scorer):
        def grade(self, task: Task, attempt: Attempt) -> Score:
            given: Any = _call(function, self, task, attempt.output)
            score = given if isinstance(given, Score) else Score(given)
            if not isinstance(score.value, SupportsFloat) or not 0 <= float(score.value) <= 1:
                raise PawlError(f"The scorer {function.__name__} gave {score.value!r:.60}, not a number from 0 to 1.")
            return Score(float(score.value), score.feedback)

    return _with_options(FunctionScorer, function, "task, output")


def strategy(function: Callable[..., Changes | Proposal | None]) -> type[Strategy]:
    """`function(brief)` gives changes, a whole Proposal, or None to end the search.

    One that asks the proposer takes `(brief, desk)`.
    """
    asks = sum(each.kind != each.KEYWORD_ONLY for each in inspect.signature(function).parameters.values()) > 1

    class FunctionStrategy(Strategy):
        proposer_calls: ClassVar[int] = int(asks)

        def propose(self, brief: Brief, desk: Desk) -> Proposal | None:
            given = _call(function, self, *([brief, desk] if asks else [brief]))
            if given is None or isinstance(given, Proposal):
                return given
            if not (isinstance(given, Mapping) and all(isinstance(text, str | None) for text in given.values())):
                raise PawlError(f"The strategy {function.__name__} gave {given!r:.60}, not new text by path.")
            files = {path: file for path, file in brief.parent.files.items() if path not in given}
            for path, text in given.items():
                if text is not None:
                    old = brief.parent.files.get(path)
                    files[path] = File(text.encode(errors="replace"), bool(old and old.executable))
            return Proposal(files, one_line(f"Change {', '.join(given) or 'nothing'}", 200))

    return _with_options(FunctionStrategy, function, "brief, desk" if asks else "brief")


def _call(function: Callable[..., Any], options: BaseModel, *arguments: Any) -> Any:
    """A plugin's own bug is a fault, and says nothing about a candidate."""
    try:
        return function(*arguments, **dict(options))
    except PawlError:
        raise
    except Exception as error:
        raise PawlError(one_line(f"{function.__name__} raised {type(error).__name__}: {error}", 300)) from error


def _with_options(base: Any, function: Callable[..., Any], arguments: str) -> Any:
    signature, hints = inspect.signature(function), get_type_hints(function, include_extras=True)
    options: dict[str, Any] = {}
    for name, each in signature.parameters.items():
        if each.kind == each.KEYWORD_ONLY:
            is_required = each.default is each.empty
            implied = str if is_required or each.default is None else type(each.default)
            options[name] = (hints.get(name, implied), ... if is_required else each.default)
    try:
        signature.bind(*arguments.split(), **options)
    except TypeError:
        raise TypeError(f"{function.__name__} must take ({arguments}), and any options after a *") from None
    named: dict[str, Any] = {"__doc__": function.__doc__ or function.__name__, "__module__": function.__module__}
    return create_model(function.__name__, __base__=base, **named, **options)
