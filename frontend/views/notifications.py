"""The settings of a workspace's webhooks and email, with what was lately sent."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from frontend.views.common import paged, reporting, workspace_page
from operations import notifications
from operations.models import Channel
from operations.notices import Event
from workspaces.access import Access, Permission
from workspaces.rows import one


class ChannelForm(forms.Form):
    target = forms.CharField(
        label="Webhook URL or email address",
        max_length=2000,
        help_text="Messages are in the form that Slack takes. Only an instance admin can add a URL.",
    )
    events = forms.MultipleChoiceField(
        choices=[(event.value, event.value) for event in Event],
        initial=list(Event),
        widget=forms.CheckboxSelectMultiple,
    )


@sensitive_post_parameters("target")
@workspace_page
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    if request.method == "POST":
        access.require(Permission.ADMINISTER)
    form, secret = ChannelForm(request.POST or None), ""
    if form.is_valid():
        with reporting(form):
            # The secret is shown in this response and stored nowhere, as a message would be.
            if not (secret := notifications.add(access, **form.cleaned_data)[1]):
                return redirect("notifications", access.workspace.name)
            form = ChannelForm()
    context = {
        "tab": "settings",
        "section": "notifications",
        "form": form,
        "secret": secret,
        "channels": access.workspace.channels.all(),
        "page": paged(request, notifications.deliveries_of(access.workspace)),
    }
    return TemplateResponse(request, "settings/notifications.html", context)


@require_POST
@workspace_page
def send_test(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    return redirect("job", access.workspace.name, notifications.send_test(access, _channel(access, id)).pk)


@require_POST
@workspace_page
def remove(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    notifications.remove(access, _channel(access, id))
    return redirect("notifications", access.workspace.name)


def _channel(access: Access, id: int) -> Channel:
    access.require(Permission.ADMINISTER)
    return one(access.workspace.channels.all(), "channel", id=id)
