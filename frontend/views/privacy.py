"""The settings of masking."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters

from frontend.views.common import reporting, workspace_page
from traces import privacy
from traces.masking import PRESETS
from workspaces.access import Access, Permission


class MaskForm(forms.Form):
    name = forms.CharField(help_text="Letters and digits, such as passport.")
    pattern = forms.CharField(
        required=False, strip=False, help_text="A regular expression. With a group named value, only that is masked."
    )


@sensitive_post_parameters("sample")
@workspace_page
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    if request.method == "POST":
        access.require(Permission.ADMINISTER)
    if "remove" in request.POST:
        privacy.remove(access, request.POST["remove"])
        return redirect("privacy", access.workspace.name)
    form = MaskForm(request.POST if "name" in request.POST else None)
    if form.is_valid():
        with reporting(form):
            privacy.add(access, **form.cleaned_data)
            return redirect("privacy", access.workspace.name)
    masks = list(access.workspace.masks.order_by("pk"))
    sample = request.POST.get("sample", "")[:100_000]
    context = {
        "tab": "settings",
        "section": "privacy",
        "form": form,
        "masks": masks,
        "presets": [name for name in PRESETS if name not in {mask.name for mask in masks}],
        "sample": sample,
        "masked": sample and privacy.preview(access, sample),
    }
    return TemplateResponse(request, "settings/privacy.html", context)
