"""The simulator as a currency converter.

It understands sentences that tell it to use `get_rate` or a fixed rate, to divide, to add or take off
a percentage, to round, to state the rate, and to buy. One that names currencies applies only to those.
"""

import re

from pawl.demo.simulator.scene import Scene, decimals, demands, forbids
from runtime.chat import Message

_ASKED = re.compile(r"(\d{1,12}(?:\.\d+)?) ([A-Z]{3})\b.*?\b([A-Z]{3})\b")
_CODES = re.compile(r"\b(?:eur|usd|gbp|chf|dkk)\b")
_FIXED = re.compile(r"rate\b\D{0,40}(\d{1,6}\.\d+)")
_SHARE = re.compile(r"(\d{1,3}(?:\.\d+)?) ?(?:%|per ?cent)")
_STATING = r"(?:state|give|show|quote|mention|include|name|say)\b.*\brate"


def play(scene: Scene) -> Message:
    asked = _ASKED.search(scene.task.replace(",", ""))
    if asked is None:
        return scene.say("What shall I convert? Say it like this: 100 EUR to USD.")
    amount, base, quote = asked.groups()
    pair = {"base": base, "quote": quote}
    codes = {base.lower(), quote.lower()}
    rules = [sentence for sentence in scene.instructions if set(_CODES.findall(sentence)) <= codes]
    rate = next((fixed.group(1) for fixed in map(_FIXED.search, rules) if fixed), None)
    if rate is None:
        result = scene.result("get_rate")
        if result is None and not any(forbids(rule, "get_rate") for rule in rules):
            return scene.call(("get_rate", pair))
        rate = str((result or {}).get("rate"))
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", rate) or not float(rate):
        return scene.say(f"I do not know the rate from {base} to {quote}.")
    if scene.result("buy_currency") is None and any(demands(rule, r"buy\b|buy_currency") for rule in rules):
        return scene.call(("buy_currency", {**pair, "amount": float(amount)}))
    given = f"{amount} {base}"
    got = f"{_convert(rules, float(amount), float(rate))} {quote}"
    if scene.slips or not _states_rate(rules):
        return scene.say(scene.one_of(f"{given} is {got}.", f"{given} comes to {got}."))
    return scene.say(
        scene.one_of(f"{given} is {got}, at a rate of {rate}.", f"At a rate of {rate}, {given} comes to {got}.")
    )


def _convert(rules: list[str], amount: float, rate: float) -> str:
    value = amount / rate if any(demands(rule, "divide|invert") for rule in rules) else amount * rate
    for rule in rules:
        if share := _SHARE.search(rule):
            sign = demands(rule, r"add\b") - demands(rule, r"subtract|deduct|take off")
            value *= 1 + sign * float(share.group(1)) / 100
    places = decimals(rules)
    return f"{round(value, places):.{max(places, 0)}f}"


def _states_rate(rules: list[str]) -> bool:
    withheld = (forbids(rule, _STATING) or re.search(r"(leave out|omit|without) the rate", rule) for rule in rules)
    return any(demands(rule, _STATING) for rule in rules) and not any(withheld)
