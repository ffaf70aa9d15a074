"""Amazon Bedrock's Converse API, through boto3."""

import os
import re
from contextvars import ContextVar
from typing import Any

import boto3
from botocore import UNSIGNED, exceptions
from botocore.config import Config
from botocore.parsers import ResponseParserError

from runtime.providers import converse_form
from runtime.providers.deadline import Deadline
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import Kind, ProviderError, from_status

VARIABLES: tuple[str, ...] = (
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_PROFILE",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
)
CALL_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")

write = converse_form.write_request
read = converse_form.read_reply

# In lower case, because Bedrock writes the first letter either way.
_KINDS: dict[str, Kind] = {
    "throttlingexception": "throttle",
    "modelnotreadyexception": "transient",
    "serviceunavailableexception": "transient",
    "internalserverexception": "transient",
    "modeltimeoutexception": "transient",
}
_deadline: ContextVar[Deadline] = ContextVar("deadline")


def connect(endpoint: Endpoint) -> Any:
    is_bearer = bool(endpoint.api_key) and ":" not in endpoint.api_key
    config = Config(retries={"total_max_attempts": 1}, max_pool_connections=256, connect_timeout=10)
    credentials = {}
    if is_bearer:
        config = config.merge(Config(signature_version=UNSIGNED))
    elif endpoint.api_key:
        names = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
        credentials = dict(zip(names, endpoint.api_key.split(":", 2), strict=False))
        # Said outright, or a bearer token in the environment would win over these keys.
        config = config.merge(Config(signature_version="v4"))
    session = boto3.Session(**credentials)
    region = endpoint.region or os.environ.get("AWS_REGION") or session.region_name
    if not region:
        raise ProviderError("No region: give this model one, or set AWS_REGION", "fatal")
    # A client built without credentials would be kept, and would never look for them again.
    if not (endpoint.api_key or os.environ.get("AWS_BEARER_TOKEN_BEDROCK") or session.get_credentials()):
        raise ProviderError("No AWS credentials: give this model a key, or set AWS's usual variables", "fatal")
    client = session.client("bedrock-runtime", region, endpoint_url=endpoint.base_url or None, config=config)

    def prepare(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
        context["read_timeout"] = _deadline.get().remaining()  # The default, 60 s, cuts long replies off.
        if is_bearer:  # boto3 takes a bearer token only from the environment, which all endpoints share.
            params["headers"]["Authorization"] = f"Bearer {endpoint.api_key}"

    client.meta.events.register("before-call.bedrock-runtime.Converse", prepare)
    return client


def send(client: Any, body: dict[str, Any], deadline: Deadline) -> Any:
    _deadline.set(deadline)
    try:
        return client.converse(**body)
    except exceptions.ClientError as error:
        code, message = (error.response.get("Error", {}).get(key) or "" for key in ("Code", "Message"))
        details = error.response["ResponseMetadata"]
        failure = from_status(details["HTTPStatusCode"], f"{message} ({code})", details["HTTPHeaders"])
        failure.kind = _KINDS.get(str(code).lower(), failure.kind)
        raise failure from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError) as error:
        deadline.remaining()
        raise ProviderError(f"The connection to Bedrock failed: {error}") from None
    except exceptions.ParamValidationError as error:
        raise ProviderError(f"The request cannot be sent: {error}", "rejected") from None
    except exceptions.BotoCoreError as error:
        raise ProviderError(f"Bedrock cannot be called: {error}", "fatal") from None
    except (ResponseParserError, AttributeError, TypeError, ValueError, LookupError, RecursionError) as error:
        # botocore's parser trusts a reply to have the documented shape.
        raise ProviderError(f"The provider's reply is unreadable: {error}") from None
