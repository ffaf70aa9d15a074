"""The steps of one attempt, which are the same for every provider."""

from collections.abc import Callable
from dataclasses import replace

from runtime import usage
from runtime.chat import ChatRequest, Reply
from runtime.providers import call_ids, clients, refusals, structured
from runtime.providers.deadline import Deadline
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ProviderError
from runtime.providers.tool_names import ToolNames
from workspaces.errors import Invalid

_LONGEST_MESSAGE = 300


def complete(
    endpoint: Endpoint, request: ChatRequest, timeout: float, check: Callable[[], None] = lambda: None
) -> Reply:
    """Ask the model once, and return or raise `ProviderError` within `timeout` seconds.

    `check` runs in the calling thread, before sending and a few times a second after. Whatever it
    raises ends the wait.
    """
    deadline = Deadline(timeout)

    def attempt() -> Reply:
        try:
            return _attempt(endpoint, request, deadline)
        except ProviderError as error:
            # Servers quote the key that they refuse, and a cut made first could leave half of it.
            message = " ".join(clients.redact(endpoint, str(error)).split())[:_LONGEST_MESSAGE]
            failure = type(error)(message, error.kind, error.retry_after, error.usage)
        raise failure  # Outside the handler, so that it keeps no link to the original.

    return deadline.run(attempt, check)


def preload(provider: str) -> None:
    """Do the seconds of importing that would otherwise count against the first call's time-out."""
    # Building a client loads the rest of its SDK. Nothing is sent.
    clients.load(provider).connect(Endpoint(provider, "", "http://127.0.0.1", "unused", "us-east-1"))


def _attempt(endpoint: Endpoint, request: ChatRequest, deadline: Deadline) -> Reply:
    provider, client = clients.load(endpoint.provider), clients.get(endpoint)
    shape = structured.Shape(request.schema) if request.schema is not None else None
    names = ToolNames(request)
    request = names.hide(replace(request, messages=call_ids.pair(request.messages, provider.CALL_ID)))
    refused = refusals.recall(endpoint, shape)
    while True:
        sent = refusals.without(shape.ask(request, refused) if shape else request, refused)
        try:
            body = provider.write(endpoint.model, sent, refused)
        except (Invalid, TypeError, RecursionError) as error:  # Schemas come from agents, in any shape.
            raise ProviderError(f"The request cannot be sent: {error}", "rejected") from None
        try:
            answer = provider.send(client, body, deadline)
            break
        except ProviderError as error:
            feature = refusals.blamed(error, sent, refused)
            if feature is None:
                raise
            refused |= {feature}
    refusals.remember(endpoint, shape, refused)
    try:
        reply = provider.read(answer)
    except (Invalid, RecursionError) as error:
        raise ProviderError(f"The provider's reply is unreadable: {error}") from None
    reply = replace(reply, message=call_ids.fill(reply.message), usage=usage.or_estimate(sent, reply))
    return names.restore(shape.read(request, reply) if shape else reply)
