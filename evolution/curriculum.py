"""The phases of co-evolution, written like eval:8,skill:25: rounds of the metric loop, then generations of skills."""

import re
from typing import NamedTuple

from evolution.options import MOST_GENERATIONS, Options
from workspaces.errors import Invalid

MOST_ROUNDS = 100
_PHASE = re.compile(r"(eval|metric|skills?)\s*[:=]\s*(\d{1,6})", re.ASCII)


class Phase(NamedTuple):
    of_metric: bool
    length: int


def phases(options: Options) -> list[Phase]:
    if not options.curriculum.strip():
        return [Phase(False, options.generations)]
    found = [_phase(part.strip()) for part in re.split("[,;]", options.curriculum.lower()) if part.strip()]
    if all(phase.of_metric for phase in found):
        raise Invalid("The curriculum has no skill phase. Write it like eval:8,skill:25,eval:4,skill:25.")
    return found


def _phase(text: str) -> Phase:
    match = _PHASE.fullmatch(text)
    if not match:
        raise Invalid(f"{text!r:.60} is not a phase of a curriculum. Write it like eval:8,skill:25.")
    phase = Phase(not match[1].startswith("skill"), int(match[2]))
    most = MOST_ROUNDS if phase.of_metric else MOST_GENERATIONS
    if not 1 <= phase.length <= most:
        raise Invalid(f"The phase {text!r} must have a length from 1 to {most:,}.")
    return phase
