"""Git repositories, as a list of refs and a pack of objects."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from operations.archives import tables
from operations.archives.container import Damaged, Reader, Writer
from skills.git_command import GitError, run_git
from skills.repository import MAIN, Repository
from workspaces.errors import Conflict

_REFS = re.compile(r"(?:[0-9a-f]{40,64} refs/\S+\n)+")
_ATTEMPTS = 5
_git = partial(run_git, bare=True, seconds=24 * 3600)
"""For the steps that read a whole history. However long that is, it must be possible to bring it back."""


@contextmanager
def frozen(find: Callable[[], list[Repository]]) -> Iterator[dict[Path, str]]:
    """A snapshot of the database, and the refs that the repositories which `find` reads from it had just then.

    A merge holds its repository's lock from its intent to its last row, so none is caught half done. The locks
    are held only while the refs are read. Objects and stored files never change, and are written before the rows
    that name them, so it is enough to copy those afterwards.
    """
    for _ in range(_ATTEMPTS):
        with ExitStack() as locks:
            paths = sorted(repository.path for repository in find())
            for path in paths:
                locks.enter_context(Repository(path).lock())
            with tables.snapshot():
                if paths == sorted(repository.path for repository in find()):
                    refs = {path: refs_of(path) for path in paths}
                    locks.close()
                    yield refs
                    return
    raise Conflict("Workspaces kept being made or deleted while the copy began. Try again.")


def refs_of(path: Path) -> str:
    return run_git(path, "for-each-ref", "--format=%(objectname) %(refname)", bare=True).text + "\n"


def dump(writer: Writer, path: Path, refs: str) -> None:
    """Every object, since rows may name commits that no ref reaches."""
    writer.add_text(f"repositories/{path.name}/refs", refs)
    objects = _git(path, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").output
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".pack-") as scratch:
        name = _git(path, "pack-objects", "--quiet", "--window=0", f"{scratch}/all", stdin=objects).text
        with Path(scratch, f"all-{name}.pack").open("rb") as pack:
            writer.add(f"repositories/{path.name}/pack", pack)


def saved_refs(archive: Reader, name: str) -> str:
    refs = archive.text(f"repositories/{name}/refs")
    if not _REFS.fullmatch(refs) or f" {MAIN}\n" not in refs:
        raise Damaged(f"the refs of {name} cannot be read")
    return refs


def load(archive: Reader, name: str, target: Path) -> None:
    """A failure leaves nothing at `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".new-") as scratch:
        run_git(Path(scratch), "init", "--bare", "--template=", "--initial-branch=main", "draft")
        draft = Path(scratch, "draft")
        path = draft / "objects/pack/pack-all.pack"
        with archive.open(f"repositories/{name}/pack") as source, path.open("wb") as pack:
            shutil.copyfileobj(source, pack)
        (draft / "packed-refs").write_text(saved_refs(archive, name), encoding="utf-8")
        try:
            _git(draft, "index-pack", str(path))
            _git(draft, "rev-list", "--quiet", "--objects", "--all")
        except GitError as error:
            raise Damaged(error) from None
        draft.rename(target)
