"""The file: a zip of `pawl.json`, a JSON Lines member for each table, git packs and stored files.

Whatever changes here needs a new FORMAT, and a reader that still opens the old ones.
"""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import IO, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from workspaces.errors import Invalid
from workspaces.limits import MIB

FORMAT = 1

Kind = Literal["backup", "workspace"]
Row = dict[str, Any]
"""Values by column, as JSON holds them."""

_HEADER = "pawl.json"
_HEADER_BYTES = 4 * MIB
_ROW_BYTES = 512 * MIB
_WRONG_KIND = {
    "backup": "This is a backup of a whole install, not the export of a workspace. Use `pawl restore`.",
    "workspace": "This is the export of one workspace, not a backup. Use `pawl workspace import`.",
}
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class Damaged(Invalid):
    def __init__(self, cause: object) -> None:
        super().__init__(f"The file is damaged: {str(cause)[:300].rstrip('.')}. Nothing was changed. Use another copy.")


class Newer(Invalid):
    def __init__(self, cause: str) -> None:
        super().__init__(f"A newer release of Pawl made this file: {cause}. Nothing was changed. Upgrade Pawl first.")


class Table(BaseModel):
    columns: list[str]
    rows: int = 0
    lowest: int = 0
    highest: int = 0
    """The range of its ids."""


class Header(BaseModel):
    format: int = FORMAT
    kind: Kind
    release: str = Field(default_factory=lambda: version("pawl"))
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    migrations: list[tuple[str, str]]
    """Those that had shaped the tables, by app and name."""
    tables: dict[str, Table] = {}
    members: int = 0
    key_check: str = ""
    """In a backup, what tells its secret key from any other."""
    masking_key: str = Field(default="", pattern="^([0-9a-f]{64})?$")
    """In the export of a workspace."""


class Writer:
    def __init__(self, members: zipfile.ZipFile, header: Header) -> None:
        self._zip, self.header = members, header

    def add(self, name: str, source: IO[bytes]) -> None:
        """Uncompressed, since packs and snapshots are compressed already."""
        with self._zip.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
            shutil.copyfileobj(source, member, MIB)

    def add_text(self, name: str, text: str) -> None:
        self._zip.writestr(name, text)

    def add_table(self, label: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        count, lowest, highest = 0, 0, 0
        with self._zip.open(_table(label), "w", force_zip64=True) as member:
            for row in rows:
                member.write(json.dumps([row[column] for column in columns], separators=(",", ":")).encode() + b"\n")
                count += 1
                if isinstance(id := row.get("id"), int):
                    lowest, highest = min(lowest or id, id), max(highest, id)
        self.header.tables[label] = Table(columns=list(columns), rows=count, lowest=lowest, highest=highest)


class Reader:
    def __init__(self, members: zipfile.ZipFile, header: Header) -> None:
        self._zip, self.header = members, header

    def sizes(self, folder: str) -> dict[str, int]:
        """Of the members below a folder, by their names within it."""
        below = (member for member in self._zip.infolist() if member.filename.startswith(f"{folder}/"))
        return {member.filename.removeprefix(f"{folder}/"): member.file_size for member in below}

    def open(self, name: str) -> IO[bytes]:
        try:
            return self._zip.open(name)
        except KeyError:
            raise Damaged(f"it lacks {name}") from None

    def text(self, name: str) -> str:
        with self.open(name) as member:
            return member.read(_ROW_BYTES).decode(errors="replace")

    def rows(self, label: str) -> Iterator[Row]:
        if (table := self.header.tables.get(label)) is None:
            return
        count = 0
        with self.open(_table(label)) as member:
            while line := member.readline(_ROW_BYTES):
                count += 1
                try:
                    row = dict(zip(table.columns, json.loads(line), strict=True))
                except (ValueError, TypeError, RecursionError):
                    raise Damaged(f"row {count} of {label} cannot be read") from None
                yield row
        if count != table.rows:
            raise Damaged(f"{label} has {count:,} rows, and should have {table.rows:,}")


@contextmanager
def writing(file: IO[bytes], header: Header) -> Iterator[Writer]:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as members:
        yield Writer(members, header)
        header.members = len(members.infolist())
        members.writestr(_HEADER, header.model_dump_json(indent=1))  # Last, so that an unfinished file has none.


@contextmanager
def reading(file: IO[bytes], kind: Kind) -> Iterator[Reader]:
    """Every checksum is tested first, so that damage is found before anything is changed."""
    try:
        members = zipfile.ZipFile(file)
    except _UNREADABLE:
        raise Invalid(
            "This is not a backup or an export of Pawl's, or it was cut short. Nothing was changed."
        ) from None
    with members:
        try:
            header = _header(members)
            if header.kind != kind:
                raise Invalid(_WRONG_KIND[header.kind])
            if broken := members.testzip():
                raise Damaged(f"{broken} fails its checksum")
        except _UNREADABLE as error:
            raise Damaged(error) from None
        if header.members != sum(not member.is_dir() for member in members.infolist()) - 1:
            raise Damaged("parts of it were added or lost")
        yield Reader(members, header)


def _header(members: zipfile.ZipFile) -> Header:
    try:
        with members.open(_HEADER) as member:
            fields = json.loads(member.read(_HEADER_BYTES))
        if fields["format"] > FORMAT:
            raise Newer(f"its format is version {fields['format']}, and this release reads up to version {FORMAT}")
        return Header.model_validate(fields)
    except (KeyError, TypeError, ValidationError):
        raise Invalid(
            f"This is not a backup or an export of Pawl's: it has no readable {_HEADER}. "
            "Give a file from `pawl backup` or `pawl workspace export`."
        ) from None


def _table(label: str) -> str:
    return f"tables/{label}.jsonl"
