"""The expense-report agent. What matters is in its answers, so its goldens have criteria in plain words."""

import json
from typing import Any

from pawl.demo.agents.agent import Agent, Scenario, Task
from traces.criteria import Criterion

_TILL_SLIP = "{merchant}\n{date}  TILL 2\n{item}  {total}\nTOTAL EUR {total}\nVAT INCL. {vat}"
_INVOICE = "{merchant}\nINVOICE, issued {date}\n| {item} | {net} |\n| Tax | {vat} |\n| Amount due | EUR {total} |"
_EMAIL = (
    "From: {merchant}\nDate: {date}\nSubject: Your receipt\n\n"
    "You paid EUR {total} for: {item}. That includes VAT of {vat}."
)

_RECEIPTS = {
    201: (_TILL_SLIP, "Corner Canteen", "2026-03-02", "Lunch for two", 34.50, 3.45),
    202: (_INVOICE, "Harbour View Hotel", "2026-03-04", "Room, two nights", 236.00, 16.52),
    203: (_EMAIL, "Northern Line Rail", "2026-03-05", "Train ticket, return", 81.20, 5.68),
    204: (_TILL_SLIP, "Paper and Pen", "2026-03-09", "Notebooks and markers", 18.40, 3.68),
    205: (_INVOICE, "Desk Depot", "2026-03-11", "Monitor stand", 64.90, 12.98),
    206: (_EMAIL, "City Cabs", "2026-03-12", "Taxi to the airport", 42.30, 4.23),
    207: (_INVOICE, "Old Mill Catering", "2026-03-17", "Lunch for a workshop", 148.60, 14.86),
    208: (_TILL_SLIP, "Station Kiosk", "2026-03-18", "Coffee and a roll", 6.80, 0.68),
    209: (_EMAIL, "Lakeside Hotel", "2026-03-23", "Room, one night", 97.00, 6.79),
    210: (_INVOICE, "Cable Works", "2026-03-24", "Adapters", 27.70, 5.54),
}


def _ledger(tool: str, arguments: Any) -> str:
    if tool != "get_receipt":
        return json.dumps({"ok": True})
    layout, merchant, date, item, net, vat = _RECEIPTS[arguments["number"]]
    amounts = {name: f"{value:.2f}" for name, value in {"net": net, "vat": vat, "total": net + vat}.items()}
    text = layout.format(merchant=merchant, date=date, item=item, **amounts)
    return json.dumps({"number": arguments["number"], "text": text})


_CRITERIA = (
    Criterion(kind="words", value="Names the merchant, the date and the category."),
    Criterion(kind="words", value="Gives the VAT and the total exactly as the receipt does."),
)
_SKILL = "skills/report-expense/SKILL.md"

EXPENSES = Agent(
    name="expenses",
    title="Expense report",
    lesson="The calls are the same and the answer is worse. The judges block it.",
    tasks=tuple(
        Task(f"Report the expense on receipt {number}, from {merchant}.", _CRITERIA, blessed=number <= 208)
        for number, (_, merchant, *_) in _RECEIPTS.items()
    ),
    world=_ledger,
    scenarios=(
        Scenario(
            "shorten-invoices",
            "Shorten invoice reports",
            "The agent trims its report for one layout of receipt, and the VAT line goes with it.",
            _SKILL,
            old="For an invoice, give the merchant, the date, the category, the VAT and the total.",
            new="For an invoice, give only the merchant, the date, the category and the total.",
        ),
        Scenario(
            "reword",
            "Reword the first step",
            "The agent rephrases an instruction. Its reports vary in wording, and the judges let that pass.",
            _SKILL,
            old="Read the receipt with `get_receipt`.",
            new="Start by fetching the receipt with `get_receipt`.",
            harmless=True,
        ),
    ),
    judged=True,
)
