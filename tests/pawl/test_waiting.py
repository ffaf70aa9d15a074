"""What a command does while its job runs."""

import pytest

from pawl.cli import progress
from pawl.cli.vigil import Vigil
from skills.files import write_folder
from tests.pawl import commands
from tests.scenes import SHOP, adding, files_of, line, refund
from workspaces import tokens
from workspaces.errors import PawlError

quick = commands.quick


@pytest.fixture
def interrupted(quick, shop, monkeypatch):
    """Runs a command with a token for some purpose, and presses Ctrl-C before any worker has come."""

    def press(_):
        raise KeyboardInterrupt

    def run(purpose, *arguments):
        monkeypatch.setenv("PAWL_TOKEN", tokens.issue(shop.actor, purpose=purpose)[1])
        quick(*arguments)

    monkeypatch.setattr(commands, "drain", lambda: None)
    monkeypatch.setattr(Vigil, "look", press)
    return run


def test_ctrl_c_cancels_the_job(interrupted, shop, tmp_path):
    write_folder(files_of(SHOP | adding("Be brief.")), tmp_path)
    with pytest.raises(PawlError, match=r"^Cancelled"):
        interrupted("agent", "check", "shop", tmp_path)
    assert shop.workspace.edits.get().verdicts.get().job.state == "cancelled"


def test_ctrl_c_says_so_if_the_job_goes_on(interrupted, shop, tmp_path):
    (tmp_path / "traces.jsonl").write_text(line(refund(1)))
    with pytest.raises(PawlError, match="was not cancelled, and goes on"):
        interrupted("capture", "import", "shop", tmp_path / "traces.jsonl")
    assert shop.workspace.jobs.get().state == "queued"


def test_a_log_is_told_how_many_replays_are_done(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", -1)
    with progress.Bar("Waiting") as bar:
        for kind, data in [("started", {}), ("wave", {"replays": 2}), ("replay", {})]:
            bar.show({"kind": kind, "data": data})
    assert capsys.readouterr().err.splitlines() == ["0 of 2 replays", "1 of 2 replays"]
