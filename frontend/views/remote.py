"""The settings of the remote repository that a workspace follows."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters

from frontend.views.common import reporting, workspace_page
from skills import remotes
from workspaces.access import Access, Permission


class RemoteForm(forms.Form):
    url = forms.CharField(label="URL", max_length=2000, help_text="https, http, or a path on the server.")
    branch = forms.CharField(initial="main", max_length=200)
    token = forms.CharField(
        required=False,
        max_length=2000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="A token, or USER:TOKEN. Stored encrypted, and never shown again.",
    )
    minutes = forms.IntegerField(label="Minutes between looks", initial=5, min_value=1, max_value=remotes.MOST_MINUTES)
    push = forms.BooleanField(label="Push merges there", initial=True, required=False)
    forget_token = forms.BooleanField(label="Remove the stored token", required=False)

    def save(self, access: Access) -> None:
        given = self.cleaned_data
        token = given["token"] or ("" if given["forget_token"] else None)
        remotes.configure(access, given["url"], given["branch"], token, given["push"], given["minutes"])


@sensitive_post_parameters("token")
@workspace_page
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    name, remote = access.workspace.name, remotes.remote_of(access.workspace)
    if "sync" in request.POST:
        return redirect("job", name, remotes.request_sync(access).pk)
    if request.method == "POST":
        access.require(Permission.ADMINISTER)
    if "clear" in request.POST:
        remotes.clear(access)
        return redirect("remote", name)
    initial = {field: getattr(remote, field) for field in ("url", "branch", "minutes", "push")} if remote else None
    form = RemoteForm(request.POST or None, initial=initial)
    if form.is_valid():
        with reporting(form):
            form.save(access)
            messages.success(request, "The remote is saved.")
            return redirect("remote", name)
    context = {
        "tab": "settings",
        "section": "remote",
        "form": form,
        "remote": remote,
        "status": remote and remotes.describe(remote),
        "may_set": access.actor.is_instance_admin,
    }
    return TemplateResponse(request, "settings/remote.html", context)
