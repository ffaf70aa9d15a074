"""A worker process to run commands in, and the folders that belong to its user."""

import functools
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import replace
from pathlib import Path

from runtime.sandbox import Command, Options
from tests.data import ROOT, unavailable

NOBODY = 65534
SECRET = "sk-not-for-commands"
HERE = Path(__file__).parent


def install(folder):
    """Copy the sandbox and the stand-in engines to where any user can read them."""
    shutil.copytree(ROOT / "runtime" / "sandbox", folder / "runtime" / "sandbox")
    shutil.copy(HERE / "worker.py", folder)
    (folder / "bin").mkdir()
    # The only PATH a worker gets, so that no test can meet a real engine.
    if bwrap := shutil.which("bwrap"):
        (folder / "bin" / "bwrap").symlink_to(bwrap)
    for engine in ("docker", "podman"):
        (folder / "bin" / engine).write_text("#!/usr/bin/python3 -IS\n" + (HERE / "engine.py").read_text())
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755)


@functools.cache
def python_for(user):
    for python in (sys.executable, "/usr/bin/python3"):
        try:
            subprocess.run([python, "-c", "import tomllib"], user=user, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            continue
        return python
    return unavailable("no Python 3.11 that an ordinary user can run")


class Machine:
    def __init__(self, installed, kind, as_root, *, flags=(), python=None, path=None):
        if as_root and os.geteuid() != 0:
            unavailable("needs root")
        self.kind, self.as_root = kind, as_root
        self.user = NOBODY if os.geteuid() == 0 and not as_root else None
        self.python = str(python or python_for(self.user))
        self.home = Path(tempfile.mkdtemp(prefix="pawl-test-")).resolve()
        self.home.chmod(0o755)
        self.give(self.home)
        self.engine_log = self.home / "engine.log"
        self.process = subprocess.Popen(
            [self.python, str(installed / "worker.py"), *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": str(path or installed / "bin"), "KEY": SECRET, "ENGINE_LOG": str(self.engine_log)},
            user=self.user,
            group=self.user,
            extra_groups=None if self.user is None else [],
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()
        shutil.rmtree(self.home)

    def give(self, path):
        if self.user is not None:
            os.lchown(path, self.user, self.user)
        return path

    def folder(self, files=(), *, mode=0o700, inside=None, prefix="folder"):
        folder = Path(tempfile.mkdtemp(dir=inside or self.home, prefix=prefix))
        for name, text in dict(files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        for path in (folder, *folder.rglob("*")):
            self.give(path).chmod(mode)
        return folder

    def command(self, *argv, root=None, **fields):
        root = root or self.folder()
        return Command(tuple(map(str, argv)), root, root, **fields)

    def shell(self, script, *arguments, **fields):
        return self.command("sh", "-c", script, "sh", *arguments, **fields)

    def script(self, source, *arguments, **fields):
        return self.command("python3", "-S", "-c", textwrap.dedent(source), *arguments, **fields)

    def start(self, *commands, **options):
        pickle.dump((replace(Options(kind=self.kind), **options), commands), self.process.stdin)
        self.process.stdin.flush()

    def finish(self):
        answer = pickle.load(self.process.stdout)
        if isinstance(answer, Exception):
            raise answer
        self.found, results = answer
        return results

    def run_all(self, *commands, **options):
        self.start(*commands, **options)
        return self.finish()

    def run(self, command, **options):
        return self.run_all(command, **options)[0]

    def output(self, command, **options):
        result = self.run(command, **options)
        assert (result.exit_code, result.exceeded) == (0, None), result
        return result.stdout.decode().strip()


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
