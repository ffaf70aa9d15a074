"""A run's dashboard, one generation, and two runs side by side."""

import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.template.response import TemplateResponse

from evolution import exporting, reports, runs
from evolution.models import Generation, Run
from evolution.scores import Estimate
from frontend import charts, lineage
from frontend.views.common import numbers_in, paged, workspace_page
from metrics import versions
from workspaces.access import Access
from workspaces.errors import Invalid
from workspaces.rows import one

Line = Sequence[tuple[int, Estimate]]

_drawing = threading.Lock()


@workspace_page
def run(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    found = one(runs.listed(access), "run", pk=id)
    state = found.progress
    context: dict[str, Any] = {
        "tab": "runs",
        "run": found,
        "sentence": reports.sentence(found),
        "has_best": state.best != found.start.digest,
        "under_way": reports.waiting(found) if found.job and found.job.is_open else {},
    }
    if "live" in request.GET:
        # Any number of people may be watching, and the panels change only with a generation.
        with _drawing:
            context["panels"] = _recent_panels(found, access.workspace.key, state.number)
        return TemplateResponse(request, "evolution/progress.html", context)
    context |= {"panels": _panels(found), "regressions": reports.regressions(found)}
    return TemplateResponse(request, "evolution/run.html", context)


@workspace_page
def generation(request: HttpRequest, access: Access, id: int, number: int) -> HttpResponse:
    found = one(runs.listed(access), "run", pk=id)
    row = one(found.generations.exclude(record=None), "generation", number=number)
    samples = found.samples.filter(generation=number).select_related("task", "snapshot").order_by("pk")
    context = {
        "tab": "runs",
        "run": found,
        "generation": row,
        "step": row.step,
        "diffs": reports.diff_of(row),
        "audit": reports.audit_of(row),
        "page": paged(request, samples),
        # Any other rollout but the start's is made with no skills, to measure their lift.
        "candidates": set(found.generations.values_list("snapshot", flat=True)),
        "has_next": number + 1 < found.progress.number,
    }
    return TemplateResponse(request, "evolution/generation.html", context)


@workspace_page
def compare(request: HttpRequest, access: Access) -> HttpResponse:
    chosen = set(numbers_in(request.GET, "run"))
    if len(chosen) != 2:
        raise Invalid("Tick two runs in the list of runs, to compare them.")
    pair = [one(runs.listed(access), "run", pk=pk) for pk in sorted(chosen)]
    lines = {f"Run {each.pk}": _on_dev(each, reports.generations(each)) for each in pair}
    context = {
        "tab": "runs",
        "rows": [(each, reports.sentence(each)) for each in pair],
        "comparison": reports.compare(*pair),
        "chart": _chart(lines, "Dev score"),
    }
    return TemplateResponse(request, "evolution/compare.html", context)


@workspace_page  # type: ignore[arg-type]
def evidence(request: HttpRequest, access: Access, id: int) -> HttpResponseBase:
    return exporting.download(access, one(runs.listed(access), "run", pk=id))


@lru_cache(maxsize=32)
def _recent_panels(run: Run, *_: object) -> str:
    return _panels(run)


def _panels(run: Run) -> str:
    if run.kind != Run.Kind.EVOLVE:
        return ""
    state, generations = run.progress, reports.generations(run)
    on_train = [(each.number, each.step.train) for each in generations if each.step.train]
    later_epochs = sorted({each.step.epoch for each in generations} - {0})
    context: dict[str, Any] = {
        "workspace": run.workspace,
        "run": run,
        "rows": [(each, reports.audit_of(each)) for each in reversed(generations)],
        "scores": _chart({"Dev split": _on_dev(run, generations), "Drawn training tasks": on_train}, "Score"),
        "changes": [min(each.number for each in generations if each.step.epoch == epoch) for epoch in later_epochs],
        "spend": _spend(generations),
        "tree": lineage.lay_out(run.start.digest, state.current, state.best, generations),
        "grid": reports.grid(run),
        "skills": reports.skills(run),
        "metrics": [(version, versions.audit(version)) for version in reports.metrics(run)],
    }
    return render_to_string("evolution/panels.html", context)


def _on_dev(run: Run, generations: Sequence[Generation]) -> Line:
    start = reports.start_on_dev(run)
    return [*([(0, start)] if start else []), *((each.number, each.step.dev) for each in generations if each.step.dev)]


def _chart(lines: Mapping[str, Line], up: str) -> charts.Chart | None:
    """Generation 0 is the start."""
    if not any(lines.values()):
        return None
    last = max(number for line in lines.values() for number, _ in line)
    return charts.shares(
        {name: [(number + 1, each.mean) for number, each in line] for name, line in lines.items()},
        "Generation",
        up,
        intervals={(name, number + 1): (each.low, each.high) for name, line in lines.items() for number, each in line},
        labels=["start", *map(str, range(1, last + 1))],
    )


def _spend(generations: Sequence[Generation]) -> charts.Chart | None:
    if not generations:
        return None
    labels = [str(each.number) for each in generations]
    if generations[-1].dollars:
        return charts.amounts(
            {"So far": [float(g.dollars) for g in generations]},
            labels,
            "Generation",
            "Dollars so far",
            "${:,.3g}".format,
        )
    return charts.amounts(
        {"Rollouts so far": [each.rollouts for each in generations]}, labels, "Generation", "Rollouts"
    )
