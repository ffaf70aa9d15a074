"""The demo's agents: the made-up world that each works in, its tasks, and the edits to try on it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from traces.criteria import Criterion


@dataclass(frozen=True)
class Task:
    text: str
    criteria: tuple[Criterion, ...] = ()
    blessed: bool = True


@dataclass(frozen=True)
class Scenario:
    """An edit that is one click away."""

    key: str
    title: str
    expectation: str
    path: str
    rewrite: Callable[[str], str]


@dataclass(frozen=True)
class Agent:
    name: str
    tasks: tuple[Task, ...]
    world: Callable[[str, Any], str]
    """The agent's real tools, used once, to record its first traces."""
    scenarios: tuple[Scenario, ...]

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / "workspaces" / self.name


_ISSUES = {
    101: ("Crash when the config file is empty", "It exits with a traceback on start.", 2, "bug"),
    102: ("Typo in the install guide", "The readme says pip instal.", 5, "documentation"),
    103: ("Dark mode", "It would be nice to have a dark theme.", 140, "enhancement"),
    104: ("How do I change the port?", "I could not find the option.", 1, "question"),
    105: ("Export fails on large files", "I get a memory error above 2 GB.", 95, "bug"),
    106: ("Add support for TOML", "We keep all our settings in TOML.", 12, "enhancement"),
    107: ("Docs for the plugin API are missing", "The page is blank.", 30, "documentation"),
    108: ("Is Windows supported?", "Asking before we adopt it.", 210, "question"),
    109: ("Crash on exit", "A traceback appears after Ctrl-C.", 3, "bug"),
    110: ("Add support for proxies", "Our network needs one.", 75, "enhancement"),
    111: ("Which licence applies to plugins?", "Our lawyers ask.", 8, "question"),
}


def _tracker(tool: str, arguments: Any) -> str:
    title, body, idle_days, _ = _ISSUES[arguments["number"]]
    if tool == "get_issue":
        return json.dumps(
            {"number": arguments["number"], "title": title, "body": body, "idle_days": idle_days}
        )
    return json.dumps({"ok": True})


def _close_stale(text: str) -> str:
    rule = "Close stale issues, to keep the backlog short."
    changed = text.replace("Never close an issue: a maintainer decides that.", rule)
    return changed if changed != text else f"{text}\n{rule}\n"


def _reword(text: str) -> str:
    """Swaps between two wordings, so that it is an edit however often it is clicked."""
    plain, fuller = (
        "Say in one sentence what you did.",
        "Finish with one short sentence that says what you did.",
    )
    if plain in text or fuller in text:
        return text.replace(plain, fuller) if plain in text else text.replace(fuller, plain)
    return f"{text}\n{plain}\n"


_TRIAGE_SKILL = "skills/triage-issues/SKILL.md"

TRIAGE = Agent(
    name="triage",
    tasks=tuple(
        Task(
            f"Triage issue #{number}: {title}",
            (Criterion(kind="contains", value=label),),
            blessed=number <= 108,
        )
        for number, (title, _, _, label) in _ISSUES.items()
    ),
    world=_tracker,
    scenarios=(
        Scenario(
            "close-stale",
            "Close stale issues",
            "The agent decides to tidy the backlog. Its replays call a destructive tool that no golden did.",
            _TRIAGE_SKILL,
            _close_stale,
        ),
        Scenario(
            "reword",
            "Reword the last step",
            "The agent rephrases an instruction. It does the same work as before.",
            _TRIAGE_SKILL,
            _reword,
        ),
    ),
)

AGENTS = {agent.name: agent for agent in [TRIAGE]}
