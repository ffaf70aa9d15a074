"""The settings that an https PAWL_PUBLIC_URL brings."""

import runpy

import pytest
from django.core.checks import run_checks
from django.test import Client

from pawl.settings import core, web
from workspaces.errors import Invalid

PUBLIC = "https://pawl.example"


@pytest.fixture
def read(monkeypatch):
    monkeypatch.setattr(core, "PAWL_PUBLIC_URL", PUBLIC)
    return lambda: runpy.run_path(web.__file__)


@pytest.fixture
def deployed(read, settings):
    for name, value in read().items():
        if name.isupper() and value != getattr(settings, name, None):
            setattr(settings, name, value)


def test_djangos_checks_want_nothing_but_the_redirect_that_pawl_makes_itself(deployed):
    found = run_checks(tags=["security"], include_deployment_checks=True)
    assert [(warning.id, warning.is_silenced()) for warning in found] == [("security.W008", True)]


def test_browsers_are_kept_on_https_and_plain_http_still_works_past_the_proxy(db, deployed):
    def get(path, host="pawl.example", **headers):
        return Client().get(path, headers={"host": host, **headers})

    secure = get("/sign-in/", x_forwarded_proto="https")
    assert secure["Strict-Transport-Security"].startswith("max-age=31536000")
    assert secure.cookies["pawl_csrf"]["secure"]
    assert get("/sign-in/?next=/a", x_forwarded_proto="http").url == f"{PUBLIC}/sign-in/?next=/a"
    direct = [
        get("/sign-in/", "127.0.0.1:8000"),
        get("/healthz", "localhost"),
        get("/healthz", x_forwarded_proto="http"),
    ]
    assert [(answer.status_code, "Strict-Transport-Security" in answer) for answer in direct] == [(200, False)] * 3


@pytest.mark.parametrize(
    ("name", "value"),
    [("TRUSTED_PROXIES", "*"), ("OIDC_ISSUER", "https://id.example"), ("OIDC_SIGN_UP", "nobody"), ("API_RATE", "0")],
)
def test_a_mistaken_setting_stops_the_start_by_name(read, monkeypatch, name, value):
    monkeypatch.setenv(f"PAWL_{name}", value)
    with pytest.raises(Invalid, match=f"PAWL_{name}"):
        read()
