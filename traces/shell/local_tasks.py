"""Joining what happened on an agent's own machine to the trace that the capture proxy made of it."""

import logging
import re
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from itertools import takewhile
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from runtime import openai_form
from skills.repositories import contents_of
from traces import privacy, store
from traces.capture import signals
from traces.conversation import Call
from traces.folders import footprints
from traces.folders.staging import Scene
from traces.models import Folder, LocalTask, Trace
from traces.shell import placing
from traces.shell.calls import Command, Outcome
from traces.shell.naming import call_of
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, NotFound, PawlError
from workspaces.models import Workspace

logger = logging.getLogger(__name__)

KEPT = timedelta(days=7)
"""After this a task is forgotten. What it gave to its trace stays."""
LATE = timedelta(minutes=2)
"""How long after a task's end the last of its model calls may still be stored."""

_KEY = re.compile(r"[A-Za-z0-9_-]{1,64}")
_CANDIDATES = 200
_PROMPT_COMPARED = 300


def shims(access: Access) -> Sequence[str]:
    access.require(Permission.CAPTURE)
    return contents_of(access.workspace).manifest.shims


def start(access: Access, key: str, folder: Folder | None, prompt: str = "") -> LocalTask:
    """A task that has already started goes on, from its first folder."""
    access.require(Permission.CAPTURE)
    if not _KEY.fullmatch(key):
        raise Invalid("A task's key is up to 64 letters, digits, hyphens and underscores.")
    tasks = access.workspace.local_tasks
    tasks.filter(started_at__lt=timezone.now() - KEPT).delete()
    prompt = _spaced(privacy.masker_of(access.workspace).text(prompt))[:_PROMPT_COMPARED]
    return tasks.get_or_create(key=key, defaults={"start": folder, "prompt": prompt})[0]


def end(access: Access, key: str, folder: Folder | None, commands: Sequence[tuple[Command, Outcome]]) -> LocalTask:
    """A conversation ends once for each of its turns, so `commands` are all of them since its start."""
    access.require(Permission.CAPTURE)
    task = access.workspace.local_tasks.filter(key=key).first() if _KEY.fullmatch(key) else None
    if task is None:
        raise NotFound("This task was never started, or its start did not reach Pawl. Start it again.")
    manifest = contents_of(access.workspace).manifest
    calls = [asdict(call_of(command, manifest, outcome)) for command, outcome in commands]
    task.stored_calls = privacy.masker_of(access.workspace).value(calls)
    task.end, task.ended_at = folder, timezone.now()
    task.save(update_fields=["stored_calls", "end", "ended_at"])
    task.refresh_from_db(fields=["trace"])
    if trace := task.trace or _find_trace(task):
        _attach(access, task, trace)
    return task


@receiver(signals.captured)
def _catch_up(workspace: Workspace, trace: Trace, **_: Any) -> None:
    """An agent's last answer may be stored after its task has ended."""
    if trace.messages[-1].get("tool_calls"):
        return
    for task in workspace.local_tasks.filter(Q(trace=trace) | Q(trace=None), ended_at__gte=timezone.now() - LATE):
        if task.trace_id or _find_trace(task) == trace:
            try:
                _attach(Access(workspace), task, trace, folders=not task.trace_id)
            except PawlError as error:
                logger.warning("Trace %s did not get its task's folder and commands: %s", trace.pk, error)


def _find_trace(task: LocalTask) -> Trace | None:
    """The conversation that named the task; or that opened with its prompt; or with no prompt, the only one at work.

    An agent has side conversations too. One for a title offers no tools, and a sub-agent's starts later.
    """
    window = (task.started_at, (task.ended_at or task.started_at) + LATE)
    traces = task.workspace.traces.filter(source=Trace.Source.CAPTURED, created_at__range=window).order_by("pk")
    if named := list(traces.filter(tags__key="task", tags__value=task.key)[:_CANDIDATES]):
        return max(named, key=lambda trace: (bool(trace.call_count), bool(trace.tools)))
    others = traces.filter(local_tasks=None).exclude(tags__key="task")[:_CANDIDATES]
    openings = ((trace, opening) for trace in others.iterator(chunk_size=10) if (opening := _opening(trace)))
    if not task.prompt:
        working = [trace for trace, _ in openings if trace.call_count]
        return working[0] if len(working) == 1 else None
    return next(
        (trace for trace, opening in openings if task.prompt in opening and (trace.tools or trace.call_count)), None
    )


def _opening(trace: Trace) -> str:
    before = takewhile(lambda message: message.role != "assistant", trace.conversation)
    return _spaced(" ".join(message.text for message in before if message.role == "user"))


def _attach(access: Access, task: LocalTask, trace: Trace, *, folders: bool = True) -> None:
    with transaction.atomic():
        store.lock_for_change(trace)
        stored = Trace.objects.get(pk=trace.pk)
        task.trace = stored
        task.save(update_fields=["trace"])
        if task.stored_calls:
            calls = [Call(**call) for call in task.stored_calls]
            messages = placing.with_commands(placing.without_commands(stored.conversation), calls)
            stored.messages, stored.message_count = openai_form.write_messages(messages), len(messages)
            stored.call_count = sum(len(message.tool_calls) for message in messages)
            stored.save(update_fields=["messages", "message_count", "call_count"])
    if folders and task.start and task.end:
        footprints.attach(access, stored, Scene(task.start), task.end)


def _spaced(text: str) -> str:
    return " ".join(text.split())
