"""The settings of the databases that queries are graded on."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters

from frontend.views.common import reporting, workspace_page
from metrics import connections
from workspaces.access import Access, Permission


class ConnectionForm(forms.Form):
    name = forms.CharField(help_text="What an output gives as context.database.")
    url = forms.CharField(
        label="URL",
        max_length=4000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="postgresql://USER:PASSWORD@HOST/NAME, or snowflake://. Use a role that can only read.",
    )


@sensitive_post_parameters("url")
@workspace_page
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    if request.method == "POST":
        access.require(Permission.ADMINISTER)
    if "remove" in request.POST:
        connections.remove(access, request.POST["remove"])
        return redirect("databases", access.workspace.name)
    form = ConnectionForm(request.POST or None)
    if form.is_valid():
        with reporting(form):
            connections.add(access, **form.cleaned_data)
            return redirect("databases", access.workspace.name)
    context = {
        "tab": "settings",
        "section": "databases",
        "form": form if access.actor.is_instance_admin else None,
        "connections": access.workspace.connections.order_by("name"),
    }
    return TemplateResponse(request, "settings/databases.html", context)
