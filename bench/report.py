"""What benchmarks print: Markdown tables, and whether each target was met."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MISSED = "MISSED"


@dataclass(frozen=True)
class Target:
    measure: str
    wanted: str
    measured: str
    met: bool


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def say(*paragraphs: str) -> None:
    print(*paragraphs, sep="\n\n", end="\n\n", flush=True)


def conclude(targets: Sequence[Target]) -> int:
    """Print the targets, and return the benchmark's exit status."""
    rows = [(each.measure, each.wanted, each.measured, "met" if each.met else MISSED) for each in targets]
    say(table(["Measure", "Target", "Measured", "Result"], rows))
    return 0 if all(each.met for each in targets) else 1
