"""A workspace's bare git repository.

There is no index and no working tree, so attributes, filters and ignore rules never touch a byte.
Reading and making commits need no lock; moving a ref does.
"""

import io
import os
import re
import tempfile
import time
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from skills import repository_lock
from skills.files import File, Files, check_files, check_path
from skills.git_command import GitError, Result, run_git
from workspaces.errors import Conflict, Invalid, NotFound
from workspaces.text import quoted

MAIN = "refs/heads/main"
LOCK_SECONDS = 120.0

# Narrower than git's own rule, which leaves room for options and for revision syntax such as :/text.
_NAME = re.compile(r"(?!.*(\.\.|\.lock(/|$)|\.(/|$)))\w[\w.+-]*(/\w[\w.+-]*)*", re.ASCII)
_SHA = re.compile(r"[0-9a-f]{40}")
_SCRATCH_REF = b"refs/pawl-scratch"


def is_name(text: str) -> bool:
    return len(text) <= 200 and _NAME.fullmatch(text) is not None


@dataclass(frozen=True)
class Author:
    name: str
    email: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Commit:
    sha: str
    author: Author
    when: datetime
    subject: str


class Repository:
    """Every method that takes a commit takes a sha or a ref, and raises NotFound if it names none."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).resolve()

    @classmethod
    def create(cls, path: str | os.PathLike[str], files: Files, author: Author, message: str) -> Self:
        """Makes a repository whose main holds the files. A failure leaves nothing at the path."""
        check_files(files)
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".new-") as scratch:
            draft = cls(Path(scratch) / "draft")
            run_git(Path(scratch), "init", "--bare", "--template=", "--initial-branch=main", "draft")
            with draft.lock():
                draft.move(MAIN, draft.commit(files, (), author, message), None)
            try:
                draft.path.rename(target)
            except OSError:
                if not target.exists():
                    raise
                raise Conflict(f"{target} already exists. Remove it or choose another name.") from None
        return cls(target)

    def lock(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """Shuts out other threads and processes. Raises Busy if one of them keeps it."""
        return repository_lock.holding(self.path, LOCK_SECONDS if wait else 0)

    def resolve(self, ref_or_sha: str) -> str | None:
        """The full sha of the commit that a ref or a sha names. Any other text gives None."""
        if not is_name(ref_or_sha):
            return None
        if sha := self._loose_commit(ref_or_sha):
            return sha
        found = self._git("rev-parse", "--verify", "--quiet", f"{ref_or_sha}^{{commit}}", ok=(0, 1))
        return found.text or None

    def tree_id(self, commit: str) -> str:
        """Equal for two commits exactly when they hold the same files."""
        return self._git("rev-parse", "--verify", f"{self._existing(commit)}^{{tree}}").text

    def read(self, commit: str) -> Files:
        listing = self._git("ls-tree", "-r", "-z", self._existing(commit)).output
        entries = []
        for row in listing.split(b"\0")[:-1]:
            details, _, path = row.partition(b"\t")
            mode, kind, sha = details.split()
            if kind == b"blob":
                entries.append((path.decode(), sha, mode == b"100755"))
        blobs = self.blobs({sha for _, sha, _ in entries})
        return {path: File(blobs[sha], executable) for path, sha, executable in entries}

    def commit(self, files: Files, parents: Sequence[str], author: Author, message: str) -> str:
        """Stores a commit that holds exactly these files and returns its sha. No ref moves."""
        check_files(files)
        shas = dict.fromkeys(self._existing(parent) for parent in parents)
        return self._import(_import_stream([b"deleteall"], files, list(shas), author, message))

    def amend(self, parent: str, files: Files, deleted: Sequence[str], author: Author, message: str) -> str:
        """Like `commit`, but all that the parent holds at other paths stays as it is."""
        deletions = [b"D %b" % _path(path) for path in deleted]
        return self._import(_import_stream(deletions, files, [self._existing(parent)], author, message))

    def trees(self, commit: str, limit: int) -> dict[str, str]:
        """The `tree_id` of each commit in first-parent history, newest first."""
        listed = self._git("log", "--first-parent", "--format=%H %T", f"--max-count={limit}", self._existing(commit))
        return dict(line.split() for line in listed.text.splitlines())

    def move(self, ref: str, new: str, old: str | None) -> bool:
        """Points the ref at `new` if it is at the sha `old` (None: if it does not exist). False if not."""
        mutex = repository_lock.descriptor(self.path)
        if not (ref.startswith("refs/") and is_name(ref)):
            raise Invalid(f"{quoted(ref)} is not a ref name. Write it like {MAIN}.")
        target = self._existing(new)
        if self.resolve(ref) != old:
            return False
        # Git outlives a caller that is killed. With the lock in its hands, nobody reads the ref until it is done.
        run_git(self.path, "update-ref", "--no-deref", ref, target, old or "", bare=True, inherits=[mutex])
        return True

    def is_ancestor(self, a: str, b: str) -> bool:
        """Whether `b` is `a` or descends from it."""
        result = self._git("merge-base", "--is-ancestor", self._existing(a), self._existing(b), ok=(0, 1))
        return result.status == 0

    def log(self, commit: str, path: str | None = None, limit: int = 50) -> list[Commit]:
        """First-parent history, newest first. With a file or folder, only the commits that changed it."""
        output = self._git(
            *("log", "--first-parent", "-z", "--format=%H%x00%an%x00%ae%x00%at%x00%s"),
            f"--max-count={min(max(limit, 0), 2**31 - 1)}",
            *(self._existing(commit), "--", *([check_path(path)] if path else [])),
        ).output
        fields = output.decode(errors="replace").split("\0")[:-1]
        rows = (fields[start : start + 5] for start in range(0, len(fields), 5))
        return [
            Commit(sha, Author(name, email), datetime.fromtimestamp(int(when), UTC), subject)
            for sha, name, email, when, subject in rows
        ]

    def _existing(self, commit: str) -> str:
        sha = self.resolve(commit)
        if sha is None:
            raise NotFound(f"This workspace has no commit {quoted(commit)}.")
        return sha

    def _loose_commit(self, name: str) -> str | None:
        """Until git packs them, a ref and a commit are a file each. Reading those spares two of three processes."""
        with suppress(OSError, ValueError, zlib.error):
            sha = (self.path / name).read_text().rstrip() if name.startswith("refs/") else name
            if _SHA.fullmatch(sha):
                with (self.path / "objects" / sha[:2] / sha[2:]).open("rb") as stored:
                    if zlib.decompressobj().decompress(stored.read(1024), 7) == b"commit ":
                        return sha
        return None

    def blobs(self, shas: set[bytes]) -> dict[bytes, bytes]:
        request = b"".join(sha + b"\n" for sha in shas)
        stream = io.BytesIO(self._git("cat-file", "--batch", "--buffer", stdin=request).output)
        blobs = {}
        while header := stream.readline():
            if header.endswith(b" missing\n"):
                raise GitError(f"The repository at {self.path} is damaged: {header.decode().strip()}")
            sha, _, size = header.split()
            blobs[sha] = stream.read(int(size))
            stream.read(1)
        return blobs

    def _import(self, stream: Iterator[bytes]) -> str:
        return self._git("fast-import", "--quiet", "--done", stdin=b"".join(stream)).text

    def _git(self, *arguments: str, stdin: bytes = b"", ok: Container[int] = (0,)) -> Result:
        return run_git(self.path, *arguments, bare=True, stdin=stdin, ok=ok)


def _path(path: str) -> bytes:
    return b'"%b"' % path.replace('"', '\\"').encode()


def _import_stream(
    deletions: list[bytes], files: Files, parents: list[str], author: Author, message: str
) -> Iterator[bytes]:
    """One commit in the language of git-fast-import(1), which stores any number of files in one process."""
    name, email = (re.sub(r"[<>\x00-\x1f]", " ", part).strip() for part in (author.name, author.email))
    identity = f"{name or 'Unknown'} <{email}> {int(time.time())} +0000".encode(errors="replace")
    text = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
    yield b"commit %b\nmark :1\ncommitter %b\ndata %d\n%b\n" % (_SCRATCH_REF, identity, len(text), text)
    for index, parent in enumerate(parents):
        yield b"%b %b\n" % (b"merge" if index else b"from", parent.encode())
    yield from (deletion + b"\n" for deletion in deletions)
    for path, file in files.items():
        mode = b"100755" if file.executable else b"100644"
        yield b"M %b inline %b\ndata %d\n" % (mode, _path(path), len(file.data))
        yield file.data
        yield b"\n"
    # A commit must be made on some ref; one that is reset before the end is never written.
    yield b"\nget-mark :1\nreset %b\n\ndone\n" % _SCRATCH_REF
