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
    programs = _program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)).parent
    port, password = free_port(), secrets.token_hex()
    url = f"postgresql://pawl:{password}@127.0.0.1:{port}/postgres"
    with tempfile.TemporaryDirectory(prefix="pawl-postgresql-") as folder:
        Path(folder, "password").write_text(password)
        how = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, Path(folder, "password")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=pawl", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [programs / "initdb", "--no-sync", *options, "data"], check=True, stdout=subprocess.DEVNULL, **how
        )
        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with _running(command, lambda: psycopg.connect(url).close(), **how):
            yield url


@contextmanager
def redis_server():
    port = free_port()
    url = f"redis://127.0.0.1:{port}/0"
    command = [_program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory(prefix="pawl-redis-") as folder,
        redis.Redis.from_url(url) as client,
        _running(command, client.ping, cwd=folder),
    ):
        yield url


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")]))
    return Path(found) if found else unavailable(f"{name} is not installed")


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
