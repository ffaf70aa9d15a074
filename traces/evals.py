"""Reading a skill's evals/evals.json: prompts, each with what a good answer does, in plain words."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from skills.contents import Contents
from skills.encodings import decode
from workspaces.errors import Invalid
from workspaces.text import parse_json

PATH = "evals/evals.json"

_PROMPT_KEYS = ("prompt", "query")
_WISH_KEYS = ("expected_output", "expectations", "assertions", "expected_behavior")
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)


@dataclass(frozen=True)
class Eval:
    """One case, or in `problem`, why it cannot be a golden."""

    prompt: str = ""
    wishes: tuple[str, ...] = ()
    problem: str = ""


def paths_in(contents: Contents) -> list[str]:
    paths = (posixpath.join(skill.folder, PATH) for skill in contents.skills)
    return [path for path in paths if path in contents.files]


def read(data: bytes) -> list[Eval]:
    """Raises Invalid if the file as a whole cannot be read."""
    if not (text := (decode(data) or "").strip()):
        raise Invalid("It is empty, or is not text.")
    try:
        value = parse_json(fenced[1] if (fenced := _FENCED.fullmatch(text)) else text)
    except Invalid as error:
        raise Invalid(f"It is {error}.") from None
    entries = _fields(value).get("evals") if isinstance(value, dict) else value
    if not isinstance(entries, list) or not entries:
        raise Invalid('It must hold a list of cases under "evals".')
    return [_eval(_fields(entry)) for entry in entries]


def _eval(entry: dict[str, Any]) -> Eval:
    prompt = next((entry[key] for key in _PROMPT_KEYS if entry.get(key)), None)
    if not isinstance(prompt, str) or not prompt.strip():
        return Eval(problem='It needs a "prompt".')
    if entry.get("files"):
        return Eval(problem="It needs input files, which replays cannot be given.")
    wishes = [_wish(item) for key in _WISH_KEYS for item in _listed(entry.get(key))]
    if None in wishes:  # Leaving one out would make the golden easier than its author meant.
        return Eval(problem='Each expectation must be a sentence, or an object with its "text".')
    if not any(wishes):
        return Eval(problem='It needs "expected_output" or "expectations" to be judged by.')
    return Eval(prompt.strip(), tuple(dict.fromkeys(filter(None, wishes))))


def _listed(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _wish(item: Any) -> str | None:
    if isinstance(item, dict):
        item = _fields(item).get("text") or _fields(item).get("description")
    return str(item).strip() if isinstance(item, str | int | float) else None


def _fields(value: Any) -> dict[str, Any]:
    items = value.items() if isinstance(value, dict) else ()
    return {re.sub(r"[\s-]+", "_", key.strip().lower()): item for key, item in items}
