"""The settings of tools: their effect classes, and their real servers."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from frontend.views.common import reporting, workspace_page
from judging import tool_classes
from skills.manifest import EffectClass
from traces.models import ToolServer
from traces.tools import inventory, servers
from traces.tools.connections import ServerFailed
from workspaces.access import Access, Permission
from workspaces.text import plural

_CLASS = "class:"


class ServerForm(forms.Form):
    name = forms.CharField(max_length=40)
    kind = forms.ChoiceField(choices=ToolServer.Kind)
    target = forms.CharField(label="URL or command", max_length=2000, help_text="A command runs in the sandbox.")
    key = forms.CharField(
        required=False,
        max_length=8000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted. A URL gets it as a bearer token.",
    )
    hosts = forms.CharField(required=False, max_length=2000, help_text="All that a command may reach, as HOST[:PORT].")
    key_variable = forms.CharField(
        required=False, max_length=100, help_text=f"Where a command finds the key. By default {servers.KEY_VARIABLE}."
    )

    def save(self, access: Access) -> ToolServer:
        given = self.cleaned_data
        given.update(hosts=given["hosts"].replace(",", " ").split(), key=given["key"] or None)
        return servers.configure(access, **given)


@sensitive_post_parameters("key")
@workspace_page
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    back = redirect("tools", access.workspace.name)
    if request.method == "POST":
        access.require(Permission.ADMINISTER)
    if "remove" in request.POST:
        servers.remove(access, request.POST.get("name", ""))
        return back
    if "list" in request.POST:
        _list(request, access, request.POST.get("name", ""))
        return back
    form = ServerForm(request.POST or None)
    if form.is_valid():
        with reporting(form):
            _list(request, access, form.save(access).name)
            return back
    context = {
        "tab": "settings",
        "section": "tools",
        "entries": inventory.entries(access),
        "classes": list(EffectClass),
        "servers": access.workspace.tool_servers.order_by("pk"),
        "front": request.build_absolute_uri(f"/capture/{access.workspace.name}"),
        "form": form,
        "may_set": access.actor.is_instance_admin and access.allows(Permission.ADMINISTER),
    }
    return TemplateResponse(request, "settings/tools.html", context)


@require_POST
@workspace_page
def confirm(request: HttpRequest, access: Access) -> HttpResponse:
    chosen = {key: str(value) for key, value in request.POST.items() if key.startswith(_CLASS) and value}
    with reporting(request):
        edit = tool_classes.confirm(access, {key.removeprefix(_CLASS): value for key, value in chosen.items()})
        return redirect("edit", access.workspace.name, edit.number)
    return redirect("tools", access.workspace.name)


def _list(request: HttpRequest, access: Access, server: str) -> None:
    try:
        messages.success(request, f"{server} lists {plural(len(servers.list_tools(access, server)), 'tool')}.")
    except ServerFailed as error:
        messages.error(request, str(error))
