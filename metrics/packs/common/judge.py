"""An op that puts a question to a model."""

import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from metrics.digests import digest_of
from metrics.kit import Kit
from metrics.ops import CLEAN, Answer, Fault, Finding, Method, Spec, abstain, drawback
from metrics.outputs import Output
from metrics.packs.common.words import slug
from runtime.judge_prompts import Question, clip, meddling
from workspaces.text import one_line

SHOWN_CHARACTERS = 60_000

_FIELDS: dict[str, dict[str, Any]] = {
    "reason": {"type": "string"},
    "quote": {"type": "string"},
    "drawback": {"type": "string", "enum": ["yes", "no", "unsure"]},
}
_INSTRUCTIONS = files(__package__).joinpath("judge.txt").read_text(encoding="utf-8")


class Judge(Spec):
    """A model answers yes to a question about the output. Each verdict costs a call, so prefer any other kind."""

    method: ClassVar[Method] = "judge"

    kind: Literal["judge"] = "judge"
    question: str = Field(
        default="Does the output fail to do what the input asks?",
        min_length=1,
        max_length=1_000,
        description="A question about one drawback, to which yes means that the output has it.",
    )

    @property
    def name(self) -> str:
        return f"judge_{slug(self.question.lower().replace('the output', '').rpartition(': ')[2])}".rstrip("_")

    def __str__(self) -> str:
        return f"gets a judge's yes to “{self.question}”"

    def fingerprint(self, output: Output, kit: Kit) -> str:
        return digest_of([_INSTRUCTIONS, _guidance(kit), kit.judge])

    def examine(self, output: Output, siblings: Sequence[Output], kit: Kit) -> Finding:
        if kit.ask is None:
            raise Fault("A judge op needs a model. Set PAWL_MODEL, or retire the op.")
        if said := meddling([output.output], trusted=[output.input]):
            return abstain(f"It seems to address the judge (“{said}”), so none was asked.")
        context = json.dumps(dict(output.context), ensure_ascii=False)
        texts = clip([output.input, context, output.output], SHOWN_CHARACTERS)
        material = dict(zip(("input", "context", "output"), texts, strict=True))
        asked = {"question": self.question, "guidance": _guidance(kit), **material}
        match kit.ask(Question("drawback", _INSTRUCTIONS, _FIELDS).about(asked)).data:
            case {"drawback": "no"}:
                return CLEAN
            case {"drawback": "yes", "reason": str(reason), "quote": str(quote)}:
                return drawback(reason or "The judge said yes.", quote)
            case {"drawback": "unsure", "reason": str(reason)}:
                return abstain(reason or "The judge was unsure.")
        return Finding(Answer.ABSTAIN, "The judge's reply could not be read.", flagged=True)

    @classmethod
    def search(cls, bad: Sequence[Output], good: Sequence[Output], hints: Sequence[str]) -> Iterator[Self]:
        for hint in [hint for hint in dict.fromkeys(hints) if hint.strip()][:3]:
            yield cls(question=f"Does the output have a fault like this one: {one_line(hint, 300).rstrip('.')}?")


def _guidance(kit: Kit) -> list[str]:
    return [one_line(reason, 300) for reason in kit.guidance]
