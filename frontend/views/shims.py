"""The settings page of shimmed programs: what each may reach and know while a task is recorded."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters

from frontend.views.common import reporting, workspace_page
from traces.shell import grants
from workspaces.access import Access, Permission
from workspaces.errors import Invalid


class _WriteOnlyTextarea(forms.Textarea):
    def format_value(self, value: object) -> None:
        return None


class GrantForm(forms.Form):
    hosts = forms.CharField(required=False, max_length=6000, help_text="All that it may reach, as HOST or HOST:PORT.")
    secrets = forms.CharField(
        required=False,
        max_length=100_000,
        widget=_WriteOnlyTextarea({"rows": 2, "spellcheck": "false"}),
        help_text="NAME=value, one a line. Stored encrypted, and never shown again.",
    )

    def __init__(self, request: HttpRequest, shim: grants.Shim) -> None:
        data = request.POST if request.POST.get("program") == shim.program else None
        super().__init__(data, initial={"hosts": " ".join(shim.hosts)}, auto_id=f"{shim.program}-%s")
        self.shim = shim

    def save(self, access: Access) -> None:
        lines = [line.partition("=") for line in self.cleaned_data["secrets"].splitlines() if line.strip()]
        if not all(equals for _, equals, _ in lines):
            raise Invalid("Write each secret as NAME=value, on a line of its own.")
        secrets = {name.strip(): value.strip() for name, _, value in lines}
        grants.give(access, self.shim.program, self.cleaned_data["hosts"].replace(",", " ").split(), secrets or None)


@sensitive_post_parameters("secrets")
@workspace_page
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    if request.method == "POST":
        access.require(Permission.ADMINISTER)
    if "withdraw" in request.POST:
        grants.withdraw(access, request.POST.get("program", ""))
        return redirect("shims", access.workspace.name)
    each = [GrantForm(request, shim) for shim in grants.overview(access.workspace)]
    for form in each:
        if form.is_valid():
            with reporting(form):
                form.save(access)
                messages.success(request, f"The grant to {form.shim.program} is saved.")
                return redirect("shims", access.workspace.name)
    may_set = access.actor.is_instance_admin and access.allows(Permission.ADMINISTER)
    context = {"tab": "settings", "section": "shims", "forms": each, "may_set": may_set}
    return TemplateResponse(request, "settings/shims.html", context)
