from contextlib import suppress

import pytest

from tests.threads import at_once
from workspaces import accounts, members, tokens
from workspaces.errors import Conflict, Forbidden, Invalid, NotFound
from workspaces.models import User

SHOP = "/api/v1/workspaces/shop/"


def roles_in(access):
    return dict(access.workspace.members.values_list("user__username", "role"))


def test_a_new_account_comes_with_one_link_and_no_password(shop, root, api_of):
    api = api_of(root)
    link = api.put(f"{SHOP}members/ada/", {"role": "viewer"}).json()["sign_in_path"]
    assert not tokens.redeem_link(link.split("/")[2]).has_usable_password()
    again = api.put(f"{SHOP}members/ADA/", {"role": "reviewer"}).json()
    assert again == {"role": "reviewer", "sign_in_path": None}
    assert roles_in(shop) == {"root": "admin", "ada": "reviewer"}


def test_a_workspaces_admin_adds_accounts_but_neither_makes_nor_enters_them(shop, join):
    admin = join(shop, "admin")
    User.objects.create_user("ada")
    assert members.set_role(admin, "ada", "viewer")[1] is None
    with pytest.raises(NotFound, match="An instance admin can create it"):
        members.set_role(admin, "grace", "viewer")


def test_a_reviewer_cannot_promote_themselves(shop, join):
    with pytest.raises(Forbidden):
        members.set_role(join(shop, "reviewer"), "a-reviewer", "admin")


def test_a_bad_name_or_role_makes_no_account(shop):
    for username, role in [("two words", "viewer"), ("a\0", "viewer"), ("a" * 151, "viewer"), ("ada", "owner")]:
        with pytest.raises(Invalid):
            members.set_role(shop, username, role)
    assert User.objects.count() == 1


def test_a_members_tokens_follow_their_role_and_end_with_it(shop, join, api_of):
    api = api_of(join(shop, "admin").actor.user, workspace="shop")
    assert api.get(f"{SHOP}audit/").status_code == 200
    members.set_role(shop, "a-admin", "viewer")
    assert api.get(f"{SHOP}audit/").status_code == 403
    members.remove(shop, "a-admin")
    assert api.get(SHOP).status_code == 404


def test_the_last_admin_can_neither_leave_nor_step_down(shop):
    with pytest.raises(Conflict, match="only admin"):
        members.remove(shop, "root")
    with pytest.raises(Conflict, match="only admin"):
        members.set_role(shop, "root", "viewer")


def test_of_two_admins_who_leave_together_one_stays(shop, join):
    admins = [shop, join(shop, "admin")]

    def leave(number):
        with suppress(Conflict):
            members.remove(admins[number], admins[number].actor.name)

    at_once(2, leave)
    assert list(roles_in(shop).values()) == ["admin"]


def test_the_audit_log_says_who_did_what_in_this_workspace_newest_first(shop, make_workspace, root, api_of):
    make_workspace(name="bank")
    api = api_of(root, label="laptop")
    api.put(f"{SHOP}members/ada/", {"role": "viewer"})
    api.delete(f"{SHOP}members/ada/")
    assert api.delete(f"{SHOP}members/root/").status_code == 409
    log = api.get(f"{SHOP}audit/").json()["results"]
    assert [(entry["action"], entry["detail"]) for entry in log] == [
        ("member.remove", "ada"),
        ("member.set", "ada is viewer"),
        ("workspace.create", "shop"),
    ]
    assert log[0]["actor"].startswith("root with token laptop")


def test_the_audit_log_outlives_an_account(shop, join):
    admin = join(shop, "admin")
    admin.audit("note", "NUL \0 and half a pair \ud800")
    admin.actor.user.delete()
    entry = shop.workspace.audit_entries.get(action="note")
    assert (entry.actor, entry.detail) == ("a-admin", "NUL \ufffd and half a pair \ufffd")


def test_an_admin_whose_account_is_closed_does_not_count_as_one_who_stays(shop, join):
    join(shop, "admin", "ada")
    accounts.change(shop.actor, "ada", is_active=False)
    with pytest.raises(Conflict, match="only admin"):
        members.remove(shop, "root")
    members.remove(shop, "ada")
