"""How often one client may try to sign in or call the API. In team mode, the web processes count together in Redis."""

import hashlib
import ipaddress
import logging
import math
from dataclasses import dataclass
from functools import cache
from time import time
from typing import Any

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.http import HttpRequest

from workspaces import limits
from workspaces.errors import TooOften
from workspaces.text import plural

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 10
_shared_again_at = 0.0
_local = LocMemCache("rates", {"OPTIONS": {"MAX_ENTRIES": 100_000}})


@dataclass(frozen=True)
class Allowance:
    """So many of something for one client, in each span of so many seconds."""

    what: str
    client: str
    most: int
    seconds: int

    def spend(self) -> None:
        """Counted before the work, so that requests which arrive together cannot all slip under the limit."""
        if _add(self._key(), 1, self.seconds) > self.most:
            wait = math.ceil(self.seconds - time() % self.seconds)
            limit = f"the limit is {self.most:,} in {plural(self.seconds // 60, 'minute')}"
            raise TooOften(f"Too many {self.what}: {limit}. Try again in {plural(wait, 'second')}.", wait)

    def refund(self) -> None:
        _add(self._key(), -1, self.seconds)

    def _key(self) -> str:
        digest = hashlib.sha256(f"{self.what} {self.client}".encode(errors="replace")).hexdigest()
        return f"pawl:rate:{digest[:32]}:{int(time() // self.seconds)}"


def of_token(digest: str) -> Allowance:
    return Allowance("requests with this token", digest, settings.PAWL_API_RATE, 60)


def of_stranger(request: HttpRequest) -> Allowance:
    return Allowance("requests without a live token", _address(request), limits.STRANGER_RATE, 60)


def of_address(request: HttpRequest) -> Allowance:
    """For links, invitations and single sign-on. It is wide, since an office shares one address."""
    most = settings.PAWL_SIGN_IN_RATE * limits.SIGN_IN_SPREAD
    return Allowance("tries to sign in from your address", _address(request), most, limits.SIGN_IN_SECONDS)


def of_password(request: HttpRequest, username: str) -> list[Allowance]:
    """Narrowest first, so that guesses from one address stop before they could lock the account's owner out.

    They are counted apart from the other ways in, which stay open to the guesser's neighbours.
    """
    most, seconds = settings.PAWL_SIGN_IN_RATE, limits.SIGN_IN_SECONDS
    return [
        Allowance("wrong passwords", f"{_address(request)} {username}", most, seconds),
        Allowance("wrong passwords from your address", _address(request), most * limits.SIGN_IN_SPREAD, seconds),
        Allowance("wrong passwords for this account", username, most * limits.SIGN_IN_SPREAD, seconds),
    ]


def _address(request: HttpRequest) -> str:
    """No header is read here: pawl/asgi.py has taken the address from a trusted proxy, and from nobody else."""
    try:
        address = ipaddress.ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return "unknown"
    if address.version == 4:
        return str(address)
    return str(address.ipv4_mapped or address.packed[:8].hex())  # One IPv6 client holds a whole /64.


def _add(key: str, step: int, seconds: int) -> int:
    """While Redis is away each process counts alone: nobody is locked out, and nobody guesses freely."""
    global _shared_again_at
    if settings.PAWL_RATES_URL and time() >= _shared_again_at:
        from redis import RedisError

        try:
            return int(_redis(settings.PAWL_RATES_URL).pipeline().incrby(key, step).expire(key, seconds).execute()[0])
        except RedisError as error:
            logger.warning("Rates are counted in this process alone until Redis answers: %s", error)
            _shared_again_at = time() + _RETRY_SECONDS
    _local.add(key, 0, 2 * seconds)
    return _local.incr(key, step)


@cache
def _redis(url: str) -> Any:
    """One pool for the process. Django's Redis cache would connect anew for each request under ASGI."""
    from redis import Redis

    return Redis.from_url(url, socket_timeout=1, socket_connect_timeout=1)
