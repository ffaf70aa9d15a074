import pytest

from runtime.providers import Endpoint, ProviderError, clients
from tests.model_server import Failure
from tests.runtime.providers.conftest import KEY

keyed = pytest.mark.parametrize("provider", ["openai", "anthropic"])


def test_the_endpoints_key_is_sent_without_the_space_around_it(serve, provider):
    model = serve(provider, "Yes", api_key=f" {KEY}\n")
    model.ask()
    assert KEY in (model.headers["x-api-key"], model.headers["authorization"].removeprefix("Bearer "))


@keyed
@pytest.mark.parametrize("key", ["", KEY])
def test_nothing_from_the_environment_goes_to_a_configured_url(serve, provider, key, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{provider.upper()}_{name}", "ambient")
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "authorization: Bearer ambient\nX-Api-Key: ambient")
    model = serve(provider, "Yes", api_key=key)
    assert model.ask().message.content == "Yes"
    assert "ambient" not in str(model.headers)
    assert key in str(model.headers)


@keyed
def test_the_environment_fills_an_empty_endpoint_and_its_key_is_hidden_too(serve, provider, monkeypatch):
    model = serve(provider, Failure(401, "Wrong key ambient"), base_url="", api_key="")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", model.server.url)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "ambient")
    assert "Wrong key [key]" in str(model.fail())
    assert "ambient" in str(model.headers)


@keyed
def test_a_local_server_named_by_the_environment_needs_no_key(serve, provider, monkeypatch):
    model = serve(provider, "Yes", base_url="", api_key="")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", model.server.url)
    assert model.ask().message.content == "Yes"


@keyed
def test_a_hosted_model_with_no_key_gets_no_client(provider):
    with pytest.raises(ProviderError, match=f"{provider.upper()}_API_KEY") as caught:
        clients.get(Endpoint(provider, "model"))
    assert caught.value.kind == "fatal"


@keyed
def test_an_empty_url_variable_means_the_default(provider, monkeypatch):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", "")
    assert clients.get(Endpoint(provider, "model", api_key=KEY)).base_url.host == f"api.{provider}.com"


@pytest.mark.parametrize("url", ["127.0.0.1:8000/v1", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port"])
def test_a_malformed_url_gets_no_client(url):
    with pytest.raises(ProviderError, match="base URL") as caught:
        clients.get(Endpoint("openai", "model", url))
    assert caught.value.kind == "fatal"


def test_a_key_that_cannot_be_a_header_is_fatal_and_not_shown(serve, provider):
    error = serve(provider, "Yes", api_key="secret\nsecond").fail()
    assert error.kind == "fatal"
    assert "secret" not in str(error)


def test_bedrock_signs_with_the_endpoints_keys_whatever_the_environment_holds(serve, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "ambient")
    refusal = Failure(403, "Bad signature for hush/hush and session=")
    model = serve("bedrock", refusal, api_key="AKIDOWN:hush/hush:session=", region="eu-west-1")
    assert "Bad signature for [key] and [key]" in str(model.fail())
    assert model.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=AKIDOWN/")
    assert "/eu-west-1/bedrock/" in model.headers["authorization"]
    assert model.headers["x-amz-security-token"] == "session="


def test_bedrock_falls_back_on_the_aws_variables(serve, monkeypatch):
    model = serve("bedrock", "Yes", base_url="", api_key="", region="")
    monkeypatch.setenv("AWS_ENDPOINT_URL", model.server.url)
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    model.ask()
    assert "Credential=AKIDENVIRONMENT/" in model.headers["authorization"]
    assert "/eu-north-1/" in model.headers["authorization"]


def test_bedrock_without_a_region_or_credentials_is_fatal(serve, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    for missing, settings in {"region": {"region": ""}, "credentials": {"api_key": ""}}.items():
        error = serve("bedrock", "Yes", **settings).fail()
        assert error.kind == "fatal"
        assert missing in str(error)
