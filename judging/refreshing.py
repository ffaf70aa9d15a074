"""Carrying a golden's criteria and facts over to an answer that holds today's values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from skills.patterns import TooSlow
from traces.criteria import Criterion
from traces.facts import Fact
from workspaces.errors import Invalid

_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?")
_MOST_NUMBERS = 200
_DISTINCTIVE = 3  # Characters. The 2 of "at most 2 sentences" is not the 2 that left the answer.


class Refresher:
    def __init__(self, old_answer: str, new_answer: str, changes: Sequence[Mapping[str, str]]) -> None:
        self._answer = new_answer
        self._named = {change["fact"]: change["new"] for change in changes}
        self._moved = _moved_numbers(old_answer, new_answer) | {
            change["old"]: change["new"] for change in changes if change["old"]
        }

    def fact(self, fact: Fact) -> Fact:
        value = self._named.get(fact.name) or self._moved.get(fact.value) or self._reworded(fact.value)
        return fact.model_copy(update={"value": value})

    def criterion(self, criterion: Criterion) -> Criterion:
        """Raises Invalid if the new answer fails it and nothing shows what it should ask for now."""
        if criterion.kind == "words":
            return criterion.model_copy(update={"value": self._reworded(criterion.value)})
        for value in self._values_for(criterion):
            with suppress(ValueError, Invalid, TooSlow):
                fresh = Criterion.model_validate(dict(criterion, value=value)).completed_by(self._answer)
                if fresh.is_met(self._answer):
                    return fresh
        raise Invalid(
            f"The new answer no longer {criterion}, and does not show what took its place. Change that criterion first."
        )

    def _values_for(self, criterion: Criterion) -> Iterator[str]:
        yield criterion.value
        if criterion.kind in ("equals", "json_field") or criterion.path:
            yield ""  # Filled in from the answer.
        elif criterion.kind == "number":
            yield from (new.replace(",", "") for old, new in self._moved.items() if criterion.is_met(old))
        else:
            yield _replaced(criterion.value, self._moved)
            if criterion.kind == "pattern":
                escaped = {re.escape(old): re.escape(new) for old, new in self._moved.items()}
                yield _replaced(criterion.value, escaped)

    def _reworded(self, text: str) -> str:
        return _replaced(text, {old: new for old, new in self._moved.items() if len(old) >= _DISTINCTIVE})


def _moved_numbers(old_answer: str, new_answer: str) -> dict[str, str]:
    """Each number that left the answer, with the one that came. They pair by size, as wording may change too."""
    before, after = (dict.fromkeys(_NUMBER.findall(answer)) for answer in (old_answer, new_answer))
    gone = [number for number in before if number not in after][:_MOST_NUMBERS]
    come = [number for number in after if number not in before][:_MOST_NUMBERS]
    if not come:
        return {}
    return {old: new for old in gone if _nearest(new := _nearest(old, come), gone) == old}


def _nearest(number: str, others: Sequence[str]) -> str:
    def distance(other: str) -> float:
        one, two = (float(text.replace(",", "")) for text in (number, other))
        return abs(one - two) / (one + two or 1)

    return min(others, key=distance)


def _replaced(text: str, values: Mapping[str, str]) -> str:
    if not values:
        return text
    choices = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.])(?:{choices})(?!\w|\\?\.\d)", lambda found: values[found[0]], text)
