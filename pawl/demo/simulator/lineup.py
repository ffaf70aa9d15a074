"""The names that the simulator answers to, with their made-up prices in dollars a million tokens."""

from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Model:
    name: str
    input_price: Decimal
    output_price: Decimal
    error_rate: float
    """The share of its judgements that are careless."""


SOLVER = Model("simulator", Decimal(1), Decimal(5), 0.03)
JUDGES = {
    "screen": Model("simulator-small", Decimal("0.2"), Decimal(1), 0.08),
    "check": Model("simulator-medium", Decimal(1), Decimal(5), 0.03),
    "adjudicate": Model("simulator-large", Decimal(5), Decimal(25), 0.01),
}
EVOLVERS = {"proposer": JUDGES["adjudicate"], "audit": JUDGES["adjudicate"]}
MODELS = {model.name: model for model in (SOLVER, *JUDGES.values())}
