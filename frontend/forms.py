"""Forms check only the shape of what was typed. What it means is for the services to judge."""

from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm

from judging import policy
from judging.models import GateSetting
from runtime import roles
from runtime.models import Budget, ModelSetting
from workspaces import invitations, limits
from workspaces.models import Purpose, Role, User


class CodeField(forms.CharField):
    def __init__(self, *, rows: int = 24, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "class": "code", "spellcheck": "false"})
        super().__init__(widget=widget, strip=False, **options)


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class ManyFilesField(forms.FileField):
    widget = ManyFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data or [None]]


class EditorForm(forms.Form):
    base = forms.CharField(widget=forms.HiddenInput)
    text = CodeField(required=False)
    title = forms.CharField(label="What is this edit for?", required=False)
    dry_run = forms.BooleanField(label="Dry run: judge it, and do not act", required=False)


class SkillForm(forms.Form):
    name = forms.CharField(help_text="Lower-case letters, digits and hyphens, such as triage-issues.")
    description = forms.CharField(help_text="When the agent should use it. Requests are routed by these words.")
    body = CodeField(label="Instructions", rows=16)


class UploadEditForm(forms.Form):
    archive = forms.FileField(help_text="A zip or tar file of the whole workspace, as it should be.")
    title = forms.CharField(label="What is this edit for?", required=False)
    dry_run = forms.BooleanField(label="Dry run: judge it, and do not act", required=False)


class ImportForm(forms.Form):
    uploads = ManyFilesField(
        label="Files",
        allow_empty_file=True,
        help_text="OpenAI, OpenTelemetry GenAI, OpenInference, Langfuse, ATIF, Claude Code, Hermes or OpenClaw, as "
        "JSON, JSON Lines or OTLP protobuf, gzipped or not. Pawl finds the format.",
    )
    bless = forms.BooleanField(label="Bless them all", required=False)


class RecordForm(forms.Form):
    input = forms.CharField(label="The user's message", widget=forms.Textarea({"rows": 5}))
    folder = forms.Field(
        label="Starting folder",
        required=False,
        widget=forms.FileInput({"webkitdirectory": True}),
        help_text="The agent works on a copy. A browser sends no links, empty folders or modes; an archive keeps them.",
    )
    archive = forms.FileField(
        label="Or a zip or tar file of it", required=False, help_text="Secrets and ignored files are not stored."
    )
    setup = forms.CharField(label="Set-up command", required=False, help_text="Runs in the folder before the agent.")
    check = forms.CharField(label="Check command", required=False, help_text="Runs after it: the tests, say.")


class ModelSettingForm(forms.ModelForm):
    api_key = forms.CharField(
        label="Key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again. For Bedrock, an API key or KEY_ID:SECRET.",
    )
    forget_key = forms.BooleanField(label="Remove the stored key", required=False)

    class Meta:
        model = ModelSetting
        fields = roles.FIELDS
        labels = {
            "base_url": "Base URL",
            "timeout": "Time-out, in seconds",
            "concurrency": "Calls at once",
            "requests_per_minute": "Requests a minute",
        }
        help_texts = {
            "base_url": "Blank for the provider's own. A local server looks like http://localhost:11434/v1.",
            "region": "Bedrock only.",
            "requests_per_minute": "Across all workers. Blank for no limit.",
            "cache_read_price": "Blank means the input price.",
            "cache_write_price": "Blank means the input price.",
        }


class BudgetForm(forms.ModelForm):
    class Meta:
        model = Budget
        fields = ["monthly_dollars", "monthly_tokens", "edit_dollars"]
        labels = {
            "monthly_dollars": "Dollars a month",
            "monthly_tokens": "Tokens a month",
            "edit_dollars": "Dollars an edit",
        }
        help_texts = dict.fromkeys(fields, "Blank for no limit.")


class GateForm(forms.ModelForm):
    class Meta:
        model = GateSetting
        fields = policy.FIELDS
        labels = {
            "replay_budget": "Most replays for one edit",
            "token_growth": "Most growth in the agent's tokens, in percent",
            "turn_growth": "Most growth in the agent's model calls, in percent",
            "play_user": "Let a model play the user",
            "patrol_hours": "Replay unchanged main every so many hours",
        }
        help_texts = {
            "thoroughness": "Standard finds a golden that breaks, and an overall fall. Thorough also finds one "
            "that fails half the time, for several times the replays.",
            "replay_budget": "Blank lets it follow the number of goldens. An edit that runs out is held.",
            "token_growth": "An edit that goes past it is held. Blank for no limit.",
            "turn_growth": "An edit that goes past it is held. Blank for no limit.",
            "play_user": "When the built-in agent asks something that the recording does not answer.",
            "patrol_hours": "Tells a changed model or world from a changed skill. Blank for never.",
        }


class MemberForm(forms.Form):
    username = forms.CharField(label="User name")
    role = forms.ChoiceField(choices=Role.choices)


class InvitationForm(forms.Form):
    email = forms.EmailField(required=False, help_text="Leave it blank to pass the link on yourself.")
    role = forms.ChoiceField(choices=Role.choices)
    days = forms.IntegerField(
        label="Expires after, in days", initial=invitations.DAYS, min_value=1, max_value=limits.INVITATION_DAYS
    )


class SignUpForm(BaseUserCreationForm):
    class Meta:
        model = User
        fields = ["username"]
        labels = {"username": "User name"}
        help_texts = {"username": "Letters, digits and @ . + - _"}


class TokenForm(forms.Form):
    label = forms.CharField(label="What is it for?", max_length=100)
    purpose = forms.ChoiceField(choices=Purpose.choices)
    workspace = forms.ChoiceField(label="Scope", required=False)
    days = forms.IntegerField(label="Expires after, in days", required=False, min_value=1, max_value=3650)

    def __init__(self, *arguments: Any, workspaces: list[str]) -> None:
        super().__init__(*arguments)
        scopes = [("", "All my workspaces"), *zip(workspaces, workspaces, strict=True)]
        self.fields["workspace"].choices = scopes  # type: ignore[attr-defined]
