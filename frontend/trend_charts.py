"""A workspace's days as three charts, each with the sentence that sums it up."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from frontend import charts
from frontend.templatetags.pawl import dollars
from judging.trends import Figures
from workspaces.text import plural

_ACROSS = "Day (UTC)"
_MAIN = "Main, with its 95% interval"


@dataclass(frozen=True)
class Panel:
    title: str
    sentence: str
    chart: charts.Chart | None = None


def panels(days: Sequence[Figures]) -> list[Panel]:
    """None until there is something to draw."""
    labels = [f"{day.date:%b} {day.date.day}" for day in days]
    drawn = [panel(days, labels) for panel in (_pass_rate, _edits, _cost)]
    return drawn if any(panel.chart for panel in drawn) else []


def _pass_rate(days: Sequence[Figures], labels: Sequence[str]) -> Panel:
    if not (replays := sum(day.replays for day in days)):
        return Panel("Pass rate", "Main was not replayed. An edit, a calibration or a patrol replays it.")
    line = [(step, day.pass_rate) for step, day in enumerate(days, 1) if day.pass_rate is not None]
    intervals = {(_MAIN, step): day.interval for step, day in enumerate(days, 1) if day.interval}
    chart = charts.shares({_MAIN: line}, _ACROSS, "Replays passed", intervals=intervals, labels=labels)
    return Panel("Pass rate", f"Main passed {sum(day.passes for day in days):,} of {plural(replays, 'replay')}.", chart)


def _edits(days: Sequence[Figures], labels: Sequence[str]) -> Panel:
    series = {
        "Merged": [day.merged for day in days],
        "Turned away": [day.turned_away for day in days],
        "Waiting": [day.waiting for day in days],
    }
    if not (counts := [f"{sum(values):,} {name.lower()}" for name, values in series.items() if any(values)]):
        return Panel("Edits", "None was submitted. Edit a skill, or let the agent do so.")
    return Panel("Edits", f"{', '.join(counts)}.", charts.amounts(series, labels, _ACROSS, "Edits submitted"))


def _cost(days: Sequence[Figures], labels: Sequence[str]) -> Panel:
    if not (total := sum((day.dollars for day in days), Decimal(0))):
        return Panel("Cost", "Nothing was spent. If models were called, give their prices under Settings.")
    series = {"Spent": [float(day.dollars) for day in days]}
    chart = charts.amounts(series, labels, _ACROSS, "Dollars a day", lambda amount: f"${round(amount, 4):,g}")
    return Panel("Cost", f"Pawl's model calls cost {dollars(total)}.", chart)
