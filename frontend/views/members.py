"""A workspace's members and invitations."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from frontend.views.common import reporting, workspace_page
from workspaces import invitations, limits, members
from workspaces.access import Access, Permission
from workspaces.models import Role
from workspaces.rest import link_to


class MemberForm(forms.Form):
    username = forms.CharField(label="User name")
    role = forms.ChoiceField(choices=Role.choices)


class InvitationForm(forms.Form):
    email = forms.EmailField(required=False, help_text="Leave it blank to pass the link on yourself.")
    role = forms.ChoiceField(choices=Role.choices)
    days = forms.IntegerField(
        label="Expires after, in days", initial=invitations.DAYS, min_value=1, max_value=limits.INVITATION_DAYS
    )


@never_cache
@workspace_page
def index(request: HttpRequest, access: Access) -> HttpResponse:
    form = MemberForm(request.POST or None)
    if form.is_valid():
        with reporting(request):
            username = form.cleaned_data["username"]
            if "remove" in request.POST:
                members.remove(access, username)
            elif path := members.set_role(access, username, form.cleaned_data["role"])[1]:
                # A link is shown in this response and stored nowhere, as a message would be.
                return _page(request, access, link=link_to(request, path), username=username)
            return redirect("members", access.workspace.name)
    return _page(request, access, form=form)


@never_cache
@require_POST
@workspace_page
def invite(request: HttpRequest, access: Access) -> HttpResponse:
    form = InvitationForm(request.POST, prefix="invite")
    if form.is_valid():
        with reporting(form):
            issued = invitations.invite(access, **form.cleaned_data)
            return _page(request, access, link=link_to(request, issued.path), issued=issued)
    return _page(request, access, invitation_form=form)


@require_POST
@workspace_page
def revoke(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    invitations.revoke(access, id)
    messages.success(request, "The invitation is revoked.")
    return redirect("members", access.workspace.name)


def _page(request: HttpRequest, access: Access, **shown: Any) -> HttpResponse:
    context = {
        "tab": "settings",
        "section": "members",
        "members": access.workspace.members.select_related("user").order_by("user__username"),
        "invitations": invitations.open_in(access) if access.allows(Permission.ADMINISTER) else (),
        "form": MemberForm(),
        "invitation_form": InvitationForm(prefix="invite"),
    }
    return TemplateResponse(request, "settings/members.html", context | shown)
