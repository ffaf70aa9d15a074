"""What an answer must satisfy, where the blessed wording itself does not matter."""

import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from skills import patterns
from traces.matchers import canonical
from workspaces.errors import Invalid
from workspaces.text import one_line, parse_json

Kind = Literal["equals", "contains", "pattern", "json_field", "number", "words"]

# Not the 7 of "HAT007", nor the minus of "3-4". Commas count only as thousands separators.
_NUMBER = re.compile(r"(?<![\w.])([-\u2212]?)[$€£¥]?(\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)")
_ABSENT = object()


class Criterion(BaseModel):
    """equals: the whole answer, less surrounding space. contains: this text, in any case. pattern: a
    regular expression, found anywhere. json_field: the value at the dotted `path` of a JSON answer.
    number: some number in the answer, or the one at `path`, is within `tolerance` of the value.
    words: a wish in plain words, which only a judge can weigh.

    For equals, json_field and number, a blank value is taken from the blessed answer.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Kind
    value: str = ""
    path: str = ""
    tolerance: float = Field(default=0, ge=0, allow_inf_nan=False)

    @field_validator("value", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> str:
        return value if isinstance(value, str) else json.dumps(value)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.kind in ("contains", "pattern", "words") and not self.value:
            raise ValueError("needs a value")
        if self.kind == "json_field" and not self.path:
            raise ValueError("needs the path of a field, such as order.total")
        if self.kind == "pattern":
            patterns.check(self.value)
        if self.kind == "number" and self.value and _decimal(self.value) is None:
            raise ValueError(f"needs a number such as 1234.5, not {self.value[:40]!r}")
        return self

    def __str__(self) -> str:
        value = one_line(self.value, 80)
        subject = f"has a field {self.path} that is" if self.path else "gives"
        return {
            "equals": f"equals “{value}”",
            "contains": f"contains “{value}”",
            "words": f"meets “{value}”",
            "pattern": f"matches {value}",
            "json_field": f"{subject} {value}",
            "number": f"{subject} {value}" + (f" ± {self.tolerance:g}" if self.tolerance else ""),
        }[self.kind]

    def is_met(self, answer: str) -> bool:
        """Raises patterns.TooSlow if a pattern cannot tell. Nothing here can fail plain words."""
        match self.kind:
            case "words":
                return True
            case "equals":
                return _lines(answer) == _lines(self.value)
            case "contains":
                return self.value.casefold() in answer.casefold()
            case "pattern":
                return patterns.matches(self.value, answer)
            case "json_field":
                found = _field(answer, self.path)
                return found is not _ABSENT and canonical(found) == canonical(_json_or_text(self.value))
            case "number":
                wanted, tolerance = Decimal(self.value), Decimal(str(self.tolerance))
                return any(abs(number - wanted) <= tolerance for number in self._numbers(answer))

    def completed_by(self, answer: str) -> "Criterion":
        """This criterion with its blank value filled in from the blessed answer."""
        if self.value:
            return self
        if self.kind == "equals":
            value = answer
        elif self.kind == "json_field":
            if (found := _field(answer, self.path)) is _ABSENT:
                raise Invalid(f"The answer has no JSON field {self.path!r}.")
            value = canonical(found)
        elif len(numbers := set(self._numbers(answer))) == 1:
            value = str(numbers.pop())
        else:
            raise Invalid(f"The answer holds {len(numbers)} numbers, so the criterion must say which it wants.")
        return self.model_copy(update={"value": value})

    def _numbers(self, answer: str) -> list[Decimal]:
        if self.path:
            found = _field(answer, self.path)
            if not isinstance(found, str):
                return [] if (number := _decimal(str(found))) is None else [number]
            answer = found
        spelled = (("-" if sign else "") + digits.replace(",", "") for sign, digits in _NUMBER.findall(answer))
        return [number for number in map(_decimal, spelled) if number is not None]


def _lines(text: str) -> list[str]:
    return text.strip().splitlines()


def _decimal(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 1000 else None


def _json_or_text(text: str) -> Any:
    try:
        return parse_json(text)
    except Invalid:
        return text


def _field(answer: str, path: str) -> Any:
    value = _json_or_text(answer)
    if isinstance(value, str):  # Models wrap JSON in a code fence, or in a sentence.
        start = min((index for index in map(answer.find, "{[") if index >= 0), default=0)
        value = _json_or_text(answer[start : max(map(answer.rfind, "}]")) + 1])
    for key in path.split("."):
        if isinstance(value, dict):
            value = value.get(key, _ABSENT)
        elif isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}.get(key, _ABSENT)
        else:
            return _ABSENT
    return value
