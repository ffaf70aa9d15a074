"""Whether an edit makes the agent itself dearer to run."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

# Below these a rise is not worth a reviewer's time, whatever share it is of a short task.
LEAST_TOKENS = 500
LEAST_TURNS = 1


@dataclass(frozen=True)
class Growth:
    """The mean of a measure for one task, without the edit and with it."""

    before: float
    after: float

    @classmethod
    def over(cls, goldens: Iterable[tuple[list[int], list[int]]]) -> "Growth":
        """From each golden's measurements on either side. Each counts once, however often it was replayed."""
        means = [(fmean(old), fmean(new)) for old, new in goldens if old and new] or [(0, 0)]
        return cls(fmean(old for old, _ in means), fmean(new for _, new in means))

    def exceeds(self, percent: int | None, least: float) -> bool:
        rise = self.after - self.before
        return percent is not None and rise >= least and rise > self.before * percent / 100
