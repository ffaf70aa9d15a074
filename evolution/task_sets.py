"""Making a workspace's task sets, and reading them back."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from evolution import splitting, task_files
from evolution.models import StoredTask, TaskSet
from evolution.task import GOLDEN, Split, Task
from metrics.digests import digest_of
from skills.repositories import contents_of
from traces import conversation, goldens, privacy
from traces.masking import Masker
from traces.models import Trace
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, TooLarge
from workspaces.locking import lock
from workspaces.models import Purpose, Workspace
from workspaces.rows import one
from workspaces.text import encodable, one_line

_BATCH = 500


def from_file(access: Access, data: bytes, name: str) -> TaskSet:
    access.require(Permission.PROPOSE)
    masker = privacy.masker_of(access.workspace)
    tasks: dict[str, Task] = {}
    places: dict[str, str] = {}
    copies: Counter[str] = Counter()
    for place, given in task_files.read(data, contents_of(access.workspace).files):
        task = _masked(masker, given)
        if not task.id:  # Not the row's number, so that the order of rows changes nothing.
            stem = digest_of([task.input, task.target, task.context])[:12]
            copies[stem] += 1
            task = replace(task, id=stem if copies[stem] == 1 else f"{stem}-{copies[stem]}")
        if tasks.setdefault(task.id, task) != task:
            raise Invalid(f"{places[task.id].capitalize()} and {place} both have the id {task.id!r}. Change one.")
        places.setdefault(task.id, place)
    return _store(access, list(tasks.values()), name, places)


def from_traces(access: Access, traces: Iterable[Trace], name: str) -> TaskSet:
    """Each first message is a task, and the reply to it the target. Of traces that begin alike, the newest counts."""
    access.require(Permission.PROPOSE)
    masker = privacy.masker_of(access.workspace)
    newest: dict[str, tuple[int, Task]] = {}
    for trace in traces.iterator(200) if isinstance(traces, QuerySet) else traces:
        messages, context = trace.conversation, trace.metadata.get("context")
        asked = next((message.text.strip() for message in messages if message.role == "user"), "")
        reply = next(iter(conversation.replies(messages[_first_turn(trace) :])), "")
        task = _masked(masker, Task(f"trace-{trace.pk}", asked, reply, context if isinstance(context, dict) else {}))
        if asked and trace.pk > newest.get(key := splitting.fingerprint(task), (0,))[0]:
            newest[key] = trace.pk, task
        if len(newest) > task_files.MOST_TASKS:
            raise TooLarge(f"The traces hold more than {task_files.MOST_TASKS:,} tasks. Narrow the choice.")
    if not newest:
        raise Invalid("No trace was chosen, or none has a message from a user. Import or capture some first.")
    return _store(access, [task for _, task in newest.values()], name)


def from_goldens(access: Access, name: str = "goldens") -> TaskSet:
    """The current version of each golden, for the goldens scorer to replay."""
    access.require(Permission.PROPOSE)
    masker = privacy.masker_of(access.workspace)
    tasks = [
        Task(
            f"golden-{version.golden_id}",
            "\n\n".join(turn.text for turn in version.turns),
            conversation.answer(version.trace.conversation) if version.exemplary else "",
            {GOLDEN: version.pk},
        )
        for version in goldens.current_versions(access.workspace).select_related("trace").iterator(200)
    ]
    if not tasks:
        raise Invalid("This workspace has no goldens. Bless some traces first, or give a file of tasks.")
    return _store(access, [_masked(masker, task) for task in tasks], name)


def freeze(access: Access, tasks: Sequence[Task], name: str) -> TaskSet:
    """Store tasks that are masked already. One that has a split keeps it."""
    access.require(Permission.PROPOSE)
    if not tasks:
        raise Invalid("A task set needs at least one task.")
    if twice := [key for key, count in Counter(task.id for task in tasks).items() if count > 1]:
        raise Invalid(f"Several tasks have the id {twice[0]!r}. Give each its own.")
    return _store(access, tasks, name)


def tasks_of(task_set: TaskSet) -> list[Task]:
    """Sorted here, since databases collate text differently."""
    return [stored.task for stored in sorted(task_set.tasks.all(), key=lambda each: (each.fingerprint, each.key))]


def listed(access: Access) -> QuerySet[TaskSet]:
    """Newest first, each with the size of each split as `train`, `dev` and `locked`."""
    access.require(Permission.VIEW)
    sizes = {split.value: Count("tasks", filter=Q(tasks__split=split)) for split in Split}
    return access.workspace.task_sets.annotate(**sizes).order_by("-pk")


def find(access: Access, pk: int) -> TaskSet:
    return one(listed(access), "task set", pk=pk)


def shows_answers(access: Access) -> bool:
    """An agent that could read its held-out tasks, or any answers, could learn them by heart."""
    return access.actor.purpose != Purpose.AGENT


def visible(access: Access, task_set: TaskSet) -> QuerySet[StoredTask]:
    tasks = task_set.tasks.order_by("pk")
    return tasks if shows_answers(access) else tasks.filter(split=Split.TRAIN)


def as_stored(value: Any) -> Any:
    """JSON, as the database will give it back."""
    return json.loads(encodable(json.dumps(value, ensure_ascii=False)))


def _first_turn(trace: Trace) -> int:
    return next((place for place, message in enumerate(trace.conversation) if message.role == "user"), 0)


def _masked(masker: Masker, task: Task) -> Task:
    key, asked, target, context = masker.value([task.id, task.input, task.target, dict(task.context)])
    if len(key) > (most := task_files.columns.LONGEST_ID):  # A stand-in may be longer than what it hides.
        key = f"{key[: most - 13]}-{digest_of(key)[:12]}"
    return Task(key, asked, target, context, task.split)


@transaction.atomic
def _store(access: Access, tasks: Sequence[Task], name: str, places: Mapping[str, str] = {}) -> TaskSet:
    workspace = access.workspace
    lock(workspace)
    tasks = [_as_stored(task) for task in tasks]
    unsplit = splitting.unsplit_digest_of(tasks)
    same = workspace.task_sets.filter(unsplit_digest=unsplit).order_by("pk")
    if not any(task.split for task in tasks) and (earlier := same.first()):
        return earlier
    tasks = splitting.split(tasks, _seen(workspace, tasks), places, carve=bool(places))
    task_set, is_new = workspace.task_sets.get_or_create(
        digest=splitting.digest_of(tasks), defaults={"name": one_line(name, 200) or "tasks", "unsplit_digest": unsplit}
    )
    if is_new:
        StoredTask.objects.bulk_create((_row(task_set, task) for task in splitting.ordered(tasks)), _BATCH)
        access.audit("task_set.create", f"{task_set.name}, with {len(tasks):,} tasks")
    return task_set


def _as_stored(task: Task) -> Task:
    """So that its digest still holds."""
    asked, target, context = as_stored([task.input, task.target, dict(task.context)])
    return Task(task.id, asked, target, context, task.split)


def _row(task_set: TaskSet, task: Task) -> StoredTask:
    content = {"input": task.input, "target": task.target, "context": task.context}
    fingerprint = splitting.fingerprint(task)
    return StoredTask(task_set=task_set, key=task.id, fingerprint=fingerprint, split=str(task.split), content=content)


def _seen(workspace: Workspace, tasks: Sequence[Task]) -> dict[str, Split]:
    """The split that each of these tasks last had here, by fingerprint."""
    wanted = [splitting.fingerprint(task) for task in tasks]
    rows = StoredTask.objects.filter(task_set__workspace=workspace).order_by("pk").values_list("fingerprint", "split")
    return {
        key: Split(split)
        for start in range(0, len(wanted), _BATCH)
        for key, split in rows.filter(fingerprint__in=wanted[start : start + _BATCH])
    }
