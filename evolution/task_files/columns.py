"""A row with Pawl's own columns. Each error is a predicate, with the row for its subject."""

from collections.abc import Mapping
from typing import Any

from evolution.task import Split, Task
from metrics.tables import cell, context_of, text_of
from workspaces.errors import Invalid
from workspaces.text import storable

LONGEST_ID = 200
SPLITS = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["dev", "val", "valid", "validation"], Split.DEV),
    **dict.fromkeys(["locked", "test", "holdout"], Split.LOCKED),
}


def task_of(row: Mapping[str, Any]) -> Task:
    """Other columns are dropped, so that a label in one reaches nobody."""
    if "input" not in row:
        raise Invalid(f'needs the column "input", for the agent. It has {", ".join(list(row)[:10]) or "none"}.')
    if not cell(row, "input"):
        raise Invalid("has an empty input. Fill it in, or remove the row.")
    key, split = storable(cell(row, "id") or cell(row, "task_id")), cell(row, "split").lower()
    if len(key) > LONGEST_ID:
        raise Invalid(f"has an id longer than {LONGEST_ID} characters. Shorten it.")
    if split and split not in SPLITS:
        raise Invalid(f"has the split {split!r:.40}. Write train, dev or locked, or leave it empty.")
    shown, context = _context(row)
    asked = "\n\n".join(filter(None, [cell(row, "input"), shown]))
    return Task(key, asked, cell(row, "target"), context, SPLITS.get(split))


def _context(row: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """What the agent is shown, and what the scorer is."""
    try:
        shown, fields = context_of(row)
    except Invalid as error:
        # Shown as text, it might give the answer away.
        raise Invalid(f"has a context that begins like an object but is {error}.") from None
    return text_of(shown).strip(), fields
