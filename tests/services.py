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
from contextlib import contextmanager
from pathlib import Path

import psycopg
import redis

from bench.site import free_port
from tests.data import unavailable
from tests.threads import until


@contextmanager
def postgresql():
    """Yields the URL of an empty database."""
    port, password = free_port(), secrets.token_hex()
    url = f"postgresql://pawl:{password}@127.0.0.1:{port}/postgres"
    with tempfile.TemporaryDirectory(prefix="pawl-postgresql-") as folder:
        start, how = make_cluster(Path(folder), "pawl", password)
        command = [*start, "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with _running(command, lambda: psycopg.connect(url).close(), **how):
            yield url


@contextmanager
def redis_server():
    port = free_port()
    url = f"redis://127.0.0.1:{port}/0"
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory(prefix="pawl-redis-") as folder,
        redis.Redis.from_url(url) as client,
        _running(command, client.ping, cwd=folder),
    ):
        yield url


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
def _running(command, ping, **how):
    log = Path(how["cwd"], "log")

    def answers():
        assert process.poll() is None, log.read_text()
        try:
            ping()
        except (psycopg.OperationalError, redis.ConnectionError):
            return False
        return True

    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **how) as process:
        try:
            until(answers)
            yield
        finally:
            process.send_signal(signal.SIGINT)  # On SIGTERM, PostgreSQL would wait for its clients.


if __name__ == "__main__":
    with postgresql() as database:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"PAWL_TEST_DATABASE_URL": database}))
