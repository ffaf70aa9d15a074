"""Agents in the sandbox that do too much."""

from skills.manifest import Manifest
from tests.traces.folders.scenes import agent, recorded, sh
from tests.traces.shell.conftest import programs, sandboxed  # noqa: F401 - Fixtures.
from tests.traces.shell.test_rollouts import desk  # noqa: F401 - A fixture.
from traces.agents import tool_door
from traces.cassette import Player
from traces.models import Footprint

SHELL = {
    "door.MOST_COMMANDS": (1, "gh issue list; gh issue list", "went past 1 shimmed commands"),
    "door.MOST_BYTES": (1, "gh issue list", "or 1 bytes of them"),
    "shim.INPUT_BYTES": (1, "echo words | shout", "its input is over 1 bytes"),
    "stages.OUTPUT_BYTES": (1, "gh issue list", "limit on output"),
    "stages.SECONDS": (0.2, "wave", "limit on time"),
    "mirrors.MIRROR_BYTES": (1, "gh issue list", "its folder holds over 1 bytes"),
    "mirrors.CHANGED_BYTES": (1, "gh release download", "it wrote over 1 bytes"),
    "workbench.COMMAND_SECONDS": (0.2, "sleep 60", "limit on time"),
    "workbench.SHOWN": (10, "seq 100", "282 characters left out"),
}


def test_a_shell_that_passes_a_limit_is_told_which(desk, programs, monkeypatch):  # noqa: F811
    (programs / "wave").write_text("#!/bin/sh\nsleep 60\n")
    for constant, (limit, command, cause) in SHELL.items():
        with monkeypatch.context() as patch:
            patch.setattr(f"traces.shell.{constant}", limit)
            assert cause in str(desk.perform(command)), constant


def test_a_rollout_that_changes_too_much_of_a_repository_or_is_slow_to_set_up(make_workspace, tmp_path, monkeypatch):
    def error(constant, limit, **commands):
        with monkeypatch.context() as patch:
            patch.setattr(f"traces.folders.{constant}", limit)
            return recorded(access, tmp_path, bless=False, **commands).error

    sh(tmp_path, "git init -qb main; git commit -qm Start --allow-empty")
    access = agent(make_workspace, "for n in Older Newer; do git commit -qm $n --allow-empty; done; git tag v")
    assert "More than 1 branches and tags" in error("history.MOST_REFS", 1)
    assert "cannot be compared" in error("history.OUTPUT_BYTES", 10)
    assert "limit on time" in error("staging.COMMAND_SECONDS", 0.2, setup="sleep 60")
    assert error("history.MOST_COMMITS", 1) == ""
    stored = str(Footprint.objects.values().last())
    assert ("'message': 'Newer'" in stored, "'message': 'Older'" in stored) == (True, False)


def test_tool_calls_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(tool_door, "_CALLS", 1)
    door = tool_door.ToolDoor(Player([], Manifest()), [])
    assert [door._plain("get_order", b"{}").status == 429 for _ in range(2)] == [False, True]
