"""Writing a run's evidence as it ends, so that nothing done to the workspace later can change it."""

import hashlib
import json
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.http import StreamingHttpResponse

from evolution import costs, evidence, task_sets
from evolution.models import Run
from skills import snapshots
from workspaces.access import Access, Permission
from workspaces.downloads import zip_response
from workspaces.errors import Conflict, Forbidden

_CALL_FIELDS = (
    *("role", "model", "state", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("cost", "simulated", "created_at"),
)
_SAMPLE_FIELDS = ("repeat", "epoch", "generation", "state", "rollouts", "score", "crashed", "skills", "feedback")


def download(access: Access, run: Run) -> StreamingHttpResponse:
    access.require(Permission.VIEW)
    if not task_sets.shows_answers(access):
        raise Forbidden("An agent's token cannot read a run's evidence, which holds the held-out tasks. A person can.")
    if not run.evidence:
        raise Conflict(f"Run {run.pk} is {run.state}. Its evidence is written when it finishes.")
    name = str(run.evidence)
    return zip_response(default_storage.open(name), f"run-{run.pk}.zip", default_storage.size(name))


def seal(run: Run) -> None:
    """Store the evidence, and leave its name and its receipt's digest on the run, unsaved."""
    with tempfile.TemporaryFile() as scratch:
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
            writer = _Writer(archive)
            writer.lines(evidence.TASKS, map(asdict, task_sets.tasks_of(run.task_set)))
            writer.lines(evidence.SAMPLES, _samples(run))
            writer.lines(evidence.LEDGER, _ledger(run))
            writer.lines(evidence.CALLS, costs.calls_of(run).order_by("pk").values(*_CALL_FIELDS).iterator())
            writer.lines(evidence.CANDIDATES, list(_candidates(run, writer)))
            receipt = json.dumps({**_receipt(run), "files": writer.hashes}, indent=1).encode()
            run.receipt = evidence.sha256(receipt)
            archive.writestr(evidence.RECEIPT, receipt)
            archive.writestr(evidence.SEAL, f"{run.receipt}  {evidence.RECEIPT}\n")
        scratch.seek(0)
        run.evidence = default_storage.save(f"evidence/{run.workspace.key}/{run.receipt}.zip", File(scratch))


class _Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.hashes: dict[str, str] = {}

    def lines(self, name: str, rows: Iterable[Any]) -> None:
        self._write(name, (json.dumps(row, default=str).encode() + b"\n" for row in rows))

    def blob(self, data: bytes) -> str:
        digest = evidence.sha256(data)
        if (name := f"{evidence.BLOBS}/{digest}") not in self.hashes:
            self._write(name, [data])
        return digest

    def _write(self, name: str, chunks: Iterable[bytes]) -> None:
        digest = hashlib.sha256()
        with self._archive.open(name, "w", force_zip64=True) as stream:
            for chunk in chunks:
                digest.update(chunk)
                stream.write(chunk)
        self.hashes[name] = digest.hexdigest()


def _receipt(run: Run) -> dict[str, Any]:
    return {
        "format": evidence.FORMAT,
        "pawl": version("pawl"),
        "run": run.pk,
        "workspace": run.workspace.name,
        "kind": run.kind,
        "commit": run.commit,
        "finished_at": str(run.finished_at),
        "simulated": run.simulated,
        "options": run.settings,
        "preflight": run.preflight,
        "rollouts": run.rollouts,
        "dollars": float(run.dollars),
        "best": run.progress.best,
        "promoted": run.edit_id is not None,
        "result": run.result,
    }


def _samples(run: Run) -> Iterator[dict[str, Any]]:
    for row in (
        run.samples.order_by("pk").values("snapshot__digest", "task__key", *_SAMPLE_FIELDS, "attempt").iterator()
    ):
        yield {"candidate": row.pop("snapshot__digest"), "task": row.pop("task__key"), **row}


def _ledger(run: Run) -> Iterator[dict[str, Any]]:
    for row in run.generations.exclude(record=None).select_related("metric").order_by("number").iterator():
        yield {
            **row.record,
            "tag": row.tag and f"evo-{row.tag}",
            "commit": row.commit,
            "diff": row.diff,
            "audit": row.audit,
            "metric": row.metric and row.metric.text,
            "rollouts": row.rollouts,
            "dollars": float(row.dollars),
        }


def _candidates(run: Run, writer: _Writer) -> Iterator[dict[str, Any]]:
    used = {run.start_id, run.main_id, *run.samples.values_list("snapshot", flat=True).distinct()}
    for snapshot in run.workspace.snapshots.filter(pk__in=used).order_by("pk"):
        files = sorted(snapshots.load(snapshot).files.items())
        listed = {path: {"blob": writer.blob(file.data), "executable": file.executable} for path, file in files}
        yield {"candidate": snapshot.digest, "files": listed}
