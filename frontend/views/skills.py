"""What main holds, its history, and the editor."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.http import content_disposition_header

from frontend.views.common import reporting, workspace_page
from judging import review
from skills import edits
from skills.archives import write_archive
from skills.encodings import decode
from skills.files import check_path
from skills.models import Action
from skills.repositories import commit_of, contents_of, diff_at, file_at, repository_of
from skills.repository import MAIN, Commit
from skills.skill_md import new_skill
from workspaces.access import Access, Permission
from workspaces.errors import Conflict, Invalid
from workspaces.models import Workspace


class CodeField(forms.CharField):
    def __init__(self, *, rows: int = 24, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "class": "code", "spellcheck": "false"})
        super().__init__(widget=widget, strip=False, **options)


class EditorForm(forms.Form):
    base = forms.CharField(widget=forms.HiddenInput)
    text = CodeField(required=False)
    title = forms.CharField(label="What is this edit for?", required=False)
    dry_run = forms.BooleanField(label="Dry run: judge it, and do not act", required=False)


class SkillForm(forms.Form):
    name = forms.CharField(help_text="Lower-case letters, digits and hyphens, such as triage-issues.")
    description = forms.CharField(help_text="When the agent should use it. Requests are routed by these words.")
    body = CodeField(label="Instructions", rows=16)


@workspace_page
def index(request: HttpRequest, access: Access) -> HttpResponse:
    if path := request.GET.get("path", "").strip():
        return redirect("editor", access.workspace.name, check_path(path))
    contents = contents_of(access.workspace)
    others = sorted(contents.files.keys() - {skill.path for skill in contents.skills})
    files = [(path, contents.manifest.is_protected(path)) for path in others[:1000]]
    context = {"tab": "skills", "skills": contents.skills, "files": files, "more": len(others) - len(files)}
    return TemplateResponse(request, "skills/index.html", context)


@workspace_page
def file(request: HttpRequest, access: Access, path: str) -> HttpResponse:
    workspace = access.workspace
    main = commit_of(workspace)
    text = decode(file_at(workspace, main, path).data)
    contents = contents_of(workspace, main)
    skill = next((skill for skill in contents.skills if skill.path == path), None)
    context = {
        "tab": "skills",
        "path": path,
        "text": text,
        "skill": skill,
        "protected": contents.manifest.is_protected(path),
        "commits": _log(workspace, (skill and skill.folder) or path),
    }
    return TemplateResponse(request, "skills/file.html", context)


@workspace_page
def editor(request: HttpRequest, access: Access, path: str) -> HttpResponse:
    access.require(Permission.PROPOSE)
    main = commit_of(access.workspace)
    contents = contents_of(access.workspace, main)
    existing = contents.files.get(check_path(path))
    text = decode(existing.data) if existing else ""
    if text is None:
        raise Invalid(f"{path} is not text. To change it, upload the workspace as an edit.")
    form = EditorForm(request.POST or None, initial={"base": main, "text": text})
    estimate = None
    if form.is_valid():
        with reporting(form):
            given = dict(form.cleaned_data)
            typed = given.pop("text")
            changes = {path: None if "delete" in request.POST else typed}
            if "estimate" in request.POST:
                estimate = review.estimate(access, edits.with_changes(access.workspace, changes, main))
            else:
                return redirect("edit", access.workspace.name, edits.submit_changes(access, changes, **given).number)
    context = {
        "form": form,
        "path": path,
        "exists": existing,
        "estimate": estimate,
        "protected": contents.manifest.is_protected(path),
    }
    return TemplateResponse(request, "skills/editor.html", {"tab": "skills", **context})


@workspace_page
def new(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Permission.PROPOSE)
    form = SkillForm(request.POST or None)
    if form.is_valid():
        with reporting(form):
            path, made = new_skill(**form.cleaned_data)
            if path in contents_of(access.workspace).files:
                raise Conflict(f"{path} already exists. Edit it, or choose another name.")
            title = f"Add the skill {form.cleaned_data['name']}"
            edit = edits.submit_changes(access, {path: made.data.decode()}, title=title)
            return redirect("edit", access.workspace.name, edit.number)
    context = {"tab": "skills", "form": form, "title": "New skill", "button": "Submit edit"}
    return TemplateResponse(request, "form.html", context)


@workspace_page
def history(request: HttpRequest, access: Access) -> HttpResponse:
    return TemplateResponse(request, "skills/history.html", {"tab": "skills", "commits": _log(access.workspace, None)})


@workspace_page
def commit(request: HttpRequest, access: Access, commit: str) -> HttpResponse:
    sha = commit_of(access.workspace, commit)
    context = {"commit": repository_of(access.workspace).log(sha, limit=1)[0], "diffs": diff_at(access.workspace, sha)}
    return TemplateResponse(request, "skills/commit.html", {"tab": "skills", **context})


@workspace_page
def archive(request: HttpRequest, access: Access) -> HttpResponse:
    disposition = content_disposition_header(True, f"{access.workspace.name}.tar.gz")
    data = write_archive(contents_of(access.workspace).files)
    return HttpResponse(data, content_type="application/gzip", headers={"Content-Disposition": disposition})


def _log(workspace: Workspace, path: str | None) -> list[tuple[Commit, int | None]]:
    """Commits on main, each with the number of the edit that it acted on."""
    commits = repository_of(workspace).log(MAIN, path, limit=200)
    actions = Action.objects.filter(edit__workspace=workspace, new__in=[commit.sha for commit in commits])
    edit_of = dict(actions.values_list("new", "edit__number"))
    return [(commit, edit_of.get(commit.sha)) for commit in commits]
