import json
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from runtime.chat import ChatRequest, Message
from runtime.providers import Endpoint, ProviderError, complete, preload
from tests.model_server import DROP, HANG, TRICKLE, Failure, Raw
from tests.runtime.providers.conftest import KEY, QUESTION


class Cancelled(Exception):
    pass


def test_each_status_is_sorted_and_never_retried(serve, provider):
    kinds = {
        "rejected": [400, 413, 422],
        "fatal": [401, 402, 403, 404],
        "throttle": [429, 529],
        "transient": [408, 500, 502, 503],
    }
    cases = [(status, kind) for kind, statuses in kinds.items() for status in statuses]
    model = serve(provider, *(Failure(status, "The cause") for status, _ in cases))
    for sent, (status, kind) in enumerate(cases, start=1):
        error = model.fail()
        assert (error.kind, error.usage.total, len(model.bodies)) == (kind, 0, sent)
        assert f"{status}: The cause" in str(error)


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (429, "ThrottlingException", "throttle"),
        (429, "ModelNotReadyException", "transient"),
        (503, "ServiceUnavailableException", "transient"),
        (500, "InternalServerException", "transient"),
        (408, "ModelTimeoutException", "transient"),
        (400, "throttlingException", "throttle"),
        (400, "modelTimeoutException", "transient"),
        (400, "ValidationException", "rejected"),
        (403, "AccessDeniedException", "fatal"),
    ],
)
def test_bedrock_errors_are_sorted_by_name(serve, status, code, kind):
    error = serve("bedrock", Failure(status, "No", code=code)).fail()
    assert error.kind == kind
    assert code in str(error)


@pytest.mark.parametrize(
    ("provider", "step"),
    [
        ("openai", Raw(json.dumps({"error": {"message": "Pay", "code": "insufficient_quota"}}).encode(), 429)),
        ("anthropic", Failure(400, "Your credit balance is too low")),
        ("bedrock", Failure(400, "The provided model identifier is invalid.", code="ValidationException")),
    ],
)
def test_a_broken_account_or_model_name_is_fatal_under_any_status(serve, provider, step):
    assert serve(provider, step).fail().kind == "fatal"


def test_retry_after_is_read_in_all_its_forms(serve, provider):
    cases = [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "1500"}, 1.5),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "inf"}, None),
        ({}, None),
    ]
    model = serve(provider, *(Failure(429, "Slow down", headers) for headers, _ in cases))
    assert [model.fail().retry_after for _ in cases] == [seconds for _, seconds in cases]


def test_a_gateways_error_inside_a_200_is_sorted_too(serve):
    error = serve("openai", {"error": {"code": 429, "message": "Upstream is busy"}}).fail()
    assert error.kind == "throttle"
    assert "Upstream is busy" in str(error)


def test_a_proxys_error_page_becomes_one_short_line(serve, provider):
    error = serve(provider, Raw(b"<html>\nBad gateway\n" * 500, 502)).fail()
    assert error.kind == "transient"
    assert "502" in str(error)
    assert len(str(error)) <= 300
    assert "\n" not in str(error)


def test_an_echoed_key_is_in_neither_the_error_nor_its_traceback(serve, provider):
    model = serve(provider, Failure(401, f"Wrong key {KEY} " * 50))
    error = model.fail()
    assert "Wrong key [key]" in str(error)
    assert KEY[:5] not in "".join(traceback.format_exception(error)) + repr(model.endpoint)
    assert error.__context__ is None


def test_a_dropped_connection_is_transient(serve, provider):
    error = serve(provider, DROP).fail()
    assert error.kind == "transient"
    assert "connection" in str(error)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_text_that_cannot_be_encoded_is_rejected(serve, provider):
    assert serve(provider, "Yes").fail(Message("user", "\ud800")).kind == "rejected"


@pytest.mark.parametrize("step", [HANG, TRICKLE], ids=["hang", "trickle"])
def test_a_server_that_never_finishes_does_not_keep_the_caller(serve, provider, step):
    model = serve(provider, "Warm", step)
    model.ask()
    error = model.fail(timeout=0.3)
    assert error.kind == "transient"
    assert "within 0.3 s" in str(error)


def cancel_once_sent(model):
    def check():
        if model.bodies:
            raise Cancelled

    with pytest.raises(Cancelled):
        complete(model.endpoint, ChatRequest(QUESTION), 600, check)


def test_what_check_raises_ends_the_wait(serve, provider):
    model = serve(provider, HANG)
    cancel_once_sent(model)
    assert len(model.bodies) == 1


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_an_abandoned_download_is_hung_up(serve, provider):
    model = serve(provider, TRICKLE)
    cancel_once_sent(model)
    assert model.server.hung_up.wait(60)


def test_a_call_cancelled_beforehand_is_not_sent(serve):
    def check():
        raise Cancelled

    model = serve("openai", "Yes")
    with pytest.raises(Cancelled):
        complete(model.endpoint, ChatRequest(QUESTION), 60, check)
    assert model.bodies == []


def test_bedrock_waits_as_long_as_the_caller_not_boto3s_minute(serve, monkeypatch):
    from urllib3 import HTTPConnectionPool

    timeouts, urlopen = [], HTTPConnectionPool.urlopen

    def watch(pool, **arguments):
        timeouts.append(arguments["timeout"].read_timeout)
        return urlopen(pool, **arguments)

    monkeypatch.setattr(HTTPConnectionPool, "urlopen", watch)
    serve("bedrock", "Yes").ask(timeout=3600)
    assert timeouts[0] > 60


def test_an_unknown_provider_is_fatal():
    with pytest.raises(ProviderError, match="openai, anthropic, bedrock") as caught:
        complete(Endpoint("errors", "model"), ChatRequest(QUESTION), 60)
    assert caught.value.kind == "fatal"


def test_preload_imports_the_sdk(provider):
    preload(provider)
    assert {"bedrock": "boto3"}.get(provider, provider) in sys.modules


def test_importing_loads_neither_an_sdk_nor_django():
    code = "import sys, runtime.providers, runtime.dialects; print(*sys.modules)"
    root = Path(__file__).parents[3]
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert "runtime.providers" in loaded
    assert not {"openai", "anthropic", "boto3", "django"} & set(loaded)
