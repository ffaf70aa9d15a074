"""`pawl serve`: the database, the first admin, the workers and the site, from one command."""

import logging
import shutil
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import uvicorn
from asgiref.sync import sync_to_async
from django.conf import settings
from django.db import OperationalError, connection
from django.urls import reverse
from filelock import FileLock, Timeout

from pawl import home, joining, schema
from pawl.celery import app
from pawl.demo import seeding
from pawl.supervising import Supervised
from runtime import jobs, roles
from runtime.models import ModelRole
from workspaces import tokens
from workspaces.access import Actor
from workspaces.errors import PawlError
from workspaces.models import User

logger = logging.getLogger(__name__)

_ANY_ADDRESS = ("0.0.0.0", "::")
_KEY_CHANGED = (
    "The secret key is not the one of the last start. Until that is back, stored secrets cannot be read and masked "
    "goldens may fail. Set PAWL_SECRET_KEY to it: a backup holds it, as secrets/key."
)


class _Server(uvicorn.Server):
    def __init__(self, on_ready: Callable[[], None], on_stop: Callable[[], None]) -> None:
        config = uvicorn.Config(
            "pawl.asgi:application",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,  # pawl.asgi reads them, and only from a proxy that is trusted.
            timeout_keep_alive=75,  # The SDKs reuse a connection for 5 s, the default, and would race its close.
            timeout_graceful_shutdown=3,
            ws_max_size=4096,  # Sockets only speak; they are not spoken to.
            ws_per_message_deflate=False,  # Events are short, and each socket would compress them anew.
        )
        config.load()
        super().__init__(config)
        self.on_ready, self.on_stop = on_ready, on_stop

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        await sync_to_async(self.on_ready)()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.on_stop()
        await super().shutdown(sockets)


def serve(host: str, port: int, *, with_workers: bool) -> None:
    if shutil.which("git") is None:
        raise PawlError("Pawl needs git, and found none on the PATH.")
    roles.default_setting(ModelRole.SOLVER)  # A mistyped PAWL_MODEL should fail now, not at the first edit.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(settings.PAWL_HOME / "serve.lock", timeout=0))
        except Timeout:
            raise PawlError(
                f"Another `pawl serve` is already using {settings.PAWL_HOME}. Stop it, or set another PAWL_HOME."
            ) from None
        listener = stack.enter_context(_socket(host))
        with _claiming(host, port):
            listener.bind((host, port))  # A port in use is reported at once, and nobody connects too early.
        url = _url("127.0.0.1" if host in _ANY_ADDRESS else host, listener.getsockname()[1])
        _check_broker()
        _migrate()
        if joining.publish():
            logger.warning(_KEY_CHANGED)
        admin = _admin()
        fresh = seeding.seed(admin, url) if settings.PAWL_DEMO else []
        workers = [Supervised(queue) for queue in (jobs.CONTROL, jobs.ROLLOUTS) if with_workers]
        for worker in workers:
            stack.callback(worker.join)

        def stop_workers() -> None:
            """Before the site closes, or they would take the loss of the demo's model for an outage."""
            for worker in workers:
                worker.stop()

        stack.callback(stop_workers)

        def on_ready() -> None:
            seeding.calibrate(fresh)
            _announce(admin, settings.PAWL_PUBLIC_URL or url)

        server = _Server(on_ready, stop_workers)
        reverse("home")  # Loads every view while the workers start, which the first page would otherwise do.
        for worker in workers:
            worker.wait_until_ready()
        with _claiming(host, port):
            listener.listen()  # Two servers that start together can both bind. Only one can listen.
        _leave_address(admin, url)
        server.run([listener])


def _socket(host: str) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return listener


@contextmanager
def _claiming(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PawlError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port.") from None


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _check_broker() -> None:
    """A worker would never say that it is ready, and the site would never open."""
    try:
        with app.connection_for_write() as broker:
            broker.connect()
    except Exception as error:
        raise PawlError(f"Cannot reach the broker; check PAWL_REDIS_URL. {error}") from None


def _migrate() -> None:
    if connection.vendor == "sqlite":
        # It holds sessions, and a PAWL_HOME that the user made may be open to all.
        with suppress(FileExistsError):  # Closing an open database's file would drop SQLite's locks.
            Path(connection.settings_dict["NAME"]).touch(mode=0o600, exist_ok=False)
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise PawlError(f"Cannot open the database: {error}") from None
    schema.migrate()


def _admin() -> User:
    admin = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
    return admin or User.objects.create_superuser("admin")


def _leave_address(admin: User, url: str) -> None:
    known = home.read_address()
    if known and tokens.authenticate(known.token):
        secret = known.token
    else:
        _, secret = tokens.issue(Actor(admin), label="Command line on the server")
    home.write_address(home.Address(url, secret))


def _announce(admin: User, url: str) -> None:
    lines = f"Pawl is ready at {url}\n"
    if not admin.has_usable_password():
        lines += f"Sign in as {admin} with this one-time link: {url}{tokens.sign_in_path(admin)}\n"
    print(lines, end="", flush=True)
