"""Features that an endpoint turns out not to have.

No list of models stays true for long, and a refused request is not billed. So Pawl asks for what it
wants, reads the refusal, asks again without the feature, and remembers once that has worked.
"""

import re
from dataclasses import replace
from functools import lru_cache

from runtime.chat import ChatRequest
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ProviderError
from runtime.providers.structured import BY_SCHEMA, BY_TOOL, REPLY_TOOL, Shape

# A value out of range is the request's fault, and must not cost later requests the parameter.
_UNSUPPORTED = re.compile(
    r"unsupported|(not|n.t) (be )?(support|permitted|allowed)|no longer|deprecated|unknown|unrecognized"
    r"|cannot both|only the default"
)
_SCHEMA = re.compile(r"response_format|json_schema|output_?(config|format)|textformat|structured output")
_TOOLS = re.compile(r"tool|function")


def blamed(error: ProviderError, sent: ChatRequest, refused: frozenset[str]) -> str | None:
    """The feature to do without, if the error is about one that was sent."""
    if error.kind != "rejected":
        return None
    text = str(error).lower()
    unsupported = _UNSUPPORTED.search(text) is not None
    suspects = {
        # First, because some models take either of the two but not both, and temperature matters more.
        "top_p": unsupported and sent.top_p is not None and re.search(r"top_?p\b", text),
        "temperature": unsupported and sent.temperature is not None and "temperature" in text,
        "seed": unsupported and sent.seed is not None and "seed" in text,
        "max_tokens": unsupported and sent.max_tokens is not None and "max_tokens" in text,
        "cache_control": sent.tools and "cache_control" in text,
        BY_SCHEMA: sent.schema is not None and _SCHEMA.search(text),
        BY_TOOL: any(tool.name == REPLY_TOOL for tool in sent.tools) and _TOOLS.search(text),
    }
    return next((feature for feature, named in suspects.items() if named and feature not in refused), None)


def without(request: ChatRequest, refused: frozenset[str]) -> ChatRequest:
    return replace(
        request,
        temperature=None if "temperature" in refused else request.temperature,
        top_p=None if "top_p" in refused else request.top_p,
        seed=None if "seed" in refused else request.seed,
    )


def recall(endpoint: Endpoint, shape: Shape | None) -> frozenset[str]:
    return frozenset(_known(endpoint, "") | _known(endpoint, shape.text if shape else ""))


def remember(endpoint: Endpoint, shape: Shape | None, refused: frozenset[str]) -> None:
    _known(endpoint, "").update(refused - {BY_SCHEMA, BY_TOOL})
    if shape:  # The fault may lie with this schema, and other schemas should not pay for it.
        _known(endpoint, shape.text).update(refused & {BY_SCHEMA, BY_TOOL})


@lru_cache(maxsize=1024)
def _known(endpoint: Endpoint, schema: str) -> set[str]:
    return set()
