"""Signing in by link, passwords and tokens."""

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from frontend.forms import TokenForm
from frontend.views.common import actor_of, page
from workspaces import tokens as service
from workspaces.access import Actor
from workspaces.errors import Forbidden

_BY_LINK = "signed_in_by_link"


@login_not_required
@require_GET
@page
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    user = service.redeem_link(secret)
    if user is None and not request.user.is_authenticated:
        raise Forbidden("This link has been used, or has expired. `pawl sign-in` on the server prints a new one.")
    if user is not None:
        auth.login(request, user)
        request.session[_BY_LINK] = True
        Actor(user).audit("link.redeem")
    return redirect("home")


@page
def password(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    user = actor.account("set a password")
    # A link is how someone who has forgotten their password gets back in.
    knows_one = user.has_usable_password() and not request.session.get(_BY_LINK)
    form = (PasswordChangeForm if knows_one else SetPasswordForm)(user, request.POST or None)
    if form.is_valid():
        form.save()
        auth.update_session_auth_hash(request, user)
        request.session.pop(_BY_LINK, None)
        actor.audit("password.set")
        messages.success(request, "Your password is set.")
        return redirect("account")
    return render(request, "account/password.html", {"form": form})


@never_cache
@page
def tokens(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    names = list(actor.workspaces().values_list("name", flat=True))
    form, secret = TokenForm(request.POST or None, workspaces=names), ""
    if form.is_valid():
        _, secret = service.issue(actor, **form.cleaned_data)
        form = TokenForm(workspaces=names)
    live = actor.account("list tokens").tokens.filter(revoked_at=None).select_related("workspace").order_by("-pk")
    return render(request, "account/tokens.html", {"form": form, "secret": secret, "tokens": live})


@require_POST
@page
def revoke(request: HttpRequest, id: int) -> HttpResponse:
    service.revoke(actor_of(request), id)
    messages.success(request, "The token is revoked.")
    return redirect("tokens")
