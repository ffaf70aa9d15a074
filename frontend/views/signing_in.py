"""The ways in: a password, a one-time link, an identity provider and an invitation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import BaseUserCreationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET

from frontend.views.common import View, actor_of, page, reporting
from workspaces import identities, invitations, oidc, rates, tokens
from workspaces.access import Actor
from workspaces.errors import Forbidden, TooOften
from workspaces.models import User
from workspaces.rest import link_to

BY_LINK = "signed_in_by_link"
OFFERED_IDENTITY = "offered_identity"
# A cookie and not the session, as it may hold an invitation's secret, which the database must not.
_NEXT = "pawl_next"


class SignUpForm(BaseUserCreationForm):
    class Meta:
        model = User
        fields = ["username"]
        labels = {"username": "User name"}
        help_texts = {"username": "Letters, digits and @ . + - _"}


def public(view: View) -> View:
    """A page for someone who has not signed in, and who may be trying too often."""

    @login_not_required
    @never_cache
    @page
    @wraps(view)
    def limited(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except TooOften as error:
            refusal = render(request, "error.html", {"message": str(error)}, status=error.status)
            refusal["Retry-After"] = error.seconds
            return refusal

    return limited


@contextmanager
def _trying(request: HttpRequest, allowances: Sequence[rates.Allowance]) -> Iterator[None]:
    """Only a try that leaves its visitor signed out counts."""
    for allowance in allowances:
        allowance.spend()
    before = request.user
    yield
    if request.user is not before:
        for allowance in allowances:
            allowance.refund()


@public
def by_password(request: HttpRequest) -> HttpResponse:
    view = LoginView.as_view(template_name="account/sign_in.html", extra_context={"provider": settings.PAWL_OIDC_NAME})
    username = User.normalize_username(request.POST.get("username", "").strip()[:200])
    with _trying(request, [] if request.method in ("GET", "HEAD") else rates.of_password(request, username)):
        return view(request)  # type: ignore[return-value]


@public
@require_GET
def by_link(request: HttpRequest, secret: str) -> HttpResponse:
    with _trying(request, [rates.of_address(request)]):
        user = tokens.redeem_link(secret)
        if user is None and not request.user.is_authenticated:
            raise Forbidden("This link has been used, or has expired. `pawl sign-in` on the server prints a new one.")
        if user is not None:
            auth.login(request, user)
            request.session[BY_LINK] = True
            Actor(user).audit("link.redeem")
    return redirect("home")


@public
@require_GET
def to_provider(request: HttpRequest) -> HttpResponse:
    rates.of_address(request).spend()
    response = oidc.begin(request, link_to(request, reverse("sso-callback")))
    wanted = request.GET.get("next", "")[:2000]
    response.set_cookie(_NEXT, wanted if wanted.isprintable() else "", 900, httponly=True, samesite="Lax")
    return response


@public
@require_GET
def from_provider(request: HttpRequest) -> HttpResponse:
    rates.of_address(request).spend()
    person = oidc.finish(request)
    for _ in ("there", "back"):
        rates.of_address(request).refund()
    if request.user.is_authenticated:
        # Any site can send a browser here, so the account's owner has yet to agree.
        request.session[OFFERED_IDENTITY] = asdict(person)
        return redirect("account")
    wanted = request.COOKIES.get(_NEXT, "")
    invitation = wanted.split("/")[2] if wanted.startswith("/invitations/") else ""
    auth.login(request, identities.sign_in(person, invitation))
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    response = redirect(wanted if is_ours and not invitation else "home")
    response.delete_cookie(_NEXT)
    return response


@sensitive_post_parameters()
@public
def invited(request: HttpRequest, secret: str) -> HttpResponse:
    """Looking does not use the link up, since mail scanners look."""
    rates.of_address(request).spend()
    invitation = invitations.find(secret)
    rates.of_address(request).refund()
    if request.method == "POST" and request.user.is_authenticated:
        access = invitations.accept(actor_of(request), secret)
        messages.success(request, f"You have joined {access.workspace}, with the role of {access.role}.")
        return redirect("overview", access.workspace.name)
    # Where there is a provider, an invitation is no way around it.
    form = None if settings.PAWL_OIDC_ISSUER else SignUpForm(request.POST or None)
    if form and form.is_valid():
        with reporting(form):
            user = invitations.sign_up(secret, form.cleaned_data["username"], form.cleaned_data["password1"])
            auth.login(request, user)
            return redirect("overview", invitation.workspace.name)
    context = {"invitation": invitation, "form": form, "provider": settings.PAWL_OIDC_NAME}
    return render(request, "account/invitation.html", context)
