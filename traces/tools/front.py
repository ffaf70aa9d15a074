"""Standing in front of a workspace's real tool servers, and recording the calls that pass."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from traces.capture import sightings
from traces.conversation import Call
from traces.tools import mcp_server
from traces.tools.mcp_form import Tool
from traces.tools.real import Switchboard
from workspaces.access import Access, Permission
from workspaces.errors import NotFound, PawlError

logger = logging.getLogger(__name__)

T = TypeVar("T")


def tools(access: Access) -> list[Tool]:
    """A server that is down is left out, unless all are."""
    switchboard = _switchboard(access, afresh=True)
    if len(switchboard.failures) == len(switchboard.connections):
        raise switchboard.failures[0]
    return switchboard.tools


def call(access: Access, session: str, tool: str, arguments: Any) -> Call:
    done = _switchboard(access).call(tool, arguments) or _switchboard(access, afresh=True).call(tool, arguments)
    if done is None:
        raise NotFound(
            f"No tool server of {access.workspace} has a tool named {tool[:80]!r}. Check the name, or add its server."
        )
    try:
        sightings.report(access, session, [done])
    except Exception:  # The call has happened, so the agent must hear its result.
        logger.exception("A call to a real tool was not recorded")
    return done


def mcp(access: Access, session: str) -> mcp_server.Server:
    return mcp_server.Server(_refusing(partial(tools, access)), _refusing(partial(call, access, session)))


def _refusing(service: Callable[..., T]) -> Callable[..., T]:
    """The service, with its errors as MCP's, which a client shows where it would hide an HTTP status."""

    def refusing(*arguments: Any) -> T:
        try:
            return service(*arguments)
        except PawlError as error:
            code = mcp_server.INVALID_PARAMS if isinstance(error, NotFound) else mcp_server.INTERNAL_ERROR
            raise mcp_server.Refusal(code, str(error)) from None

    return refusing


def _switchboard(access: Access, *, afresh: bool = False) -> Switchboard:
    access.require(Permission.CAPTURE)
    switchboard = Switchboard(access.workspace, afresh=afresh)
    if not switchboard.connections:
        raise NotFound(
            f"{access.workspace} has no tool server. An instance admin can name one under Settings, Tools, "
            "or with `pawl tool-servers`."
        )
    return switchboard
