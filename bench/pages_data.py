"""A busy workspace for bench.pages, in the database that the environment names. All of it is made up.

One batch is made through the ORM, and the database copies it.
"""

import json
import random
import time
from collections.abc import Mapping
from datetime import timedelta
from itertools import accumulate
from typing import Any

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Max, Model
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from bench.pages import BATCH, CALLS_A_TRACE, DIFF_LINES, GOLDENS, TURNS, paths
from judging import calibration, trends
from judging.models import Replay, Verdict
from runtime.chat import Message
from runtime.models import Job, ModelCall
from skills import edits
from skills.models import Edit
from skills.repositories import create_workspace
from tests.scenes import SHOP, SKILL, called, files_of
from traces import goldens, store
from traces.formats.recordings import Recording
from traces.models import Rollout, Tag, Trace
from workspaces import tokens
from workspaces.access import Access, Actor
from workspaces.models import User

_COPIED: tuple[type[Model], ...] = (Job, Trace, Tag, Rollout, Replay, ModelCall)
_NOTES = "skills/refunds/notes.md"

_random = random.Random(0)
_WORDS = ["".join(_random.choices("bdfgklmnprtvz", k=3)) + _random.choice(["ak", "on", "ur"]) for _ in range(5_000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def fill(size: int) -> None:
    """Make `size` traces, and print a session's cookies and each page's path and number of queries."""
    admin = User.objects.filter(is_superuser=True).earliest("pk")
    notes = [_prose(10) for _ in range(DIFF_LINES // 2)]
    access = create_workspace(Actor(admin), "shop", files_of({**SHOP, _NOTES: "\n".join(notes)}))
    reworded = (" ".join([_prose(1), *line.split()[1:6], _prose(2), *line.split()[7:]]) for line in notes)
    edits.submit_changes(access, {_NOTES: "\n".join(reworded)})
    edits.submit_changes(access, {SKILL: f"{SHOP[SKILL]}Be brief.\n"})
    while Job.objects.filter(state__in=Job.OPEN).exists():
        time.sleep(0.2)
    with transaction.atomic():
        ids = _fill(access, size)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would have, over the month.

    client = Client(SERVER_NAME="127.0.0.1", headers={"Authorization": f"Bearer {tokens.issue(access.actor)[1]}"})
    client.force_login(admin)
    pages = {}
    for name, path in paths(**ids).items():
        for _ in range(2):  # The first time also fills caches.
            with CaptureQueriesContext(connection) as queries:
                client.get(path)
        pages[name] = {"path": path, "queries": len(queries)}
    print(json.dumps({"cookies": {name: each.value for name, each in client.cookies.items()}, "pages": pages}))


def _fill(access: Access, size: int) -> dict[str, Any]:
    workspace = access.workspace
    talk = [message for turn in range(TURNS) for message in _turn(turn)]
    needle = [Message("user", "Where is my zeppelin?"), Message("assistant", "Moored.")]
    good = [_recording(number) for number in range(GOLDENS)]
    long, *_ = store.add_new(workspace, [Recording(tuple(talk)), *good])[0]
    goldens.bless(access, workspace.traces.all())
    store.add_new(workspace, [Recording(tuple(needle))])
    verdict, harness = Verdict.objects.get(edit__number=2), calibration.stage_of(workspace).harness

    before = {model: _last_id(model) for model in _COPIED}
    _add_batch(access, verdict, harness)
    _copy({model: (before[model], _last_id(model)) for model in _COPIED}, size // BATCH)
    Replay.objects.filter(pk__gt=_last_id(Replay) - 5 * GOLDENS).update(calibrates=True)
    _add_edits(verdict, size // 100)
    workspace.days.all().delete()
    trends.sum_up(workspace)

    version = long.golden.version
    goldens.revise(access, long.golden, retired=True)  # It is here to be shown, not routed.
    parted = Recording((*talk[:-20], *_turn(TURNS)))
    rollout = _rollouts(verdict, [store.draft(workspace, parted, Trace.Source.REPLAYED)])[0]
    fields = {"job": verdict.job, "snapshot": verdict.new, "wave": 0, "ask": 0}
    verdict.replays.create(version=version, rollout=rollout, side="new", outcome="fail", **fields)
    verdict.history, verdict.choices = {version.pk: []}, {version.pk: {"why": "", "fork": 0, "skills": []}}
    verdict.save()
    middle = store.find(workspace).order_by("pk").values_list("pk", flat=True)[size // 2]
    return {"long": long.pk, "version": version.pk, "middle": middle, "page": size // 100}


def _add_batch(access: Access, verdict: Verdict, harness: str) -> None:
    """For each trace a replay, with its own trace and job, and some model calls."""
    workspace = access.workspace
    ended = {"workspace": workspace, "state": Job.State.DONE, "finished_at": timezone.now()}
    parents = Job.objects.bulk_create(Job(kind="calibrate", **ended) for _ in range(BATCH // 20))
    jobs = Job.objects.bulk_create(Job(kind="replay", parent=_random.choice(parents), **ended) for _ in range(BATCH))
    recordings = [_recording(GOLDENS + number) for number in range(BATCH)]
    store.add_new(workspace, recordings)
    rollouts = _rollouts(verdict, [store.draft(workspace, each, Trace.Source.REPLAYED) for each in recordings])
    versions = list(goldens.current_versions(workspace))[1:]
    fields = {"snapshot": verdict.old, "harness": harness, "commit": verdict.main, "side": "old", "wave": 0, "ask": 0}
    Replay.objects.bulk_create(
        Replay(
            job=job.parent,
            rollout=rollout,
            version=versions[number % GOLDENS],
            outcome="pass" if _random.random() < 0.9 else "fail",
            **fields,
        )
        for number, (job, rollout) in enumerate(zip(jobs, rollouts, strict=True))
    )
    call = {"role": "solver", "model": "openai:made-up", "state": "answered", "cost": "0.002", "simulated": True}
    ModelCall.objects.bulk_create(ModelCall(workspace=workspace, job=job, **call) for job in jobs * CALLS_A_TRACE)


def _rollouts(verdict: Verdict, traces: list[Trace]) -> list[Rollout]:
    return Rollout.objects.bulk_create(
        Rollout(snapshot=verdict.old, trace=trace, ending="finished", seconds=1)
        for trace in Trace.objects.bulk_create(traces)
    )


def _copy(ranges: Mapping[type[Model], tuple[int, int]], batches: int) -> None:
    """Repeat the rows in these ranges of ids, spread over the last month, each copy pointing within itself."""
    quote, now = connection.ops.quote_name, timezone.now()
    with connection.cursor() as cursor:
        for batch in range(1, batches):
            when = connection.ops.adapt_datetimefield_value(now - timedelta(days=29) * (1 - batch / batches))
            for model, (low, high) in ranges.items():
                values = {}
                for field in model._meta.concrete_fields:
                    first, last = ranges.get(model if field.primary_key else field.related_model, (0, 0))
                    shifted = quote(field.column) + (f" + {batch * (last - first)}" if last else "")
                    values[quote(field.column)] = f"'{when}'" if field.name == "created_at" else shifted
                table = model._meta.db_table
                cursor.execute(
                    f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} "
                    f"FROM {table} WHERE id > {low} AND id <= {high}"
                )
        for statement in connection.ops.sequence_reset_sql(no_style(), list(ranges)):
            cursor.execute(statement)
    for model in (Job, Trace, Replay, ModelCall):
        model._default_manager.filter(pk__lte=ranges[model][1]).update(created_at=now - timedelta(days=29))


def _add_edits(like: Verdict, count: int) -> None:
    same = {name: getattr(like.edit, name) for name in ("workspace", "author", "by_admin", "base", "commit")}
    states = [*_random.choices(["merged", "reverted"], [4, 1], k=max(count - 10, 0)), *["held"] * 10]
    made = Edit.objects.bulk_create(
        Edit(number=number, title=_prose(6), state=state, **same) for number, state in enumerate(states, start=3)
    )
    for age, edit in enumerate(reversed(made)):
        edit.created_at -= timedelta(days=29) * age / len(made)
    Edit.objects.bulk_update(made, ["created_at"])
    decisions = {"merged": "PASS", "reverted": "BLOCK", "held": "WARN"}
    Verdict.objects.bulk_create(
        Verdict(edit=edit, job=like.job, decision=decisions[edit.state], reason=_prose(20)) for edit in made
    )


def _recording(number: int) -> Recording:
    """All say "refund", one in two "parcel", and one in fifty "damaged"."""
    extra = "a parcel " * (number % 2) + "that came damaged" * (number % 50 == 0)
    messages = (Message("user", f"Please refund order {number}, {extra}."), *_turn(number)[1:], *_turn(number))
    return Recording(messages, metadata={"reward": number % 2, "team": f"t{number % 40}"})


def _turn(number: int) -> list[Message]:
    tool = "refund_order" if number % 10 == 0 else "get_order"
    call = called(tool, json.dumps({"note": _prose(60)}), f"c{number}", order=number)
    return [Message("user", _prose(15)), *call, Message("assistant", _prose(40))]


def _prose(words: int) -> str:
    return " ".join(_random.choices(_WORDS, cum_weights=_ZIPF, k=words))


def _last_id(model: type[Model]) -> int:
    return int(model._default_manager.aggregate(last=Max("pk"))["last"] or 0)
