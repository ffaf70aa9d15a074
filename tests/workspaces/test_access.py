import pytest

from workspaces import tokens
from workspaces.access import Actor, Permission
from workspaces.errors import Forbidden, NotFound
from workspaces.models import User

VIEW, CHANGE, CAPTURE, PROPOSE, REVIEW, ADMINISTER = Permission


def granted(access):
    return {permission for permission in Permission if access.allows(permission)}


def bearing(access, **token):
    user = access.actor.user
    return Actor(user, tokens.issue(Actor(user), **token)[0])


def test_each_role_can_do_more_than_the_last(shop, join):
    assert granted(join(shop, "viewer")) == {VIEW}
    assert granted(join(shop, "reviewer")) == {VIEW, CHANGE, CAPTURE, PROPOSE, REVIEW}
    assert granted(join(shop, "admin")) == set(Permission)


def test_a_tokens_purpose_narrows_its_owners_role(shop):
    by_purpose = {
        "full": set(Permission),
        "read": {VIEW},
        "agent": {VIEW, CHANGE, CAPTURE, PROPOSE},
        "capture": {CHANGE, CAPTURE},
    }
    assert {name: granted(bearing(shop, purpose=name).open("shop")) for name in by_purpose} == by_purpose


def test_a_token_never_widens_its_owners_role(shop, join):
    viewer = join(shop, "viewer")
    assert granted(bearing(viewer, purpose="agent").open("shop")) == {VIEW}
    assert granted(bearing(viewer, purpose="capture").open("shop")) == set()


def test_a_refusal_says_whether_the_role_or_the_token_is_at_fault(shop, join):
    with pytest.raises(Forbidden, match="A viewer cannot"):
        join(shop, "viewer").require(REVIEW)
    with pytest.raises(Forbidden, match="token made for 'read'"):
        bearing(shop, purpose="read").open("shop").require(REVIEW)


def test_an_outsider_cannot_tell_that_a_workspace_exists(shop):
    outsider = Actor(User.objects.create_user("outsider"))
    for name in ("shop", "nowhere"):
        with pytest.raises(NotFound, match=f"^You have no workspace named '{name}'. `pawl workspaces` lists yours.$"):
            outsider.open(name)
    assert not outsider.workspaces()


def test_an_instance_admin_administers_workspaces_that_they_never_joined(shop):
    assert granted(Actor(User.objects.create_superuser("other")).open("SHOP")) == set(Permission)


def test_a_scope_confines_even_an_instance_admins_token(shop, make_workspace):
    make_workspace(name="bank")
    scoped = bearing(shop, workspace="shop")
    assert list(scoped.workspaces()) == [shop.workspace]
    assert not scoped.is_instance_admin
    with pytest.raises(NotFound):
        scoped.open("bank")
