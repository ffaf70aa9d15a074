"""A program of the user's own as the proposer."""

import json
import posixpath
import re
import shlex
from dataclasses import asdict
from typing import Any

from pydantic import Field, field_validator

from evolution import guarding
from evolution.strategies.asking import template
from evolution.strategies.contract import Brief, Desk, Program, Proposal, Strategy, Unusable
from skills.contents import Contents
from skills.files import File, is_manifest
from skills.globs import covers, glob_problem
from workspaces.errors import Forbidden
from workspaces.text import quoted

PAST_SHOWN = 20

_HOST = re.compile(r"\w[\w.-]{0,252}(?::(?P<port>[1-9]\d{0,4}))?", re.ASCII)
_LAST_PORT = 65_535


class Command(Strategy):
    """A program or coding agent of your own edits a sandboxed checkout."""

    command: tuple[str, ...] = Field(min_length=1, max_length=200, description="A command line, or a list of words.")
    timeout: float = Field(600, gt=0, le=14_400, description="Seconds, for one generation.")
    model_calls: int = Field(0, ge=0, le=1_000, description="About how many it makes a generation, for the estimate.")
    hidden: tuple[str, ...] | None = Field(None, description="Files that it finds empty. By default, the protected.")
    hosts: tuple[str, ...] = Field((), max_length=20, description="That it may reach. An instance admin's to grant.")

    @field_validator("command", "hidden", "hosts", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return shlex.split(value) if isinstance(value, str) else value

    @field_validator("command")
    @classmethod
    def _runnable(cls, command: tuple[str, ...]) -> tuple[str, ...]:
        if not command[0].strip() or any("\0" in word for word in command):
            raise ValueError("must name a program, and hold no NUL")
        return command

    @field_validator("hidden")
    @classmethod
    def _patterns(cls, patterns: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for pattern in patterns or ():
            if problem := glob_problem(pattern):
                raise ValueError(f"{quoted(pattern)} {problem}")
        return patterns

    @field_validator("hosts")
    @classmethod
    def _addresses(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        for host in hosts:
            if not (found := _HOST.fullmatch(host)) or int(found["port"] or 0) > _LAST_PORT:
                raise ValueError(f"{quoted(host)} is not a host; write HOST or HOST:PORT")
        return hosts

    @property
    def proposer_calls(self) -> int:  # type: ignore[override]
        return self.model_calls

    def check(self, main: Contents, *, by_instance_admin: bool) -> None:
        if self.hosts and not by_instance_admin:
            raise Forbidden("Only an instance admin can let the strategy's command reach a host. Leave out hosts.")

    def propose(self, brief: Brief, desk: Desk) -> Proposal:
        parent = brief.parent.files
        blanks = dict.fromkeys(self._hidden(brief), File(b""))
        program = Program(self.command, self.timeout, self.hosts)
        try:
            files, said = desk.run(program, {**parent, **blanks}, json.dumps(_told(brief)).encode() + b"\n")
        except Unusable as error:
            return Proposal(parent, str(error))
        files = {path: parent[path] if file == blanks.get(path) else file for path, file in files.items()}
        if files == parent:
            return Proposal(parent, f"The program changed nothing. {said}".strip())
        return Proposal(files, said or f"Edited by {self.command[0]}")

    def _hidden(self, brief: Brief) -> list[str]:
        """Protected files often hold the answers. The manifest does not, and nor does the program itself."""
        patterns = brief.manifest.protected if self.hidden is None else self.hidden
        own = {posixpath.normpath(word) for word in " ".join(self.command).split()}
        covered = (path for path in brief.parent.files if any(covers(pattern, path) for pattern in patterns))
        return [path for path in covered if path not in own and not is_manifest(path)]


def _told(brief: Brief) -> dict[str, Any]:
    targets = {task.id: task.target for task in brief.examples}
    return {
        "instructions": template("command"),
        "generation": brief.generation,
        "seed": brief.seed,
        "layers": guarding.layers(brief.parent.files, brief.manifest),
        "protected": brief.manifest.protected,
        "skill_characters": brief.skill_characters,
        "examples": [asdict(capsule) | {"target": targets.get(capsule.task)} for capsule in brief.shown],
        "past": [asdict(past) for past in brief.past[-PAST_SHOWN:]],
    }
