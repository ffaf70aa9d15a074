"""Evolves a real model's skill through the running product: `python -m bench.intents`.

google/flan-t5-base names the intents of Banking77 messages, from a skill with no guidance, under `exemplar`.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

from bench import data
from bench.banking77 import NAME, Row, flan_server, folder_with, skill
from bench.flan_server import MODEL
from bench.report import Target, conclude, say, table
from bench.site import Site
from evolution import scores

INTENTS = 8
EACH = {"train": 20, "dev": 8, "locked": 15}
BUDGET = 800
SKILL_CHARACTERS = 1_300  # The model reads 512 tokens.


def draw(rows: Sequence[Row]) -> tuple[list[str], list[Row]]:
    """From the first half of the intents by name, since the strategy's wording was tried on the second."""
    names = sorted({row["target"] for row in rows})
    intents, tasks = Random("intents").sample(names[: len(names) // 2], INTENTS), []
    for intent in intents:
        train, test = ([r for r in rows if (r["split"], r["target"]) == (split, intent)] for split in ("train", "test"))
        piles = {"train": train, "dev": train[::-1], "locked": test}
        tasks += [{"input": r["input"], "target": intent, "split": s} for s, n in EACH.items() for r in piles[s][:n]]
    return intents, tasks


def locked_scores(site: Site, run: dict[str, Any], commit_is_start: bool) -> dict[str, float]:
    start, found = run["preflight"]["pins"]["start"], {}
    page = {"next": f"workspaces/{run['workspace']}/runs/{run['run']}/samples/?limit=500"}
    while page["next"]:
        page = site.api.get(page["next"]).raise_for_status().json()
        for sample in page["results"]:
            if sample["split"] == "locked" and (sample["candidate"] == start) == commit_is_start:
                found[sample["task"]] = sample["score"]
    return found


def main() -> int:
    intents, tasks = draw(data.rows("banking77/banking77.jsonl"))
    with tempfile.TemporaryDirectory() as scratch, flan_server() as url, Site(Path(scratch, "home")) as site:
        file = Path(scratch, "tasks.jsonl")
        file.write_text("".join(json.dumps(task) + "\n" for task in tasks))
        for name, text in ((NAME, skill([])), ("listing", skill(intents))):
            site.pawl("init", name, folder_with(text, Path(scratch, name)))
            site.pawl("models", name, "solver", f"openai:{MODEL}", "--base-url", url, "--concurrency", 1)
        shared = (file, "--scorer", "exact", "--authorize-model-calls")
        sizes = ("--budget", BUDGET, "--skill-characters", SKILL_CHARACTERS)
        run = site.pawl("evolve", NAME, *shared, "--strategy", "exemplar", *sizes)
        listing = site.pawl("eval", "listing", *shared, "--split", "locked")
        evolved = locked_scores(site, run, commit_is_start=not run["promoted"])
        listed = locked_scores(site, listing, commit_is_start=True)
        steps = site.pawl("runs", "generations", run["run"])
        site.pawl("export", run["run"], Path(scratch, "evidence"))
        is_sound = site.pawl("verify", Path(scratch, "evidence"))["ok"]
    locked, lead = run["locked"], scores.gain([evolved[task] - listed[task] for task in evolved])
    (low, high), gain = locked["interval"], locked["after"] - locked["before"]
    rows = [
        ("No guidance", locked["before"]),
        ("Only lists the labels", listing["result"]["score"]),
        ("Evolved", locked["after"]),
    ]
    say(
        f"{MODEL} on {locked['tasks']} locked messages of {', '.join(intents)} (Casanueva et al. 2020).",
        table(
            ["Generation", "Change", "Decision"],
            [
                (s["number"], (s["record"]["mutation"] or {}).get("summary", ""), f"{s['decision']}: {s['reason']}")
                for s in steps
            ],
        ),
        table(["Skill", "Correct"], [(name, f"{score:.1%}") for name, score in rows]),
        f"{run['rollouts']} rollouts. Against the list: {lead.mean:+.3f} ({lead.low:+.3f} to {lead.high:+.3f}).",
    )
    return conclude(
        [
            Target(
                "Gain",
                "at least +0.30, above zero",
                f"{gain:+.3f} ({low:+.3f} to {high:+.3f})",
                gain >= 0.3 and low > 0,
            ),
            Target("Locked messages", "at least 100", str(locked["tasks"]), locked["tasks"] >= 100),
            Target("`pawl verify`", "sound", "sound" if is_sound else "altered", is_sound),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
