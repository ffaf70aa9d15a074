import json
from datetime import timedelta

import pytest
from django.utils import timezone

from pawl.cli import transfer
from tests.pawl import commands
from tests.scenes import add_traces, refund
from traces.models import Trace
from workspaces.errors import Invalid

quick = commands.quick


def test_an_older_file_is_replaced_only_when_asked_and_only_by_a_whole_one(tmp_path):
    path = tmp_path / "backup.pawl"
    path.write_bytes(b"older")

    def write(path, overwrite, fail=False):
        with transfer.replacing(path, overwrite) as file:
            file.write(b"newer")
            if fail:
                raise OSError("No space left on device")

    with pytest.raises(Invalid, match="--overwrite"):
        write(path, overwrite=False)
    with pytest.raises(Invalid, match="must name a file"):
        write(tmp_path, overwrite=True)
    with pytest.raises(OSError, match="No space"):
        write(path, overwrite=True, fail=True)
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"backup.pawl": b"older"}
    write(path, overwrite=True)
    assert path.read_bytes() == b"newer"


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")  # The tests' server is WSGI.
def test_a_workspace_is_copied_pruned_and_watched_from_the_command_line(shop, quick, tmp_path):
    add_traces(shop, refund(1))
    Trace.objects.update(created_at=timezone.now() - timedelta(days=9))
    quick("workspace", "export", "shop", tmp_path / "shop.pawl")
    assert "Imported copy" in quick("workspace", "import", tmp_path / "shop.pawl", "--name", "copy")
    assert "the next run would delete 1" in quick("retention", "copy", "--days", 7)
    assert json.loads(quick("retention", "copy", "--now", "--json")) == {"days": 7, "expired": 0, "deleted": 1}
    assert Trace.objects.get().workspace == shop.workspace
    assert quick("jobs", "--state", "done").split()[1:] == ["copy", "retention", "done"]
    assert quick("jobs", "shop") == quick("workers") == ""
    assert "0 workers with 0 slots" in quick("queues")
