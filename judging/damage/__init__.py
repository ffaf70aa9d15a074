"""What an edit broke that shows without a replay. docs/damage.md lists the checks and their thresholds."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from judging.damage import chat, commands, credentials, front_matter, loss, references, syntax, tables, transient
from judging.damage.finding import Damage
from judging.damage.revisions import Edit
from skills.files import Files

__all__ = ["Damage", "inspect"]

PER_CHECK = 5  # Findings that one check reports for one file.

_FILE_CHECKS = (
    syntax.check,
    credentials.check,
    front_matter.check,
    loss.check,
    tables.check,
    chat.check,
    transient.check,
    commands.check,
)


def inspect(old: Files, new: Files) -> list[Damage]:
    """The damage that is in `new` and was not in `old`: what blocks first, then by path and line."""
    found = dict.fromkeys(_findings(Edit(old, new)))
    ordered = sorted(found, key=lambda damage: (not damage.blocks, damage.path, damage.first_line))
    # A message can quote a path or a parser, and either may hold a secret.
    return [replace(damage, message=credentials.redact(damage.message)) for damage in ordered]


def _findings(edit: Edit) -> Iterator[Damage]:
    for file in edit.revisions:
        for check in _FILE_CHECKS:
            yield from islice(check(file, edit), PER_CHECK)
    yield from references.check(edit)
    if edit.unread:
        more = f" and {len(edit.unread) - 1:,} more files" if len(edit.unread) > 1 else ""
        message = f"The edit is too large to check in full: {edit.unread[0]}{more} went unread from line 1."
        yield Damage("unread", edit.unread[0], "new", 1, 1, message, blocks=False)
