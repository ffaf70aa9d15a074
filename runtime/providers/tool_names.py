"""Aliases for tool names, such as `github.close_issue`, that providers do not accept."""

import hashlib
import re
from dataclasses import replace

from runtime.chat import ChatRequest, Message, Reply

_LONGEST = 64
_FORBIDDEN = re.compile(r"[^a-zA-Z0-9_-]")


class ToolNames:
    def __init__(self, request: ChatRequest) -> None:
        called = [call.name for message in request.messages for call in message.tool_calls]
        # Offered tools choose first, so that their aliases hold still as the conversation grows.
        names = dict.fromkeys([*(tool.name for tool in request.tools), *called])
        self._aliases: dict[str, str] = {}
        taken = {tool.name for tool in request.tools}
        for name in names:
            alias = _FORBIDDEN.sub("_", name)
            if alias == name and 0 < len(name) <= _LONGEST:
                continue
            if alias in taken or not 0 < len(alias) <= _LONGEST:
                digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
                alias = f"{alias[: _LONGEST - 9]}_{digest}"
            self._aliases[name] = alias
            taken.add(alias)

    def hide(self, request: ChatRequest) -> ChatRequest:
        aliases = self._aliases
        if not aliases:
            return request
        return replace(
            request,
            messages=tuple(_rename(message, aliases) for message in request.messages),
            tools=tuple(replace(tool, name=aliases.get(tool.name, tool.name)) for tool in request.tools),
            forced_tool=request.forced_tool and aliases.get(request.forced_tool, request.forced_tool),
        )

    def restore(self, reply: Reply) -> Reply:
        names = {alias: name for name, alias in self._aliases.items()}
        return replace(reply, message=_rename(reply.message, names))


def _rename(message: Message, names: dict[str, str]) -> Message:
    calls = tuple(replace(call, name=names.get(call.name, call.name)) for call in message.tool_calls)
    return replace(message, tool_calls=calls) if calls else message
