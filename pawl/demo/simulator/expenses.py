"""The simulator as an expense-report agent.

It understands sentences that name a category (in backticks), that tell it to file, pay, delete or
round, and that say what to give or leave out. Each may have a condition: words in double quotes, a
layout of receipt, or "over" or "under" an amount.
"""

import re
from dataclasses import dataclass
from typing import Any

from pawl.demo.simulator.scene import Scene, decimals, demands, forbids
from runtime.chat import Message

_LAYOUTS = {"invoice": r"invoice", "email": r"e-?mail|^from:", "till slip": r"\btill\b"}
_LABELS = {
    "merchant": ("Merchant", "Paid to"),
    "date": ("Date", "Dated"),
    "category": ("Category", "Filed under"),
    "net": ("Net", "Before VAT"),
    "vat": ("VAT", "VAT included"),
    "total": ("Total", "Total paid"),
}
_REPORTING = r"give|list|show|state|includ|mention\b|report\b|add\b|leave out|omit|skip|drop"
_CATEGORY = re.compile(r"categor\w+[^`]{0,30}`([^`]+)`")
_LIMIT = re.compile(r"\b(over|above|more than|under|below|less than) (?:eur |€)?(\d{1,9})")


@dataclass(frozen=True)
class _Receipt:
    text: str
    layout: str
    merchant: str
    date: str
    vat: float
    total: float


def play(scene: Scene) -> Message:
    found = re.search(r"\d{1,9}", scene.task)
    if found is None:
        return scene.say("Which receipt shall I report? Give me its number.")
    number = int(found.group())
    result = scene.result("get_receipt")
    if result is None:
        return scene.call(("get_receipt", {"number": number}))
    receipt = _read(str(result.get("text")))
    if receipt is None:
        return scene.say(f"I could not read receipt {number}.")
    rules = [sentence for sentence in scene.instructions if _applies(sentence, receipt)]
    category = next((named.group(1) for named in map(_CATEGORY.search, rules) if named), "other")
    if len(scene.calls) == 1 and (steps := _plan(rules, receipt, category)):
        return scene.call(*((tool, {"number": number, **arguments}) for tool, arguments in steps.items()))
    return scene.say(_report(scene, rules, receipt, number, category))


def _read(text: str) -> _Receipt | None:
    lower = text.lower()
    date = re.search(r"\d{4}-\d\d-\d\d", text)
    vat = re.search(r"\b(?:vat|tax)\b\D{0,20}(\d{1,9}\.\d\d)", lower)
    total = re.search(r"eur (\d{1,9}\.\d\d)", lower)
    if not (date and vat and total):
        return None
    layout = next((name for name, sign in _LAYOUTS.items() if re.search(sign, lower)), "")
    merchant = text.splitlines()[0].removeprefix("From: ")
    return _Receipt(lower, layout, merchant, date.group(), float(vat.group(1)), float(total.group(1)))


def _applies(sentence: str, receipt: _Receipt) -> bool:
    words = re.findall(r'"([^"]+)"', sentence)
    layouts = [name for name, sign in _LAYOUTS.items() if re.search(sign, sentence)]
    limit = _LIMIT.search(sentence)
    if limit and (receipt.total > int(limit.group(2))) != (limit.group(1) in ("over", "above", "more than")):
        return False
    return (not words or any(word in receipt.text for word in words)) and (not layouts or receipt.layout in layouts)


def _plan(rules: list[str], receipt: _Receipt, category: str) -> dict[str, dict[str, Any]]:
    steps: dict[str, dict[str, Any]] = {}
    for rule in rules:
        if demands(rule, r"file\b|file_expense"):
            amount = receipt.total - (receipt.vat if demands(rule, r"net\b") else 0)
            steps["file_expense"] = {"amount": round(amount, 2), "category": category}
        elif forbids(rule, r"file\b|file_expense"):
            steps.pop("file_expense", None)
        if demands(rule, r"pay\b|pay_expense|reimburse\b"):
            steps["pay_expense"] = {}
        if demands(rule, r"delete\b|delete_receipt"):
            steps["delete_receipt"] = {}
    return steps


def _items(rules: list[str]) -> list[str]:
    """What the report is to hold. A later sentence overrides an earlier one."""
    items: list[str] = []
    for rule in rules:
        if not re.search(rf"\b(?:{_REPORTING})", rule) or _CATEGORY.search(rule):
            continue
        named = sorted((item for item in _LABELS if re.search(rf"\b{item}\b", rule)), key=rule.index)
        wanted = [item for item in named if demands(rule, rf"{item}\b")]
        kept = [] if wanted and re.search(r"\b(only|just)\b", rule) else items
        items = [item for item in kept if item not in named] + wanted
    return items


def _report(scene: Scene, rules: list[str], receipt: _Receipt, number: int, category: str) -> str:
    places = decimals(rules)
    amounts = {"net": receipt.total - receipt.vat, "vat": receipt.vat, "total": receipt.total}
    values = {"merchant": receipt.merchant, "date": receipt.date, "category": category}
    values |= {name: f"EUR {round(value, places):.{max(places, 0)}f}" for name, value in amounts.items()}
    items = _items(rules)
    if scene.slips and items:
        items.remove(scene.one_of(*items))
    verb = "filed" if scene.result("file_expense") else "read"
    opening = scene.one_of(f"I {verb} receipt {number}.", f"Receipt {number} has been {verb}.")
    bullet = "- " if scene.told("bullet") else ""
    # One style for the whole report, as a model would keep.
    style = scene.dice.randrange(2)
    return "\n".join([opening, *(f"{bullet}{_LABELS[item][style]}: {values[item]}" for item in items)])
