"""Each workspace's repository: making one, and finding it again."""

import re
import shutil
from functools import lru_cache
from pathlib import Path

from django.conf import settings
from django.db import IntegrityError, transaction

from skills import diffs
from skills.contents import Contents
from skills.files import File, Files
from skills.manifest import load_manifest
from skills.repository import MAIN, Author, Repository
from workspaces.access import Access, Actor
from workspaces.errors import Conflict, Invalid, NotFound
from workspaces.models import Role, Workspace

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def create_workspace(actor: Actor, name: str, files: Files) -> Access:
    """A workspace whose main holds the files, with its maker as admin. A failure leaves nothing behind."""
    user = actor.account("create workspaces")
    check_name(name)
    if not files:
        raise Invalid("There are no files to make a workspace from. Give a folder with a skill or a prompt.")
    load_manifest(files)
    workspace = Workspace(name=name)
    repository = Repository.create(_path(workspace), files, author_of(actor), f"Create {name}")
    try:
        with transaction.atomic():
            workspace.save()
            workspace.members.create(user=user, role=Role.ADMIN)
            actor.audit("workspace.create", name, workspace)
    except IntegrityError:
        shutil.rmtree(repository.path)
        raise Conflict(f"A workspace named {name!r} already exists. Choose another name.") from None
    return Access(workspace, actor)


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise Invalid(
            f"{name[:80]!r} cannot name a workspace. Use up to 64 letters, digits, dots, hyphens and "
            "underscores, starting with a letter or digit."
        )


def repository_of(workspace: Workspace) -> Repository:
    return Repository(_path(workspace))


def commit_of(workspace: Workspace, name: str = MAIN) -> str:
    commit = repository_of(workspace).resolve(name)
    if commit is None:
        raise NotFound(f"{workspace} has no commit {name[:80]!r}.")
    return commit


def contents_of(workspace: Workspace, commit: str | None = None) -> Contents:
    """The contents at a full sha, or on main."""
    return _read(_path(workspace), commit or commit_of(workspace))


def file_at(workspace: Workspace, commit: str, path: str) -> File:
    file = contents_of(workspace, commit).files.get(path)
    if file is None:
        raise NotFound(f"{workspace} has no file {path[:200]!r} at {commit[:8]}.")
    return file


def diff_at(workspace: Workspace, commit: str) -> list[diffs.FileDiff]:
    """What a commit changed from its first parent."""
    parent = repository_of(workspace).log(commit, limit=2)[1:]
    before = contents_of(workspace, parent[0].sha).files if parent else {}
    return diffs.diff(before, contents_of(workspace, commit).files)


def author_of(actor: Actor) -> Author:
    return Author(actor.name, (actor.user and actor.user.email) or "pawl@localhost")


def _path(workspace: Workspace) -> Path:
    return Path(settings.PAWL_REPOSITORIES) / f"{workspace.key}.git"


@lru_cache(maxsize=8)
def _read(path: Path, commit: str) -> Contents:
    return Contents(Repository(path).read(commit))
