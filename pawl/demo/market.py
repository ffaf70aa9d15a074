"""Made-up exchange rates: on the day that the converter's goldens were blessed, and today."""

import json
import re
from collections.abc import Mapping
from typing import Any

Rates = Mapping[str, float]
"""What one euro buys."""

AT_BLESSING: Rates = {"EUR": 1, "USD": 1.085, "GBP": 0.856, "CHF": 0.962, "DKK": 7.46}
TODAY: Rates = {**AT_BLESSING, "USD": 1.124, "GBP": 0.839}


def rate(rates: Rates, base: str, quote: str) -> str:
    return f"{rates[quote] / rates[base]:.4f}"


def perform(rates: Rates, tool: str, arguments: Any) -> str:
    """The converter's one read."""
    if tool != "get_rate" or not isinstance(arguments, dict):
        return "Error: the market answers only get_rate(base, quote)."
    base, quote = (str(arguments.get(name)).upper() for name in ("base", "quote"))
    if base not in rates or quote not in rates:
        return f"Error: the market quotes only {', '.join(rates)}."
    return json.dumps({"base": base, "quote": quote, "rate": rate(rates, base, quote)})


def search(rates: Rates, query: str) -> str:
    """What a search for the rate between the first two currencies in the query finds."""
    codes = [code for code in re.findall(r"\b[A-Z]{3}\b", query.upper()) if code in rates]
    if len(codes) < 2:
        return "The simulated market has nothing on that."
    return f"On the simulated market, the {codes[0]} to {codes[1]} rate is {rate(rates, *codes[:2])}."
