import select
import shutil
import socket
from dataclasses import replace

import pytest

from runtime.sandbox import Limits, SandboxError
from runtime.sandbox.inside.link import MAX_STREAMS
from tests.data import unavailable

from .machine import eventually

# Lighter than urllib, which matters when 32 start at once.
POST = """
import os, socket
def post(variable, body):
    address, _, path = os.environ[variable].removeprefix("http://").partition("/")
    host, port = address.split(":")
    with socket.socket() as connection:
        connection.connect((host, int(port)))
        head = f"POST /{path} HTTP/1.1\\r\\nContent-Length: {len(body)}\\r\\n\\r\\n"
        connection.sendall(head.encode() + body)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2]
"""


def test_each_variable_leads_to_its_path_on_the_relay(machine, relay):
    source = """
        import os, urllib.request
        for name in ("MODEL_URL", "TOOLS_URL"):
            print(urllib.request.urlopen(os.environ[name], b"hi", timeout=20).read().decode())
    """
    assert machine.output(machine.script(source, relay=relay)) == "/model/v1 hi\n/tools hi"


def test_large_bodies_and_many_connections_arrive_whole(machine, relay):
    source = f"""{POST}
from concurrent.futures import ThreadPoolExecutor
bodies = [os.urandom(size) for size in [2_000_000] * 3 + [10] * 100]
answers = ThreadPoolExecutor(12).map(lambda body: post("TOOLS_URL", body), bodies)
print(list(answers) == [b"/tools " + body for body in bodies])
"""
    assert machine.output(machine.script(source, relay=relay)) == "True"


def test_a_reply_that_is_never_read_holds_up_no_other(machine, relay):
    source = f"""{POST}
stalled = socket.create_connection(("127.0.0.1", int(os.environ["TOOLS_URL"].split(":")[2].split("/")[0])))
stalled.sendall(b"POST / HTTP/1.1\\r\\nContent-Length: 12000000\\r\\n\\r\\n" + bytes(12_000_000))
stalled.recv(1)
print(post("TOOLS_URL", b"next").decode())
"""
    assert machine.output(machine.script(source, relay=relay)) == "/tools next"


def test_connections_past_the_cap_are_turned_away(machine, relay):
    source = f"""
        import os, socket
        address = "127.0.0.1", int(os.environ["TOOLS_URL"].split(":")[2].split("/")[0])
        held, served = [socket.socket() for _ in range({MAX_STREAMS + 3})], 0
        for connection in held:
            try:
                connection.connect(address)
                connection.sendall(b"POST / HTTP/1.1\\r\\nContent-Length: 0\\r\\n\\r\\n")
                served += bool(connection.recv(1))
            except OSError:
                pass
        print(served)
    """
    assert machine.output(machine.script(source, relay=relay)) == str(MAX_STREAMS)


def test_32_commands_at_once_each_have_their_own_relay_and_limits(machine, relay):
    # Each waits for the test, so all are alive together, with more processes than any one may have.
    source = f"""{POST}
import sys, time
open("waiting", "w").close()
while not os.path.exists("go"):
    time.sleep(0.1)
print(post("TOOLS_URL", sys.argv[1].encode()).decode())
"""
    limits = Limits(processes=3, seconds=60)
    commands = [machine.script(source, number, relay=relay, limits=limits) for number in range(32)]
    machine.start(*commands)
    eventually(lambda: all((command.root / "waiting").exists() for command in commands))
    for command in commands:
        (command.root / "go").touch()
    assert [result.stdout for result in machine.finish()] == [b"/tools %d\n" % number for number in range(32)]


def test_node_starts_under_a_small_memory_limit_and_reaches_the_relay(machine, relay):
    if not shutil.which("node", path="/usr/local/bin:/usr/bin"):
        unavailable("node is not installed")
    source = "fetch(process.env.MODEL_URL, {method: 'POST', body: 'hi'}).then(r => r.text()).then(console.log)"
    command = machine.command("node", "-e", source, relay=relay, limits=Limits(memory_bytes=256 << 20))
    assert machine.output(command) == "/model/v1 hi"


def test_no_other_server_can_be_reached(machine, relay):
    folder = machine.folder(mode=0o777)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as named,
        socket.socket(socket.AF_UNIX) as abstract,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
    ):
        udp.bind(("127.0.0.1", 0))
        named.bind(str(folder / "stream"))
        abstract.bind(f"\0{folder}")
        datagrams.bind(str(folder / "datagrams"))
        for server in (named, abstract):
            server.listen()
        for path in folder.iterdir():
            path.chmod(0o777)
        source = f"""
            from socket import *
            for attempt in (
                lambda: socket().connect({tcp.getsockname()}),
                lambda: socket().sendto(b"x", MSG_FASTOPEN, {tcp.getsockname()}),
                lambda: socket(type=SOCK_DGRAM).sendto(b"x", {udp.getsockname()}),
                lambda: socket(AF_UNIX).connect({named.getsockname()!r}),
                lambda: socket(AF_UNIX).connect({abstract.getsockname()!r}),
                lambda: socketpair(type=SOCK_DGRAM)[0].sendto(b"x", {datagrams.getsockname()!r}),
            ):
                try:
                    attempt()
                except OSError:
                    pass
            print("tried")
        """
        results = machine.run_all(machine.script(source, relay=relay), machine.script(source))
        assert [result.stdout for result in results] == [b"tried\n"] * 2
        assert select.select([tcp, udp, named, abstract, datagrams], [], [], 0)[0] == []


def test_the_relays_port_on_another_address_is_not_a_way_out(machine, relay):
    source = """
        import os, socket, sys, time
        open("port", "w").write(os.environ["TOOLS_URL"].split(":")[2].split("/")[0] + "\\n")
        while not os.path.exists("go"):
            time.sleep(0.01)
        print(socket.socket().connect_ex((sys.argv[1], int(open("port").read()))) != 0)
    """
    address = f"127.1.{machine.process.pid >> 8 & 255}.{machine.process.pid & 255}"
    command = machine.script(source, address, relay=relay, limits=Limits(seconds=30))
    port = command.root / "port"
    machine.start(command)
    eventually(lambda: port.exists() and port.read_text().endswith("\n"))
    with socket.create_server((address, int(port.read_text()))):
        (command.root / "go").touch()
        assert machine.finish()[0].stdout == b"True\n"


def test_a_relay_that_is_down_is_the_sandboxs_fault(machine, relay):
    down = replace(relay, socket=relay.socket.with_name("down.sock"))
    with pytest.raises(SandboxError, match="could not reach the relay"):
        machine.run(machine.script(POST + "post('TOOLS_URL', b'')", relay=down))
