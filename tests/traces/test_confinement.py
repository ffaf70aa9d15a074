"""An agent that Pawl runs, from its workspace to its trace, against files and a server that this test sets up."""

import json
import socket

import pytest

from skills.repositories import repository_of
from tests.traces.test_command_agents import agent, conversation_of  # noqa: F401 - A fixture.
from traces import conversation

PROBE = """
import socket

def works(attempt, *arguments):
    try:
        attempt(*arguments).close()
    except OSError:
        return False
    return True

print(json.dumps({{
    "read": [path for path in {read} if works(open, path)],
    "wrote": [path for path in {write} if works(open, path, "a")],
    "reached": works(socket.create_connection, ("127.0.0.1", {port}), 5),
    "tool": tool("get_order", order=1)[0],
    "knows": "made-up secret" in str(os.environ),
}}))
"""


def test_an_agent_gets_its_checkout_and_its_tools_and_nothing_else(
    agent,  # noqa: F811
    make_workspace,
    settings,
    tmp_path,
    monkeypatch,
):
    monkeypatch.setenv("PAWL_SECRET_KEY", "made-up secret")
    bank = repository_of(make_workspace(name="bank").workspace).path
    secrets = [settings.PAWL_HOME / "secret_key", bank / "HEAD"]
    outside = [tmp_path / "new", bank / "new", settings.PAWL_HOME / "new"]
    assert all(path.read_text() for path in secrets)
    tmp_path.chmod(0o777)
    # Even an admin who lets agents read these does not give them Pawl's home, or the right to write.
    settings.PAWL_SANDBOX_READABLE += (settings.PAWL_HOME, tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        read, write = ["agent.py", *map(str, secrets)], ["own", *map(str, outside)]
        shop = agent(PROBE.format(read=read, write=write, port=server.getsockname()[1]))
        found = json.loads(conversation.answer(conversation_of(shop)))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert found == {"read": ["agent.py"], "wrote": ["own"], "reached": False, "tool": 200, "knows": False}
    assert not any(path.exists() for path in outside)
