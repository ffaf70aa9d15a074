import email
import re
from datetime import timedelta
from email.policy import default

import pytest
from aiosmtpd.controller import Controller
from django.test import Client
from django.utils import timezone

from tests.services import free_port
from tests.threads import at_once
from workspaces import accounts, invitations, limits, members
from workspaces.access import Access, Actor
from workspaces.errors import Forbidden, Invalid, NotFound, TooLarge
from workspaces.models import AuditEntry, Invitation, User, Workspace

INVITATIONS = "/api/v1/workspaces/shop/invitations/"
SIGN_UP = {"username": "ada", "password1": "a long pass phrase", "password2": "a long pass phrase"}


@pytest.fixture
def shop(root):
    return Access(Workspace.objects.create(name="shop"), Actor(root))


def secret_in(link):
    return link.split("/")[-2]


def roles_in(access):
    return dict(access.workspace.members.values_list("user__username", "role"))


def test_a_newcomer_joins_once_by_a_link_that_is_stored_nowhere(shop, join, client):
    client.force_login(join(shop, "admin").actor.user)
    page = client.post("/w/shop/settings/invitations/", {"invite-role": "reviewer", "invite-days": 7}).text
    link = re.search(r"/invitations/[\w-]{40,}/", page).group()
    assert secret_in(link) not in f"{list(Invitation.objects.values())} {list(AuditEntry.objects.values())}"

    newcomer = Client()
    assert "with the role of reviewer" in newcomer.get(link).text
    assert "is taken" in newcomer.post(link, SIGN_UP | {"username": "ROOT"}).text
    assert "too short" in newcomer.post(link, SIGN_UP | {"password1": "tiny", "password2": "tiny"}).text
    assert newcomer.post(link, SIGN_UP).url == "/w/shop/"
    assert "ada" in newcomer.get("/w/shop/settings/members/").text
    assert Client().post(link, SIGN_UP | {"username": "bob"}).status_code == 404
    assert roles_in(shop) == {"a-admin": "admin", "ada": "reviewer"}
    assert User.objects.count() == 3


def test_an_account_joins_from_the_page_or_by_rest_and_is_never_demoted(shop, api_of, client):
    ada = User.objects.create_user("ada")
    client.force_login(ada)
    client.post(invitations.invite(shop, "viewer").path)
    assert roles_in(shop) == {"ada": "viewer"}
    for role in ("reviewer", "viewer"):
        joined = api_of(ada).post("/api/v1/acceptances/", {"secret": secret_in(invitations.invite(shop, role).path)})
        assert joined.json() == {"workspace": "shop", "role": "reviewer"}


def test_of_many_who_follow_one_link_together_one_gets_an_account(shop):
    secret = secret_in(invitations.invite(shop, "viewer").path)

    def follow(number):
        try:
            return invitations.sign_up(secret, f"user-{number}", "a long pass phrase")
        except NotFound:
            return None

    assert sum(map(bool, at_once(4, follow))) == len(roles_in(shop)) == User.objects.count() - 1 == 1


ENDINGS = {
    "revoked": lambda shop, invitation: invitations.revoke(shop, invitation.pk),
    "expired": lambda shop, invitation: Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1)),
    "its maker demoted": lambda shop, invitation: members.set_role(shop, "ada", "reviewer"),
    "its maker closed": lambda shop, invitation: accounts.change(shop.actor, "ada", is_active=False),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_invitation_that_has_ended_is_neither_listed_nor_accepted(shop, root, join, api_of, ending):
    join(shop, "admin")
    ada = join(shop, "admin", "ada")
    Workspace.objects.create(name="bank").members.create(user=ada.actor.user, role="admin")
    issued = invitations.invite(ada, "admin")
    assert [row["inviter"] for row in api_of(root).get(INVITATIONS).json()["results"]] == ["ada"]
    ENDINGS[ending](shop, issued.invitation)
    assert api_of(root).get(INVITATIONS).json()["results"] == []
    assert Client().post(issued.path, SIGN_UP | {"username": "bob"}).status_code == 404


def test_who_may_invite_and_on_what_terms(shop, root, join, api_of, monkeypatch):
    with pytest.raises(Forbidden):
        invitations.invite(join(shop, "reviewer"), "viewer")
    assert api_of(root, workspace="shop").post(INVITATIONS, {}).status_code == 403
    for terms in ({"role": "owner"}, {"email": "a@b.test\nBcc: c@d.test"}, {"days": limits.INVITATION_DAYS + 1}):
        with pytest.raises(Invalid):
            invitations.invite(shop, **{"role": "viewer"} | terms)
    monkeypatch.setattr(limits, "OPEN_INVITATIONS", 1)
    invitations.invite(shop, "viewer")
    with pytest.raises(TooLarge, match="1 open invitations"):
        invitations.invite(shop, "viewer")


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=default))
        return "250 OK"


def test_the_link_is_mailed_if_it_can_be_and_given_either_way(shop, root, api_of, settings):
    def invite():
        return api_of(root).post(INVITATIONS, {"email": "ada@example.test"}).json()

    settings.PAWL_PUBLIC_URL, settings.PAWL_SITE_URL = "https://pawl.example", lambda: "https://pawl.example"
    assert "PAWL_EMAIL_URL" in invite()["warning"]
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    server = Controller(inbox := Inbox(), settings.EMAIL_HOST, settings.EMAIL_PORT)
    server.start()
    try:
        sent = invite()
    finally:
        server.stop()
    assert (sent["emailed"], inbox[0]["To"]) == (True, "ada@example.test")
    assert sent["url"] in inbox[0].get_content()
    unsent = invite()
    assert not unsent["emailed"]
    assert invitations.find(secret_in(unsent["url"])).pk == unsent["id"]


def test_one_that_lapsed_stays_so_when_its_maker_is_an_admin_again(shop, join):
    join(shop, "admin")
    ada, root = join(shop, "admin", "ada"), shop.actor
    for lapse in (
        lambda: members.remove(shop, "ada"),
        lambda: members.set_role(shop, "ada", "viewer"),
        lambda: accounts.change(root, "ada", is_active=False),
    ):
        invitations.invite(ada, "admin")
        lapse()
        accounts.change(root, "ada", is_active=True)
        members.set_role(shop, "ada", "admin")
        assert not invitations.open_in(shop).exists()
