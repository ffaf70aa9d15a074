"""The note that tells an agent what became of its writes. With no front matter, no agent loads it as a skill."""

from collections.abc import Sequence
from pathlib import Path

from pawl.cli.markdown import block, span
from pawl.cli.output import label
from pawl.watching.journal import HELD, JUDGING, REFUSED, WAITING, Journal, Write, write_durably
from skills.encodings import decode
from skills.files import File
from skills.intake import FEEDBACK_FILE

WRITES_SHOWN = 5
FILES_SHOWN = 10
CHARACTERS_SHOWN = 20_000

_OPENING = """\
# What became of your changes

Pawl checks each change to this folder against work that people have approved. A change is taken out
while it is checked, and comes back if it passes. These have not come back; the newest is first.
Nothing is lost. To try again, mend the cause and change the file as it now stands.
This note is not a skill. Pawl rewrites it, so do not edit it.
"""
_FATES = {
    WAITING: "is waiting to be checked; there is no need to write it again",
    JUDGING: "is being checked; there is no need to write it again",
    HELD: "is held until a person approves it",
    REFUSED: "was refused",
    "reverted": "was blocked",
    "rejected": "was rejected by a person",
    "undone": "was merged, and then undone by a person",
}


def unmerged(writes: Sequence[Write]) -> list[Write]:
    """The newest writes that are not in the folder, less those whose files the agent has since got through."""
    found: list[Write] = []
    mended: set[str] = set()
    for write in reversed(writes):
        if write.state == "merged":
            mended.update(write.changes)
        elif write.state in _FATES and (write.state == HELD or not mended.issuperset(write.changes)):
            found.append(write)
    return found[:WRITES_SHOWN]


def leave(root: Path, journal: Journal, writes: Sequence[Write]) -> None:
    note = root / FEEDBACK_FILE
    if note.is_file() and not note.is_symlink() and (found := note.read_bytes()) != _last(journal):
        journal.keep(File(found))  # The agent has written in it after all.
    if not writes:
        note.unlink(missing_ok=True)
        return
    text = "\n".join([_OPENING, *(_section(write, journal) for write in writes)]).encode()
    write_durably(journal.path / FEEDBACK_FILE, text, 0o600)
    draft = root / f".{FEEDBACK_FILE}.tmp"
    write_durably(draft, text, 0o644)
    draft.replace(note)


def _last(journal: Journal) -> bytes:
    copy = journal.path / FEEDBACK_FILE
    return copy.read_bytes() if copy.exists() else b""


def _section(write: Write, journal: Journal) -> str:
    name = f"Edit {write.edit}" if write.edit else "A change"
    parts = [f"## {name} of {write.at:%Y-%m-%d %H:%M} UTC {_FATES[write.state]}{label(write.verdict)}"]
    for key, title, language in (
        ("reason", "Why", "text"),
        ("summary", "More", "text"),
        ("culprit", "At fault", "diff"),
    ):
        if write.verdict.get(key):
            parts += [f"{title}:", block(write.verdict[key], language, CHARACTERS_SHOWN)]
    for path, change in list(write.changes.items())[:FILES_SHOWN]:
        if change.after is None:
            parts.append(f"You deleted {span(path, 800)}.")
            continue
        parts.append(
            f"What you wrote to {span(path, 800)} is kept at {span(str(journal.place_of(change.after)), 800)}."
        )
        if text := decode(journal.file(change.after).data):
            parts.append(block(text, "text", CHARACTERS_SHOWN))
    if len(write.changes) > FILES_SHOWN:
        parts.append(f"`pawl journal FOLDER {write.number} --to NEW_FOLDER` recovers all {len(write.changes)} files.")
    return "\n\n".join(parts) + "\n"
