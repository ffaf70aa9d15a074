"""Which of the host's files a command sees."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .contract import Options

Access = Literal["read", "write", "hide"]

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu")

# Not all of /etc, where services keep their secrets.
SETTINGS = (
    "alternatives", "fonts", "group", "hosts", "java*", "ld-musl*", "ld.so.*", "locale.alias", "localtime",
    "magic", "mime.types", "nsswitch.conf", "os-release", "passwd", "protocols", "python3*", "services",
    "ssl/certs", "ssl/openssl.cnf", "terminfo", "timezone", "pki/ca-trust", "pki/tls/certs",
    "pki/tls/openssl.cnf", "crypto-policies",
)  # fmt: skip


@dataclass(frozen=True)
class View:
    """Real paths, each with its access. The deepest one that contains a file decides for it."""

    layers: dict[Path, Access]
    links: dict[Path, Path]  # The symbolic links on the way to those paths, with their targets.

    @classmethod
    def of(cls, readable: Iterable[Path], hidden: Iterable[Path]) -> "View":
        readable = list(readable)
        layers: dict[Path, Access] = {path.resolve(): "read" for path in readable}
        layers.update({path.resolve(): "hide" for path in hidden})
        return cls(layers, {link: target for path in readable for link, target in _links_to(path)})

    def with_root(self, root: Path) -> "View":
        real = root.resolve()
        # Other commands' folders are its neighbours.
        layers: dict[Path, Access] = {**self.layers, real.parent: "hide", real: "write"}
        return View(layers, {**self.links, **dict(_links_to(root))})

    def access(self, path: Path) -> Access:
        return next((self.layers[at] for at in (path, *path.parents) if at in self.layers), "hide")

    def changes(self) -> list[tuple[Path, Access]]:
        """The layers that exist and differ from what surrounds them, outermost first."""
        return [
            (path, access)
            for path, access in sorted(self.layers.items(), key=lambda layer: layer[0].parts)
            if access != (self.access(path.parent) if path.name else "hide") and _exists(path)
        ]


def host_view(options: Options) -> View:
    settings = [path for pattern in SETTINGS for path in Path("/etc").glob(pattern)]
    own = [path for path in (*map(Path, SYSTEM), *settings, *_own_python()) if _exists(path)]
    return View.of([*own, *options.readable], options.hidden)


def granted_programs(options: Options) -> list[Path]:
    return [folder.absolute() / "bin" for folder in options.readable if _exists(folder / "bin")]


def host_programs(options: Options) -> list[Path]:
    """What an admin granted comes first, so that an agent's own python3 wins over Pawl's."""
    return [*granted_programs(options), Path(sys.executable).parent]


def loader_variables() -> dict[str, str]:
    """All of Pawl's environment that a supervisor gets: some builds of Python cannot start without it."""
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


def _own_python() -> Iterator[Path]:
    yield Path(sys.executable)
    # Not a whole prefix, which may be ~/.local or a project's folder.
    for prefix in {sys.prefix, sys.base_prefix, sys.base_exec_prefix}:
        for part in ("bin", "lib", "lib64", "pyvenv.cfg"):
            yield Path(prefix, part)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except PermissionError:
        return False


def _links_to(path: Path) -> Iterator[tuple[Path, Path]]:
    path = path.absolute()
    for step in (*reversed(path.parents), path):
        if _exists(step) and step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link, link.readlink()
            yield from _links_to(link.parent / link.readlink())
