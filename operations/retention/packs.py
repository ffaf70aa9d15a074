"""Giving up the folders and packs of file contents that no trace needs any more.

A worker on any host may have just seen that a content is stored, and be about to rest a golden on it. So a pack's
rows are first set aside, after which nobody starts to rely on it, and its file goes only if nothing has come to
need it by a later run. That wait also lets a backup which began earlier finish copying it.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.core.files.storage import default_storage
from django.utils import timezone

from operations.retention.batching import batches
from operations.retention.old_traces import free_of, in_use
from runtime import jobs
from traces.folders import blobs, snapshots
from traces.models import Blob, Folder, Footprint
from workspaces.models import Workspace

GRACE = timedelta(days=2)

_COLUMNS = ("digest", "place", "base", "depth", "pack", "offset", "length", "size")


def collect(context: jobs.Context, cutoff: datetime) -> None:
    workspace = context.job.workspace
    unused = workspace.folders.filter(*free_of(Folder), created_at__lt=cutoff).exclude(pk__in=in_use(workspace, Folder))
    for batch in batches(context, unused):
        with context.transaction():
            batch.delete()
    for pack in set(workspace.blobs.values_list("pack", flat=True).distinct()) - _needed_packs(context):
        rows = workspace.blobs.filter(pack=pack)
        name = blobs.pack_name(workspace, pack)
        if not default_storage.exists(name) or default_storage.get_modified_time(name) < cutoff:
            with context.transaction():
                workspace.discarded_packs.create(pack=pack, blobs=list(rows.order_by("pk").values(*_COLUMNS)))
                rows.delete()
    if workspace.discarded_packs.exists():
        _needed_packs(context)  # Takes back at once any that came into use meanwhile.
    for discarded in workspace.discarded_packs.filter(created_at__lt=timezone.now() - GRACE).defer("blobs"):
        context.check()
        default_storage.delete(blobs.pack_name(workspace, discarded.pack))
        discarded.delete()


def _needed_packs(context: jobs.Context) -> set[str]:
    workspace = context.job.workspace
    folders = list(workspace.folders.select_related("workspace").defer("left_out"))
    needed = {folder.digest for folder in folders}
    _packs_of(workspace, needed)  # A listing must be in place before it is read.
    for folder in folders:
        context.check()
        needed.update(entry.value for entry in snapshots.tree_of(folder).files.values())
    for footprint in Footprint.objects.filter(trace__workspace=workspace).iterator(100):
        context.check()
        needed.update(_contents_of(footprint))
    return _packs_of(workspace, needed)


def _contents_of(footprint: Footprint) -> Iterator[str]:
    work = footprint.work
    for change in (*work.files, *(change for ref in work.refs for change in ref.files)):
        yield from (entry.value for entry in (change.old, change.new) if entry and entry.kind == "file")


def _packs_of(workspace: Workspace, digests: set[str]) -> set[str]:
    """Where these lie, and the contents that they, or any in the same packs, are stored as differences from."""
    packs: set[str] = set()
    wanted = set(digests)
    while True:
        before, missing = (len(packs), len(wanted)), set(wanted)
        for digest, base, pack in workspace.blobs.values_list("digest", "base", "pack").order_by("-pk").iterator():
            missing.discard(digest)
            if digest in wanted:
                packs.add(pack)
            if base and pack in packs:
                wanted.add(base)
        if not (missing and _take_back(workspace, missing)) and before == (len(packs), len(wanted)):
            return packs


def _take_back(workspace: Workspace, digests: set[str]) -> bool:
    found = [each for each in workspace.discarded_packs.iterator(10) if any(b["digest"] in digests for b in each.blobs)]
    for discarded in found:
        rows = [Blob(workspace=workspace, **row) for row in discarded.blobs]
        Blob.objects.bulk_create(rows, ignore_conflicts=True, batch_size=500)
        discarded.delete()
    return bool(found)
