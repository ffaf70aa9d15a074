"""Rows of HumanEval and MBPP+, and of files like them."""

from collections.abc import Mapping
from typing import Any

from metrics.tables import cell, text_of
from workspaces.errors import Invalid
from workspaces.text import parse_json

_ASK = "Write the Python function `{}`. Reply with its whole code, imports included, in one code block.\n\n{}"


def adapted(row: Mapping[str, Any]) -> dict[str, Any] | None:
    """The row in Pawl's own columns, if it is one of these."""
    if "input" in row or not {"prompt", "entry_point"} <= row.keys():
        return None
    prompt, entry = text_of(row["prompt"]), cell(row, "entry_point")
    if not prompt.strip() or not entry.isidentifier():
        raise Invalid("needs a prompt, and a function's name as its entry_point.")
    context: dict[str, Any] = {"prompt": prompt, "entry_point": entry}
    if tests := cell(row, "test") or cell(row, "assertion"):
        context["tests"] = tests
    inputs = [*_inputs(row, "base_input"), *_inputs(row, "plus_input")]
    if inputs and cell(row, "canonical_solution"):
        reference = f"{prompt.rstrip()}\n{text_of(row['canonical_solution'])}"
        context |= {"inputs": inputs, "reference": reference, "tolerance": _tolerance(row)}
    elif not tests:
        raise Invalid("has no test, nor a base_input with a canonical_solution, so nothing could score it.")
    return {**row, "input": _ASK.format(entry, prompt.strip("\n")), "target": "", "context": context}


def _inputs(row: Mapping[str, Any], column: str) -> list[Any]:
    value = row.get(column) or []
    try:
        value = parse_json(value) if isinstance(value, str) else value
    except Invalid as error:
        raise Invalid(f"has a {column} that is {error}.") from None
    if not isinstance(value, list) or not all(isinstance(arguments, list) for arguments in value):
        raise Invalid(f"has a {column} that is not a list of lists of arguments.")
    return value


def _tolerance(row: Mapping[str, Any]) -> float:
    try:
        tolerance = float(cell(row, "atol") or 0)
    except ValueError:
        tolerance = -1
    if not 0 <= tolerance < float("inf"):
        raise Invalid("has an atol that is not a number from 0 up.")
    return tolerance
