"""Immutable copies of a commit's files, from which rollouts run on any host."""

import tarfile
import threading
from collections import OrderedDict

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from skills.archives import write_archive
from skills.contents import Contents
from skills.files import File, Files, digest_of
from skills.models import Snapshot
from workspaces.errors import PawlError
from workspaces.limits import MIB
from workspaces.models import Workspace

_MOST_KEPT, _MOST_BYTES_KEPT = 64, 512 * MIB

_loading = [threading.Lock() for _ in range(32)]
_kept: OrderedDict[str, tuple[Contents, int]] = OrderedDict()
_keeping = threading.Lock()


def store(workspace: Workspace, files: Files) -> Snapshot:
    digest = digest_of(files)
    if snapshot := workspace.snapshots.filter(digest=digest).first():
        return snapshot
    # The row comes second, so that it never names a file that a crash left half written.
    name = default_storage.save(f"snapshots/{workspace.key}/{digest}.tgz", ContentFile(write_archive(files)))
    return Snapshot.objects.get_or_create(workspace=workspace, digest=digest, defaults={"archive": name})[0]


def load(snapshot: Snapshot) -> Contents:
    name = str(snapshot.archive)
    # A wave starts all at once, and should fetch and parse each snapshot only once, without holding up the others.
    with _loading[hash(name) % len(_loading)]:
        try:
            entry = _kept.get(name) or _sized(_load(name))
        except (OSError, EOFError, tarfile.TarError) as error:
            raise PawlError(f"A snapshot of the workspace cannot be read from the storage: {error}") from error
        with _keeping:
            _kept[name] = entry
            _kept.move_to_end(name)
            while len(_kept) > _MOST_KEPT or sum(size for _, size in _kept.values()) > _MOST_BYTES_KEPT:
                _kept.popitem(last=False)
    return entry[0]


def _sized(contents: Contents) -> tuple[Contents, int]:
    return contents, sum(len(file.data) for file in contents.files.values())


def _load(name: str) -> Contents:
    # Not through read_archive, which leaves out clutter: a snapshot is exactly what was committed.
    with default_storage.open(name) as stream, tarfile.open(fileobj=stream) as archive:
        return Contents(
            {
                member.name: File(data.read(), executable=bool(member.mode & 0o100))
                for member in archive
                if (data := archive.extractfile(member))
            }
        )
