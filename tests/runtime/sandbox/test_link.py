import socket

import pytest

from runtime.sandbox.inside.link import CHUNK, DATA, HEADER, OUTPUT, Link, LinkError


@pytest.fixture
def link():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        link = Link(ours.fileno(), ours.fileno())
        yield link
        link.close_streams()


def test_a_frame_is_held_until_it_is_whole(link):
    received = []
    for byte in HEADER.pack(OUTPUT, 2, 3) + b"abc":
        link.inbox.append(byte)
        received.append(link.receive())
    assert received == [None] * (HEADER.size + 2) + [(OUTPUT, 2, b"abc")]


@pytest.mark.parametrize("data", [b"Unable to find image\n", HEADER.pack(OUTPUT, 1, CHUNK + 1)])
def test_what_is_not_a_frame_is_an_error(link, data):
    link.inbox += data
    with pytest.raises(LinkError, match="not a frame"):
        link.receive()


def test_a_sender_that_ignores_the_window_cannot_fill_memory(link):
    connection, never_read = socket.socketpair()
    link.attach(1, connection)
    link.inbox += (HEADER.pack(DATA, 1, CHUNK) + bytes(CHUNK)) * 100
    with never_read, pytest.raises(LinkError, match="window"):
        link.receive()
