from datetime import timedelta

import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from tests.threads import at_once
from workspaces import members, tokens
from workspaces.access import Actor
from workspaces.errors import Forbidden, Invalid, NotFound
from workspaces.models import AuditEntry, SignInLink, Token, User

TOKENS = "/api/v1/tokens/"


def status_with(secret):
    return APIClient().get("/api/v1/workspaces/", HTTP_AUTHORIZATION=f"Bearer {secret}").status_code


def secret_in(path):
    return path.split("/")[2]


def a_moment_ago():
    return timezone.now() - timedelta(seconds=1)


def test_a_secret_is_shown_once_and_stored_nowhere(root, api_of):
    api = api_of(root)
    made = api.post(TOKENS, {"label": "CI"}).json()
    assert status_with(made["token"]) == 200
    kept = f"{list(Token.objects.values())} {list(AuditEntry.objects.values())} {api.get(TOKENS).content}"
    assert "CI" in kept
    assert made["token"][9:] not in kept


def test_a_stored_digest_is_not_a_token(root):
    token, _ = tokens.issue(Actor(root))
    assert status_with(token.digest) == 401


def test_a_revoked_token_stops_working_and_leaves_the_list(root, api_of):
    api = api_of(root)
    made = api.post(TOKENS, {}).json()
    assert [api.delete(f"{TOKENS}{made['id']}/").status_code for _ in range(2)] == [204, 204]
    assert status_with(made["token"]) == 401
    assert made["id"] not in [row["id"] for row in api.get(TOKENS).json()["results"]]
    assert AuditEntry.objects.filter(action="token.revoke").count() == 1


def test_a_token_expires(root):
    token, secret = tokens.issue(Actor(root), days=2)
    assert (token.expires_at - timezone.now()).days == 1
    assert status_with(secret) == 200
    Token.objects.update(expires_at=a_moment_ago())
    assert status_with(secret) == 401


def test_closing_an_account_ends_its_tokens_and_links(root):
    _, secret = tokens.issue(Actor(root))
    link = tokens.sign_in_path(root)
    User.objects.update(is_active=False)
    assert status_with(secret) == 401
    assert tokens.redeem_link(secret_in(link)) is None


def test_a_token_records_that_it_was_used(root):
    token, secret = tokens.issue(Actor(root))
    assert token.last_used_at is None
    status_with(secret)
    assert Token.objects.get().last_used_at is not None


@pytest.mark.parametrize("narrow", [{"purpose": "agent"}, {"workspace": "shop"}])
def test_a_narrow_token_cannot_get_itself_a_wider_one(shop, root, api_of, narrow):
    api = api_of(root, **narrow)
    assert api.post(TOKENS, {}).status_code == 403
    assert api.post("/api/v1/sign-in-links/", {}).status_code == 403
    assert (Token.objects.count(), SignInLink.objects.count()) == (1, 0)


def test_a_token_that_expires_can_make_nothing_that_outlasts_it(root, api_of):
    api = api_of(root, days=2)
    end = Token.objects.get().expires_at
    made = [Token.objects.get(pk=api.post(TOKENS, {"days": days}).json()["id"]) for days in (None, 30, 1)]
    assert [token.expires_at == end for token in made] == [True, True, False]
    assert made[2].expires_at < end
    assert api.post("/api/v1/sign-in-links/", {}).status_code == 403


def test_an_instance_admin_closes_reopens_and_promotes_accounts_but_never_demotes_their_own(root, api_of):
    ada = User.objects.create_user("ada")
    api, hers, link = api_of(root), api_of(ada), tokens.sign_in_path(ada)
    assert hers.patch("/api/v1/accounts/ada/", {"instance_admin": True}).status_code == 403
    assert hers.get("/api/v1/accounts/").status_code == 403
    assert api.patch("/api/v1/accounts/root/", {"active": False}).status_code == 409
    assert not api.patch("/api/v1/accounts/ADA/", {"active": False}).json()["active"]
    api.patch("/api/v1/accounts/ada/", {"active": True, "instance_admin": True})
    listed = api.get("/api/v1/accounts/").json()["results"]
    assert [(row["active"], row["instance_admin"]) for row in listed] == [(True, True)] * 2
    assert hers.get(TOKENS).status_code == 401
    assert tokens.redeem_link(secret_in(link)) is None


def test_nobody_revokes_anothers_token_or_scopes_one_to_anothers_workspace(shop, root):
    token, _ = tokens.issue(Actor(root))
    outsider = Actor(User.objects.create_user("outsider"))
    with pytest.raises(NotFound):
        tokens.revoke(outsider, token.pk)
    with pytest.raises(NotFound):
        tokens.issue(outsider, workspace="shop")


def test_an_unknown_purpose_is_refused_and_an_odd_label_is_made_to_fit(root):
    with pytest.raises(Invalid, match="full, read, agent, capture"):
        tokens.issue(Actor(root), purpose="everything")
    token, _ = tokens.issue(Actor(root), label="\0" + "long " * 100)
    assert len(Token.objects.get(pk=token.pk).label) <= 100


def test_a_link_signs_in_once_however_many_follow_it_together(root):
    link = tokens.sign_in_path(root)
    assert secret_in(link) not in str(list(SignInLink.objects.values()))
    redeemed = at_once(6, lambda _: tokens.redeem_link(secret_in(link)))
    assert [user for user in redeemed if user] == [root]


def test_a_link_expires(root):
    link = tokens.sign_in_path(root)
    SignInLink.objects.update(expires_at=a_moment_ago())
    assert tokens.redeem_link(secret_in(link)) is None


def test_only_an_instance_admin_makes_a_link_for_someone_else(shop, join):
    admin = join(shop, "admin").actor
    with pytest.raises(Forbidden):
        members.new_sign_in_path(admin, "root")
    assert tokens.redeem_link(secret_in(members.new_sign_in_path(admin))) == admin.user
    assert tokens.redeem_link(secret_in(members.new_sign_in_path(shop.actor, "A-ADMIN"))) == admin.user
