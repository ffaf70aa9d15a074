"""Laying out a chart of lines or bars, for parts/chart.html to draw."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

_LEFT, _RIGHT, _TOP, _BOTTOM = 54, 334, 10, 130
_MOST_TICKS = 10
_MOST_LABELS = 5
_WIDEST_BAR = 24


@dataclass(frozen=True)
class Point:
    x: int
    y: int
    text: str
    span: tuple[int, int] | None = None
    """The two ends of its interval, as heights."""


@dataclass(frozen=True)
class Bar:
    x: int
    y: int
    width: int
    height: int
    text: str


@dataclass(frozen=True)
class Chart:
    across: str
    up: str
    columns: Sequence[Point]
    rows: Sequence[Point]
    lines: Mapping[str, Sequence[Point]]
    bars: Mapping[str, Sequence[Bar]] = field(default_factory=dict)


def shares(
    lines: Mapping[str, Sequence[tuple[int, float]]],
    across: str,
    up: str,
    *,
    intervals: Mapping[tuple[str, int], tuple[float, float]] | None = None,
    labels: Sequence[str] = (),
) -> Chart:
    """Each line gives a share from 0 to 1 at some steps, which count from 1.

    `intervals` go by a line's name and a step. `labels` name every step, in place of its number.
    """
    intervals = intervals or {}
    points = [point for line in lines.values() for point in line]
    last = max(2, len(labels), *(step for step, _ in points))
    lowest = min([share for _, share in points] + [low for low, _ in intervals.values()], default=0)
    floor = 0.5 if lowest >= 0.5 else 0.0

    def height(share: float) -> int:
        return _y((share - floor) / (1 - floor))

    def place(name: str, step: int, share: float) -> Point:
        text = f"{labels[step - 1] if labels else f'{across} {step}'}: {share:.0%}"
        if (ends := intervals.get((name, step))) is None:
            return Point(_x(step, last), height(share), text)
        low, high = ends
        return Point(_x(step, last), height(share), f"{text} ({low:.0%} to {high:.0%})", (height(low), height(high)))

    return Chart(
        across,
        up,
        _columns(last, labels),
        [Point(_LEFT, height(share), f"{share:.0%}") for share in (floor, (floor + 1) / 2, 1)],
        {name: [place(name, step, share) for step, share in line] for name, line in lines.items() if line},
    )


def amounts(
    series: Mapping[str, Sequence[float]],
    labels: Sequence[str],
    across: str,
    up: str,
    unit: Callable[[float], str] = "{:,g}".format,
) -> Chart:
    """Stacked bars. Each series has an amount for each label, which `unit` puts in words."""
    last = max(2, len(labels))
    top = _round_up(max(map(sum, zip(*series.values(), strict=True)), default=0))
    width = max(1, min(_WIDEST_BAR, round(0.7 * (_RIGHT - _LEFT - 20) / last)))
    bars: dict[str, list[Bar]] = {name: [] for name in series}
    for index, label in enumerate(labels):
        below = 0.0
        for name, values in series.items():
            if amount := values[index]:
                height = max(1, _y(below / top) - _y((below + amount) / top))
                x, y = _x(index + 1, last) - width // 2, _y(below / top) - height
                bars[name].append(Bar(x, y, width, height, f"{label}: {unit(amount)} {name.lower()}"))
                below += amount
    rows = [Point(_LEFT, _y(part), unit(top * part)) for part in (0, 0.5, 1)]
    return Chart(across, up, _columns(last, labels), rows, {}, bars)


def _columns(last: int, labels: Sequence[str]) -> list[Point]:
    if labels:  # From the right, where the latest is.
        steps = range(len(labels), 0, -math.ceil(last / _MOST_LABELS))
        return [Point(_x(step, last), _BOTTOM, labels[step - 1]) for step in reversed(steps)]
    return [Point(_x(step, last), _BOTTOM, str(step)) for step in range(1, last + 1, math.ceil(last / _MOST_TICKS))]


def _round_up(most: float) -> float:
    """A top for the axis whose half is a round figure too."""
    power = 10.0 ** math.floor(math.log10(most or 1))
    return next(step * power for step in (2, 4, 6, 8, 10) if step * power >= most)


def _x(step: int, last: int) -> int:
    return round(_LEFT + 10 + (_RIGHT - _LEFT - 20) * (step - 1) / (last - 1))


def _y(part: float) -> int:
    return round(_BOTTOM - (_BOTTOM - _TOP) * part)
