"""Seeded noisy tasks and a scripted proposer, for comparing ways to evolve a skill. Nothing here is a model.

Each task has one of twelve topics. A skill is a list of lines, and the agent's chance of passing follows from them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

TOPICS = range(12)
SPLITS = {"train": 100, "dev": 50, "locked": 50}
START = "Answer the question."

_UNTAUGHT, _TAUGHT, _MISLED = 0.25, 0.9, 0.1
_VAGUENESS = 0.9
"""Each vague line multiplies every chance by this."""
_QUIRK = 0.1
"""Any change of wording moves each task's chance by up to this, either way."""
_IDEAS = {"rule": 0.5, "filler": 0.2, "misleading rule": 0.15, "vague line": 0.15}


@dataclass(frozen=True)
class Problem:
    id: str
    topic: int


class Subject:
    """One seed's topics and tasks. Three topics need no rule, and two are past any rule's help."""

    def __init__(self, seed: int) -> None:
        random = Random(f"subject {seed}")
        weights = [1 / (rank + 3) for rank in TOPICS]
        self.shares = [weight / sum(weights) for weight in weights]
        special = random.sample(TOPICS, 5)
        self.easy, self.hopeless = special[:3], special[3:]
        self.splits = {
            split: [Problem(f"{split}-{n}", topic) for n, topic in enumerate(random.choices(TOPICS, weights, k=count))]
            for split, count in SPLITS.items()
        }
        self._seed = seed
        self._dice, self._muse = Random(f"dice {seed}"), Random(f"muse {seed}")
        self.rollouts = self.proposals = 0

    def true_score(self, skill: str) -> float:
        """On new tasks, with no noise."""
        return sum(share * self._chance(skill, topic) for topic, share in zip(TOPICS, self.shares, strict=True))

    def roll_out(self, skill: str, problem: Problem) -> float:
        self.rollouts += 1
        chance = self._chance(skill, problem.topic)
        quirk = min(_QUIRK, chance) * Random(f"{self._seed} {problem.id} {skill}").uniform(-1, 1)
        return float(self._dice.random() < chance + quirk)

    def propose(self, skill: str, failed: Sequence[Problem]) -> str:
        """Half the time it writes the rule for one of the failures that it is shown."""
        [idea] = self._muse.choices(list(_IDEAS), list(_IDEAS.values()))
        if idea == "rule" and failed:
            topic = self._muse.choice(failed).topic
            return self._with(skill.replace(f"\nmislead {topic}.", ""), f"rule {topic}.")
        if idea == "misleading rule":
            return self._with(skill, f"mislead {self._muse.choice(TOPICS)}.")
        return self._with(skill, "vague." if idea == "vague line" else "")

    def propose_in_vain(self, skill: str, failed: Sequence[Problem]) -> str:
        """Other words, and never a better skill."""
        return self._with(skill, "")

    def _with(self, skill: str, line: str) -> str:
        self.proposals += 1
        return "\n".join(filter(None, [skill, line, f"wording {self.proposals}"]))

    def _chance(self, skill: str, topic: int) -> float:
        lines = skill.split("\n")
        is_taught = topic in self.easy or (f"rule {topic}." in lines and topic not in self.hopeless)
        chance = _MISLED if f"mislead {topic}." in lines else _TAUGHT if is_taught else _UNTAUGHT
        return chance * _VAGUENESS ** lines.count("vague.")
