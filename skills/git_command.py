"""Running git on files and repositories of Pawl's own: cut off from the machine's settings, and within a time limit."""

import errno
import os
import shutil
import signal
import subprocess
from collections.abc import Collection, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from git import Git

TIMEOUT_SECONDS = 120.0

_NEARLY_FULL = 2**16
_ENVIRONMENT = {
    "HOME": os.devnull,  # Before 2.32, git has no other way to be kept from ~/.gitconfig.
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    # On macOS, git would otherwise take two spellings of a name for one.
    "core.ignoreCase=false",
    "core.precomposeUnicode=false",
    # The database names commits, so they must survive a power cut as its rows do.
    "core.fsync=objects,reference",
)


class GitError(Exception):
    """Git failed or hung. That is a fault of Pawl or of its machine, never of the user's input."""


@dataclass(frozen=True)
class Result:
    status: int
    output: bytes

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").strip()


def run_git(
    folder: Path,
    *arguments: str,
    bare: bool = False,
    stdin: bytes = b"",
    ok: Container[int] = (0,),
    variables: Mapping[str, str] | None = None,
    inherits: Collection[int] = (),
    seconds: float | None = None,
) -> Result:
    """Runs git in a scratch folder, or on a bare repository. An exit status outside `ok` is a GitError."""
    folder, seconds = folder.resolve(), seconds or TIMEOUT_SECONDS
    environment = {
        **_ENVIRONMENT,
        **(variables or {}),
        "PATH": os.environ.get("PATH", os.defpath),
        # Either one stops git from finding a repository that happens to lie around the folder.
        **({"GIT_DIR": str(folder)} if bare else {"GIT_CEILING_DIRECTORIES": str(folder.parent)}),
    }
    # GitPython only adds to the inherited environment; `env -u` takes the rest away, with no value on show in `ps`.
    command = ["env", *(f"-u{name}" for name in list(os.environ) if name and name not in environment)]
    command += [Git.GIT_PYTHON_GIT_EXECUTABLE or "git", *(f for s in _SETTINGS for f in ("-c", s))]
    started = Git(folder).execute(
        [*command, *arguments],
        as_process=True,
        env=environment,
        istream=subprocess.PIPE,
        start_new_session=True,
        pass_fds=inherits,
    )
    assert started.proc is not None
    with started.proc as process:
        try:
            output, errors = process.communicate(stdin, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise GitError(f"git {arguments[0]} did not finish in {seconds:g} seconds") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # The group, as git starts helpers of its own.
    if process.returncode not in ok:
        reason = errors.decode(errors="replace").strip()[:2000]
        # On a full disk, git may say only that it could not write.
        if folder.is_dir() and shutil.disk_usage(folder).free < _NEARLY_FULL:
            reason += f" ({os.strerror(errno.ENOSPC)})"
        raise GitError(f"git {arguments[0]} failed with status {process.returncode}: {reason}")
    return Result(process.returncode, output)
