"""Goldens with no good trace behind them: work that went wrong, or a case that someone wrote down.

Such a golden is judged by its rules alone, and may fail on main until an edit fixes it.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction
from pydantic import BaseModel, ConfigDict, Field, field_validator
from pydantic.json_schema import SkipJsonSchema

from runtime import openai_form
from runtime.chat import Message
from skills.repositories import contents_of
from traces import conversation, evals, goldens, store
from traces.conversation import Call
from traces.folders import footprints
from traces.formats.recordings import Recording
from traces.goldens import Blessing, Rules
from traces.models import Golden, Trace
from workspaces import limits
from workspaces.access import Access, Permission
from workspaces.errors import Conflict, Invalid, TooLarge

MOST_TURNS = 100


class Result(BaseModel):
    """What a tool answers in a written case: to exactly these `arguments`, or without them, to any."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    tool: str = Field(min_length=1)
    arguments: dict[str, Any] | SkipJsonSchema[None] = None  # OpenAPI 3.0 has no null type.
    result: str = ""
    is_error: bool = False

    @field_validator("result", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def read_results(items: Sequence[Any]) -> list[Call]:
    return [Call(**result.model_dump()) for result in goldens.read_all(Result, items)]


def from_failure(access: Access, trace: Trace, rules: Rules) -> Golden:
    """Replays get the trace's turns and tool results, and must do better than it did."""
    access.require(Permission.REVIEW)
    if trace.source not in (Trace.Source.IMPORTED, Trace.Source.CAPTURED, Trace.Source.RECORDED):
        raise Invalid(f"Trace {trace.pk} already belongs to a golden. Change that golden instead.")
    caught = _could_catch(rules, trace.conversation) or footprints.breaks(trace, rules.file_rules)
    if (rules.criteria or rules.conduct or rules.file_rules) and not caught:
        raise Invalid(
            "This trace breaks none of these rules, so they would not catch the failure again. "
            "Add a rule that it breaks."
        )
    manifest = contents_of(access.workspace).manifest
    return _only(goldens.bless_batch(access, [trace], rules, manifest, exemplary=False))


def write(access: Access, turns: Sequence[str], rules: Rules, *, results: Sequence[Call] = ()) -> Golden:
    """`results` are what its tools answer, beside what other goldens recorded for values that it mentions."""
    access.require(Permission.REVIEW)
    return _only(_Writer(access).write(turns, rules, results))


def import_evals(access: Access) -> tuple[list[Golden], list[str]]:
    """The cases in each skill's evals/evals.json on main, and why any were left out. Twice adds nothing."""
    access.require(Permission.REVIEW)
    writer = _Writer(access)
    if not (paths := evals.paths_in(writer.contents)):
        raise Invalid(f"No skill on main has an {evals.PATH}. Add one to a skill's folder, or write a case.")
    made, skipped = [], []
    found: list[tuple[str, evals.Eval]] = []
    for path in paths:
        try:
            entries = evals.read(writer.contents.files[path].data)
            found += [(f"{path}, case {number}", entry) for number, entry in enumerate(entries, start=1)]
        except Invalid as error:
            skipped.append(f"{path}: {error}")
    if len(found) > limits.BLESS_AT_ONCE:
        raise TooLarge(f"Main holds {len(found):,} cases. At most {limits.BLESS_AT_ONCE:,} can be imported.")
    for place, entry in found:
        try:
            if entry.problem:
                raise Invalid(entry.problem)
            rules = Rules.read([{"kind": "words", "value": wish} for wish in entry.wishes])
            made += writer.write([entry.prompt], rules).goldens
        except (Invalid, TooLarge) as error:
            skipped.append(f"{place}: {error}")
    return made, skipped


class _Writer:
    """A written case has no recording, so it borrows tools and results from the goldens that do."""

    def __init__(self, access: Access) -> None:
        self.access, self.contents = access, contents_of(access.workspace)
        self.calls = goldens.known_calls(access.workspace)
        self.tools = openai_form.write_tools(goldens.known_tools(access.workspace))

    @transaction.atomic
    def write(self, turns: Sequence[str], rules: Rules, results: Sequence[Call] = ()) -> Blessing:
        messages = tuple(Message("user", turn) for turn in turns if turn.strip())
        if not messages:
            raise Invalid("A case needs the user's message.")
        if len(messages) > MOST_TURNS:
            raise TooLarge(f"A case takes at most {MOST_TURNS} turns.")
        (trace,), is_new = store.add_new(self.access.workspace, [Recording(messages)], Trace.Source.WRITTEN)
        if is_new:  # After the digest, which must not change as other goldens come and go.
            Trace.objects.filter(pk=trace.pk).update(tools=self.tools)
        words, given = " ".join(turns).casefold(), {call.tool for call in results}
        borrowed = (call for call in self.calls if call.tool not in given and _mentions(words, call.arguments))
        rules = replace(rules, cassette=[*results, *borrowed])
        blessing = goldens.bless_batch(
            self.access, [trace], rules, self.contents.manifest, exemplary=False, restore=False
        )
        if blessing.refused:  # Raised here, so that its trace is not left behind.
            raise Invalid(blessing.refused[0][1])
        return blessing


def _could_catch(rules: Rules, messages: Sequence[Message]) -> bool:
    answer = conversation.answer(messages)
    return any(rule.breach(messages) for rule in rules.conduct) or any(
        # Only a judge can weigh plain words, and a blank value is refused later, with its own reason.
        criterion.kind == "words" or not criterion.value or not criterion.is_met(answer)
        for criterion in rules.criteria
    )


def _only(blessing: Blessing) -> Golden:
    if blessing.refused:
        raise Invalid(blessing.refused[0][1])
    if not blessing.goldens:
        raise Conflict("There is already a golden for this, perhaps a retired one. Change that golden instead.")
    return blessing.goldens[0]


def _mentions(words: str, arguments: Any) -> bool:
    """Whole values only: a case about order 12 is not about order 1."""
    values = (str(value).casefold() for value in _values(arguments))
    return all(value in words and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", words) for value in values)


def _values(arguments: Any) -> Iterator[Any]:
    if isinstance(arguments, dict | list):
        for item in arguments.values() if isinstance(arguments, dict) else arguments:
            yield from _values(item)
    else:
        yield arguments
