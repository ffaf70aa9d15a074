"""The progress bar of a transfer or a job, on standard error."""

import os
import time
from collections import Counter
from types import SimpleNamespace
from typing import IO, Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from pawl.cli.output import inert, note
from workspaces import limits
from workspaces.text import one_line

_LOG_SECONDS = 5


class Bar:
    def __init__(self, text: str) -> None:
        console = Console(stderr=True, highlight=False)
        self._progress = Progress(
            *(TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not console.is_terminal,
        )
        self._text, self._task = text, self._progress.add_task(text, total=None)
        self._tally: Counter[str] = Counter()
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._progress.disable:  # Stopping it would print a blank line.
            self._progress.stop()

    def reading(self, file: IO[bytes]) -> Any:
        """The same file, which moves the bar as it is read."""
        self._tally["bytes"] += os.fstat(file.fileno()).st_size
        self._progress.update(self._task, total=self._tally["bytes"])

        def read(size: int = -1) -> bytes:
            data = file.read(size)
            self._progress.advance(self._task, len(data))
            return data

        return SimpleNamespace(read=read, seek=file.seek, fileno=file.fileno)

    def writing(self, file: IO[bytes]) -> Any:
        """The same file, which tells how much it holds. How much there will be is not known."""

        def write(data: bytes) -> int:
            self._tally["bytes"] += len(data)
            if self._tally["bytes"] // limits.MIB > self._tally["told"]:
                self._tally["told"] = self._tally["bytes"] // limits.MIB
                self._say(f"{self._text}: {self._tally['told']:,} MiB written")
            return file.write(data)

        return SimpleNamespace(write=write, seek=file.seek, tell=file.tell, flush=file.flush)

    def rows(self, done: int, total: int) -> None:
        self._say(f"{self._text}: {done:,} of {total:,} rows", done, total)

    def show(self, event: dict[str, Any]) -> None:
        data, tally = event["data"], self._tally
        if event["kind"] == "progress":
            text, percent = f"{data['rows']:,} traces read", data.get("percent", 0)
            self._progress.update(self._task, description=text, completed=percent, total=100)
            self._log(f"{percent}%, {text}")
            return
        if event["kind"] in ("examining", "round"):
            self._show_metric(event["kind"], data)
            return
        if event["kind"] in ("launch", "sample", "generation", "proposal", "audit", "fault"):
            self._show_run(event["kind"], data)
            return
        tally["asked"] += data.get("replays", 0)
        tally[event["kind"]] += 1
        if tally["asked"]:
            self._say(f"{tally['replay']} of {tally['asked']} replays")
        else:
            self._progress.update(self._task, description="Working")

    def _show_run(self, kind: str, data: dict[str, Any]) -> None:
        if kind == "generation":
            self._progress.console.out(inert(f"{data['number']:>3}  {data['decision'] or '':<8}{data['reason']}"))
        elif kind == "sample":
            done = self._tally["done"] = max(self._tally["done"], data["done"])
            self._say(f"{done:,} of at most {data['total']:,} rollouts", done, data["total"])

    def _show_metric(self, kind: str, data: dict[str, Any]) -> None:
        if kind == "round":
            self._say(f"Round {data['number']} chose {one_line(data['text'], 60)}", 1, 1)
        else:
            self._say(f"{data['done']:,} of {data['total']:,} answers from ops", data["done"], data["total"])

    def _say(self, text: str, done: int | None = None, total: int | None = None) -> None:
        self._progress.update(self._task, description=text, completed=done, total=total)
        self._log(text)

    def _log(self, text: str) -> None:
        """A log cannot redraw a bar."""
        if self._progress.disable and time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            note(text)
