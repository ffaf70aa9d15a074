"""A simulated writer of reports with bad habits, and a scripted proposer. The true scorer knows each output's flaws.

The report pack starts with an op for five of the seven flaws. The other two need ops to be born.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

FLAWS = ("omits", "invents", "placeholder", "repeats", "cut off", "no summary", "hedges")
SEEDED_FLAWS = FLAWS[:5]
SPLITS = {"train": 100, "dev": 50, "locked": 50}
START = "Write the report."

_PRONE = 0.2
"""The share of tasks on which the writer has each habit."""
_HABIT, _SLIP = 0.9, 0.005
_FIGURES = ("Revenue", "Orders", "Returns", "Visits")
_VERBS = ("came to", "stood at", "reached", "ended at")
_ASIDES = ("", "The week was calm.", "Staff kept to the rota.", "Deliveries came on time and the shelves stayed full.")


@dataclass(frozen=True)
class Report:
    text: str
    flaws: tuple[str, ...]


class Writer:
    def __init__(self, seed: int, flaws: Sequence[str] = FLAWS) -> None:
        self._flaws = flaws
        random = Random(f"writer {seed}")
        self.splits = {split: [f"{split}-{n}" for n in range(count)] for split, count in SPLITS.items()}
        self.for_labels = [f"label-{n}" for n in range(60)]
        tasks = [*self.for_labels, *(task for split in self.splits.values() for task in split)]
        self._facts = {task: dict(zip(_FIGURES, random.sample(range(100, 999), 4), strict=True)) for task in tasks}
        self._habits = {task: [flaw for flaw in flaws if random.random() < _PRONE] for task in tasks}
        self._dice, self._muse = Random(f"dice {seed}"), Random(f"muse {seed}")

    def input(self, task: str) -> str:
        return "\n".join(["Write the report.", *(f"{name}: {value}" for name, value in self._facts[task].items())])

    def true_score(self, skill: str) -> float:
        score = 1.0
        for flaw in self._flaws:
            score *= (
                1 - _PRONE * _chance(skill, flaw, is_prone=True) - (1 - _PRONE) * _chance(skill, flaw, is_prone=False)
            )
        return score

    def write(self, skill: str, task: str) -> Report:
        dice = self._dice
        flaws = tuple(f for f in self._flaws if dice.random() < _chance(skill, f, is_prone=f in self._habits[task]))
        said = [f"{name} {dice.choice(_VERBS)} {value}." for name, value in self._facts[task].items()]
        if "omits" in flaws:
            said.pop(dice.randrange(len(said)))
        extras = {
            "invents": f"Complaints {dice.choice(_VERBS)} {dice.randrange(20_000, 90_000)}.",
            "placeholder": "Next week's plan is TBD.",
            "repeats": said[0],
            "hedges": "These figures may perhaps be wrong.",
        }
        said += [dice.choice(_ASIDES), *(text for flaw, text in extras.items() if flaw in flaws)]
        text = " ".join(filter(None, [*said, "Stock was low because" if "cut off" in flaws else ""]))
        return Report(text if "no summary" in flaws else f"## Summary\n{text}", flaws)

    def propose(self, skill: str, shown: Sequence[Report]) -> str:
        """Mostly a rule against a flaw of an output that it is shown. Or else mere words, or a harmful rule."""
        muse, seen = self._muse, [flaw for report in shown for flaw in report.flaws]
        [idea] = muse.choices(["rule", "words", "harm"], [0.6, 0.2, 0.2])
        line = (
            f"never {muse.choice(seen)}"
            if idea == "rule" and seen
            else f"often {muse.choice(self._flaws)}" * (idea == "harm")
        )
        return "\n".join(filter(None, [skill, line, f"wording {muse.random()}"]))


def _chance(skill: str, flaw: str, *, is_prone: bool) -> float:
    """The last line on a flaw decides."""
    told = [line.split()[0] for line in skill.split("\n") if line.endswith(f" {flaw}")][-1:]
    usual = _HABIT if is_prone else _SLIP
    return _SLIP if told == ["never"] else max(usual, 0.3) if told else usual
