"""A PostgreSQL and a Redis of the tests' own, from the installed programs, on free loopback ports.

`python -m tests.services COMMAND...` runs a command with PAWL_TEST_DATABASE_URL naming such a PostgreSQL.
"""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import redis

from bench.site import free_port
from tests.data import unavailable
from tests.threads import until


class PostgreSQL:
    def __init__(self, *, durable=False):
        """Unless it is `durable`, it does not wait for the disk. That outlasts a kill, not a power cut."""
        self._port, self._password, self._durable = free_port(), secrets.token_hex(), durable
        self.url = f"postgresql://pawl:{self._password}@127.0.0.1:{self._port}/postgres"

    def prepare(self, folder):
        """Returns the command that serves from this folder, and Popen's arguments for it."""
        postgres, how = make_cluster(folder, "pawl", self._password)
        return [*postgres, "-h", "127.0.0.1", "-p", str(self._port), "-k", "", *([] if self._durable else ["-F"])], how

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False


class Redis:
    def __init__(self):
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"

    def prepare(self, folder):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        return command, {"cwd": folder}

    def answers(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False


def postgresql():
    """A context that yields the URL of an empty database."""
    return _running(PostgreSQL())


def redis_server():
    return _running(Redis())


def await_answer(server, process, log):
    def answers():
        assert process.poll() is None, log.read_text()
        return server.answers()

    until(answers)


def program(name, *folders):
    folders = [*folders, Path(__file__).parents[1] / ".venv-programs/bin", os.environ.get("PATH", "")]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return Path(found) if found else unavailable(f"{name} is not installed")


def not_as_root(*owned):
    """Popen's arguments for a process that is not root's, to which these paths are handed over."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in owned:
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def make_cluster(folder, user, password):
    """Lay out a PostgreSQL in an empty folder. Returns its command, and Popen's arguments for that."""
    initdb = program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    (folder / "password").write_text(password)
    how = {"cwd": folder, **not_as_root(folder, folder / "password")}
    options = [f"--username={user}", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale"]
    subprocess.run([initdb, "--no-sync", *options, "data"], check=True, stdout=subprocess.DEVNULL, **how)
    return [initdb.with_name("postgres"), "-D", "data"], how


@contextmanager
def _running(server):
    with tempfile.TemporaryDirectory(prefix="pawl-service-") as folder:
        command, how = server.prepare(Path(folder))
        log = Path(folder, "log")
        with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **how) as process:
            try:
                await_answer(server, process, log)
                yield server.url
            finally:
                process.send_signal(signal.SIGINT)  # On SIGTERM, PostgreSQL would wait for its clients.


if __name__ == "__main__":
    with postgresql() as database:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"PAWL_TEST_DATABASE_URL": database}))
