"""A small run of `ratchet` that fills every panel of its dashboard. The workspace's newest metric grades it."""

import json

from evolution import preflight, runs, task_sets
from tests.evolution.rig import fresh
from tests.scenes import drain

SPLITS = ["train"] * 4 + ["dev"] * 8 + ["locked"] * 6


def evolved(access, model_for, wrong):
    """The agent says `wrong` until it has the new skill, which mends every task but the last, and breaks that one."""

    def solver(request):
        is_taught, is_last = "Dogs bark" in request.messages[0].text, "Noise 17" in request.messages[-1].text
        return "dog" if is_taught != is_last else wrong

    critiques = [{"number": number, "pattern": f"says {wrong}", "verdict": "neutral"} for number in (1, 2, 3)]
    skill = {"name": "barking", "description": f"When a noise is no {wrong}.", "body": f"Dogs bark, unlike {wrong}."}
    model_for(access, solver, input_price=100)
    model_for(access, lambda _: json.dumps({"critiques": critiques, **skill}), role="proposer", input_price=100)
    rows = [{"id": f"t{n}", "input": f"Noise {n} is no {wrong}", "split": split} for n, split in enumerate(SPLITS)]
    task_set = task_sets.from_file(access, "\n".join(map(json.dumps, rows)).encode(), f"No {wrong}")
    return finished(access, "evolve", task_set, strategy="ratchet", budget=60)


def finished(access, kind, task_set, **options):
    run = preflight.prepare(access, kind, task_set, preflight.read_options({"scorer": "metric", **options}))
    runs.authorise(access, run)
    drain()
    run = fresh(run)
    assert run.state == "done", run.job.error
    return run
