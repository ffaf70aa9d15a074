"""One's own password, identity and tokens."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from frontend.views.common import actor_of, page, reporting
from frontend.views.signing_in import BY_LINK, OFFERED_IDENTITY
from workspaces import identities
from workspaces import tokens as service
from workspaces.models import Purpose


class TokenForm(forms.Form):
    label = forms.CharField(label="What is it for?", max_length=100)
    purpose = forms.ChoiceField(choices=Purpose.choices)
    workspace = forms.ChoiceField(label="Scope", required=False)
    days = forms.IntegerField(label="Expires after, in days", required=False, min_value=1, max_value=3650)

    def __init__(self, *arguments: Any, workspaces: list[str]) -> None:
        super().__init__(*arguments)
        scopes = [("", "All my workspaces"), *zip(workspaces, workspaces, strict=True)]
        self.fields["workspace"].choices = scopes  # type: ignore[attr-defined]


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    auth.logout(request)
    actor.audit("session.end")  # Afterwards, since this makes open sockets look for their session.
    return redirect("sign-in")


@page
def password(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    user = actor.account("set a password")
    # A link is how someone who has forgotten their password gets back in.
    knows_one = user.has_usable_password() and not request.session.get(BY_LINK)
    form = (PasswordChangeForm if knows_one else SetPasswordForm)(user, request.POST or None)
    if form.is_valid():
        form.save()
        auth.update_session_auth_hash(request, user)
        request.session.pop(BY_LINK, None)
        actor.audit("password.set")
        messages.success(request, "Your password is set.")
        return redirect("account")
    context = {"form": form, "provider": settings.PAWL_OIDC_NAME, "offered": request.session.get(OFFERED_IDENTITY)}
    return render(request, "account/password.html", context | {"identities": user.identities.all()})


@require_POST
@page
def identity(request: HttpRequest) -> HttpResponse:
    offered = request.session.pop(OFFERED_IDENTITY, None)
    with reporting(request):
        if "connect" in request.POST and offered:
            identities.connect(actor_of(request), identities.Person(**offered))
        elif "disconnect" in request.POST:
            identities.disconnect(actor_of(request))
    return redirect("account")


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
