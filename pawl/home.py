"""PAWL_HOME, the one folder that holds all state, and the private files in it."""

import json
import os
import secrets
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Address:
    """How the command line reaches a server."""

    url: str
    token: str


def home() -> Path:
    return Path(os.environ.get("PAWL_HOME") or "~/.pawl").expanduser().resolve()


def prepare() -> Path:
    folder = home()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key() -> str:
    path = prepare() / "secret_key"
    if not path.exists():
        draft = _private_draft(secrets.token_urlsafe(48))
        try:
            os.link(draft, path)  # Unlike a rename, this lets the first of two starting processes win.
        except FileExistsError:
            pass
        finally:
            draft.unlink()
    return path.read_text().strip()


def read_address() -> Address | None:
    try:
        stored = json.loads((home() / "server.json").read_text())
        return Address(stored["url"], stored["token"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write_address(address: Address) -> None:
    _private_draft(json.dumps(asdict(address))).replace(home() / "server.json")


def _private_draft(text: str) -> Path:
    with tempfile.NamedTemporaryFile("w", dir=prepare(), delete=False) as file:
        file.write(text + "\n")
    return Path(file.name)
