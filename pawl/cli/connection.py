"""All that connecting one agent to one workspace changes, on the server and on this machine."""

import io
import os
import shlex
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pawl.cli.client import Client
from pawl.cli.edits import await_verdict
from pawl.watching.scanning import Scan, Scanner
from skills import manifest_edits
from skills.archives import read_archive, write_archive
from skills.encodings import decode
from skills.files import File, Files
from skills.manifest import load_manifest
from traces.adapters import Adapter, rewiring
from traces.adapters.adapter import Link, Upstream
from traces.adapters.configuration import Configuration, Setting
from workspaces.errors import PawlError
from workspaces.text import plural

_TOKEN_TO_BE = "pawl_" + "x" * 43


@dataclass
class Connection:
    name: str
    adapter: Adapter
    config: Configuration
    skills: Path
    model: str = ""
    shims: list[str] = field(default_factory=list)

    def describe(self) -> list[str]:
        """One paragraph for each change. None if the agent is connected already."""
        said = []
        if not self._exists:
            count = sum(path.endswith("/SKILL.md") for path in self._files)
            prompt = f", and {self.adapter.prompt} as its prompt" if "prompts/system.md" in self._files else ""
            said.append(f"Create the workspace {self.name}, with {plural(count, 'skill')} from {self.skills}{prompt}.")
        for path, text in self._manifest.items():
            before = decode(self._files[path].data) or "" if path in self._files else ""
            said.append(f"Set the manifest:\n{rewiring.diff(path, before, text, context=2)}")
        if solver := self._solver:
            at, key = solver.base_url or "its usual address", "Its key is stored, encrypted." if solver.key else ""
            said.append(f"Make {solver.provider}:{solver.model} the solver, at {at.rpartition('@')[2]}. {key}".strip())
        if not self._token:
            said.append(f"Make a token that can only capture, and only for {self.name}.")
        for change in rewiring.connecting(self.config, self._settings(self._token or _TOKEN_TO_BE)):
            said.append(f"Change {change.path}, and keep a backup beside it:\n{change.diff}")
        return said

    def warnings(self) -> list[str]:
        setting = f"pawl models {self.name} solver PROVIDER:MODEL"
        found = [f"{self.skills / path} {why}, and is left out." for path, why in self._scan.odd.items()]
        if self._solver and not self._solver.key:
            found.append(f"No key was found for the solver. If it needs one: {setting} --base-url URL --key-stdin")
        elif not self._solver and not self._present_solver:
            found.append(
                f"Pawl cannot tell which model {self.adapter.title} calls, or with which key. Until the server has "
                f"one, the agent's calls may fail: {setting} --key-stdin"
            )
        return found

    @property
    def watch(self) -> str:
        """The command that guards the skills."""
        is_bare = any(path.endswith("SKILL.md") and not path.startswith("skills/") for path in self._files)
        return shlex.join(["pawl", "watch", self.name, str(self.skills), *([] if is_bare else ["--path", "skills"])])

    def make(self) -> None:
        """The server first, so that the agent is never pointed at a workspace that is not ready."""
        server, client = Client(), Client.of(self.name)
        if not self._exists:
            files = {**self._files, **{path: File(text.encode()) for path, text in self._manifest.items()}}
            archive = {"archive": ("workspace.tgz", write_archive(files))}
            server.send("POST", "workspaces/", files=archive, data={"name": self.name, "unwrap": False})
        elif self._manifest:
            self._merge_manifest(client)
        if solver := self._solver:
            fields = {"provider": solver.provider, "model": solver.model, "base_url": solver.base_url}
            client.send("PUT", "models/solver/", json={**fields, "api_key": solver.key})
        label = f"{self.adapter.title}, by pawl connect"
        token = self._token or server.post("tokens/", purpose="capture", workspace=self.name, label=label)["token"]
        self.skills.mkdir(parents=True, exist_ok=True)
        for change in rewiring.connecting(self.config, self._settings(token)):
            change.make()

    def _merge_manifest(self, client: Client) -> None:
        edit = client.post("edits/", changes=self._manifest, title=f"Connect {self.adapter.title}")
        edit = await_verdict(client, edit)
        if edit["state"] == "held":  # As every change to the manifest is. Its admin has just seen it.
            client.post(f"edits/{edit['edit']}/approve/")
            edit = await_verdict(client, client.get(f"edits/{edit['edit']}/"))
        if edit["state"] != "merged":
            raise PawlError(f"Edit {edit['edit']}, to the manifest, is {edit['state']}: {edit['reason']}")

    def _settings(self, token: str) -> list[Setting]:
        url = Client().url
        home = [f"PAWL_HOME={Path(folder).expanduser().resolve()}"] if (folder := os.environ.get("PAWL_HOME")) else []
        # An agent's PATH need not have `pawl` on it.
        task = ["env", *home, f"PAWL_URL={url}", f"PAWL_TOKEN={token}", sys.executable, "-P", "-m", "pawl", "task"]
        start, end = (shlex.join([*task, moment, self.name]) for moment in ("start", "end"))
        model = self._upstream.model or self._present_solver.get("model") or "default"
        return self.adapter.settings(Link(f"{url}/capture/{self.name}", token, model, start, end))

    @cached_property
    def _exists(self) -> bool:
        return any(row["name"].lower() == self.name.lower() for row in Client().rows("workspaces/"))

    @cached_property
    def _scan(self) -> Scan:
        """As the watcher will see the folder, without the agent's bookkeeping."""
        return Scanner(self.skills).scan() if self.skills.is_dir() and not self._exists else Scan()

    @cached_property
    def _files(self) -> Files:
        if self._exists:
            return read_archive(io.BytesIO(Client.of(self.name).send("GET", "archive/").content), unwrap=False).files
        files = {f"skills/{path}": self._scan.files[version] for path, version in self._scan.versions.items()}
        prompt = self.config.source(self.adapter.prompt)
        return {**files, "prompts/system.md": File(prompt.encode())} if prompt.strip() else files

    @cached_property
    def _manifest(self) -> dict[str, str]:
        """Its path and new text, if it must change. A class that the user has given a tool stays."""
        old = load_manifest(self._files)
        wanted: dict[str, Any] = {}
        if old.agent.adapter != self.adapter.name or old.agent.command:
            wanted["agent"] = {"adapter": self.adapter.name, "command": None}
        if local := [tool for tool in self.adapter.tools.local if tool not in (*old.local, *old.effects)]:
            wanted["local"] = [*old.local, *local]
        if effects := {tool: each for tool, each in self.adapter.tools.effects.items() if tool not in old.effects}:
            wanted["effects"] = effects
        if shims := [shim for shim in self.shims if shim not in old.shims]:
            wanted["shims"] = [*old.shims, *shims]
        return manifest_edits.changes(self._files, wanted) if wanted else {}

    @cached_property
    def _upstream(self) -> Upstream:
        found = self.adapter.upstream(self.config)
        if "/capture/" in found.base_url or found.key.startswith("pawl_"):
            found = Upstream("", found.model)
        return replace(found, model=self.model or found.model)

    @cached_property
    def _present_solver(self) -> dict[str, Any]:
        rows = Client.of(self.name).get("models/") if self._exists else []
        return next((row for row in rows if row["role"] == "solver"), {})

    @property
    def _solver(self) -> Upstream | None:
        """The agent's present model, if the workspace has none and Pawl knows enough to call it."""
        found = self._upstream
        is_known = found.provider and found.model and (found.key or found.base_url)
        return found if is_known and not self._present_solver else None

    @cached_property
    def _token(self) -> str:
        return next(iter(own_tokens(self.name, rewiring.tokens_in(self.config, self._settings("")))), "")


def own_tokens(name: str, found: set[str]) -> dict[str, int]:
    """Of the tokens in an agent's files, those that were made to connect it, each with its id."""
    rows = [row for row in Client().rows("tokens/") if row["label"].endswith("by pawl connect")] if found else []
    own = {row["hint"]: row["id"] for row in rows if (row["workspace"] or "").lower() == name.lower()}
    return {token: own[hint] for token in found for hint in own if token.startswith(hint)}
