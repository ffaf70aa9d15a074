"""The WebSocket that streams a job's events, from a given number on."""

import asyncio
import logging
from contextlib import suppress
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest, parse_cookie
from django.urls import path, re_path

from runtime.jobs import events
from workspaces import tokens
from workspaces.access import Actor, Permission
from workspaces.errors import Forbidden, PawlError
from workspaces.models import User
from workspaces.rest import one
from workspaces.text import storable

logger = logging.getLogger(__name__)

_BATCH = 500
_FORBIDDEN = 4403


class JobEvents(AsyncJsonWebsocketConsumer):
    """Sends `{number, kind, data}` for each event after `?after=N`, and closes after the last.

    It reads the events from the database whenever the channel layer wakes it, and now and then even
    if not, so neither a dropped message nor a dropped connection loses one.
    """

    pump: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        self.route = self.scope["url_route"]["kwargs"]
        after = parse_qs(self.scope["query_string"].decode("latin-1")).get("after", ["0"])[0]
        self.seen = int(after) if after.isdecimal() and len(after) < 10 else 0
        self.woken = asyncio.Event()
        try:
            await self._unseen()
        except PawlError:
            await self.close(_FORBIDDEN)
            return
        await self.channel_layer.group_add(events.group(self.route["id"]), self.channel_name)
        await self.accept()
        self.pump = asyncio.create_task(self._pump())

    async def disconnect(self, code: int) -> None:
        if self.pump:
            self.pump.cancel()
            await self.channel_layer.group_discard(events.group(self.route["id"]), self.channel_name)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **_: Any) -> None:
        """Clients have nothing to say."""

    async def job_wake(self, message: dict[str, Any]) -> None:
        self.woken.set()

    async def _pump(self) -> None:
        try:
            while await self._send_unseen():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.woken.wait(), settings.PAWL_EVENT_POLL_SECONDS)
                self.woken.clear()
            code = 1000
        except PawlError:
            code = _FORBIDDEN
        except OSError:  # How an ASGI server says that the client has left.
            code = 1011
        except Exception:
            logger.exception("A socket failed; its page will reconnect")
            code = 1011
        with suppress(OSError):
            await self.close(code)

    async def _send_unseen(self) -> bool:
        """Returns whether more may come."""
        batch, is_open = await self._unseen()
        for event in batch:
            await self.send_json(event)
            self.seen = event["number"]
        if len(batch) == _BATCH:
            self.woken.set()
        return is_open or len(batch) == _BATCH

    @database_sync_to_async
    def _unseen(self) -> tuple[list[Any], bool]:
        """Access is checked on every read, so that a socket ends when its owner's right to it does."""
        access = self._actor().open(self.route["name"])
        access.require(Permission.VIEW)
        # The state is read first: a job that is over by then has all its events stored.
        job = one(access.workspace.jobs.filter(parent=None).only("state", "workspace"), "job", pk=self.route["id"])
        return list(events.after(job.pk, self.seen).values("number", "kind", "data")[:_BATCH]), job.is_open

    def _actor(self) -> Actor:
        scheme, _, secret = self.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (token := tokens.authenticate(secret.strip())):
            return Actor(token.user, token)
        # A browser sends its cookies with any site's socket, so the page must be one of ours.
        host, origin = self.headers.get("host"), self.headers.get("origin")
        if origin and origin in (f"http://{host}", f"https://{host}", settings.PAWL_PUBLIC_URL):
            # Loaded afresh, so that signing out, a new password or a closed account ends the socket.
            key = parse_cookie(self.headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME, "")
            request = HttpRequest()
            request.session = import_module(settings.SESSION_ENGINE).SessionStore(storable(key))
            if isinstance(user := get_user(request), User):
                return Actor(user)
        raise Forbidden("Sign in first.")


class Nothing(AsyncJsonWebsocketConsumer):
    async def connect(self) -> None:
        await self.close(_FORBIDDEN)


routes = [path("ws/<name>/jobs/<int:id>/", JobEvents.as_asgi()), re_path("", Nothing.as_asgi())]
