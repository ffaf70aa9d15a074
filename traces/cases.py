"""Goldens with no good trace behind them: work that went wrong, or a case that someone wrote down.

Such a golden is judged by its rules alone, and may fail on main until an edit fixes it.
"""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction

from runtime.chat import Message
from skills.contents import Contents
from skills.repositories import contents_of
from traces import goldens, store
from traces.conversation import Call
from traces.goldens import Blessing, Rules
from traces.models import Golden, Trace
from traces.trace_files import Recording
from workspaces.access import Access, Permission
from workspaces.errors import Conflict, Invalid
from workspaces.text import parse_json

EVALS = "evals/evals.json"


def from_failure(access: Access, trace: Trace, rules: Rules) -> Golden:
    """Replays get the trace's turns and tool results, and must do better than it did."""
    access.require(Permission.REVIEW)
    return _only(
        goldens.bless_batch(access, [trace], rules, contents_of(access.workspace).manifest, exemplary=False)
    )


@transaction.atomic
def write(access: Access, turns: Sequence[str], rules: Rules, *, results: Sequence[Call] = ()) -> Golden:
    """`results` are what its tools answer, beside what other goldens recorded for values that it mentions."""
    access.require(Permission.REVIEW)
    return _only(_write(access, turns, rules, results, goldens.known_calls(access.workspace)))


def import_evals(access: Access) -> tuple[list[Golden], list[str]]:
    """The cases in each skill's evals/evals.json on main, and why any were left out. Twice adds nothing."""
    access.require(Permission.REVIEW)
    contents, known = contents_of(access.workspace), goldens.known_calls(access.workspace)
    paths = evals_in(contents)
    if not paths:
        raise Invalid(f"No skill on main has an {EVALS}.")
    made, skipped = [], []
    for path in paths:
        try:
            entries = _entries(contents.text(path))
        except Invalid as error:
            skipped.append(f"{path}: {error}")
            continue
        for number, entry in enumerate(entries, start=1):
            try:
                with transaction.atomic():
                    blessing = _write(access, *_case(entry), (), known)
                    for _, reason in blessing.refused:
                        raise Invalid(reason)
                made += blessing.goldens
            except Invalid as error:
                skipped.append(f"{path}, case {number}: {error}")
    return made, skipped


def evals_in(contents: Contents) -> list[str]:
    paths = (posixpath.join(skill.folder, EVALS) for skill in contents.skills)
    return [path for path in paths if path in contents.files]


def _write(
    access: Access, turns: Sequence[str], rules: Rules, results: Sequence[Call], known: Sequence[Call]
) -> Blessing:
    messages = tuple(Message("user", turn) for turn in turns if turn.strip())
    if not messages:
        raise Invalid("A case needs the user's message.")
    (trace,), _ = store.add_new(access.workspace, [Recording(messages)], Trace.Source.WRITTEN)
    words = " ".join(turns).casefold()
    borrowed = [
        call for call in known if all(str(value).casefold() in words for value in _values(call.arguments))
    ]
    given = {call.tool for call in results}
    cassette = [*results, *(call for call in borrowed if call.tool not in given)]
    manifest = contents_of(access.workspace).manifest
    return goldens.bless_batch(
        access, [trace], replace(rules, cassette=cassette), manifest, exemplary=False, restore=False
    )


def _only(blessing: Blessing) -> Golden:
    for _, reason in blessing.refused:
        raise Invalid(reason)
    if not blessing.goldens:
        raise Conflict(
            "There is already a golden for this, perhaps a retired one. Change that golden instead."
        )
    return blessing.goldens[0]


def _values(arguments: Any) -> Iterator[Any]:
    if isinstance(arguments, dict | list):
        for item in arguments.values() if isinstance(arguments, dict) else arguments:
            yield from _values(item)
    else:
        yield arguments


def _entries(text: str) -> list[Any]:
    value = parse_json(text)
    entries = _lowered(value).get("evals") if isinstance(value, dict) else value
    if not isinstance(entries, list):
        raise Invalid('it must hold a list of cases under "evals".')
    return entries


def _case(entry: Any) -> tuple[list[str], Rules]:
    entry = _lowered(entry) if isinstance(entry, dict) else {}
    if not isinstance(prompt := entry.get("prompt"), str):
        raise Invalid('It needs a "prompt".')
    if entry.get("files"):
        raise Invalid("It needs input files, which replays cannot be given.")
    wishes = [entry.get("expected_output")]
    for key in ("expectations", "assertions"):
        listed = entry.get(key) if isinstance(entry.get(key), list) else [entry.get(key)]
        wishes += [item.get("text") if isinstance(item, dict) else item for item in listed]
    criteria = [{"kind": "words", "value": wish} for wish in wishes if isinstance(wish, str) and wish.strip()]
    return [prompt], Rules.read(criteria)


def _lowered(value: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): item for key, item in value.items()}
