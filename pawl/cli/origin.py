"""Where a checked-out folder started, so that checking it later does not undo what has merged since."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pawl.cli.client import Client
from skills.intake import ORIGIN_FILE


@dataclass(frozen=True)
class Origin:
    workspace: str
    commit: str
    edit: int | None = None
    """The last edit that was submitted from the folder."""

    @classmethod
    def of(cls, folder: Path, workspace: str) -> "Origin | None":
        try:
            origin = cls(**json.loads((folder / ORIGIN_FILE).read_text()))
        except (OSError, ValueError, TypeError):
            return None
        return origin if str(origin.workspace).lower() == workspace.lower() else None

    def caught_up(self, client: Client) -> "Origin":
        """Once the folder's last edit has reached main, what it held is no longer news, even if it was undone."""
        last = client.get(f"edits/{self.edit}/") if self.edit else None
        return replace(self, commit=last["commit"]) if last and last["state"] in ("merged", "undone") else self

    def write(self, folder: Path) -> None:
        (folder / ORIGIN_FILE).write_text(json.dumps(asdict(self)) + "\n")
