"""A server whose home is a small tmpfs, mounted in a namespace that nothing else on the machine can see."""

import errno
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from bench.site import Site
from tests.data import unavailable

_NAMESPACES = ["--user", "--mount"]
_MOUNT = 'mount -t tmpfs -o size=48m,mode=700 pawl "$0" && echo mounted && exec cat'


class SiteOnSmallDisk(Site):
    """If this machine allows no namespace, it is a plain site, and only `full` is unavailable."""

    def __init__(self, stack, folder, env):
        self._entering = []
        seen = folder
        if shutil.which("unshare"):
            command = ["unshare", *_NAMESPACES, "--map-root-user", "sh", "-c", _MOUNT, folder]
            keeper = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            if keeper.stdout.readline():
                self._entering = ["nsenter", f"--target={keeper.pid}", *_NAMESPACES, "--preserve-credentials"]
                seen = Path(f"/proc/{keeper.pid}/root{folder}")
        (seen / "server.log").symlink_to(folder.with_suffix(".log"))  # So that it outlasts the mount.
        super().__init__(seen, env={**env, "HOME": str(folder), "PAWL_HOME": str(folder)})

    def command(self, *arguments):
        return [*self._entering, *super().command(*arguments)]

    @contextmanager
    def full(self, but=0):
        """Take all the space, or all but so many bytes."""
        if not self._entering:
            unavailable("a filesystem of the test's own needs user namespaces")
        ballast = self.home / "ballast"
        try:
            with ballast.open("wb", buffering=0) as file:
                try:
                    while True:
                        file.write(bytes(2**20))
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                file.truncate(file.tell() - but)
            yield
        finally:
            ballast.unlink()
