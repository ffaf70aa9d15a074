import os
import signal
import uuid
from pathlib import Path

import pytest

from runtime.sandbox import Limits, SandboxError
from runtime.sandbox.inside import family, kernel, ruleset

from .machine import Machine, eventually

# Leaves a process behind in a session of its own, marked by "$1", and waits for the test.
DAEMON = """
    (setsid sh -c ': > started; sleep 20; :' "$1" &)
    until [ -e go ]; do sleep 0.01; done
"""


def marked(mark):
    pids = [int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit()]
    return [pid for pid in pids if mark.encode() in kernel.read(f"/proc/{pid}/cmdline")]


@pytest.fixture
def mark():
    return uuid.uuid4().hex


def start_daemon(machine, mark):
    command = machine.shell(DAEMON, mark, limits=Limits(seconds=30))
    machine.start(command)
    eventually((command.root / "started").exists)
    assert len(marked(mark)) >= 2
    return command.root


def test_nothing_outlives_a_command_that_ends(machine, mark):
    root = start_daemon(machine, mark)
    (root / "go").touch()
    assert machine.finish()[0].exit_code == 0
    assert marked(mark) == []


def test_a_check_that_raises_kills_everything_and_propagates(machine, mark):
    root = start_daemon(machine, mark)
    (root / "cancel").touch()
    with pytest.raises(InterruptedError, match="cancelled"):
        machine.finish()
    assert marked(mark) == []
    assert root.stat().st_uid == machine.home.stat().st_uid


def test_nothing_outlives_a_killed_worker(machine, installed, mark):
    with Machine(installed, machine.kind, machine.as_root) as doomed:
        start_daemon(doomed, mark)
        doomed.process.kill()
        eventually(lambda: marked(mark) == [])


def test_a_killed_supervisor_is_the_sandboxs_fault(machine, mark):
    command = machine.script("import time; open('started', 'w'); time.sleep(20)", mark)
    machine.start(command)
    eventually((command.root / "started").exists)
    [pid] = marked(mark)
    supervisor = int(kernel.read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[1])
    assert b"inside.supervisor" in kernel.read(f"/proc/{supervisor}/cmdline")
    os.kill(supervisor, signal.SIGKILL)
    with pytest.raises(SandboxError, match="broke"):
        machine.finish()
    eventually(lambda: marked(mark) == [])


def test_the_worker_and_other_commands_can_be_neither_read_nor_signalled(machine, installed, mark):
    source = """
        import os, resource, sys
        for pid in map(int, sys.argv[1:]):
            for name, attempt in {
                "environment": lambda: open(f"/proc/{pid}/environ").read(),
                "memory": lambda: open(f"/proc/{pid}/mem"),
                "folder": lambda: os.listdir(f"/proc/{pid}/cwd"),
                "limits": lambda: resource.prlimit(pid, resource.RLIMIT_CORE),
                "signal": lambda: os.kill(pid, 0),
            }.items():
                try:
                    attempt()
                    print(name)
                except OSError:
                    pass
    """
    with Machine(installed, machine.kind, machine.as_root) as other:
        root = start_daemon(other, mark)
        reached = set(machine.output(machine.script(source, machine.process.pid, *marked(mark))).split())
        (root / "go").touch()
    admitted = machine.kind == "landlock" and not machine.as_root and ruleset.version() < ruleset.SIGNALS
    assert reached == ({"signal"} if admitted else set())


def test_a_command_cannot_read_its_supervisor(machine):
    result = machine.run(machine.shell("cat /proc/$PPID/environ || readlink /proc/$PPID/fd/0 || echo refused"))
    assert result.stdout == b"refused\n"


def test_descendants_are_found_on_a_kernel_that_does_not_list_children(installed, monkeypatch):
    monkeypatch.setattr(family, "KERNEL_LISTS_CHILDREN", False)
    with Machine(installed, "none", as_root=False) as machine:
        assert machine.process.pid in family.descendants()
