"""Finds a sandbox that works here, by running a command in it."""

import sys
import tempfile
import threading
from pathlib import Path

from .container import Container
from .contract import Command, Limits, Options, Sandbox, SandboxError, SandboxUnavailable, own_faults

REMEDIES = {
    "bubblewrap": "On Linux, install bubblewrap 0.5 or newer and allow unprivileged user namespaces.",
    "landlock": "Use Linux 5.13 or newer with Landlock enabled; in a container, allow its system calls.",
    "docker": "Install and start Docker, then run `docker pull {image}`.",
    "podman": "Install and start Podman, then run `podman pull {image}`.",
}
KINDS = ("auto", *REMEDIES, "none")

_found: dict[Options, Sandbox] = {}
_probing = threading.Lock()


def find(options: Options) -> Sandbox:
    """The strongest sandbox that works. Only success is remembered, so a remedy needs no restart."""
    if options not in _found:
        with _probing:
            if options not in _found:
                _found[options] = _first_working(options)
    return _found[options]


def _first_working(options: Options) -> Sandbox:
    choices = ", ".join(KINDS)
    if options.kind == "none":
        raise SandboxUnavailable('Commands are refused because the sandbox is "none". Set it to "auto".')
    if options.kind not in KINDS:
        raise SandboxUnavailable(f'There is no sandbox called "{options.kind}". Choose one of: {choices}.')
    lines = ["Commands are refused because no sandbox works here."]
    for kind in REMEDIES if options.kind == "auto" else (options.kind,):
        try:
            with own_faults("could not be tried"):
                sandbox = _build(kind, options)
                _probe(sandbox)
        except SandboxError as error:
            lines.append(f"- {kind}: {str(error).rstrip('.')}. {REMEDIES[kind].format(image=options.image)}")
        else:
            return sandbox
    raise SandboxUnavailable("\n".join(lines))


def _build(kind: str, options: Options) -> Sandbox:
    if kind in ("docker", "podman"):
        return Container(kind, options)
    if sys.platform != "linux":
        raise SandboxError("it needs Linux")
    # Imported late, so that no other system loads code that speaks to the Linux kernel.
    from .bubblewrap import Bubblewrap
    from .landlock import Landlock

    return Bubblewrap(options) if kind == "bubblewrap" else Landlock(options)


def _probe(sandbox: Sandbox) -> None:
    with tempfile.TemporaryDirectory(prefix="pawl-probe-") as folder:
        root = Path(folder)
        result = sandbox.run(Command(("sh", "-c", ": > written"), root, root, limits=Limits(seconds=30)))
        if result.exit_code != 0 or not (root / "written").exists():
            said = result.stderr.decode(errors="replace").strip() or f"exit code {result.exit_code}"
            raise SandboxError(f"a trial command could not write to its folder ({said})")
