"""Putting a question to the proposer, and making the most of whatever comes back."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from itertools import islice
from typing import Any

from evolution.strategies.contract import Brief, Capsule, Desk, Unusable
from runtime.judge_prompts import Question, clip
from workspaces.text import one_line, storable

EXAMPLE_CHARACTERS = 24_000
REJECTED_SHOWN = 6
TEXT = {"type": "string"}
NUMBER = {"type": "integer"}

_DIFF_CHARACTERS = 6_000
_OPENINGS_TRIED = 50


def template(name: str) -> str:
    return files("evolution.strategies").joinpath(f"prompts/{name}.txt").read_text(encoding="utf-8")


def list_of(**fields: Mapping[str, Any]) -> dict[str, Any]:
    item = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    return {"type": "array", "items": item}


def ask(desk: Desk, question: Question, material: Mapping[str, Any]) -> Mapping[str, Any]:
    """An object with the question's last field, at least. Read it with `text` and `items`. Raises Unusable."""
    request = question.about(material)
    try:
        reply = desk.ask(request)
    except Unusable:
        # Simple servers ignore a schema, and their models wrap JSON in talk or leave a key out.
        reply = desk.ask(replace(request, schema=None))
    if isinstance(reply.data, dict):
        return reply.data
    if reply.finish == "length":
        raise Unusable("The proposer's reply was cut off.")
    needed, said = list(question.fields)[-1], reply.message.text.rpartition("</think>")[2]
    for value in _values(said):
        if isinstance(value, dict) and needed in value:
            return value
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return {needed: value}
    raise Unusable(f'The proposer\'s reply holds no JSON object with "{needed}": {one_line(said, 120)!r}.')


def text(value: Mapping[str, Any], key: str) -> str:
    found = value.get(key)
    return storable(found) if isinstance(found, str) else ""


def items(value: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    found = value.get(key)
    return [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, dict)]


def numbered(value: Mapping[str, Any], key: str, count: int) -> list[Mapping[str, Any]]:
    """The answers to items 1 to `count`, by their numbers if those are sound and else by order. Empty where none."""
    found = items(value, key)
    wanted = [str(number) for number in range(1, count + 1)]
    by_number = {str(each.get("number")): each for each in found}
    if len(by_number) < len(found) or not by_number.keys() <= set(wanted):
        by_number = dict(zip(wanted, found, strict=False))
    return [by_number.get(number, {}) for number in wanted]


def examples(capsules: Sequence[Capsule]) -> list[dict[str, Any]]:
    """Rollouts as a model is shown them."""
    shown = []
    for capsule in capsules:
        parts = [capsule.input, capsule.output, capsule.feedback, capsule.actions]
        given, output, feedback, actions = clip(parts, EXAMPLE_CHARACTERS // len(capsules))
        example: dict[str, Any] = {"input": given, "output": output, "score": capsule.score, "feedback": feedback}
        if actions:
            example["actions"] = actions
        if capsule.skills is not None:
            example["skills"] = list(capsule.skills)
        shown.append(example)
    return shown


def rejected(brief: Brief) -> list[dict[str, str]]:
    lost = [past for past in brief.past if not past.kept][-REJECTED_SHOWN:]
    diffs = clip([past.diff for past in lost], _DIFF_CHARACTERS)
    return [
        {"summary": past.summary, "diff": diff, "reason": past.reason} for past, diff in zip(lost, diffs, strict=True)
    ]


def _values(said: str) -> Iterator[Any]:
    # Not strict, since models put real line breaks in strings.
    decoder = json.JSONDecoder(strict=False)
    for opening in islice(re.finditer(r"[{\[]", said), _OPENINGS_TRIED):
        with suppress(ValueError, RecursionError):
            yield decoder.raw_decode(said, opening.start())[0]
