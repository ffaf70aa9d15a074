"""Importing trace files, as a job that stores a batch at a time and resumes after the last one."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

from runtime import jobs
from runtime.models import Job
from skills.repositories import contents_of
from traces import goldens, privacy, store, trace_files
from traces.folders import footprints
from traces.goldens import Rules
from traces.trace_files import Row
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Invalid
from workspaces.text import one_line

KIND = "import"
_BATCH = 50
_BATCH_CHARACTERS = 8_000_000
_REPORT_SECONDS = 0.5
_SKIPS_LISTED = 1_000


def start(access: Access, uploads: Sequence[File], *, bless: bool = False, **rules: Sequence[Any]) -> Job:
    """`rules` are those of Rules.read, for the goldens that `bless` makes."""
    access.require(Permission.REVIEW if bless else Permission.CAPTURE)
    Rules.read(**rules)
    if not uploads:
        raise Invalid("Choose at least one file of traces.")
    files = []
    with ExitStack() as undoing:  # Or an upload that filled the disk would keep it full.
        for upload in uploads:
            stored = default_storage.save(f"uploads/{uuid.uuid4().hex}", upload)
            undoing.callback(default_storage.delete, stored)
            files.append({"name": one_line(upload.name or "upload", 200), "stored": stored})
        token = access.actor.token and access.actor.token.pk
        payload = {"files": files, "bless": bless, "rules": rules, "token": token}
        with transaction.atomic():
            job = jobs.enqueue(access, KIND, payload, lane=KIND)
            access.audit("trace.import", ", ".join(file["name"] for file in files))
        undoing.pop_all()
    return job


def run(context: jobs.Context) -> dict[str, Any]:
    job = context.job
    counts = dict.fromkeys(["rows", "traces", "duplicates", "goldens", "skipped_count"], 0)
    job.result = {**counts, "skipped": [], "warnings": [], **job.result}
    rows = islice(_rows(job.payload["files"], _Progress(context).report), job.result["rows"], None)
    while batch := list(_batch(rows)):
        context.check()
        _store(context, batch)
    if not job.result["traces"] + job.result["duplicates"]:
        first = job.result["skipped"][0]
        place = f"{first['file']}, line {first['line']}" if first["line"] else first["file"]
        known = "" if trace_files.KNOWN in first["reason"] else f" {trace_files.KNOWN}."
        raise Invalid(f"No trace could be read. {place}: {first['reason']}.{known}")
    context.emit("progress", rows=job.result["rows"], percent=100)
    return {"percent": 100}


def discard_uploads(job: Job) -> None:
    for file in job.payload["files"]:
        default_storage.delete(file["stored"])


class _Progress:
    """Reports by the clock, since a file of spans gives no trace until all of it has been read."""

    def __init__(self, context: jobs.Context) -> None:
        self._context = context
        self._sizes = [default_storage.size(file["stored"]) for file in context.job.payload["files"]]
        self._reported = time.monotonic()

    def report(self, file: int, share: float) -> None:
        self._context.check()
        if time.monotonic() - self._reported < _REPORT_SECONDS:
            return
        self._reported, so_far = time.monotonic(), self._context.job.result
        done = (sum(self._sizes[:file]) + share * self._sizes[file]) / max(sum(self._sizes), 1)
        percent = max(min(int(100 * done), 99), so_far.get("percent", 0))
        with self._context.transaction():
            self._context.save(percent=percent)
            self._context.emit("progress", rows=so_far["rows"], percent=percent)


def _batch(rows: Iterator[tuple[str, Row]]) -> Iterator[tuple[str, Row]]:
    held = 0
    for name, row in islice(rows, _BATCH):
        yield name, row
        held += row.recording.characters if row.recording else 0
        if held > _BATCH_CHARACTERS:
            return


def _rows(files: list[dict[str, str]], progress: Callable[[int, float], None]) -> Iterator[tuple[str, Row]]:
    """Every row of every file. A fault of a whole file is a row on line 0."""
    for number, file in enumerate(files):
        empty = True
        with default_storage.open(file["stored"]) as stream:
            try:
                for row in trace_files.read(stream, partial(progress, number)):
                    empty = False
                    yield file["name"], row
                if empty:
                    raise Invalid("it holds no traces")
            except Invalid as error:
                yield file["name"], Row(0, problem=str(error))


def _store(context: jobs.Context, batch: list[tuple[str, Row]]) -> None:
    job, so_far = context.job, context.job.result
    manifest = contents_of(job.workspace).manifest
    sound = [(name, row.line, row.recording) for name, row in batch if row.recording]
    masker = privacy.masker_of(job.workspace)  # A reason may quote the file.
    skipped = [_note(name, row.line, masker.text(row.problem)) for name, row in batch if not row.recording]
    with context.transaction():
        traces, added = store.add_new(job.workspace, [recording for _, _, recording in sound])
        place = {trace.pk: (name, line) for trace, (name, line, _) in zip(traces, sound, strict=True)}
        blessing = goldens.Blessing([], [])
        if job.payload["bless"]:
            access = Access(job.workspace, Actor(job.user))
            rules = Rules.read(**job.payload["rules"])
            blessing = goldens.bless_batch(access, traces, rules, manifest, restore=False)
        warnings = [_note(*place[trace.pk], f"Imported but not blessed. {why}") for trace, why in blessing.refused]
        for golden in blessing.goldens:
            warnings += [_note(*place[golden.trace_id], warning) for warning in golden.version.warnings]
        for trace in () if job.payload["bless"] or len(so_far["warnings"]) >= _SKIPS_LISTED else traces:
            if obstacle := footprints.obstacle(trace, manifest):
                warnings.append(_note(*place[trace.pk], obstacle))
        context.save(
            rows=so_far["rows"] + len(batch),
            traces=so_far["traces"] + added,
            duplicates=so_far["duplicates"] + len(traces) - added,
            goldens=so_far["goldens"] + len(blessing.goldens),
            skipped_count=so_far["skipped_count"] + len(skipped),
            skipped=[*so_far["skipped"], *skipped][:_SKIPS_LISTED],
            warnings=[*so_far["warnings"], *warnings][:_SKIPS_LISTED],
        )


def _note(file: str, line: int, reason: str) -> dict[str, Any]:
    return {"file": file, "line": line, "reason": reason}
