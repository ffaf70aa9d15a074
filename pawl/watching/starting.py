"""Taking a folder on: being its only watcher, and finding its place in the workspace and in main's history."""

import fcntl
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pawl.watching.journal import WAITING, Journal, Standing, Terms, version_of
from pawl.watching.scanning import Scanner
from pawl.watching.server import Server
from skills.files import Files, check_path, folders_of, is_manifest
from workspaces.errors import Conflict, Invalid
from workspaces.text import plural

COMMITS_TRIED = 20
MOST_STRANGERS = 20


@contextmanager
def alone_with(root: Path, journal: Journal) -> Iterator[None]:
    """Lock the folder itself, which writes nothing and binds watchers of any user. The system frees a dead one's."""
    if not root.is_dir():
        raise Invalid(f"{root} is not a folder. Give the folder that holds the agent's files.")
    if journal.path.is_relative_to(root):
        raise Invalid(f"The journal, {journal.path}, would lie inside {root}. Set PAWL_HOME to a folder outside it.")
    journal.prepare()
    wanted = {root: fcntl.LOCK_EX, journal.path: fcntl.LOCK_EX} | dict.fromkeys(root.parents, fcntl.LOCK_SH)
    with ExitStack() as held:
        for folder, kind in wanted.items():
            with suppress(OSError):  # Not every file system has locks, nor is every folder above readable.
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                try:
                    fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise Conflict(
                        f"Another `pawl watch` has {root}, or a folder in or around it. Stop that one first."
                    ) from None
        yield


def standing_for(
    scanner: Scanner,
    journal: Journal,
    server: Server,
    say: Callable[..., None],
    *,
    workspace: str,
    path: str | None,
    observe: bool,
) -> Standing:
    """Go on from where the last watcher stopped, which needs no server; or on new terms, start afresh."""
    if path is not None:
        path = "" if path.strip("/") in ("", ".") else check_path(path.removeprefix("./").strip("/"))
    last = journal.standing()
    if last:
        if last.terms == Terms(workspace=workspace, path=last.terms.path if path is None else path, observe=observe):
            return last
        unsent = any(write.state == WAITING for write in journal.writes(last.first, last.writes))
        if not last.terms.observe and (last.swaps or unsent):
            raise Conflict(
                f"The last watcher of this folder left work undone. Let it finish first: "
                f"pawl watch {last.terms.workspace} {scanner.root}"
            )
    scan, commits = scanner.scan(), server.history(COMMITS_TRIED)
    main = server.files(commits[0])
    path = _place_of(scan.versions, main, workspace) if path is None else path
    if path in main or not main.keys().isdisjoint(folders_of(path)):
        raise Invalid(f"{path} is not a folder of {workspace}: there is a file in its way. Give another --path.")

    def differences(commit: str) -> int:
        files = part(server.files(commit), path)
        return sum(name not in files or version_of(files[name]) != found for name, found in scan.versions.items())

    # A folder that is merely behind must not be taken for an edit that undoes what has merged since.
    nearest = commits[0] if not differences(commits[0]) else min(commits, key=differences)
    if count := differences(nearest):
        fate = "are judged as a dry run" if observe else "are journalled and submitted, and return if the edit merges"
        say("differs", f"The folder differs from main in {plural(count, 'file')}. The differences {fate}.", files=count)
    base = journal.tree(nearest, part(server.files(nearest), path))
    seen = {name: version for name, version in base.files.items() if name in scan.versions}
    if observe:  # What the folder never had, it has not deleted.
        base.files = dict(seen)
    writes = last.writes if last else 0
    standing = Standing(
        terms=Terms(workspace=workspace, path=path, observe=observe),
        base=base,
        main=journal.tree(commits[0], part(main, path)),
        seen=seen,
        first=writes + 1,
        writes=writes,
    )
    journal.save(standing)
    return standing


def part(files: Files, path: str) -> Files:
    prefix = f"{path}/" if path else ""
    return {name.removeprefix(prefix): file for name, file in files.items() if name.startswith(prefix)}


def _place_of(names: Collection[str], main: Files, workspace: str) -> str:
    """The folder of the workspace with the most files in common."""
    if not names:
        return "skills" if part(main, "skills") else ""
    shared = Counter(
        folder for path in main for folder in (*folders_of(path), "") if path[len(folder) :].lstrip("/") in names
    )
    most = max(shared.values(), default=0)
    best = [""] if any(map(is_manifest, names)) else [folder for folder, count in shared.items() if count == most]
    # A README in common does not make it the agent's folder, and all else in it would be taken out.
    if not most or len(names) - most > max(most, MOST_STRANGERS):
        problem = f"has {most:,} of its {plural(len(names), 'file')} in common with"
    elif len(best) > 1:
        problem = "fits several places in"
    else:
        return best[0]
    raise Invalid(
        f"The folder {problem} {workspace}, so nothing was touched. If it is the right folder, "
        "say where it belongs: --path skills, or --path . for the top."
    )
