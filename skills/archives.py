"""Reading a workspace from an uploaded archive, and packing one."""

import gzip
import io
import posixpath
import tarfile
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO

from skills.archive_formats import Entry, open_archive
from skills.files import File, Files, check_path, check_size, check_totals, folders_of, is_manifest
from skills.intake import VIRTUALENV_MARKS, Loaded, is_clutter, points_outside, without_links
from workspaces import limits
from workspaces.errors import Invalid, TooLarge
from workspaces.text import quoted

ARCHIVE_BYTES = 256 * limits.MIB

_LAYOUT = frozenset({"prompts", "skills", "tools", "memory"})


def read_archive(fileobj: IO[bytes], unwrap: bool = True) -> Loaded:
    """The files of a zip or tar archive. Paths and sizes are all checked before any content is kept."""
    with _seekable(fileobj) as stream, open_archive(stream) as listed:
        entries, warnings = _wanted(listed)
        wrapper = _wrapper(entries) if unwrap else ""
        size = 0
        for name, entry in entries.items():
            check_size(check_path(name.removeprefix(wrapper)), entry.size)
            if entry.kind == "special":
                raise Invalid(f"{quoted(name)} in the archive is a device or a pipe, not a file. Remove it.")
            size += entry.size
        check_totals(len(entries), size)
        files, links = {}, {}
        for name, entry in entries.items():
            if entry.kind == "file":
                files[name.removeprefix(wrapper)] = File(entry.read(), entry.executable)
            else:
                links[name.removeprefix(wrapper)] = _relative_target(name, entry)
    return without_links(files, links, warnings)


def write_archive(files: Files) -> bytes:
    """A tar.gz with no times or owners in it, so that equal files give equal bytes."""
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=6, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.PAX_FORMAT, encoding="utf-8") as tar,
    ):
        for path, file in sorted(files.items()):
            member = tarfile.TarInfo(check_path(path))
            member.size = len(file.data)
            member.mode = 0o755 if file.executable else 0o644
            tar.addfile(member, io.BytesIO(file.data))
    return buffer.getvalue()


@contextmanager
def _seekable(fileobj: IO[bytes]) -> Iterator[IO[bytes]]:
    """The stream itself or, for a pipe or a request's body, a copy of it."""
    if hasattr(fileobj, "seekable") and fileobj.seekable():
        fileobj.seek(0, io.SEEK_END)
        _check_upload(fileobj.tell())
        yield fileobj
        return
    with tempfile.TemporaryFile() as copy:
        while chunk := fileobj.read(limits.MIB):
            copy.write(chunk)
            _check_upload(copy.tell())
        yield copy


def _check_upload(size: int) -> None:
    if size > (most := min(ARCHIVE_BYTES, limits.UPLOAD_BYTES)):
        raise TooLarge(f"The archive is larger than {limits.size(most)}. Pack only the agent's files.")


def _wanted(listed: list[Entry]) -> tuple[dict[str, Entry], tuple[str, ...]]:
    """The entries that are neither folders nor clutter, by name and in the archive's order; and warnings."""
    entries: dict[str, Entry] = {}
    virtualenvs = set()
    warnings = []
    for entry in listed:
        parts = [part for part in entry.name.split("/") if part not in ("", ".")]
        if entry.name.startswith("/") or ".." in parts:
            raise Invalid(
                f"The archive's entry {quoted(entry.name)} points outside its folder. "
                "Pack the folder again from inside it, with relative paths."
            )
        if any(map(is_clutter, parts)):
            continue
        virtualenvs |= {"/".join(parts[: parts.index(mark)]) for mark in VIRTUALENV_MARKS if mark in parts}
        if entry.kind != "folder":
            name = "/".join(parts)
            if len(parts) > 2 * limits.PATH_DEPTH:  # Too deep whatever is unwrapped, and slow to go on with.
                check_path(name)
            # Removed first, so that the order stays the archive's: going back in one unpacks it anew.
            if entries.pop(name, None):
                warnings.append(f"{quoted(name)} is in the archive more than once; the last copy was kept.")
            entries[name] = entry
    kept = {name: entry for name, entry in entries.items() if virtualenvs.isdisjoint(folders_of(name))}
    return kept, tuple(warnings)


def _wrapper(names: Collection[str]) -> str:
    """The prefix of a top folder that only wraps the workspace, or "" if there is none."""
    tops = {name.partition("/")[0] for name in names}
    if len(tops) != 1 or not tops.isdisjoint(names):
        return ""
    top = tops.pop()
    check_path(f"{top}/*")  # Or unwrapping would excuse a drive letter or a .GIT folder.
    inside = {name.split("/")[1].casefold() for name in names}
    if any(map(is_manifest, inside)):
        return f"{top}/"
    if "skill.md" in inside or (top.casefold() in _LAYOUT and "skills" not in inside):
        return ""
    return f"{top}/"


def _relative_target(name: str, entry: Entry) -> str:
    if entry.kind == "symlink":
        return entry.target
    # A hard link names its target from the top of the archive.
    if entry.target.startswith("/") or ".." in entry.target.split("/"):
        raise points_outside(name, entry.target)
    return posixpath.relpath(f"/{entry.target}", f"/{posixpath.dirname(name)}")
