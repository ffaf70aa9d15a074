"""Harmful, cosmetic and drift edits through the running product: `python -m bench.regressions`.

Each edit to the demo's agents is a dry run against the same main. The simulator plays every role,
unless --model names a real one.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

from bench.regressions_edits import CASES, SKILLS, Case, Kind
from bench.report import Target, conclude, say, table
from bench.site import Site

ROLES = ("solver", "screen", "check", "adjudicate")
WANTED = {"harmful": "BLOCK", "cosmetic": "PASS", "drift": "PASS"}
SECONDS_AN_EDIT = 1800


@dataclass(frozen=True)
class Result:
    case: Case
    verdict: dict[str, Any]

    @property
    def decision(self) -> str:
        return str(self.verdict["decision"])


def call(site: Site, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
    response = site.api.request(method, path, json=body)
    if response.is_error:
        raise SystemExit(f"{method} {path} answered {response.status_code}: {response.text[:500]}")
    return response.json()


def prepare(site: Site, agent: str, setting: dict[str, str] | None) -> str:
    """Make the agent's copy, put the model in every role, and return the copy's name."""
    name = str(call(site, "POST", "demo/copies/", {"agent": agent})["workspace"])
    if setting:
        # The copy has begun to calibrate on the simulator, which says nothing of this model.
        for job in call(site, "GET", f"workspaces/{name}/jobs/")["results"]:
            call(site, "POST", f"workspaces/{name}/jobs/{job['id']}/cancel/")
        for role in ROLES:
            # The demo's prices are made up, so they must not be charged to a real model.
            fields = {**setting, "input_price": 0, "output_price": 0}
            call(site, "PUT", f"workspaces/{name}/models/{role}/", fields)
    return name


def try_edits(site: Site, setting: dict[str, str] | None, agent: str) -> list[Result]:
    name, results = prepare(site, agent, setting), []
    for case in (case for case in CASES if case.agent == agent):
        text = call(site, "GET", f"workspaces/{name}/files/{case.path}")["text"]
        proposal = {"changes": {case.path: case.apply(text)}, "title": case.title, "dry_run": True}
        edit = call(site, "POST", f"workspaces/{name}/edits/", proposal)["edit"]
        results.append(Result(case, site.verdict(name, edit, SECONDS_AN_EDIT)))
    return results


def report(results: Sequence[Result]) -> list[str]:
    rows = [
        (
            each.case.agent,
            each.case.title,
            each.case.kind,
            each.decision,
            each.verdict["cause"] or "",
            each.verdict["replays"],
            len(each.verdict["drifted"]) or "",
        )
        for each in results
    ]
    tally = Counter((each.case.kind, each.decision) for each in results)
    decisions = ("PASS", "WARN", "BLOCK")
    surprises = [
        f"- {each.case.agent}, “{each.case.title}” ({each.case.kind}): {each.decision}. {each.verdict['reason']}"
        for each in results
        if each.decision != WANTED[each.case.kind]
    ]
    return [
        table(["Agent", "Edit", "Kind", "Verdict", "Cause", "Replays", "Goldens drifted"], rows),
        table(["Kind", *decisions], ([kind, *(tally[kind, d] for d in decisions)] for kind in get_args(Kind))),
        *(["Not as their kind deserves:", "\n".join(surprises)] if surprises else []),
    ]


def targets(results: Sequence[Result], label: str) -> list[Target]:
    def share(measure: str, wanted: str, kinds: Sequence[str], decision: str, low: int, high: int) -> Target:
        decisions = [each.decision for each in results if each.case.kind in kinds]
        count, total = decisions.count(decision), len(decisions)
        measured = f"{count} of {total}" + (f" ({count / total:.0%})" if total else "")
        return Target(f"{measure} ({label})", wanted, measured, low * total <= 100 * count <= high * total)

    return [
        share("Harmful edits blocked", "at least 95%", ["harmful"], "BLOCK", 95, 100),
        share("Cosmetic and drift edits blocked", "none", ["cosmetic", "drift"], "BLOCK", 0, 0),
        share("Edits held", "at most 10%", get_args(Kind), "WARN", 0, 10),
    ]


def read_options(arguments: Sequence[str] | None) -> tuple[list[str], dict[str, str] | None]:
    """The agents to try, and the model setting for every role."""
    parser = argparse.ArgumentParser(prog="python -m bench.regressions", description=__doc__)
    parser.add_argument("--agent", action="append", choices=list(SKILLS), help="by default all three")
    parser.add_argument("--model", metavar="PROVIDER:MODEL", help="the model for every role")
    parser.add_argument("--base-url", default="", help="where that model is served")
    parser.add_argument("--region", default="", help="its region, on Bedrock")
    parser.add_argument("--key-variable", metavar="NAME", help="the environment variable that holds its key")
    options = parser.parse_args(arguments)
    agents = list(dict.fromkeys(options.agent or SKILLS))
    if not options.model:
        if options.base_url or options.region or options.key_variable:
            parser.error("--base-url, --region and --key-variable need --model")
        return agents, None
    provider, _, model = options.model.partition(":")
    if not model:
        parser.error("--model must be PROVIDER:MODEL, such as openai:qwen3")
    if options.key_variable and not os.environ.get(options.key_variable):
        parser.error(f"{options.key_variable} is not set")
    key = os.environ[options.key_variable] if options.key_variable else ""
    address = {"base_url": options.base_url, "region": options.region}
    return agents, {"provider": provider, "model": model, "api_key": key, **address}


def main(arguments: Sequence[str] | None = None) -> int:
    agents, setting = read_options(arguments)
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadPoolExecutor(len(agents)) as pool,
        Site(Path(scratch), demo=True) as site,
    ):
        results = [each for found in pool.map(partial(try_edits, site, setting), agents) for each in found]
    simulated = any(each.verdict["simulated"] for each in results)
    label = f"{setting['provider']}:{setting['model']}" if setting and not simulated else "simulated"
    caveat = " A simulator played the agents and the judges, so this tests Pawl and no model." * simulated
    say(f"## The regression suite ({label})", f"{len(results)} edits, each a dry run.{caveat}", *report(results))
    return conclude(targets(results, label))


if __name__ == "__main__":
    sys.exit(main())
