"""The demo's agents: the made-up world that each works in, its tasks, and the edits to try on it."""

from pawl.demo.agents.agent import Agent, Scenario
from pawl.demo.agents.currency import CURRENCY
from pawl.demo.agents.expenses import EXPENSES
from pawl.demo.agents.triage import TRIAGE
from workspaces.errors import NotFound

__all__ = ["AGENTS", "CURRENCY", "EXPENSES", "TRIAGE", "Agent", "Scenario", "named"]

AGENTS = {agent.name: agent for agent in [TRIAGE, EXPENSES, CURRENCY]}


def named(name: str) -> Agent:
    if name not in AGENTS:
        raise NotFound(f"The demo has no agent {name[:80]!r}. It has {', '.join(AGENTS)}.")
    return AGENTS[name]
