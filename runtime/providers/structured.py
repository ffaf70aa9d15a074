"""Replies that must meet a JSON Schema: three ways to ask for one, and one way to check it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NoReturn

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from runtime.chat import ChatRequest, Message, Reply, ToolSpec
from runtime.providers.errors import ProviderError, UnreadableReply

BY_SCHEMA = "structured output"
BY_TOOL = "forced tool"
REPLY_TOOL = "structured_reply"

INSTRUCTION = "Reply with one JSON value that meets this JSON Schema, and nothing else:\n"
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class Shape:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        try:
            self.text = json.dumps(dict(schema))
            self._validator = _validator(self.text)
        except (SchemaError, ValueError, RecursionError) as error:
            raise _bad_schema(getattr(error, "message", error)) from None
        self._schema = schema

    def ask(self, request: ChatRequest, refused: frozenset[str]) -> ChatRequest:
        """By the provider's structured output, failing that by a forced tool, failing that in words."""
        if BY_SCHEMA not in refused:
            return request
        request = replace(request, schema=None)
        if request.tools and (request.forced_tool or request.tool_choice == "required"):
            return request  # This turn is a tool call, so there is no reply to shape.
        if BY_TOOL in refused or self._schema.get("type") != "object":
            return replace(request, messages=_instruct(request.messages, INSTRUCTION + self.text))
        tool = ToolSpec(REPLY_TOOL, "Give your final reply by calling this tool.", self._schema)
        if request.tools and request.tool_choice == "auto":
            return replace(request, tools=(*request.tools, tool), tool_choice="required")
        return replace(request, tools=(tool,), tool_choice="auto", forced_tool=REPLY_TOOL)

    def read(self, request: ChatRequest, reply: Reply) -> Reply:
        """The reply with its `data`, or as it is if it calls the request's own tools first."""
        answers = [call.arguments for call in reply.message.tool_calls if call.name == REPLY_TOOL]
        others = tuple(call for call in reply.message.tool_calls if call.name != REPLY_TOOL)
        if others and request.tools:
            return replace(reply, message=replace(reply.message, tool_calls=others))
        text = answers[0] if answers else _unwrap(reply.message.text)
        try:
            if reply.finish in ("length", "filtered"):
                raise ValueError("it was cut off" if reply.finish == "length" else "the provider withheld it")
            if len(set(answers)) > 1:
                raise ValueError("it gives several different answers")
            data = json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=_refuse_repeats)
            self._validator.validate(data)
        except Unresolvable as error:
            raise ProviderError(str(_bad_schema(error)), "rejected", usage=reply.usage) from None
        except json.JSONDecodeError:
            cause = f"it is not JSON: {text!r}"
        except ValidationError as error:
            cause = f"at {error.json_path}, {error.message}"
        except (ValueError, RecursionError, TimeoutError, regex.error) as error:
            cause = str(error)
        else:
            return replace(reply, message=Message("assistant", text), finish="stop", data=data)
        raise UnreadableReply(f"The structured reply is unreadable: {cause}", usage=reply.usage)


def objects(schema: object) -> Iterator[Mapping[str, Any]]:
    """Every schema of an object within this one."""
    if isinstance(schema, Mapping):
        kind = schema.get("type")
        if kind == "object" or (isinstance(kind, list) and "object" in kind):
            yield schema
        schema = list(schema.values())
    if isinstance(schema, list):
        for child in schema:
            yield from objects(child)


def _instruct(messages: tuple[Message, ...], instruction: str) -> tuple[Message, ...]:
    # Many chat templates allow a single system message.
    if messages and messages[0].role == "system":
        return (Message("system", f"{messages[0].text}\n\n{instruction}"), *messages[1:])
    return (Message("system", instruction), *messages)


def _unwrap(text: str) -> str:
    """Drop leading reasoning and a code fence.

    JSON is never fished out of prose: it could be a verdict that the model quoted from the graded text.
    """
    text = text.strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    fenced = _FENCED.fullmatch(text)
    return fenced[1].strip() if fenced else text


@lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    """An agent can send any schema through the proxy, so checking one fetches nothing and times patterns."""
    schema = json.loads(text, object_hook=_confine)
    Draft202012Validator.check_schema(schema)
    return validators.extend(Draft202012Validator, {"pattern": _pattern})(schema, registry=Registry())


def _confine(schema: dict[str, Any]) -> dict[str, Any]:
    if "patternProperties" in schema:
        raise ValueError('"patternProperties" is not supported')
    if isinstance(schema.get("$schema"), str):
        del schema["$schema"]  # It would bring back the stock validator.
    return schema


def _pattern(validator: Any, pattern: str, value: object, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not regex.search(pattern, value, timeout=1, concurrent=True):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _bad_schema(cause: object) -> ProviderError:
    return ProviderError(f"The reply's schema is not usable: {cause}", "rejected")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError("it gives a key twice")
    return value
