import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from runtime.sandbox import Command, Result, SandboxError
from runtime.sandbox.landlock import GIT_VARIABLES

from .machine import SECRET


def test_a_command_gets_its_input_and_reports_both_outputs_and_its_exit_code(machine):
    command = machine.shell("cat; echo trouble > /dev/stderr; exit 3", stdin=b"\x00caf\xc3\xa9")
    assert machine.run(command) == Result(3, b"\x00caf\xc3\xa9", b"trouble\n", None)


def test_large_input_passes_whole_and_may_be_ignored(machine):
    data = os.urandom(3_000_000)
    read, ignored = machine.run_all(machine.command("cat", stdin=data), machine.command("true", stdin=data))
    assert read.stdout == data
    assert ignored.exit_code == 0


def test_a_program_that_cannot_run_is_the_commands_own_failure(machine):
    results = machine.run_all(
        machine.command("no-such-program"),
        machine.command("./notes", root=machine.folder({"notes": "not a program"})),
        machine.command("echo", "nul\0byte"),
        machine.shell("kill -TERM $$"),
    )
    assert [result.exit_code for result in results] == [127, 126, 126, 143]
    assert results[0].stderr == b"no-such-program: command not found\n"


def test_a_python_agent_runs_in_its_folder_and_its_files_come_back_to_the_caller(machine):
    root = machine.folder({"work/agent.py": "open('answer', 'w').write('42')"}, prefix='odd, "name" é')
    machine.output(replace(machine.command("python3", "agent.py", root=root), cwd=root / "work"))
    assert (root / "work" / "answer").read_text() == "42"
    assert {path.lstat().st_uid for path in (root, *root.rglob("*"))} == {machine.home.stat().st_uid}


def test_git_works(machine):
    script = """
        git init -qb main; : > file; git add file
        git -c user.name=A -c user.email=a@example.com commit -qm First; git log
    """
    result = machine.run(machine.shell(script))
    assert (result.stdout.split()[-1:], result.stderr) == ([b"First"], b"")


def test_a_root_reached_through_a_link_has_the_same_path_inside(machine):
    real = machine.folder(inside=machine.folder())
    link = machine.folder(mode=0o755) / "link"
    link.symlink_to(real.parent)
    machine.output(machine.shell('echo hello > "$HOME/file"', root=link / real.name))
    assert (real / ".home" / "file").read_text() == "hello\n"


def test_the_environment_is_clean(machine):
    command = machine.command("env", env={"PAWL_WORKDIR": "here"})
    output = machine.output(command)
    seen = dict(line.split("=", 1) for line in output.splitlines())
    assert set(seen) - set(GIT_VARIABLES) == {"PATH", "HOME", "TMPDIR", "LANG", "USER", "PAWL_WORKDIR"}
    assert {Path(seen["HOME"]).parent, Path(seen["TMPDIR"]).parent} == {command.root}
    assert SECRET not in output


def test_only_the_standard_streams_are_open(machine):
    assert machine.output(machine.shell("ls /proc/$$/fd; true")).split() == ["0", "1", "2"]


def test_a_command_has_no_privileges(machine):
    lines = machine.output(machine.command("cat", "/proc/self/status")).splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]
    assert int(status["CapPrm"][0], 16) == 0
    assert status["NoNewPrivs"] == ["1"]


def test_pawls_own_python_is_the_one_inside(machine):
    expected = "/usr/bin/python3" if machine.kind == "docker" else machine.python
    source = "import sqlite3, sys; print(sys.executable)"
    by_name = machine.output(machine.command("python3", "-c", source))
    assert Path(by_name).parent == Path(expected).parent
    if expected == sys.executable:
        assert machine.output(machine.command(expected, "-c", "import pytest; print('found')")) == "found"


def test_a_missing_folder_is_the_sandboxs_fault(machine):
    command = machine.command("true")
    with pytest.raises(SandboxError, match="gone"):
        machine.run(replace(command, cwd=command.root / "gone"))
    with pytest.raises(SandboxError, match="gone"):
        machine.run(machine.command("true", root=command.root / "gone"))


@pytest.mark.parametrize(
    ("argv", "cwd", "message"),
    [((), "/a", "needs a program"), (("x",), "/a/../b", "outside"), (("x",), "a", "absolute")],
)
def test_a_malformed_command_is_rejected(argv, cwd, message):
    with pytest.raises(ValueError, match=message):
        Command(argv, Path("/a"), Path(cwd))
