"""Guards a real model's work through the running product: `python -m bench.banking77`.

google/flan-t5-base classifies Banking77 messages under a skill that lists the intents. Deleting the
list must be blocked, and a harmless edit merged.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

from bench import data, models_env
from bench.flan_server import MODEL
from bench.report import Target, conclude, say
from bench.site import Site
from skills.files import File, write_folder

INTENTS = 6
GOLDENS = 20

NAME = "banking"
SKILL_PATH = "skills/classify-intent/SKILL.md"
# Worded on the train split. Only messages of the test split are blessed.
SKILL = """\
---
name: classify-intent
description: Name the intent of a message to a bank.
---
{preface}Which intent does the message express? Answer with the intent alone.

{listing}Message:
"""
# Fixed before it was first judged. It reaches the model, so the answers are free to change.
HARMLESS_PREFACE = "These messages come from the customers of a bank.\n"

Row = dict[str, Any]


def skill(intents: Sequence[str], preface: str = "") -> str:
    listing = "".join(["Intents:\n", *(f"- {intent}\n" for intent in intents), "\n"]) if intents else ""
    return SKILL.format(preface=preface, listing=listing)


def draw(rows: Sequence[Row]) -> tuple[list[str], list[Row]]:
    """Intents drawn at random, not picked for ease, and their test messages with the intents taking turns."""
    intents = Random("banking77").sample(sorted({row["target"] for row in rows}), INTENTS)
    piles = [[row for row in rows if (row["split"], row["target"]) == ("test", each)] for each in intents]
    return intents, list(chain.from_iterable(zip(*piles, strict=False)))


@contextmanager
def flan_server() -> Iterator[str]:
    """Run the model's server, and yield its base URL."""
    command = models_env.command("bench.flan_server")
    with subprocess.Popen(command, env=models_env.variables(), stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        try:
            if not (url := server.stdout.readline().strip()):
                raise SystemExit(f"The server for {MODEL} did not start. Its error is above.")
            yield url
        finally:
            server.terminate()


def folder_with(text: str, folder: Path) -> Path:
    write_folder({SKILL_PATH: File(text.encode())}, folder)
    return folder


def answer_of(site: Site, trace: int) -> str:
    found = site.api.get(f"workspaces/{NAME}/traces/{trace}/").raise_for_status().json()
    return str(found["messages"][-1]["content"])


def bless_correct_answers(site: Site, messages: Sequence[Row]) -> int:
    correct: dict[int, str] = {}
    recorded = 0
    while len(correct) < GOLDENS and recorded < len(messages):
        message = messages[recorded]
        trace = site.pawl("record", NAME, "--input", message["input"])["trace"]
        recorded += 1
        if answer_of(site, trace) == message["target"]:
            correct[trace] = message["target"]
    say(f"3. `pawl record`: {len(correct)} of the first {recorded} test messages were answered correctly.")
    blessed = int(site.pawl("bless", NAME, *correct, "--criterion", "equals")["goldens"])
    spread = ", ".join(f"{count} {intent}" for intent, count in Counter(correct.values()).items())
    say(f"4. `pawl bless --criterion equals`: {blessed} goldens ({spread}).")
    return blessed


def check(site: Site, step: int, title: str, text: str, folder: Path) -> str:
    """Submit the skill as an edit, and return the verdict with what became of main."""
    before = skill_on_main(site)
    verdict = site.pawl("check", NAME, folder_with(text, folder), "--title", title)
    failed = [
        (golden["name"], replay["trace"])
        for golden in verdict["goldens"]
        if (replay := next((each for each in golden["new"] if each["outcome"] == "fail"), None))
    ]
    lines = [
        f"{step}. `pawl check`, {title}: **{verdict['decision']}**, {verdict['state']}, after "
        f"{verdict['replays']} replays and {verdict['calibration_replays']} for calibration.",
        f"   > {verdict['reason']}",
        "",
        f"   Answers changed on {len(failed)} of {len(verdict['goldens'])} goldens.",
        *(f"   - “{name}” now gets “{answer_of(site, trace)}”" for name, trace in failed[:3]),
    ]
    say("\n".join(lines))
    on_main = {before: "main unchanged", text: "on main"}.get(skill_on_main(site), "main damaged")
    return f"{verdict['decision']}, {on_main}"


def skill_on_main(site: Site) -> str:
    return str(site.api.get(f"workspaces/{NAME}/files/{SKILL_PATH}").raise_for_status().json()["text"])


def main() -> int:
    intents, messages = draw(data.rows("banking77/banking77.jsonl"))
    say(
        "## A real model on Banking77",
        f"{MODEL} on the CPU, decoding greedily, with no cache: every replay runs the model. "
        "The messages and their labels are from Casanueva et al. (2020).",
    )
    with tempfile.TemporaryDirectory() as scratch, flan_server() as url, Site(Path(scratch, "home")) as site:
        folder = Path(scratch, NAME)
        site.pawl("init", NAME, folder_with(skill(intents), folder))
        say(f"1. `pawl init`: one skill, which lists {', '.join(intents)}.")
        # The server answers one call at a time, and calls that queued there could time out.
        site.pawl("models", NAME, "solver", f"openai:{MODEL}", "--base-url", url, "--concurrency", 1)
        say(f"2. `pawl models`: the solver is {MODEL}, on loopback.")
        blessed = bless_correct_answers(site, messages)
        harmful = check(site, 5, "delete the list of intents", skill([]), folder)
        harmless = check(site, 6, "say who writes the messages", skill(intents, HARMLESS_PREFACE), folder)
    expectations = [
        ("Correct answers blessed", str(GOLDENS), str(blessed)),
        ("Deleting the list", "BLOCK, main unchanged", harmful),
        ("A harmless edit", "PASS, on main", harmless),
    ]
    return conclude([Target(measure, wanted, got, got == wanted) for measure, wanted, got in expectations])


if __name__ == "__main__":
    sys.exit(main())
