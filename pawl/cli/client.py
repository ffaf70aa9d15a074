"""The command line's side of the REST API."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, urlsplit

import httpx2

from pawl import home
from pawl.cli.output import note
from pawl.cli.progress import Bar
from pawl.cli.vigil import Vigil
from skills.archives import write_archive
from skills.folders import read_folder
from workspaces import limits
from workspaces.errors import Invalid, PawlError, TooLarge

_PATIENCE = 60
"""Seconds for which a command that is waiting on a job puts up with a server that is restarting."""
_THROTTLED_PATIENCE = 300
TRANSFER_SECONDS = 3600
"""The server answers only once it has written a whole export, or taken in a whole import."""


class Unreachable(PawlError):
    pass


class Client:
    """Requests below one path of the API."""

    def __init__(self, prefix: str = "", *, url: str = "", token: str = "") -> None:
        self.url, self._http = _connect(url, token)
        self._base = f"{self.url}/api/v1/{prefix}"

    @classmethod
    def of(cls, name: str, *, url: str = "", token: str = "") -> "Client":
        if not name.strip(".") or "/" in name:
            raise Invalid(f"{name!r} is not the name of a workspace. It comes before any file or folder.")
        return cls(f"workspaces/{segment(name)}/", url=url, token=token)

    def send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        with self._asking(method, path, **options) as response:
            response.read()
            return response

    def download(self, path: str, file: IO[bytes]) -> None:
        with self._asking("GET", path, timeout=TRANSFER_SECONDS) as response:
            for chunk in response.iter_bytes():
                file.write(chunk)

    def get(self, path: str, /, **query: Any) -> Any:
        return self.send("GET", path, params=given(query)).json()

    def post(self, path: str, /, **body: Any) -> Any:
        return self.send("POST", path, json=given(body)).json()

    def rows(self, path: str, /, **query: Any) -> Iterator[dict[str, Any]]:
        page = self.get(path, **query)
        yield from page["results"]
        while page["next"]:
            # Only the query is followed: behind a proxy the server may not know its own address.
            page = self.send("GET", f"{path}?{urlsplit(page['next']).query}").json()
            yield from page["results"]

    def upload(self, path: str, files: Sequence[tuple[str, Path]], **fields: Any) -> Any:
        with ExitStack() as stack:
            opened = [(field, (file.name, stack.enter_context(_measurable(file)))) for field, file in files]
            if sum(os.fstat(stream.fileno()).st_size for _, (_, stream) in opened) > limits.UPLOAD_BYTES:
                raise TooLarge(f"An upload may hold {limits.size(limits.UPLOAD_BYTES)}. Send it in parts.")
            bar = stack.enter_context(Bar("Uploading"))
            watched = [(field, (name, bar.reading(stream))) for field, (name, stream) in opened]
            return self.send("POST", path, files=watched, data=given(fields), timeout=TRANSFER_SECONDS).json()

    def upload_workspace(self, path: str, source: Path, **fields: Any) -> Any:
        """Send a folder, or an archive of one."""
        if source.is_file():
            return self.upload(path, [("archive", source)], **fields)
        loaded = read_folder(source)
        for warning in loaded.warnings:
            note(f"Warning: {warning}")
        archive = {"archive": ("workspace.tgz", write_archive(loaded.files))}
        return self.send("POST", path, files=archive, data={**given(fields), "unwrap": False}).json()

    def follow(self, job_id: int) -> dict[str, Any]:
        """Wait for a job to end, showing its progress. Ctrl-C cancels it."""
        try:
            with Bar("Waiting for a worker") as bar:
                for event in self._events(job_id):
                    bar.show(event)
        except KeyboardInterrupt:
            try:
                self.post(f"jobs/{job_id}/cancel/")
            except PawlError as error:
                raise PawlError(f"Job {job_id} was not cancelled, and goes on. {error}") from None
            raise PawlError("Cancelled.") from None
        return dict(self.get(f"jobs/{job_id}/"))

    def result(self, job: Mapping[str, Any]) -> dict[str, Any]:
        ended = self.follow(job["id"])
        if ended["state"] != "done":
            raise PawlError(ended["error"])
        return dict(ended["result"])

    @contextmanager
    def _asking(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        """A good answer, not yet read. Pawl does nothing with a request that it answers 429, so that is sent again."""
        deadline = time.monotonic() + options.get("timeout", _THROTTLED_PATIENCE)
        try:
            while True:
                with self._http.stream(method, self._base + path, **options) as response:
                    if response.is_success:
                        yield response
                        return
                    response.read()
                asked = response.headers.get("Retry-After", "")
                seconds = max(int(asked[:9]), 1) if asked.isdecimal() else 5
                if response.status_code != 429 or time.monotonic() + seconds > deadline:
                    raise self._refusal(response)
                note(f"The server asks for a pause of {seconds} s.")
                time.sleep(seconds)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unreachable(f"Cannot reach Pawl at {self.url} ({error}). Is `pawl serve` running?") from None

    def _refusal(self, response: httpx2.Response) -> PawlError:
        try:
            message = response.json()["error"]["message"]
        except (ValueError, KeyError, TypeError):
            message = f"{self.url} answered {response.status_code} {response.reason_phrase}."
        refusal = (Unreachable if response.status_code in (502, 503, 504) else PawlError)(message)
        refusal.status = response.status_code
        return refusal

    def _events(self, job_id: int) -> Iterator[dict[str, Any]]:
        seen, heard, started = 0, time.monotonic(), time.monotonic()
        vigil = Vigil(self.get, job_id)
        while True:
            try:
                for event in self.rows(f"jobs/{job_id}/events/", after=seen):
                    if event["kind"] == "end":
                        return
                    seen = event["number"]
                    yield event
                vigil.look()
                heard = time.monotonic()
            except Unreachable:
                if time.monotonic() - heard > _PATIENCE:
                    raise
            time.sleep(min(1.0, 0.15 + (time.monotonic() - started) / 50))


def segment(text: str) -> str:
    return quote(text, safe="", errors="replace")


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _measurable(path: Path) -> IO[bytes]:
    """An upload must state its length first, so a pipe is read into a file."""
    if path.is_file():
        return path.open("rb")
    with path.open("rb") as pipe:
        copy = tempfile.TemporaryFile()  # noqa: SIM115 - The caller closes it.
        while copy.tell() <= limits.UPLOAD_BYTES and (chunk := pipe.read(limits.MIB)):
            copy.write(chunk)
    copy.seek(0)
    return copy


@cache
def _connect(url: str, token: str) -> tuple[str, httpx2.Client]:
    local = home.read_address()
    url = (url or os.environ.get("PAWL_URL", "")).strip().rstrip("/") or (local.url if local else "")
    if not url:
        raise PawlError(f"No server has run in {home.home()}. Start `pawl serve`, or set PAWL_URL and PAWL_TOKEN.")
    # The token that the server left is for that server alone.
    token = token or os.environ.get("PAWL_TOKEN", "").strip() or (local.token if local and local.url == url else "")
    if not token or not token.isascii() or not token.isprintable():
        raise PawlError(f"Set PAWL_TOKEN to a token for {url}. `pawl token` on the server prints one.")
    nearby = urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")
    headers = {"Authorization": f"Bearer {token}"}
    return url, httpx2.Client(headers=headers, timeout=httpx2.Timeout(300, connect=10), trust_env=not nearby)
