"""PAWL_HOME, the one folder that holds all state, and the private files in it."""

import json
import os
import secrets
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit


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


def secrets_folder() -> Path:
    """Where `secret_key` lies. Processes with homes of their own can share it."""
    return Path(os.environ.get("PAWL_SECRETS") or home()).expanduser().resolve()


def secret_key() -> str:
    return generated("secret_key")


def generated(name: str, mode: int = 0o600) -> str:
    """A secret that is made up when it is first asked for."""
    path = secrets_folder() / name
    if not path.exists():
        draft = _private_draft(secrets.token_hex(32), path.parent)
        try:
            draft.chmod(mode)
            os.link(draft, path)  # Unlike a rename, this lets the first of two starting processes win.
        except FileExistsError:
            pass
        finally:
            draft.unlink()
    return path.read_text().strip()


def with_password(url: str, name: str) -> str:
    """The URL of a server. If it has no password, it gets the one that `pawl secrets` made under this name."""
    parts, path = urlsplit(url), secrets_folder() / name
    if parts.password is not None or not parts.hostname or not path.exists():
        return url
    password = quote(path.read_text().strip(), safe="")
    return parts._replace(netloc=f"{parts.username or ''}:{password}@{parts.netloc.rpartition('@')[2]}").geturl()


def read_address() -> Address | None:
    try:
        stored = json.loads((home() / "server.json").read_text())
        return Address(stored["url"], stored["token"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write_address(address: Address) -> None:
    _private_draft(json.dumps(asdict(address)), home()).replace(home() / "server.json")


def _private_draft(text: str, folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
        print(text, file=file, flush=True)
        os.fsync(file.fileno())  # A key that a power cut empties takes every sealed secret with it.
    return Path(file.name)
