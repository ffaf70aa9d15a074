"""The settings of the look-ups that find drift."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters

from frontend.views.common import reporting, workspace_page
from runtime import lookups
from runtime.models import Lookup
from workspaces.access import Access, Permission

_TITLES = {Lookup.Duty.TOOLS: "Live reads", Lookup.Duty.FACTS: "Volatile facts"}
_TARGETS = {
    Lookup.Duty.TOOLS: "Pawl posts the arguments to URL/TOOL. A command reads the tool and its arguments as JSON.",
    Lookup.Duty.FACTS: "Pawl posts the query to a URL. A command reads it as JSON. For Tavily, leave this blank.",
}


class LookupForm(forms.Form):
    kind = forms.ChoiceField(choices=Lookup.Kind)
    target = forms.CharField(label="URL or command", required=False, max_length=2000)
    key = forms.CharField(
        required=False,
        max_length=8000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again. A command finds it in PAWL_LOOKUP_KEY.",
    )
    hosts = forms.CharField(
        required=False, max_length=2000, help_text="All that a command may reach, as HOST or HOST:PORT."
    )
    forget_key = forms.BooleanField(label="Remove the stored key", required=False)

    def __init__(self, request: HttpRequest, duty: Lookup.Duty, stored: Lookup | None) -> None:
        initial = {"kind": stored.kind, "target": stored.target, "hosts": " ".join(stored.hosts)} if stored else None
        data = request.POST if request.POST.get("duty") == duty else None
        super().__init__(data, initial=initial, auto_id=f"{duty}-%s")
        self.duty, self.stored, self.title = duty, stored, _TITLES[duty]
        self.fields["target"].help_text = _TARGETS[duty]
        if duty == Lookup.Duty.TOOLS:
            self.fields["kind"] = forms.ChoiceField(
                choices=[choice for choice in Lookup.Kind.choices if choice[0] != Lookup.Kind.TAVILY]
            )

    def save(self, access: Access) -> None:
        given = self.cleaned_data
        hosts = given["hosts"].replace(",", " ").split()
        key = given["key"] or ("" if given["forget_key"] else None)
        lookups.configure(access, self.duty, given["kind"], given["target"], hosts, key)


@sensitive_post_parameters("key")
@workspace_page
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    if request.method == "POST":
        access.require(Permission.ADMINISTER)
    if "clear" in request.POST:
        lookups.clear(access, request.POST.get("duty", ""))
        return redirect("lookups", access.workspace.name)
    each = [LookupForm(request, duty, lookups.lookup_for(access.workspace, duty)) for duty in Lookup.Duty]
    for form in each:
        if form.is_valid():
            with reporting(form):
                form.save(access)
                messages.success(request, "The look-up is saved.")
                return redirect("lookups", access.workspace.name)
    may_set = access.actor.is_instance_admin and access.allows(Permission.ADMINISTER)
    context = {"tab": "settings", "section": "lookups", "forms": each, "may_set": may_set}
    return TemplateResponse(request, "settings/lookups.html", context)
