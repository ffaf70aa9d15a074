"""The WebSocket that streams a job's events, from a given number on."""

import asyncio
import logging
import random
import time
from contextlib import aclosing, suppress
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest, parse_cookie
from django.urls import path, re_path

from frontend import feeds
from workspaces import tokens
from workspaces.access import Actor, Permission
from workspaces.errors import Forbidden, PawlError
from workspaces.models import User
from workspaces.rows import one
from workspaces.text import storable

logger = logging.getLogger(__name__)

_FORBIDDEN = 4403
_POLLS_A_CHECK = 10


class JobEvents(AsyncJsonWebsocketConsumer):
    """Sends `{number, kind, data}` for each event after `?after=N`, and closes after the last.

    With `&batched=1` each message is a list of them. A message costs far more than an event in it does.
    """

    channel_layer_alias = ""  # None: one feed listens for all the sockets of a job, and outlives Redis.
    pump: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        self.route = self.scope["url_route"]["kwargs"]
        query = parse_qs(self.scope["query_string"].decode("latin-1"))
        after, self.is_batched = query.get("after", ["0"])[0], query.get("batched") == ["1"]
        self.after = int(after) if after.isdecimal() and len(after) < 10 else 0
        try:
            await self._check_access()
        except PawlError:
            await self.close(_FORBIDDEN)
            return
        await self.accept()
        self.pump = asyncio.create_task(self._pump())

    async def disconnect(self, code: int) -> None:
        if self.pump:
            self.pump.cancel()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **_: Any) -> None:
        """Clients have nothing to say."""

    async def _pump(self) -> None:
        try:
            await self._send_events()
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

    async def _send_events(self) -> None:
        """Access is checked again at once after an act that could end it, and now and then for an expiry."""
        audited, due = -1, 0.0
        async with aclosing(feeds.follow(self.route["id"], self.after)) as batches:
            async for batch in batches:
                if batch.audited != audited or time.monotonic() > due:
                    await self._check_access()
                    polls = _POLLS_A_CHECK * random.uniform(0.5, 1)  # Or sockets that opened together would queue.
                    audited, due = batch.audited, time.monotonic() + polls * settings.PAWL_EVENT_POLL_SECONDS
                for message in [batch.events] if self.is_batched and batch.events else batch.events:
                    await self.send_json(message)

    @database_sync_to_async
    def _check_access(self) -> None:
        access = self._actor().open(self.route["name"])
        access.require(Permission.VIEW)
        one(access.workspace.jobs.filter(parent=None).only("workspace"), "job", pk=self.route["id"])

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
    channel_layer_alias = ""

    async def connect(self) -> None:
        await self.close(_FORBIDDEN)


routes = [path("ws/<name>/jobs/<int:id>/", JobEvents.as_asgi()), re_path("", Nothing.as_asgi())]
