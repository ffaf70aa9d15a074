"""Sending a file of any size."""

from collections.abc import AsyncIterator
from typing import IO

from asgiref.sync import sync_to_async
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from workspaces.limits import MIB


def zip_response(file: IO[bytes], name: str, size: int) -> StreamingHttpResponse:
    """It closes the file."""
    headers = {"Content-Length": str(size), "Content-Disposition": content_disposition_header(True, name) or ""}
    return StreamingHttpResponse(_chunks(file), content_type="application/zip", headers=headers)


async def _chunks(file: IO[bytes]) -> AsyncIterator[bytes]:
    """Under ASGI, Django would read all of a FileResponse into memory first."""
    with file:
        file.seek(0)
        while chunk := await sync_to_async(file.read, thread_sensitive=False)(MIB):
            yield chunk
