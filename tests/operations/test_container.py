import io

import pytest

from operations.archives import container
from workspaces.errors import Invalid


def held(data):
    with container.reading(io.BytesIO(data), "backup") as archive:
        return list(archive.rows("a.B")), {name: archive.text(f"files/{name}") for name in archive.sizes("files")}


@pytest.mark.parametrize("flip", [0x01, 0x80])
def test_whichever_byte_is_damaged_the_file_is_refused_or_reads_the_same(flip):
    file, rows = io.BytesIO(), [{"id": 7, "text": "é\n\0"}]
    with container.writing(file, container.Header(kind="backup", migrations=[])) as writer:
        writer.add_table("a.B", ["id", "text"], rows)
        writer.add("files/one", io.BytesIO(b"Hello"))
    data, refused = file.getvalue(), 0
    for place, byte in enumerate(data):
        try:
            assert held(data[:place] + bytes([byte ^ flip]) + data[place + 1 :]) == (rows, {"one": "Hello"})
        except Invalid:
            refused += 1
    assert refused > len(data) / 2
