"""Runs over REST, for the commands and for `pawl.client`."""

import os
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from pawl.cli.client import Client
from pawl.cli.tasks import task_set_of
from workspaces.errors import Invalid, PawlError

Tasks = str | int | os.PathLike[str]
"""A file, a task set's number, "traces" or "goldens"."""
State = Literal["ready", "running", "pausing", "paused", "failed", "cancelled", "done"]


class RunOptions(TypedDict, total=False):
    scorer_options: dict[str, Any]
    strategy_options: dict[str, Any]
    dollars: float
    seed: int
    view: Literal["normal", "fail_only", "success_only"]
    batch: int
    generations: int
    patience: int
    skill_characters: int
    acceptance: Literal["sequential", "passes", "band"]
    alpha: float
    passes: int
    band: float
    curriculum: str
    contract: str
    wait_for_labels: bool
    split: Literal["all", "train", "dev", "locked"]
    tries: int
    commit: str


@dataclass(frozen=True)
class Locked:
    before: float
    after: float
    interval: tuple[float, float]
    """Of the difference, at 95%."""
    tasks: int


@dataclass(frozen=True)
class Run:
    """A run as it stood when it was fetched. Each method that changes it returns it as it then stands."""

    id: int
    state: State
    promoted: bool
    rollouts: int
    locked: Locked | None
    summary: str
    simulated: bool
    data: dict[str, Any] = field(repr=False)
    """All that the REST API says of it, the preflight included."""
    _client: Client = field(repr=False)

    @classmethod
    def read(cls, client: Client, data: dict[str, Any]) -> "Run":
        seen = data["locked"]
        locked = seen and Locked(seen["before"], seen["after"], (*seen["interval"],), seen["tasks"])
        facts = {name: data[name] for name in ("state", "promoted", "rollouts", "summary", "simulated")}
        return cls(data["run"], locked=locked, data=data, _client=client, **facts)

    def refresh(self) -> "Run":
        return self.read(self._client, self._client.get(f"runs/{self.id}/"))

    def authorize(self) -> "Run":
        """Let it call models, and start it."""
        return self._act("authorize")

    def pause(self) -> "Run":
        return self._act("pause")

    def resume(self) -> "Run":
        return self._act("resume")

    def cancel(self) -> "Run":
        return self._act("cancel")

    def adopt(self) -> "Run":
        """Submit its best candidate as an edit, if the run did not."""
        return self._act("adopt")

    def wait(self, timeout: float | None = None) -> "Run":
        """Until it is done or paused. Raises PawlError if it fails or is cancelled, and TimeoutError if time is up."""
        started, run = time.monotonic(), self.refresh()
        while run.state in ("running", "pausing"):
            if timeout is not None and time.monotonic() - started > timeout:
                raise TimeoutError(f"Run {run.id} is still {run.state}, after {run.rollouts:,} rollouts.")
            time.sleep(0.5)
            run = run.refresh()
        if run.state in ("failed", "cancelled"):
            raise PawlError(f"{run.summary} To go on: pawl runs resume {run.id}".strip())
        return run

    def generations(self) -> Iterator[dict[str, Any]]:
        return self._client.rows(f"runs/{self.id}/generations/")

    def export(self, folder: str | os.PathLike[str]) -> Path:
        """Write its evidence into a new or empty folder."""
        target = Path(folder)
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise Invalid(f"{target} is not an empty folder. Name a new one.")
        with tempfile.TemporaryFile() as scratch:
            self._client.download(f"runs/{self.id}/evidence/", scratch)
            with zipfile.ZipFile(scratch) as archive:
                archive.extractall(target)
        return target

    def _act(self, verb: str) -> "Run":
        return self.read(self._client, self._client.post(f"runs/{self.id}/{verb}/"))


@dataclass(frozen=True)
class Pawl:
    """By default it connects as the command line does: by PAWL_URL and PAWL_TOKEN, or to the server on this machine."""

    url: str = ""
    token: str = field(default="", repr=False)

    def evolve(
        self, workspace: str, tasks: Tasks, *, scorer: str, strategy: str, budget: int, **options: Unpack[RunOptions]
    ) -> Run:
        """Preflight alone. Nothing is spent until the run is authorised."""
        return self.prepare(workspace, tasks, kind="evolve", scorer=scorer, strategy=strategy, budget=budget, **options)

    def evaluate(self, workspace: str, tasks: Tasks, *, scorer: str, **options: Unpack[RunOptions]) -> Run:
        """The preflight of scoring one commit."""
        return self.prepare(workspace, tasks, kind="eval", scorer=scorer, **options)

    def prepare(self, workspace: str, tasks: Tasks, **body: Any) -> Run:
        """The preflight of any run, with the fields of the REST API."""
        client = self._client(workspace)
        task_set = task_set_of(client, str(tasks) if isinstance(tasks, int) else os.fspath(tasks))
        return Run.read(client, client.post("runs/", task_set=task_set["id"], **body))

    def run(self, id: int) -> Run:
        data = Client(url=self.url, token=self.token).get(f"runs/{id}/")
        return Run.read(self._client(data["workspace"]), data)

    def _client(self, workspace: str) -> Client:
        return Client.of(workspace, url=self.url, token=self.token)
