"""Measures the damage checks on real skills and edits, and prints Markdown: `python -m bench.damage`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from bench.damage_edits import DAMAGE, HARMLESS, Form, Pair, Subject
from bench.data import data_path, rows
from bench.report import table
from judging.damage import Damage, inspect
from skills.files import File

HALVES = ("tuning", "held-out")  # The even and the odd rows of each data file.
MOST_HELD = 2
LEAST_CAUGHT = 0.95


class Tally:
    """Hits and tries for each half."""

    def __init__(self) -> None:
        self.hits: Counter[str] = Counter()
        self.tries: Counter[str] = Counter()

    def add(self, half: str, hit: bool) -> None:
        self.hits[half] += hit
        self.tries[half] += 1

    def cells(self) -> list[str]:
        counts = [(self.hits[half], self.tries[half]) for half in HALVES]
        whole = f"{self.hits.total()} of {self.tries.total()} ({self.share:.1%})"
        return [*(f"{hits} of {tries}" for hits, tries in counts), whole]

    @property
    def share(self) -> float:
        return self.hits.total() / self.tries.total()


def findings(pair: Pair) -> list[Damage]:
    old, new = (
        {path: File(text.encode() if isinstance(text, str) else text) for path, text in texts.items()} for texts in pair
    )
    return inspect(old, new)


def subjects(half: str) -> list[Subject]:
    found = []
    for row in rows("skills/index.jsonl")[HALVES.index(half) :: 2]:
        front, fence, body = data_path(f"skills/{row['file']}").read_text("utf-8").partition("\n---\n")
        found.append(Subject(front + fence, body, None, Random()))
    return [replace(subject, other=found[n - len(found) // 2]) for n, subject in enumerate(found)]


def applied(form: Form, skills: Sequence[Subject], seed: str) -> Iterator[list[Damage]]:
    for number, subject in enumerate(skills):
        if pair := form(replace(subject, rng=Random(f"{seed} {number}"))):
            yield findings(pair)


def report(halves: Sequence[str], seed: str) -> tuple[str, bool]:
    real, caught, harmless = Tally(), Tally(), Tally()
    kinds = {kind: Tally() for kind in DAMAGE}
    errors: Counter[str] = Counter()
    for half in halves:
        for edit in rows("skills/edits.jsonl")[HALVES.index(half) :: 2]:
            found = findings(({edit["path"]: edit["before"]}, {edit["path"]: edit["after"]}))
            real.add(half, bool(found))
            errors.update(f"Held, real edit {edit['commit'][:7]} ({half}): {each.message}" for each in found)
        skills = subjects(half)
        for kind, forms in DAMAGE.items():
            for name, form in forms.items():
                for found in applied(form, skills, f"{seed} {half} {name}"):
                    # Only a finding of the right kind counts, and a syntax error must also block.
                    hit = any(each.kind == kind and each.blocks == (kind == "syntax") for each in found)
                    caught.add(half, hit)
                    kinds[kind].add(half, hit)
                    errors[f"Missed, {kind} ({half}): {name}"] += not hit
        for name, form in HARMLESS.items():
            for found in applied(form, skills, f"{seed} {half} {name}"):
                harmless.add(half, bool(found))
                errors[f"Held, harmless ({half}): {name}"] += bool(found)
    quiet, keen = real.hits.total() <= MOST_HELD, caught.share >= LEAST_CAUGHT
    lines = [
        ["Real edits held", *real.cells(), f"at most {MOST_HELD}: {'met' if quiet else 'MISSED'}"],
        ["Damage caught", *caught.cells(), f"at least {LEAST_CAUGHT:.0%}: {'met' if keen else 'MISSED'}"],
        *([f"`{kind}`, {len(DAMAGE[kind])} forms", *tally.cells(), ""] for kind, tally in kinds.items()),
        [f"Generated harmless edits held, {len(HARMLESS)} forms", *harmless.cells(), ""],
    ]
    parts = [
        "## Damage checks",
        f"The skills and the real edits are public; the damage is generated, with seed `{seed}`.",
        table(["Measure", "Tuning half", "Held-out half", "All", "Target"], lines),
        "\n".join(f"- {error} (x{count})" for error, count in errors.items() if count),
    ]
    return "\n\n".join(parts), quiet and keen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="leave the held-out half unread")
    parser.add_argument("--seed", default="report", help="(default: %(default)s)")
    options = parser.parse_args()
    text, met = report(HALVES[:1] if options.tuning else HALVES, options.seed)
    print(text)
    raise SystemExit(not met)


if __name__ == "__main__":
    main()
