"""A real `pawl serve` on a scratch home, driven as a user would: by the command line and REST."""

import json
import os
import queue
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import httpx2

POLL_SECONDS = 0.15  # As `pawl check` does.
_INHERITED = ("PATH", "LANG", "TMPDIR", "PYTHONDONTWRITEBYTECODE")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Site:
    def __init__(
        self, home: Path, *, demo: bool = False, env: Mapping[str, str] | None = None, program: Path | None = None
    ) -> None:
        """`program` is an installed `pawl` to run in place of this checkout's."""
        self.home = home
        self._program = [str(program)] if program else [sys.executable, "-P", "-m", "pawl"]
        self.demo = demo
        # A cleared environment, so that no key or setting of the machine's reaches the server.
        self.env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self.env |= {"HOME": str(home), "PAWL_HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true", **(env or {})}
        self.url = self.sign_in_link = ""

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self, *options: str) -> Self:
        """Start the server, on the port that it had before if this is a restart."""
        self.home.mkdir(parents=True, exist_ok=True)
        port = self.url.rpartition(":")[2] or "0"
        command = self.command("serve", "--port", port, *options, *(["--demo"] if self.demo else []))
        with (self.home / "server.log").open("a") as log:
            self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=log, text=True)
        said: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self._listen, args=[said], daemon=True).start()
        self.url = _last_word(said, 120)
        self.sign_in_link = _last_word(said, 2)  # There is none once the admin has a password.
        if not self.url:
            self.process.kill()
            raise RuntimeError(f"The server did not start:\n{self.log}")
        token = json.loads((self.home / "server.json").read_text())["token"]
        headers = {"Authorization": f"Bearer {token}"}
        self.api = httpx2.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=120, trust_env=False)
        return self

    def stop(self) -> None:
        self.api.close()
        self.process.terminate()
        self.process.wait(timeout=30)

    @property
    def log(self) -> str:
        return (self.home / "server.log").read_text()

    def command(self, *arguments: object) -> list[str]:
        return [*self._program, *map(str, arguments)]

    def run(self, *arguments: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Run `pawl ARGUMENTS`, whatever its exit status."""
        return subprocess.run(self.command(*arguments), env=self.env, input=stdin, capture_output=True, text=True)

    def pawl(self, *arguments: object) -> Any:
        """The JSON that `pawl ARGUMENTS --json` prints: an object, or a list if it prints several or none."""
        done = self.run(*arguments, "--json")
        if done.returncode == 2:
            raise RuntimeError(f"pawl {' '.join(map(str, arguments))}: {done.stderr}")
        rows = [json.loads(line) for line in done.stdout.splitlines()]
        return rows[0] if len(rows) == 1 else rows

    def verdict(self, workspace: str, edit: int, seconds: float = 120) -> dict[str, Any]:
        """Wait for an edit's verdict."""
        deadline = time.monotonic() + seconds
        while (found := self.api.get(f"workspaces/{workspace}/edits/{edit}/").json())["decision"] is None:
            # The job is far cheaper to ask about than the verdict, so watching it takes little from the workers.
            job: dict[str, Any] = {"finished_at": None, "result": {}}
            while not (job["finished_at"] or "decision" in job["result"]):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"Edit {edit} has no verdict after {seconds} s:\n{self.log}")
                time.sleep(POLL_SECONDS)
                job = self.api.get(f"workspaces/{workspace}/jobs/{found['job']}/").json()
        return dict(found)

    def _listen(self, said: queue.Queue[str]) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as lines:
            for line in lines:
                said.put(line)
        said.put("")
        said.put("")


def _last_word(said: queue.Queue[str], seconds: float) -> str:
    try:
        return said.get(timeout=seconds).rpartition(" ")[2].strip()
    except queue.Empty:
        return ""
