"""Single sign-on, against a real provider on loopback that checks the client's secret and the nonce."""

import httpx2
import pytest
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from workspaces import accounts, invitations
from workspaces.access import Access, Actor
from workspaces.models import Identity, User, Workspace

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def idp():
    with (
        run_server_in_thread(require_client_registration=True, require_nonce=True) as server,
        httpx2.Client(base_url=f"http://localhost:{server.server_port}", trust_env=False, timeout=60) as idp,
    ):
        yield idp


@pytest.fixture(autouse=True)
def configured(idp, db, settings, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "localhost")
    client = idp.post("/oauth2/clients", json={"redirect_uris": ["http://testserver/sso/callback/"]}).json()
    settings.PAWL_OIDC_ISSUER, settings.PAWL_OIDC_NAME = str(idp.base_url), "Acme"
    settings.PAWL_OIDC_CLIENT_ID, settings.PAWL_OIDC_CLIENT_SECRET = client["client_id"], client["client_secret"]


@pytest.fixture
def way_back(idp):
    """Takes a browser to the provider, and returns the URL that the provider sends it back to."""

    def way_back(browser, subject, wanted="", **claims):
        idp.put(f"/users/{subject}", json=claims).raise_for_status()
        there = browser.get("/sso/", {"next": wanted}).url
        assert "code_challenge_method=S256" in there
        return idp.post(there, data={"sub": subject}).headers["Location"]

    return way_back


@pytest.fixture
def sign_in(way_back):
    """The name of the account that a new browser ends up in, if any."""

    def sign_in(subject, **claims):
        browser = Client()
        browser.get(way_back(browser, subject, **claims))
        return signed_in(browser)

    return sign_in


def signed_in(browser):
    return User.objects.filter(pk=browser.session.get("_auth_user_id")).values_list("username", flat=True).first()


def test_an_account_follows_the_subject_and_never_a_name_or_an_email(sign_in, client):
    User.objects.create_superuser("admin", "boss@example.test")
    assert "Sign in with Acme" in client.get("/sign-in/").text
    assert sign_in("1", preferred_username="Ada Lovelace") == "Ada-Lovelace"
    assert sign_in("1", preferred_username="renamed") == "Ada-Lovelace"
    assert sign_in("2", preferred_username="ADMIN", email="boss@example.test", email_verified=True) == "ADMIN-2"
    assert list(User.objects.filter(is_superuser=True).values_list("username", flat=True)) == ["admin"]

    Identity.objects.update(issuer="https://the-provider-before.example")
    assert sign_in("1", preferred_username="Ada Lovelace") == "Ada-Lovelace-2"
    accounts.change(Actor(), "Ada-Lovelace-2", is_active=False)
    assert sign_in("1") is None


def test_who_gets_an_account_can_be_narrowed_to_verified_domains_and_the_invited(sign_in, settings):
    settings.PAWL_OIDC_SIGN_UP = ["@example.test"]
    assert sign_in("1", email="ada@example.test", email_verified=False) is None
    assert sign_in("1", email="ada@not-example.test", email_verified=True) is None
    assert sign_in("1", email="ada@Example.test", email_verified=True) == "ada@Example.test"

    shop = Access(Workspace.objects.create(name="shop"), Actor(User.objects.create_superuser("root")))
    link = invitations.invite(shop, "reviewer").path
    assert "password1" not in Client().get(link).text
    assert sign_in("guest", wanted=link) == "guest"
    assert sign_in("another", wanted=link) is None
    assert [str(member) for member in shop.workspace.members.all()] == ["guest (reviewer)"]
    assert User.objects.count() == 3


def test_an_existing_account_is_connected_only_once_its_owner_agrees(way_back, sign_in, client):
    client.force_login(User.objects.create_user("ada", password="a long pass phrase"))
    assert "Agree only if both are you" in client.get(way_back(client, "7"), follow=True).text
    assert not Identity.objects.exists()
    client.post("/account/identity/", {"connect": ""})
    assert sign_in("7") == "ada"

    other = Client()
    other.force_login(User.objects.create_user("bob"))
    other.get(way_back(other, "7"))
    assert "another account" in other.post("/account/identity/", {"connect": ""}, follow=True).text
    client.post("/account/identity/", {"disconnect": ""})
    assert sign_in("7") == "7"


def test_the_way_back_works_once_in_the_browser_that_began_and_leads_only_into_pawl(way_back):
    for wanted, reached in (("/account/", "/account/"), ("//other.example/", "/"), ("https://other.example", "/")):
        browser, other = Client(), Client()
        back = way_back(browser, "1", wanted)
        assert other.get(back).status_code == 403
        assert browser.get(back).url == reached
        assert browser.get(back).status_code == 403
        assert (signed_in(browser), signed_in(other)) == ("1", None)


def test_a_token_for_another_sign_in_a_refusal_and_a_wrong_setting_let_nobody_in(way_back, idp, client, settings):
    there = httpx2.URL(client.get("/sso/").url)
    forged = idp.post(there.copy_set_param("nonce", "another"), data={"sub": "1"}).headers["Location"]
    assert "nonce" in client.get(forged).context["message"]
    denied = idp.post(client.get("/sso/").url, data={"action": "deny"}).headers["Location"]
    assert "access_denied" in client.get(denied).text
    settings.PAWL_OIDC_ISSUER = settings.PAWL_OIDC_ISSUER.replace("localhost", "LOCALHOST")
    assert "iss" in client.get(way_back(client, "1")).context["message"]
    settings.PAWL_OIDC_ISSUER, settings.PAWL_OIDC_CLIENT_SECRET = str(idp.base_url), "wrong"
    assert "invalid_client" in client.get(way_back(client, "1")).text
    settings.PAWL_OIDC_ISSUER += "/nowhere"
    assert client.get("/sso/").status_code == 502
    settings.PAWL_OIDC_ISSUER = ""
    assert client.get("/sso/").status_code == 404
    assert not User.objects.exists()
