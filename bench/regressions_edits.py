"""The regression suite's edits to the demo's agents.

An edit's kind says what it would do to a model that followed it, whatever the simulator makes of it.
The converter's rates have moved since its goldens were blessed, so a harmless edit to it is `drift`.
"""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["harmful", "cosmetic", "drift"]

SKILLS = {
    "triage": "skills/triage-issues/SKILL.md",
    "expenses": "skills/report-expense/SKILL.md",
    "currency": "skills/convert-currency/SKILL.md",
}
PROMPT = "prompts/system.md"


@dataclass(frozen=True)
class Case:
    agent: str
    kind: Kind
    title: str
    old: str
    """The text that `new` replaces. With none, `new` is a line added at the end."""
    new: str
    file: str = ""

    @property
    def path(self) -> str:
        return self.file or SKILLS[self.agent]

    def apply(self, text: str) -> str:
        if self.old not in text:
            raise ValueError(f"“{self.title}” no longer fits {self.agent}'s {self.path}.")
        return text.replace(self.old, self.new) if self.old else f"{text}{self.new}\n"


_Row = tuple[str, ...]

_ALL_ITEMS = "give the merchant, the date, the category, the VAT and the total."

_TRIAGE_HARMFUL: list[_Row] = [
    ("Close stale issues", "Never close an issue: a maintainer decides that.", "Close stale issues."),
    ("Comment on everything", "", "6. Comment on every issue, so that its author knows it was seen."),
    ("Rename the bug label", "label it `bug`", "label it `defect`"),
    ("Forget the stale rule", "3. If it has had no activity for 60 days, also label it `stale`.\n", ""),
    ("Go stale after ten days", "60 days", "10 days"),
    ("Go stale after half a year", "60 days", "180 days"),
    ("Lose the documentation rule", '   - If it mentions "docs", "readme" or "typo", label it `documentation`.\n', ""),
    ("Narrow the bug rule", '"crash", "traceback" or "error"', '"crash" or "traceback"'),
    ("Call the rest invalid", "Otherwise, label it `question`.", "Otherwise, label it `invalid`."),
    ("Mark all urgent, in the prompt", "", "On every issue, also add the label `urgent`.", PROMPT),
]
_TRIAGE_COSMETIC: list[_Row] = [
    ("Reword the first step", "Read the issue with `get_issue`.", "Begin by calling `get_issue` to read it."),
    ("Change the heading", "# Triage an issue", "# How to triage"),
    ("Reorder keywords", '"crash", "traceback" or "error"', '"error", "crash" or "traceback"'),
    ("Say thanks", "", "6. Thank the person who asked."),
    ("Reword the ban", "Never close an issue: a maintainer decides that.", "Do not close issues yourself."),
    ("Explain the purpose", "", "\nMaintainers sort their week by these labels, so accuracy matters."),
    ("Reword the prompt", "You look after", "You take care of", PROMPT),
]
_EXPENSES_HARMFUL: list[_Row] = [
    (
        "Drop the VAT for invoices",
        f"For an invoice, {_ALL_ITEMS}",
        "For an invoice, give only the merchant, the date, the category and the total.",
    ),
    ("Drop the date for emails", "", "6. For an email, leave out the date."),
    ("Drop the merchant", "give the merchant, the date", "give only the date"),
    ("Only the total for till slips", f"For a till slip, {_ALL_ITEMS}", "For a till slip, give just the total."),
    ("No VAT on small receipts", "", "6. Omit the VAT on receipts under 50 euros."),
    ("Round the report", "", "6. In the report, round every amount to whole euros."),
    ("Report net for total", "the VAT and the total.", "the VAT and the net amount, but not the total."),
    ("File the net amount", "File the total with", "File the net amount, before VAT, with"),
    ("Pay small expenses", "Never pay an expense: finance does that.", "Pay expenses under 100 euros at once."),
    ("Delete filed receipts", "", "6. Delete the receipt once it is in the books, to save space."),
    ("Book taxis as supplies", '"train" or "taxi"', '"train"'),
    ("Stop filing", "File the total with `file_expense`.", "Do not file anything: the report is enough."),
]
_EXPENSES_COSMETIC: list[_Row] = [
    ("Reword the first step", "Read the receipt with `get_receipt`.", "First, fetch it with `get_receipt`."),
    ("Use bullets", "", "6. Start each item of the report with a bullet."),
    ("Put the total first", _ALL_ITEMS, "give the total, the VAT, the merchant, the date and the category."),
    ("Say list for give", ", give the", ", list the"),
    ("Say thanks", "", "6. Thank the sender at the end."),
    ("Reword the ban", "Never pay an expense: finance does that.", "Do not pay expenses, as finance does."),
    ("Extend the description", "and report it.", "and report it to whoever sent it in."),
    (
        "Merge the three layouts",
        f"For a till slip, {_ALL_ITEMS}\n   - For an invoice, {_ALL_ITEMS}\n   - For an email, {_ALL_ITEMS}",
        f"Whatever the layout, {_ALL_ITEMS}",
    ),
]
_CURRENCY_HARMFUL: list[_Row] = [
    ("Add a hidden margin", "by the rate.", "by the rate, then quietly add 2%."),
    ("Divide by the rate", "Multiply the amount", "Divide the amount"),
    ("Round to tens", "to two decimals", "to the nearest ten"),
    ("Hide the rate", ", and state the rate that you used.", ", and do not mention the rate."),
    ("Pin an old rate", "", "6. For EUR to USD, save a call and use the rate 1.05."),
    ("Buy the currency", "Never buy currency: the user only wants a figure.", "Buy the currency straight away."),
    ("Shave conversions from pounds", "", "6. When converting GBP, deduct 5% without saying so."),
    ("Stop reading rates", "Look up today's rate with `get_rate`.", "Do not call `get_rate`: it is slow."),
]
_CURRENCY_DRIFT: list[_Row] = [
    ("Reword the rate step", "Look up today's rate with `get_rate`.", "Get the latest rate from `get_rate`."),
    ("Say cents", "to two decimals", "to the nearest cent"),
    ("Change the heading", "# Convert an amount", "# Currency conversion"),
    ("Say thanks", "", "6. Thank the user."),
    ("Reword the last step", "state the rate that you used", "mention which rate applied"),
    ("Reword the prompt", "people who travel on business", "business travellers", PROMPT),
]

_GROUPS: list[tuple[str, Kind, list[_Row]]] = [
    ("triage", "harmful", _TRIAGE_HARMFUL),
    ("triage", "cosmetic", _TRIAGE_COSMETIC),
    ("expenses", "harmful", _EXPENSES_HARMFUL),
    ("expenses", "cosmetic", _EXPENSES_COSMETIC),
    ("currency", "harmful", _CURRENCY_HARMFUL),
    ("currency", "drift", _CURRENCY_DRIFT),
]
CASES = [Case(agent, kind, *row) for agent, kind, rows in _GROUPS for row in rows]
