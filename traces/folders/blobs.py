"""Contents, stored once a workspace. One that resembles the last at its path is stored as the difference."""

import hashlib
import os
import tempfile
import threading
import uuid
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import zstandard
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import QuerySet

from traces.models import Blob
from workspaces.errors import PawlError
from workspaces.limits import MIB
from workspaces.models import Workspace

CACHE_BYTES = 128 * MIB

_LONGEST_CHAIN = 40
_WORTH_A_DIFFERENCE = range(256, 32 * MIB)
_AT_ONCE = 900


class Content(NamedTuple):
    path: str
    read: Callable[[], bytes]


class _Cache:
    """What was read last. The replays of a wave restore nearly the same files, over and over."""

    def __init__(self) -> None:
        self.contents: OrderedDict[tuple[str, str], bytes] = OrderedDict()
        self.size, self.lock = 0, threading.Lock()

    def add(self, key: tuple[str, str], data: bytes) -> None:
        with self.lock:
            if key not in self.contents and len(data) <= CACHE_BYTES // 4:
                self.contents[key] = data
                self.size += len(data) + 300
            while self.size > CACHE_BYTES:
                self.size -= len(self.contents.popitem(last=False)[1]) + 300


cache = _Cache()


def sizes(workspace: Workspace, digests: Collection[str]) -> dict[str, int]:
    """Of those that are stored."""
    return dict(_among(workspace.blobs.values_list("digest", "size"), "digest", digests))


def get(workspace: Workspace, digest: str) -> bytes:
    return get_all(workspace, [digest])[digest]


def get_all(workspace: Workspace, digests: Collection[str]) -> dict[str, bytes]:
    key, held = str(workspace.key), cache.contents.get
    found = {digest: data for digest in digests if (data := held((key, digest))) is not None}
    if not (wanted := set(digests) - found.keys()):
        return found
    columns = workspace.blobs.values_list("pack", "offset", "length", "digest", "base")
    rows = sorted(_among(columns, "digest", wanted))
    if len(rows) < len(wanted):
        raise PawlError("Part of a stored folder is missing from the database.")
    bases = get_all(workspace, {base for *_, base in rows if base})
    packs = defaultdict(list)
    for pack, *row in rows:
        packs[pack].append(row)
    plain = zstandard.ZstdDecompressor()
    try:
        for pack, members in packs.items():
            with default_storage.open(pack_name(workspace, pack)) as stream:
                seek, read = stream.seek, stream.read
                for offset, length, digest, base in members:
                    seek(offset)
                    reader = zstandard.ZstdDecompressor(_dictionary(bases[base])) if base else plain
                    found[digest] = reader.decompress(read(length))
                    cache.add((key, digest), found[digest])
    except (OSError, zstandard.ZstdError) as error:
        raise PawlError(f"A stored folder cannot be read: {error}") from error
    return found


def put(workspace: Workspace, contents: Mapping[str, Content], family: int) -> None:
    """Store, by their digests, those that are new. `family` tells one project's paths from another's."""
    known = sizes(workspace, contents)
    places = {digest: _place(family, content.path) for digest, content in contents.items() if digest not in known}
    if not places:
        return
    last = {blob.place: blob for blob in _among(workspace.blobs.order_by("pk"), "place", set(places.values()))}
    pack, blobs = uuid.uuid4().hex, []
    plain = zstandard.ZstdCompressor(write_checksum=True)
    with tempfile.TemporaryFile() as stream:
        for digest, place in places.items():
            data = contents[digest].read()
            blob = Blob(workspace=workspace, digest=digest, place=place, pack=pack, size=len(data))
            packed = plain.compress(data)
            if (base := last.get(place)) and len(data) in _WORTH_A_DIFFERENCE and base.size in _WORTH_A_DIFFERENCE:
                while base.depth and last[place].depth >= _LONGEST_CHAIN:  # Back to where the chain began.
                    base = workspace.blobs.get(digest=base.base)
                if len(difference := _difference(data, get(workspace, base.digest))) < len(packed) // 2:
                    packed, blob.base, blob.depth = difference, base.digest, base.depth + 1
            blob.offset, blob.length = stream.tell(), stream.write(packed)
            blobs.append(blob)
        _save(workspace, pack, stream)
    # The rows come second, so that none names a pack that a crash left half written.
    Blob.objects.bulk_create(blobs, ignore_conflicts=True, batch_size=_AT_ONCE)


def _difference(data: bytes, base: bytes) -> bytes:
    window = max(10, (len(data) + len(base)).bit_length())
    tuning = zstandard.ZstdCompressionParameters.from_level(
        5, window_log=window, hash_log=min(24, window), write_checksum=True
    )
    return zstandard.ZstdCompressor(dict_data=_dictionary(base), compression_params=tuning).compress(data)


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def _place(family: int, path: str) -> int:
    return int.from_bytes(hashlib.sha256(os.fsencode(f"{family}/{path}")).digest()[:7])


def _save(workspace: Workspace, pack: str, stream: IO[bytes]) -> None:
    stream.flush()
    default_storage.save(pack_name(workspace, pack), File(stream))


def pack_name(workspace: Workspace, pack: str) -> str:
    return f"snapshots/{workspace.key}/{pack}.pack"


def _among(rows: QuerySet[Any, Any], column: str, values: Collection[Any]) -> Iterator[Any]:
    listed: Sequence[Any] = list(values)
    for start in range(0, len(listed), _AT_ONCE):
        yield from rows.filter(**{f"{column}__in": listed[start : start + _AT_ONCE]})
