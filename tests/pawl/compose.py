"""Runs what docker-compose.yml names without an engine: its commands, environments, volumes and health checks.

Each process is not root's and may make no namespace, as in a container. What an engine would give each a
copy of, its paths, host names and ports, is mapped to a scratch folder and free ports on loopback.
"""

import json
import os
import re
import signal
import site
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path

from runtime.sandbox import seccomp
from tests.data import unavailable
from tests.services import free_port, make_cluster, not_as_root, program
from tests.threads import until

ROOT = Path(__file__).parents[2]

_CONFINE = """
import ctypes, os, struct, sys
rules, prctl = bytes.fromhex(sys.argv[1]), ctypes.CDLL(None).prctl
held = ctypes.create_string_buffer(rules)
assert prctl(38, 1, 0, 0, 0) == 0  # No new privileges.
assert prctl(22, 2, struct.pack("HP", len(rules) // 8, ctypes.addressof(held))) == 0  # A seccomp filter.
os.execvp(sys.argv[2], sys.argv[2:])
"""


def config(folder, **settings):
    """The file as Compose reads it, beside a .env with these settings."""
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    options = ["--file", ROOT / "docker-compose.yml", "--project-directory", folder]
    command = [program("docker-compose"), *options, "config", "--format", "json"]
    done = subprocess.run(command, env={"HOME": str(folder)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace("$$", "$"))


@contextmanager
def up(scale, **settings):
    with tempfile.TemporaryDirectory(prefix="pawl-compose-") as folder, ExitStack() as stack:
        project = Project(Path(folder), config(Path(folder), **settings)["services"], stack)
        needs = {name: service.get("depends_on", {}) for name, service in project.services.items()}
        for name in TopologicalSorter(needs).static_order():
            for needed, how in needs[name].items():
                project.wait_for(needed, how["condition"])
            for number in range(1, scale.get(name, 1) + 1):
                project.start(name, number)
        yield project


class Project:
    def __init__(self, folder, services, stack):
        self.folder, self.services, self.processes, self._stack = folder, services, {}, stack
        self.ports = {number: str(free_port()) for number in ("5432", "6379", "8000")}
        self._user = not_as_root(folder)
        self._python = _install(folder / "image")
        # Docker's own profile refuses these.
        refused = [*seccomp.no_namespaces(), *map(seccomp.refuse, ("pidfd_getfd", "kcmp", "keyctl", "bpf"))]
        self._filter = seccomp.compile_filter(refused).program.hex()

    def start(self, name, number=1):
        service = self.services[name]
        command = [self._mapped(word, name, number) for word in service["command"]]
        how = self._how(name, number)
        if name == "postgres":  # What its image's entry point does.
            env = how["env"]
            assert env["POSTGRES_USER"] == env["POSTGRES_DB"]
            password = Path(env["POSTGRES_PASSWORD_FILE"]).read_text()
            postgres, _ = make_cluster(how["cwd"], env["POSTGRES_USER"], password)
            alone = [postgres[0], "--single", "-F", *postgres[1:], "postgres"]
            subprocess.run(alone, input=f"CREATE DATABASE {env['POSTGRES_DB']}".encode(), capture_output=True, **how)
            command = [*postgres, *command[1:], "-F", "-h", "127.0.0.1", "-p", self.ports["5432"], "-k", ""]
        if name == "redis":
            command[-1] += f" --bind 127.0.0.1 --port {self.ports['6379']}"
        with (self.folder / f"{name}-{number}.log").open("a") as log:
            process = subprocess.Popen(self._confined(command), stdout=log, stderr=log, **how)
        self.processes[name, number] = process
        self._stack.callback(_stop, process, signal.SIGINT if name == "postgres" else signal.SIGTERM)

    def wait_for(self, name, condition="service_healthy", number=1):
        process = self.processes[name, number]
        if condition == "service_completed_successfully":
            assert process.wait(120) == 0, self.log(name)
            return

        def is_healthy():
            assert process.poll() is None, self.log(name, number)
            return self.is_healthy(name, number) or time.sleep(0.5)  # Each check is a process.

        until(is_healthy, 150)

    def is_healthy(self, name, number=1):
        kind, *words = self.services[name]["healthcheck"]["test"]
        return self.run(name, *(["sh", "-c"] if kind == "CMD-SHELL" else []), *words, number=number).returncode == 0

    def run(self, name, *words, number=1):
        """As `docker compose exec`."""
        command = self._confined([self._mapped(word, name, number) for word in words])
        return subprocess.run(command, capture_output=True, text=True, **self._how(name, number))

    def log(self, name, number=1):
        return (self.folder / f"{name}-{number}.log").read_text()

    def path(self, path, name, number=1):
        """Where a container's folder is: in a volume, if one is mounted there, or else its own."""
        volumes = {each["target"]: each["source"] for each in self.services[name].get("volumes", [])}
        folder = self.folder / (volumes.get(path) or f"{name}-{number}{path.replace('/', '-')}")
        folder.mkdir(0o750, exist_ok=True)
        not_as_root(folder)
        return folder

    def _mapped(self, text, name, number):
        if text.startswith("http://127.0.0.1:") and not text.endswith("/healthz"):  # A server of the test's.
            return text
        text = re.sub(r"(?<=[@/=])(postgres|redis)(?=:\d|$)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"\b(5432|6379|8000)\b", lambda port: self.ports[port[0]], text)
        return re.sub(r"/tmp\b|/pawl/\w+", lambda path: str(self.path(path[0], name, number)), text)

    def _how(self, name, number):
        given = self.services[name].get("environment", {})
        own = self.path("/home", name, number)
        env = {
            "PATH": os.pathsep.join([str(self._python.parent), os.defpath, str(program("redis-server").parent)]),
            "HOME": str(own),
            "TMPDIR": str(self.path("/tmp", name, number)),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        return {"env": env | {key: self._mapped(given[key], name, number) for key in given}, "cwd": own, **self._user}

    def _confined(self, command):
        return [self._python, "-IS", "-c", _CONFINE, self._filter, *command]


def _stop(process, number):
    process.send_signal(number)
    try:
        process.wait(30)
    except subprocess.TimeoutExpired:
        process.kill()
        raise


def _install(image):
    """Stands in for the image: an environment with this checkout and its libraries, open to any user."""
    base = next((path for path in map(Path, (sys._base_executable, "/usr/bin/python3")) if _is_open(path)), None)
    version = base and subprocess.check_output([base, "-c", "import sys; print(sys.version_info[:2])"], text=True)
    if version != f"{sys.version_info[:2]}\n":
        unavailable("this version of Python is nowhere that another user can run it")
    subprocess.run([base, "-m", "venv", "--without-pip", image], check=True)
    folders = []
    for folder in (ROOT, Path(site.getsitepackages()[0])):
        if not _is_open(folder):
            copy = image / f"copy-{len(folders)}"
            copy.mkdir()
            parts = [part for part in folder.iterdir() if not part.name.startswith(".")]
            if subprocess.run(["cp", "-al", *parts, copy], stderr=subprocess.DEVNULL).returncode:
                subprocess.run(["cp", "-a", *parts, copy], check=True)
            folder = copy
        folders.append(f"{folder}\n")
    [packages] = image.glob("lib/*/site-packages")
    (packages / "pawl.pth").write_text("".join(folders))
    python, command = image / "bin/python", image / "bin/pawl"
    command.write_text(f"#!{python}\nfrom pawl.cli import main\nmain()\n")
    command.chmod(0o755)
    return python


def _is_open(path):
    path = path.resolve()
    return path.exists() and (os.geteuid() != 0 or all(p.stat().st_mode & stat.S_IXOTH for p in (path, *path.parents)))
