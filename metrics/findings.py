"""Asking ops about outputs, and never twice about the same."""

import hashlib
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from metrics import connections, examining
from metrics.digests import digest_of
from metrics.kit import Kit
from metrics.models import CachedFinding
from metrics.ops import Answer, Finding, Pack, Spec
from metrics.outputs import Output, by_task
from runtime import jobs, judge_calls, llm, roles
from runtime.chat import ChatRequest, Reply
from runtime.models import ModelRole
from runtime.sandboxing import find_sandbox
from skills.contents import Contents
from workspaces.models import Workspace

RETRY_FLAGGED = timedelta(hours=1)
"""An op that ran out of time on a busy machine may not on a quiet one."""
_BATCH = 500
_SAVE_EVERY = 2.0  # Seconds. A killed worker then loses few answers that were paid for.

Wanted = Mapping[Spec, Collection[str]]
"""The ids of the outputs that each op is asked about."""


@dataclass(frozen=True)
class Found:
    finding: Finding
    seconds: float


class Cache:
    """The findings that are stored about some outputs, which must include all their siblings."""

    def __init__(self, workspace: Workspace, outputs: Sequence[Output], kit: Kit) -> None:
        self.workspace, self.kit = workspace, kit
        self.outputs = {output.id: output for output in outputs}
        self.tasks = by_task(outputs)
        self._families = {task[0].task_id: digest_of(sorted(output.digest for output in task)) for task in self.tasks}

    def keys(self, spec: Spec, ids: Collection[str]) -> dict[str, str]:
        stem = digest_of([type(spec).__module__, spec.revision, spec.model_dump(mode="json")])

        def key(output: Output) -> str:
            family = self._families[output.task_id] if spec.reads_siblings else ""
            parts = f"{stem} {output.digest} {family} {spec.fingerprint(output, self.kit)}"
            return hashlib.sha256(parts.encode(errors="replace")).hexdigest()[:32]

        return {id: key(self.outputs[id]) for id in ids}

    def read(self, keys: Mapping[str, str], *, fresh: bool = False) -> dict[str, Found]:
        """By output id. With `fresh`, those that are due to be tried again are left out."""
        rows = CachedFinding.objects.filter(workspace=self.workspace)
        if fresh:
            rows = rows.exclude(flagged=True, found_at__lt=timezone.now() - RETRY_FLAGGED)
        wanted, stored = list(set(keys.values())), {}
        for start in range(0, len(wanted), _BATCH):
            batch = rows.filter(key__in=wanted[start : start + _BATCH])
            for key, answer, reason, quote, flagged, seconds in batch.values_list(
                "key", "answer", "reason", "quote", "flagged", "seconds"
            ):
                stored[key] = Found(Finding(Answer(answer), reason, quote, flagged), seconds)
        return {id: stored[key] for id, key in keys.items() if key in stored}


class Examiner:
    """Runs ops for a job."""

    def __init__(self, context: jobs.Context, pack: Pack, cache: Cache) -> None:
        self._context, self._pack, self._cache = context, pack, cache
        self._known: dict[Spec, dict[str, Found]] = {}

    def findings(self, wanted: Wanted) -> dict[Spec, dict[str, Found]]:
        """Raises PawlError for a fault. What was found before it stays cached."""
        missing: dict[Spec, dict[str, str]] = {}
        for spec, ids in wanted.items():
            known = self._known.setdefault(spec, {})
            keys = self._cache.keys(spec, [id for id in ids if id not in known])
            known.update(self._cache.read(keys, fresh=True))
            if rest := {id: key for id, key in keys.items() if id not in known}:
                missing[spec] = rest
        if missing:
            self._examine(missing)
        return {spec: {id: self._known[spec][id] for id in ids} for spec, ids in wanted.items()}

    def _examine(self, missing: Mapping[Spec, Mapping[str, str]]) -> None:
        total, unsaved = sum(map(len, missing.values())), {}
        saved = before = time.monotonic()
        found = examining.examine(self._pack, missing, self._cache.tasks, self._cache.kit)
        try:
            for done, (spec, output, finding) in enumerate(found, start=1):
                now = time.monotonic()
                self._known[spec][output.id] = unsaved[missing[spec][output.id]] = Found(finding, now - before)
                if now - saved > _SAVE_EVERY:
                    self._store(unsaved)
                    self._context.emit("examining", done=done, total=total)
                    saved = time.monotonic()
                before = time.monotonic()
        finally:
            self._store(unsaved)

    def _store(self, unsaved: dict[str, Found]) -> None:
        rows = [
            CachedFinding(workspace=self._cache.workspace, key=key, seconds=found.seconds, **vars(found.finding))
            for key, found in sorted(unsaved.items())
        ]
        unsaved.clear()
        CachedFinding.objects.bulk_create(
            rows,
            batch_size=_BATCH,
            update_conflicts=True,
            unique_fields=["workspace", "key"],
            update_fields=["answer", "reason", "quote", "flagged", "seconds", "found_at"],
        )


def kit_of(workspace: Workspace, contents: Contents, guidance: Sequence[str]) -> Kit:
    """Enough to read the cache by."""
    judge = roles.setting_for(workspace, ModelRole.CHECK)
    return Kit(
        contents.files,
        find_sandbox,
        connections.urls_of(workspace),
        judge=judge.identity if judge else (),
        guidance=guidance,
        manifest=contents.manifest,
    )


@contextmanager
def examiner_of(
    context: jobs.Context, pack: Pack, contents: Contents, outputs: Sequence[Output], guidance: Sequence[str]
) -> Iterator[Examiner]:
    workspace = context.job.workspace
    judge = llm.Model(context, ModelRole.CHECK)

    def ask(request: ChatRequest) -> Reply:
        return judge_calls.ask(judge, request)

    with closing(kit_of(workspace, contents, guidance)) as kit:
        kit.check, kit.ask = context.check, ask if kit.judge else None
        yield Examiner(context, pack, Cache(workspace, outputs, kit))
