"""What every page shares: who is asking, the workspace around it, and how errors are shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.response import TemplateResponse

from frontend.paging import COUNTED, Page
from runtime.models import ModelCall
from skills.models import Edit
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Conflict, Invalid, PawlError, TooLarge
from workspaces.models import User, Workspace

View = Callable[..., HttpResponse]


def actor_of(request: HttpRequest) -> Actor:
    return Actor(cast(User, request.user))


def page(view: View) -> View:
    """Show an error that the view did not handle as a page of its own."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except PawlError as error:
            return render(request, "error.html", {"message": str(error)}, status=error.status)

    return guarded


def workspace_page(view: View) -> View:
    """Call the view with `Access` in place of the workspace's name, and give its template the frame."""

    @page
    @wraps(view)
    def opened(request: HttpRequest, name: str, **arguments: Any) -> HttpResponse:
        access = actor_of(request).open(name)
        response = view(request, access, **arguments)
        if isinstance(response, TemplateResponse):
            response.context_data = {**_frame(access), **(response.context_data or {})}
        return response

    return opened


@contextmanager
def reporting(target: HttpRequest | forms.BaseForm) -> Iterator[None]:
    """Turn an error that the user can mend into a form's error, or a message on the next page."""
    try:
        yield
    except (Invalid, Conflict, TooLarge) as error:
        if isinstance(target, HttpRequest):
            messages.error(target, str(error))
        else:
            target.add_error(None, str(error))


def is_simulated(workspace: Workspace) -> bool:
    """Whether the last model to answer here was a simulator or, until one has, the newest trace was."""
    answered = workspace.model_calls.filter(state=ModelCall.State.ANSWERED)
    for rows in (answered, workspace.traces.all()):
        if (simulated := rows.values_list("simulated", flat=True).last()) is not None:
            return simulated
    return False


def paged(request: HttpRequest, rows: QuerySet[Any], counted: int = COUNTED) -> Page:
    return Page.at(rows, request.GET.get("page", ""), counted)


def numbers_in(sent: QueryDict, name: str) -> list[int]:
    """The whole numbers that a form or a query gives under one name, less any that no column could hold."""
    return [int(text) for text in sent.getlist(name) if text.isdecimal() and len(text) < 19]


def number_in(sent: QueryDict, name: str) -> int | None:
    return next(reversed(numbers_in(sent, name)), None)


def _frame(access: Access) -> dict[str, Any]:
    workspace = access.workspace
    return {
        "workspace": workspace,
        "can": {permission.name.lower(): access.allows(permission) for permission in Permission},
        # Callables, so that a fragment which shows neither pays for neither.
        "held_count": workspace.edits.filter(state=Edit.State.HELD).count,
        "simulated": lambda: is_simulated(workspace),
    }
