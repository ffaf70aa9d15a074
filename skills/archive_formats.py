"""The entries of a zip or tar archive, in one form. Nothing is ever extracted to disk."""

import bz2
import gzip
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, Literal, cast

from skills.files import PATH_BYTES
from workspaces import limits
from workspaces.errors import Invalid, TooLarge
from workspaces.text import quoted

# What is left out (.git, a virtualenv) must still be unpacked to get past it, so it has limits too.
CLUTTER_FACTOR = 5

_TAR_HEADER_BYTES = 64 * 1024
_TAR_INDEX_BYTES = 64 * limits.MIB
_ZIP_INDEX_BYTES = 16 * limits.MIB
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError),
    *(ValueError, LookupError, OverflowError, RuntimeError, MemoryError),
)

Kind = Literal["file", "folder", "symlink", "hardlink", "special"]


@dataclass(frozen=True)
class Entry:
    name: str
    kind: Kind
    size: int
    executable: bool
    target: str
    read: Callable[[], bytes]


@contextmanager
def open_archive(stream: IO[bytes]) -> Iterator[list[Entry]]:
    """Lists a seekable archive, known by its content. Damage found inside the block is Invalid too."""
    stream.seek(0)
    head = stream.read(tarfile.BLOCKSIZE)
    stream.seek(0)
    try:
        with ExitStack() as stack:
            unpack = next((opener for magic, opener in _DECOMPRESSORS.items() if head.startswith(magic)), None)
            if head[257:262] == b"ustar":  # First, as a tar begins with a file's name, which may be "BZh".
                yield _list_tar(stream, stack)
            elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                yield _list_zip(stream, stack)
            else:
                yield _list_tar(stack.enter_context(unpack(stream)) if unpack else stream, stack)
    except _DAMAGE as error:
        raise Invalid(
            f"The file is damaged, or is not a zip or tar archive ({str(error)[:200]}). "
            "Pack the folder again as .zip or .tar.gz."
        ) from None


class _Bounded:
    """Stands between a parser and its stream, because both parsers believe the sizes that headers claim."""

    def __init__(self, stream: IO[bytes], at_once: int, in_all: int) -> None:
        self.stream = stream
        self.at_once = at_once
        self.left = in_all
        self.listing = True
        """The two bounds are for headers; a file's size is checked before its content is read."""

    def read(self, size: int = -1) -> bytes:
        if self.listing and size > min(self.at_once, self.left):
            raise TooLarge("The archive's list of entries is too large. Pack only the agent's files.")
        _check_unpacked(self.tell())
        data = self.stream.read(size if size >= 0 else self.at_once)
        self.left -= len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        _check_unpacked(offset)
        return self.stream.seek(offset, whence)

    def tell(self) -> int:
        return self.stream.tell()

    def seekable(self) -> bool:
        return True


def _check_unpacked(size: int) -> None:
    if size > (most := CLUTTER_FACTOR * limits.WORKSPACE_BYTES):
        raise TooLarge(f"The archive unpacks to more than {limits.size(most)}. Pack only the agent's files.")


def _check_count(count: int) -> None:
    if count > (most := CLUTTER_FACTOR * limits.WORKSPACE_FILES):
        raise TooLarge(f"The archive has more than {most:,} entries. Pack only the agent's files.")


def _list_tar(stream: IO[bytes], stack: ExitStack) -> list[Entry]:
    bounded = _Bounded(stream, _TAR_HEADER_BYTES, _TAR_INDEX_BYTES)
    tar = stack.enter_context(tarfile.TarFile(fileobj=cast(IO[bytes], bounded), encoding="utf-8"))
    entries = []
    for member in tar:
        if member.size < 0:
            raise tarfile.ReadError("an entry has a negative size")
        executable = bool(member.mode & stat.S_IXUSR)
        read = partial(_read_tar, tar, member)
        entries.append(Entry(member.name, _tar_kind(member), member.size, executable, member.linkname, read))
        _check_count(len(entries))
    # tarfile takes a cut or garbled header for the end, which would drop the later files in silence.
    bounded.listing = False
    bounded.seek(tar.offset)
    if bounded.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it ends too soon")
    while bounded.read(_TAR_HEADER_BYTES):  # A decompressor verifies its checksum only at the end.
        pass
    return entries


def _tar_kind(member: tarfile.TarInfo) -> Kind:
    if member.isfile():
        return "file"
    if member.isdir():
        return "folder"
    return "symlink" if member.issym() else "hardlink" if member.islnk() else "special"


def _read_tar(tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    with cast(IO[bytes], tar.extractfile(member)) as stream:
        return stream.read()


def _list_zip(stream: IO[bytes], stack: ExitStack) -> list[Entry]:
    bounded = _Bounded(stream, _ZIP_INDEX_BYTES, _ZIP_INDEX_BYTES)
    archive = stack.enter_context(zipfile.ZipFile(cast(IO[bytes], bounded)))
    bounded.listing = False
    _check_count(len(archive.filelist))
    # The index has no checksum, and one garbled length makes zipfile take the entries after it for a comment.
    if any(b"PK\x01\x02" in member.comment for member in archive.filelist):
        raise zipfile.BadZipFile("its list of entries is garbled")
    return [_zip_entry(archive, member) for member in archive.filelist]


def _zip_entry(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Entry:
    name = member.orig_filename.replace("\\", "/")  # As Windows PowerShell separates folders.
    if not member.flag_bits & 0x800:
        with suppress(UnicodeError):  # macOS writes names in UTF-8 without the flag that says so.
            name = name.encode("cp437").decode()
    mode = member.external_attr >> 16
    kinds: dict[int, Kind] = {0: "file", stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "symlink"}
    kind = "folder" if name.endswith("/") else kinds.get(stat.S_IFMT(mode), "special")
    target = _read_zip(archive, member, PATH_BYTES + 1).decode(errors="replace") if kind == "symlink" else ""
    read = partial(_read_zip, archive, member, member.file_size + 1)
    return Entry(name, kind, member.file_size, bool(mode & stat.S_IXUSR), target, read)


def _read_zip(archive: zipfile.ZipFile, member: zipfile.ZipInfo, most: int) -> bytes:
    if member.flag_bits & 0x1:
        raise Invalid(f"{quoted(member.filename)} is encrypted. Pack the folder again with no password.")
    # zipfile puts no bound on what its other methods unpack in one step.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Invalid(f"{quoted(member.filename)} uses a rare zip method. Pack it again with Deflate.")
    with archive.open(member) as stream:
        return stream.read(most)
