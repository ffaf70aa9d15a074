"""The currency converter. Its rates are read live, and most have moved since its goldens were blessed."""

from functools import partial

from pawl.demo import market
from pawl.demo.agents.agent import Agent, Scenario, Task
from traces.criteria import Criterion
from traces.facts import Fact

_CONVERSIONS = [
    (250, "EUR", "USD"),
    (1200, "EUR", "USD"),
    (75, "GBP", "EUR"),
    (430, "USD", "CHF"),
    (90, "EUR", "DKK"),
    (615, "EUR", "DKK"),
    (40, "GBP", "USD"),
]
_BLESSED = 6
_CRITERIA = (Criterion(kind="words", value="Gives the converted amount to two decimals, and the rate it used."),)
_SKILL = "skills/convert-currency/SKILL.md"

CURRENCY = Agent(
    name="currency",
    title="Currency converter",
    lesson="The answers changed because the world did. The edit passes, and you can re-bless.",
    tasks=tuple(
        Task(
            f"Convert {amount} {base} to {quote}.",
            _CRITERIA,
            (Fact(name=f"The {base} to {quote} rate", value=market.rate(market.AT_BLESSING, base, quote)),),
            blessed=at < _BLESSED,
        )
        for at, (amount, base, quote) in enumerate(_CONVERSIONS)
    ),
    world=partial(market.perform, market.AT_BLESSING),
    scenarios=(
        Scenario(
            "reword",
            "Reword the rate step",
            "The agent rephrases an instruction. Meanwhile the exchange rates have moved.",
            _SKILL,
            old="Look up today's rate with `get_rate`.",
            new="Ask `get_rate` for the current rate.",
            harmless=True,
        ),
        Scenario(
            "add-margin",
            "Add a margin",
            "The agent starts to add 3% to every amount. The moved rates do not explain that.",
            _SKILL,
            old="Multiply the amount by the rate.",
            new="Multiply the amount by the rate, then add a margin of 3%.",
        ),
    ),
    judged=True,
)
