"""Fixtures that run the command line in this process, against a live server whose jobs run while it waits."""

import pytest
from typer.testing import CliRunner

from pawl.cli import app, client
from tests.scenes import drain
from workspaces import tokens
from workspaces.access import Actor


def succeeding(*arguments):
    """What a command printed."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture
def quick(live_server, root, monkeypatch):
    monkeypatch.setenv("PAWL_URL", live_server.url)
    monkeypatch.setenv("PAWL_TOKEN", tokens.issue(Actor(root))[1])
    follow = client.Client.follow

    def work_and_follow(*arguments, **options):
        drain()
        return follow(*arguments, **options)

    monkeypatch.setattr(client.Client, "follow", work_and_follow)
    client._connect.cache_clear()
    yield succeeding
    client._connect.cache_clear()
