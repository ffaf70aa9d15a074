import tempfile

import pytest
from kombu import Connection

from runtime.jobs.broker import Transport
from tests.threads import at_once


@pytest.fixture
def send(tmp_path):
    def send(queue, bodies):
        with connect(tmp_path) as broker:
            for body in bodies:
                broker.SimpleQueue(queue).put(body)

    return send


def connect(folder):
    return Connection(transport=Transport, transport_options={"folder": str(folder)})


def take_all(folder, queue):
    with connect(folder) as broker:
        channel = broker.channel()
        return [message.payload for message in iter(lambda: channel.basic_get(queue, no_ack=True), None)]


def test_messages_come_in_order_and_only_to_their_queue(send, tmp_path):
    send("control", [1, 2, 3])
    send("rollouts", [4])
    assert [take_all(tmp_path, queue) for queue in ("control", "rollouts")] == [[1, 2, 3], [4]]


def test_each_message_goes_to_one_of_several_readers(send, tmp_path):
    send("control", range(60))
    taken = at_once(4, lambda _: take_all(tmp_path, "control"))
    assert sorted(body for bodies in taken for body in bodies) == list(range(60))


def test_a_message_that_a_power_cut_emptied_is_passed_over(send, tmp_path):
    send("control", [1, 2])
    min((tmp_path / "messages").iterdir()).write_bytes(b"")
    assert take_all(tmp_path, "control") == [2]


def test_messages_need_no_temporary_folder(send, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "is" / "missing"))
    send("control", [1])
    assert take_all(tmp_path, "control") == [1]
