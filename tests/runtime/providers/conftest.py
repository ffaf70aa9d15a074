import os
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count

import pytest

from runtime.chat import ChatRequest, Message
from runtime.providers import PROVIDERS, Endpoint, ProviderError, complete
from tests.model_server import ModelServer

KEY = "sk-test-0123456789"
QUESTION = (Message("user", "Is issue 7 stale?"),)

# What is learned about an endpoint outlives a test, and ports are reused.
_numbers = count()


@dataclass
class Model:
    server: ModelServer
    endpoint: Endpoint

    def ask(self, *messages, timeout=60, **settings):
        return complete(self.endpoint, ChatRequest(messages or QUESTION, **settings), timeout)

    def fail(self, *messages, **settings):
        with pytest.raises(ProviderError) as caught:
            self.ask(*messages, **settings)
        return caught.value

    @property
    def bodies(self):
        return [request.body for request in self.server.requests]

    @property
    def headers(self):
        return self.server.requests[-1].headers


@pytest.fixture(autouse=True)
def _no_real_credentials(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(("AWS_", "OPENAI_", "ANTHROPIC_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDENVIRONMENT")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "environment-secret")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    # The SDKs look for profiles there.
    monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp()))


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def serve():
    with ExitStack() as servers:

        def start(provider, *script, model="model", **settings):
            server = servers.enter_context(ModelServer(*script))
            settings = {"base_url": server.url, "api_key": KEY, "region": "us-east-1"} | settings
            return Model(server, Endpoint(provider, f"{model}-{next(_numbers)}", **settings))

        yield start
