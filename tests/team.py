"""A team install as real processes on loopback, each of which can be killed and started again.

    with Team(tmp_path, workers=2, env={"PAWL_LEASE_SECONDS": "3"}) as team:
        team.site.api.get("workspaces/")  # `site` is a bench.site.Site
        team.kill("worker-1")             # or "web", "control", "postgresql", "redis"
        team.start("worker-1")

Each rollout worker has a home of its own. They share only the database, Redis and the storage.
With `workers=0`, "control" serves every queue.
"""

import os
import secrets
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg

from bench.site import Site
from tests.processes import children_of, have_ended
from tests.services import PostgreSQL, Redis, await_answer
from tests.threads import until


class Team:
    def __init__(self, folder, *, workers=1, slots=8, env=None, durable=False):
        self.folder, self.processes = Path(folder), {}
        self._commands, self._first_workers, self._slots = {}, workers, slots
        self._servers = {"postgresql": PostgreSQL(durable=durable), "redis": Redis()}
        self.database_url, self.redis_url = (server.url for server in self._servers.values())
        shared = {
            "PAWL_DATABASE_URL": self.database_url,
            "PAWL_REDIS_URL": self.redis_url,
            "PAWL_STORAGE_URL": (self.folder / "storage").as_uri(),
            "PAWL_SECRET_KEY": secrets.token_urlsafe(48),
        }
        self.site = Site(self.folder / "web", env=shared | (env or {}))

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            cluster = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pawl-postgresql-")))
            stack.callback(self._end_all)
            self._commands["postgresql"] = self._servers["postgresql"].prepare(cluster)
            self._commands["redis"] = self._servers["redis"].prepare(self.folder)
            queues = ["--queue", "control"] if self._first_workers else []
            self._commands["control"] = self.site.command("worker", *queues), {"env": self.site.env}
            for name in ("postgresql", "redis", "web", "control"):
                self.start(name)
            for _ in range(self._first_workers):
                self.add_worker()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def add_worker(self, *options, slots=None):
        """Start one more rollout worker, and return its name."""
        name = f"worker-{sum(name.startswith('worker-') for name in self._commands) + 1}"
        env = self.site.env | dict.fromkeys(["HOME", "PAWL_HOME"], str(self.folder / name))
        command = self.site.command("worker", "--queue", "rollouts", "--slots", slots or self._slots, *options)
        self._commands[name] = command, {"env": env}
        self.start(name)
        return name

    def start(self, name):
        """Returns once a server answers. A worker is not waited for, since its jobs wait for it."""
        if name == "web":
            self.processes[name] = self.site.start("--no-workers").process
            return
        command, how = self._commands[name]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **how)
        if name in self._servers:
            await_answer(self._servers[name], self.processes[name], self.folder / f"{name}.log")

    def kill(self, name):
        """SIGKILL, which for PostgreSQL goes to each of its processes."""
        process = self.processes.pop(name)
        if process.poll() is None:
            children = []
            if name == "postgresql":
                process.send_signal(signal.SIGSTOP)  # So that it starts no more of them.
                children = children_of(process.pid)
            for pid in (*children, process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            process.wait()
            until(lambda: have_ended(children))
        if name == "web":
            self.site.stop()

    def stop(self, name):
        """End a process in good order, and return its exit status."""
        process = self.processes.pop(name)
        process.send_signal(signal.SIGINT if name == "postgresql" else signal.SIGTERM)
        return process.wait(60)

    def log(self, name):
        return self.site.log if name == "web" else (self.folder / f"{name}.log").read_text()

    def sql(self, query, *parameters):
        with psycopg.connect(self.database_url, autocommit=True) as database:
            cursor = database.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def _end_all(self):
        for name in [name for name in self.processes if name != "postgresql"]:
            self.kill(name)
        if "postgresql" in self.processes:
            self.stop("postgresql")  # Killed, it would leave its shared memory behind.
