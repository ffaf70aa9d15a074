"""A `git` for the PATH of the processes under test, which can be held just before or just after it moves main."""

import fcntl
import os
import shlex
import shutil
from contextlib import contextmanager

from tests.threads import until

_SCRIPT = """#!/bin/sh
pause() {{
    trap={folder}/${{GIT_DIR##*/}}.$1
    if [ -e "$trap" ]; then : >"$trap.sprung"; flock "$trap" true; else sleep {dawdle}; fi
}}
case "$*" in
*"update-ref --no-deref refs/heads/main "*) pause before && {git} "$@" && pause after ;;
*) exec {git} "$@" ;;
esac
"""


class Traps:
    def __init__(self, folder, dawdle=0):
        """`dawdle` is how many seconds git waits at either point when no trap is set."""
        self.folder, self.path = folder, f"{folder}{os.pathsep}{os.environ['PATH']}"
        script = _SCRIPT.format(folder=shlex.quote(str(folder)), git=shlex.quote(shutil.which("git")), dawdle=dawdle)
        (folder / "git").write_text(script)
        (folder / "git").chmod(0o755)

    @contextmanager
    def set(self, tenant, point):
        """Yields a function that waits until git is caught. Leaving the block lets it go on."""
        trap = self.folder / f"{tenant.repository.name}.{point}"
        sprung = trap.with_name(f"{trap.name}.sprung")
        with trap.open("w") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            try:
                yield lambda: until(sprung.exists)
            finally:
                trap.unlink()
                sprung.unlink(missing_ok=True)
