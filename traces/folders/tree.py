"""A folder as a value: what lies at each path, with contents named by their digests."""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import TypeAdapter, ValidationError

from workspaces.errors import Invalid, TooLarge
from workspaces.limits import MIB, size
from workspaces.text import parse_json

MOST_ENTRIES = 100_000
MOST_BYTES = 500 * MIB
FILE_BYTES = 200 * MIB
LISTING_BYTES = 64 * MIB
MOST_REPOSITORIES = 100
DEEPEST = 100
PATH_BYTES = 2_000

_DIGEST = re.compile("[0-9a-f]{64}")
_UNPRINTABLE = re.compile(r"[\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

Kind = Literal["file", "link", "folder", "withheld"]


class Entry(NamedTuple):
    kind: Kind
    mode: int = 0
    size: int = 0
    """For a folder, 0 if nothing at all is in it, and otherwise 1."""
    value: str = ""
    """A file's digest, a link's target, or why something was withheld."""


_ENTRIES = TypeAdapter(list[Entry])


@dataclass(frozen=True)
class Tree:
    """Paths are as `os` gives them, so they may hold any bytes."""

    entries: Mapping[str, Entry] = field(default_factory=dict)
    ignores: Mapping[str, str] = field(default_factory=dict)
    """The ignore patterns of each folder that has some."""

    @cached_property
    def files(self) -> dict[str, Entry]:
        return {path: entry for path, entry in self.entries.items() if entry.kind == "file"}

    @cached_property
    def family(self) -> int:
        """A number that trees with nearly the same paths nearly always share."""
        return min((zlib.crc32(os.fsencode(path)) for path in self.entries if ".git/" not in path), default=0)

    @cached_property
    def repositories(self) -> list[str]:
        """Git's own folders: each .git, and each bare repository."""
        heads = (path.rpartition("/")[0] for path in self.files if path.endswith("/HEAD"))
        found = [
            folder
            for folder in heads
            if all(self.entries.get(f"{folder}/{name}", ("",))[0] == "folder" for name in ("objects", "refs"))
        ]
        if len(found) > MOST_REPOSITORIES:
            raise TooLarge(f"The folder holds more than {MOST_REPOSITORIES} git repositories. Add some to .gitignore.")
        return found

    @property
    def left_out(self) -> list[str]:
        return sorted(f"{shown(path)} ({e.value})" for path, e in self.entries.items() if e.kind == "withheld")

    def encode(self) -> bytes:
        listing = {"entries": self.entries, "ignores": self.ignores}
        return json.dumps(listing, sort_keys=True, separators=(",", ":")).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Tree":
        """For a listing that Pawl wrote."""
        listing = json.loads(data)
        return cls({path: Entry(*row) for path, row in listing["entries"].items()}, listing["ignores"])

    @classmethod
    def read(cls, data: bytes) -> "Tree":
        """For a listing from anywhere else."""
        if len(data) > LISTING_BYTES:
            raise TooLarge(f"A folder's listing may hold {size(LISTING_BYTES)}.")
        try:
            listing = parse_json(data)
            rows, ignores = listing["entries"], listing.get("ignores", {})
            tree = cls(dict(zip(rows, _ENTRIES.validate_python(list(rows.values())), strict=True)), ignores)
            if not all(isinstance(text, str) for text in ignores.values()):
                raise TypeError
            return tree.checked()
        except (ValidationError, TypeError, KeyError, AttributeError, UnicodeError):
            raise Invalid('A listing is {"entries": {PATH: [kind, mode, size, value]}, "ignores": {}}.') from None

    def checked(self) -> "Tree":
        """Raises unless restoring it stays within its folder and the limits."""
        for path, entry in self.entries.items():
            parent, _, name = path.rpartition("/")
            if name in ("", ".", "..") or "\0" in path or path.startswith("/"):
                raise Invalid(f"The path {shown(path)} does not name something inside the folder.")
            if parent and self.entries.get(parent, ("",))[0] != "folder":
                raise Invalid(f"{shown(path)} lies in {shown(parent)}, which is not a folder.")
            if os.fsdecode(os.fsencode(path)) != path or len(os.fsencode(name)) > 255:
                raise Invalid(f"No file system takes the name {shown(path)}.")
            check_entry(path, entry.size)
            sound = {"file": _DIGEST.fullmatch(entry.value), "link": 0 < len(os.fsencode(entry.value)) < 4096}
            if (
                not (sound.get(entry.kind, True) and 0 <= entry.mode <= 0o777 and entry.size >= 0)
                or "\0" in entry.value
            ):
                raise Invalid(f"The entry for {shown(path)} is not that of a {entry.kind}.")
        check_totals(len(self.entries), sum(entry.size for entry in self.files.values()))
        return self


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def shown(path: str) -> str:
    """A path as text that can be printed and stored. No two paths look alike."""
    return _UNPRINTABLE.sub(lambda found: "".join(f"\\x{byte:02x}" for byte in os.fsencode(found[0])), path)


def check_entry(path: str, length: int) -> None:
    if length > FILE_BYTES:
        raise TooLarge(
            f"{shown(path)} is larger than {size(FILE_BYTES)}, the limit for one file. "
            "Remove it, or have git ignore it."
        )
    if path.count("/") >= DEEPEST or len(os.fsencode(path)) > PATH_BYTES:
        raise TooLarge(
            f"{shown(path[:80])}… is over {DEEPEST} folders deep or {PATH_BYTES:,} bytes long. "
            "Move it, or have git ignore it."
        )


def check_totals(count: int, length: int, times: int = 1) -> None:
    if count > times * MOST_ENTRIES:
        raise TooLarge(
            f"The folder holds more than {times * MOST_ENTRIES:,} files and folders that are not ignored. "
            "Add some to .gitignore."
        )
    if length > times * MOST_BYTES:
        raise TooLarge(
            f"The folder holds more than {(times * MOST_BYTES) // MIB:,} MiB that is not ignored. "
            "Add the largest files to .gitignore."
        )
