"""One request to a model proxy, in any dialect: what it asks, what was answered, and how to answer it."""

import json
from dataclasses import dataclass, replace

from runtime import usage
from runtime.chat import ChatRequest, Message, Reply
from runtime.dialects import events, responses
from runtime.dialects.fields import Body
from runtime.dialects.routes import Route
from runtime.providers.errors import describe
from workspaces.errors import Invalid
from workspaces.text import parse_json

JSON = "application/json"


@dataclass(frozen=True)
class Exchange:
    """A model call with its answer."""

    request: ChatRequest
    reply: Reply
    follows: str = ""
    """The provider's name for the conversation so far, which the request then leaves out."""
    name: str = ""
    """What a later request would give as `follows`."""


@dataclass(frozen=True)
class Call:
    route: Route
    body: Body

    @classmethod
    def parse(cls, route: Route, content: bytes) -> "Call":
        body = parse_json(content or b"{}")
        if not isinstance(body, dict):
            raise Invalid("the request must be a JSON object")
        return cls(route, body)

    @property
    def model(self) -> str:
        return self.route.model or str(self.body.get("model") or "")

    @property
    def streams(self) -> bool:
        return self.route.path.endswith(":streamGenerateContent") or bool(self.body.get("stream"))

    @property
    def follows(self) -> str:
        return self._conversation or str(self.body.get("previous_response_id") or "")

    def confined(self, model: str) -> "Call":
        """The call as a sandboxed agent may make it, to the model that Pawl chose."""
        route, body = self.route, self.route.dialect.confine(self.body)
        if route.model:
            return Call(replace(route, path=route.path.replace(f"/{route.model}:", f"/{model}:"), model=model), body)
        return Call(route, body | {"model": model})

    def read(self, content: bytes) -> Exchange:
        """Raises `Invalid` unless the provider's answer, streamed or not, is whole."""
        dialect = self.route.dialect
        try:
            answer = events.read(content) if events.is_stream(content) else parse_json(content)
            body = dialect.join_stream(answer) if isinstance(answer, list) else answer
            if body.get("error"):
                raise Invalid(describe(body))
            request, reply = dialect.read_conversation(self.body), dialect.read_reply(body)
        except (TypeError, AttributeError) as error:  # Streams are joined on trust, for speed.
            raise Invalid(f"it does not have the documented shape: {error}") from None
        name = self._conversation or (str(body.get("id") or "") if self._is_stored else "")
        return Exchange(request, replace(reply, usage=usage.or_estimate(request, reply)), self.follows, name)

    def write(self, reply: Reply) -> tuple[bytes, str]:
        """The answer that the client expects, and its content type."""
        dialect, model = self.route.dialect, self.model or "solver"
        as_array = self.streams and self.route.provider == "gemini" and "alt=sse" not in self.route.query
        if self.streams and not as_array:
            return dialect.write_stream(reply, model, self.body), events.CONTENT_TYPE
        body = dialect.write_reply(reply, model, self.body)
        return json.dumps([body] if as_array else body).encode(), JSON

    def prompt_tokens(self) -> int:
        """An estimate."""
        return usage.or_estimate(self.route.dialect.read_conversation(self.body), Reply(Message("assistant"))).input

    def stand_in(self, model: str) -> Body:
        """An answer to a count of tokens or a list of models, for when the provider is not asked."""
        if self.route.kind == "count":
            return {"totalTokens" if self.route.provider == "gemini" else "input_tokens": self.prompt_tokens()}
        model = self.route.model or model
        if self.route.provider == "gemini":
            entry: Body = {"name": f"models/{model}", "supportedGenerationMethods": ["generateContent"]}
            return entry if self.route.model else {"models": [entry]}
        entry = {"id": model, "object": "model", "created": 0, "owned_by": "pawl"}
        entry |= {"type": "model", "display_name": model, "created_at": "1970-01-01T00:00:00Z"}
        return entry if self.route.model else {"object": "list", "data": [entry], "has_more": False}

    @property
    def _conversation(self) -> str:
        match self.body.get("conversation"):
            case {"id": str(name)} | str(name) if self.route.dialect is responses:
                return name
        return ""

    @property
    def _is_stored(self) -> bool:
        return self.route.dialect is responses and self.body.get("store") is not False
