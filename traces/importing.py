"""Importing trace files, as a job that stores a batch at a time and resumes after the last one."""

import uuid
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage

from runtime import jobs
from runtime.models import Job
from skills.repositories import contents_of
from traces import goldens, store, trace_files
from traces.goldens import Rules
from traces.trace_files import Row
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Invalid
from workspaces.text import one_line

KIND = "import"
_BATCH = 50
_SKIPS_LISTED = 1_000


def start(access: Access, uploads: Sequence[File], *, bless: bool = False, **rules: Sequence[Any]) -> Job:
    """`rules` are those of Rules.read, for the goldens that `bless` makes."""
    access.require(Permission.REVIEW if bless else Permission.CAPTURE)
    Rules.read(**rules)
    if not uploads:
        raise Invalid("Choose at least one file of traces.")
    files = [
        {
            "name": one_line(upload.name or "upload", 200),
            "stored": default_storage.save(f"uploads/{uuid.uuid4().hex}", upload),
        }
        for upload in uploads
    ]
    job = jobs.enqueue(access, KIND, {"files": files, "bless": bless, "rules": rules}, lane=KIND)
    access.audit("trace.import", ", ".join(file["name"] for file in files))
    return job


def run(context: jobs.Context) -> dict[str, Any]:
    job = context.job
    counts = dict.fromkeys(["rows", "traces", "duplicates", "goldens", "skipped_count"], 0)
    job.result = {**counts, "skipped": [], "warnings": [], **job.result}
    rows = islice(_rows(job.payload["files"]), job.result["rows"], None)
    while batch := list(islice(rows, _BATCH)):
        context.check()
        _store(context, batch)
    if not job.result["traces"] + job.result["duplicates"]:
        first = job.result["skipped"][0]
        place = f"{first['file']}, line {first['line']}" if first["line"] else first["file"]
        raise Invalid(f"No trace could be read. {place}: {first['reason']}.")
    return {}


def discard_uploads(job: Job) -> None:
    for file in job.payload["files"]:
        default_storage.delete(file["stored"])


def _rows(files: list[dict[str, str]]) -> Iterator[tuple[str, Row]]:
    """Every row of every file. A fault of a whole file is a row on line 0."""
    for file in files:
        empty = True
        with default_storage.open(file["stored"]) as stream:
            try:
                for row in trace_files.read(stream):
                    empty = False
                    yield file["name"], row
                if empty:
                    raise Invalid("it holds no traces")
            except Invalid as error:
                yield file["name"], Row(0, problem=str(error))


def _store(context: jobs.Context, batch: list[tuple[str, Row]]) -> None:
    job, so_far = context.job, context.job.result
    manifest = contents_of(job.workspace).manifest if job.payload["bless"] else None
    sound = [(name, row.line, row.recording) for name, row in batch if row.recording]
    skipped = [_note(name, row.line, row.problem) for name, row in batch if not row.recording]
    with context.transaction():
        traces, added = store.add_new(job.workspace, [recording for _, _, recording in sound])
        place = {trace.pk: (name, line) for trace, (name, line, _) in zip(traces, sound, strict=True)}
        blessing = goldens.Blessing([], [])
        if manifest:
            access = Access(job.workspace, Actor(job.user))
            rules = Rules.read(**job.payload["rules"])
            blessing = goldens.bless_batch(access, traces, rules, manifest, restore=False)
        warnings = [_note(*place[trace.pk], f"Imported but not blessed. {why}") for trace, why in blessing.refused]
        for golden in blessing.goldens:
            warnings += [_note(*place[golden.trace_id], warning) for warning in golden.version.warnings]
        context.save(
            rows=so_far["rows"] + len(batch),
            traces=so_far["traces"] + added,
            duplicates=so_far["duplicates"] + len(traces) - added,
            goldens=so_far["goldens"] + len(blessing.goldens),
            skipped_count=so_far["skipped_count"] + len(skipped),
            skipped=[*so_far["skipped"], *skipped][:_SKIPS_LISTED],
            warnings=[*so_far["warnings"], *warnings][:_SKIPS_LISTED],
        )
        context.emit("progress", rows=job.result["rows"])


def _note(file: str, line: int, reason: str) -> dict[str, Any]:
    return {"file": file, "line": line, "reason": reason}
