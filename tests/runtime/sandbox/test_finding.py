import json
import shutil
import subprocess

import pytest

from runtime.sandbox import Limits, Options, SandboxError, SandboxUnavailable, find
from runtime.sandbox.landlock import gaps
from tests.data import unavailable

from .machine import NOBODY, Machine, python_for

either_user = pytest.mark.parametrize("as_root", [True, False], ids=["root", "user"])


def require(machine):
    try:
        machine.run_all()
    except SandboxUnavailable as error:
        unavailable(str(error))


@pytest.mark.parametrize(("kind", "message"), [("none", "refused"), ("chroot", "Choose one of: auto")])
def test_none_and_unknown_kinds_refuse(kind, message):
    with pytest.raises(SandboxUnavailable, match=message):
        find(Options(kind=kind))


def test_auto_prefers_bubblewrap(installed):
    with Machine(installed, "bubblewrap", as_root=False) as machine:
        require(machine)
        machine.run_all(kind="auto")
        assert machine.found == "bubblewrap"


@either_user
def test_auto_falls_back_to_landlock_where_namespaces_are_closed(installed, as_root):
    with Machine(installed, "landlock", as_root, flags=["--no-namespaces"]) as machine:
        require(machine)
        # Pawl's interpreter may be out of the command's reach here, and the system's then stands in.
        for python in ("python3", machine.python):
            assert machine.output(machine.command(python, "-c", "print(6 * 7)"), kind="auto") == "42"
        assert machine.found == "landlock"
        with pytest.raises(SandboxUnavailable, match=r"(?s)bubblewrap: .*bwrap: .*allow unprivileged user"):
            machine.run_all(kind="bubblewrap")


def test_root_that_cannot_mount_explains_a_scratch_folder_that_others_cannot_reach(installed):
    with Machine(installed, "landlock", as_root=True, flags=["--no-namespaces"]) as machine:
        require(machine)
        with pytest.raises(SandboxError, match="keep scratch folders where others may pass"):
            machine.run(machine.command("true", root=machine.folder(inside=machine.folder())))


def test_with_no_sandbox_each_cause_and_remedy_is_given(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.platform", "darwin")
    with pytest.raises(SandboxUnavailable) as refusal:
        find(Options(image="agents:1"))
    assert str(refusal.value).splitlines()[1:] == [
        "- bubblewrap: it needs Linux. On Linux, install bubblewrap 0.5 or newer and allow unprivileged "
        "user namespaces.",
        "- landlock: it needs Linux. Use Linux 5.13 or newer with Landlock enabled; in a container, allow "
        "its system calls.",
        "- docker: docker is not on PATH. Install and start Docker, then run `docker pull agents:1`.",
        "- podman: podman is not on PATH. Install and start Podman, then run `podman pull agents:1`.",
    ]


def test_success_is_remembered_and_failure_is_not(installed):
    with Machine(installed, "docker", as_root=False) as machine:
        require(machine)
        programs = machine.folder()
        with Machine(installed, "docker", as_root=False, path=programs) as bare:
            with pytest.raises(SandboxUnavailable, match="not on PATH"):
                bare.run_all()
            shutil.copytree(installed / "bin", programs, symlinks=True, dirs_exist_ok=True)
            bare.run_all()
            bare.run_all()
            assert len(bare.engine_log.read_text().splitlines()) == 1


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
@either_user
def test_an_interpreter_in_a_private_unusual_place_works(installed, kind, as_root):
    with Machine(installed, kind, as_root) as machine:
        require(machine)
        private = machine.folder({"token": "secret"}, mode=0o700)
        venv = private / "odd place"
        subprocess.run([python_for(machine.user), "-m", "venv", "--without-pip", venv], check=True, umask=0o022)
        with Machine(installed, kind, as_root, python=venv / "bin" / "python") as odd:
            source = "import sys; print(sys.prefix, flush=True); open(sys.argv[1])"
            result = odd.run(odd.command("python3", "-c", source, private / "token"))
        assert (result.exit_code, result.stdout.decode()) == (1, f"{venv}\n")


@pytest.mark.parametrize("engine", ["docker", "podman"])
@either_user
def test_a_container_is_asked_for_isolation_and_told_no_secret(installed, engine, as_root):
    with Machine(installed, engine, as_root) as machine:
        require(machine)
        limits = Limits(memory_bytes=128 << 20, processes=10)
        command = machine.shell("echo $TOKEN", env={"TOKEN": "rollout-token"}, limits=limits)
        assert machine.output(command) == "rollout-token"
        asked = json.loads(machine.engine_log.read_text().splitlines()[-1])
    assert {"--rm", "--network=none", "--read-only", "--cap-drop=ALL", "--pull=never"} <= set(asked)
    assert {"--security-opt=no-new-privileges", f"--memory={256 << 20}", "--pids-limit=22"} <= set(asked)
    assert ("--userns=keep-id" in asked) == (engine == "podman" and not as_root)
    assert not as_root or f"--user={NOBODY}:{NOBODY}" in asked
    assert "rollout-token" not in str(asked)


def test_a_failed_container_is_removed_and_the_engines_words_are_passed_on(installed):
    with Machine(installed, "docker", as_root=False) as machine:
        require(machine)
        with pytest.raises(SandboxUnavailable, match=r"No such image: absent:1.*`docker pull absent:1`"):
            machine.run_all(image="absent:1")
        started, removed = map(json.loads, machine.engine_log.read_text().splitlines()[-2:])
    assert removed[:2] == ["rm", "--force"]
    assert f"--name={removed[2]}" in started


@pytest.mark.parametrize(("version", "own_user", "admitted"), [(5, False, True), (6, False, False), (5, True, False)])
def test_landlock_admits_when_it_cannot_stop_signals(version, own_user, admitted):
    assert any("can signal Pawl" in sentence for sentence in gaps(version, own_user)) == admitted
