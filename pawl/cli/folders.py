"""Sending a working folder to the server, with only the content that it lacks."""

import io
import tarfile
from pathlib import Path
from typing import TYPE_CHECKING

from pawl.cli.client import Client
from pawl.cli.output import note
from workspaces.errors import Invalid, PawlError
from workspaces.limits import MIB

if TYPE_CHECKING:  # The scanner loads pydantic, which would slow every other command by a third.
    from traces.folders.scanning import Scan

_BATCH_BYTES = 24 * MIB
_LEFT_OUT_SHOWN = 10


def upload(client: Client, source: Path) -> int:
    """The id of the stored snapshot of a folder, or of an archive of one."""
    from traces.folders.scanning import scan
    from traces.folders.unpacking import unpacked

    if source.is_dir():
        return upload_scan(client, scan(source.resolve()))
    if not source.is_file():
        raise Invalid(f"There is no folder or archive {source}. Check the path.")
    with source.open("rb") as stream, unpacked(stream, source.name) as found:
        return upload_scan(client, found)


def upload_scan(client: Client, found: "Scan") -> int:
    from traces.folders.tree import shown

    inside = tuple(f"{repository}/" for repository in found.tree.repositories)
    keys = [f"a key in {shown(path)}" for path in found.rewritten if not path.startswith(inside)]
    left_out = [*found.tree.left_out, *keys]
    for line in left_out[:_LEFT_OUT_SHOWN]:
        note(f"Left out: {line}")
    if more := len(left_out[_LEFT_OUT_SHOWN:]):
        note(f"Left out: {more:,} more")
    paths = {entry.value: path for path, entry in found.tree.files.items()}
    parts, asked = {"listing": ("listing.json", found.tree.encode())}, None
    while (receipt := client.send("POST", "folders/", files=parts).json())["folder"] is None:
        if receipt["missing"] == asked:
            raise PawlError("The server did not keep the files that it was sent. Try again, then check its log.")
        asked = receipt["missing"]
        parts["contents"] = ("contents.tar", _batch(found, {digest: paths[digest] for digest in asked}))
    return int(receipt["folder"]["id"])


def _batch(found: "Scan", paths: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for digest, path in paths.items():
            data, member = found.read(path), tarfile.TarInfo(digest)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
            if buffer.tell() > _BATCH_BYTES:
                break
    return buffer.getvalue()
