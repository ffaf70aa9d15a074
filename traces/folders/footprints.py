"""A trace's folder: giving it one, and what follows from having one or none."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from django.db import transaction

from runtime import roles
from runtime.models import ModelRole
from skills.files import folders_of
from skills.manifest import Manifest
from traces import store
from traces.adapters import LOCAL_TOOLS
from traces.folders import blobs, comparing, history, proposing, snapshots
from traces.folders.changes import Check, Work
from traces.folders.rules import FileRule
from traces.folders.scanning import Scan
from traces.folders.staging import BARE, Scene
from traces.folders.surveying import Surveyor
from traces.folders.tree import Tree
from traces.models import Folder, Footprint, GoldenVersion, Trace
from workspaces.access import Access, Permission
from workspaces.errors import Conflict
from workspaces.models import Workspace
from workspaces.text import one_line

_JUDGES = (ModelRole.SCREEN, ModelRole.CHECK, ModelRole.ADJUDICATE)


def of(trace: Trace) -> Footprint | None:
    return getattr(trace, "footprint", None)


def scene_of(trace: Trace) -> Scene:
    footprint = of(trace)
    return Scene(footprint.start, footprint.setup_command, footprint.check_command) if footprint else BARE


def save(trace: Trace, scene: Scene, work: Work) -> Footprint:
    stored = work.model_dump(mode="json", exclude_defaults=True)
    return Footprint.objects.create(
        trace=trace, start=scene.start, setup_command=scene.setup, check_command=scene.check, stored_work=stored
    )


def attach(access: Access, trace: Trace, scene: Scene, end: Folder) -> Footprint:
    """Give a trace that was made elsewhere the folder as it was before and after. Its check is taken to pass."""
    access.require(Permission.CAPTURE)
    if trace.source not in (Trace.Source.CAPTURED, Trace.Source.IMPORTED):
        raise Conflict(
            f"Pawl made trace {trace.pk} itself, so it takes no other folder. Record the task again with that folder."
        )
    work = _work_between(access.workspace, snapshots.tree_of(scene.start), snapshots.tree_of(end))
    if scene.check:
        work = work.model_copy(update={"check": Check(command=scene.check, exit_code=0)})
    with transaction.atomic():
        store.lock_for_change(trace)
        Footprint.objects.filter(trace=trace).delete()
        access.audit("trace.attach", f"trace {trace.pk}")
        return save(trace, scene, work)


def obstacle(trace: Trace, manifest: Manifest) -> str:
    """Why the trace cannot be replayed as it happened, and what to do; or ""."""
    if trace.source not in (Trace.Source.CAPTURED, Trace.Source.IMPORTED):
        return ""
    called = (call.name for message in trace.conversation for call in message.tool_calls)
    # A tool that the manifest classes is served from the cassette, whatever it is called.
    local = (
        tool for tool in called if tool in manifest.local or (tool in LOCAL_TOOLS and tool not in manifest.effects)
    )
    if (tool := next(local, None)) is None or of(trace):
        return ""
    return (
        f"This trace cannot be replayed: it used {one_line(tool, 60)} on files that Pawl never saw. Record the task "
        f"with its starting files: pawl record {trace.workspace.name} --input TEXT --files FOLDER"
    )


def mismatches(version: GoldenVersion, work: Work | None) -> list[comparing.Mismatch]:
    """How a replay's work differs from its golden's. A golden with no folder has nothing to differ from."""
    if work is None or (footprint := of(version.trace)) is None:
        return []
    read = Surveyor(version.golden.workspace).read
    return comparing.compare(footprint.work if version.exemplary else None, work, version.file_rules, read)


def breaks(trace: Trace, rules: Sequence[FileRule]) -> bool:
    """Whether a trace that went wrong fails its check, or touched a file that the rules protect."""
    footprint = of(trace)
    return bool(footprint and comparing.compare(None, footprint.work, rules, Surveyor(trace.workspace).read))


def proposed(trace: Trace, given: Sequence[FileRule]) -> Sequence[FileRule]:
    if (footprint := of(trace)) is None:
        return given
    has_judge = any(roles.setting_for(trace.workspace, role) for role in _JUDGES)
    read, day = partial(blobs.get, trace.workspace), f"{trace.created_at:%Y%m%d}"
    return proposing.propose(footprint.work, given, read, has_judge=has_judge, day=day)


def _work_between(workspace: Workspace, before: Tree, after: Tree) -> Work:
    def reader(tree: Tree) -> comparing.Read:
        return lambda path: blobs.get(workspace, tree.entries[path].value)

    inside = tuple(f"{repository}/" for repository in after.repositories)
    around = {folder for repository in inside for folder in folders_of(repository)}
    repositories = Tree({path: e for path, e in after.entries.items() if path in around or path.startswith(inside)})
    with tempfile.TemporaryDirectory(prefix="pawl-attach-") as scratch:
        root = snapshots.restore(workspace, repositories, Path(scratch)).root
        old_refs = history.refs_of(before, reader(before))
        return Surveyor(workspace).survey(before, old_refs, Scan(root, after), reader(before), reader(after))
