"""Codex as a model."""

from pathlib import Path
from typing import Any

import tomlkit

from runtime.chat import Usage
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import describe
from runtime.providers.programs.program import Invocation, Outcome, objects
from runtime.usage import count

INSTALL = "npm install --global @openai/codex@0.177.3"
BASE_URL, URL_VARIABLE = "https://api.openai.com/v1", "OPENAI_BASE_URL"
KEY_VARIABLES: tuple[str, ...] = ("CODEX_API_KEY", "OPENAI_API_KEY")
QUIET: dict[str, Any] = {
    "check_for_update_on_startup": False,
    "web_search": "disabled",
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    "skills": {"bundled": {"enabled": False}},
    "features": dict.fromkeys(("apps", "plugins", "image_generation", "unbounded_connection_retries"), False),
}
# It would start a thread for each core, and threads count toward the sandbox's limit on processes.
ENV = {"TOKIO_WORKER_THREADS": "4"}

_TOOLS = ("shell_tool", "unified_exec", "view_image", "multi_agent", "goals", "sleep_tool", "tool_suggest")


def through(base_url: str, model: str) -> dict[str, Any]:
    """Its settings for an endpoint whose key is in OPENAI_API_KEY. Retrying is left to Pawl."""
    provider = {"name": "Pawl", "base_url": base_url, "env_key": "OPENAI_API_KEY"}
    provider_table = {"pawl": {**provider, "request_max_retries": 0, "stream_max_retries": 0}}
    return {"model": model, "model_provider": "pawl", **QUIET, "model_providers": provider_table}


def invoke(endpoint: Endpoint, system_prompt: Path) -> Invocation:
    config = {
        "model_instructions_file": str(system_prompt),
        **through(endpoint.base_url, endpoint.model),
        "features": QUIET["features"] | dict.fromkeys(_TOOLS, False),
    }
    argv = ["codex", "exec", "--json", "--skip-git-repo-check", "--ephemeral", "--sandbox=read-only", "-"]
    return Invocation(argv, {**ENV, "OPENAI_API_KEY": endpoint.api_key}, {".codex/config.toml": tomlkit.dumps(config)})


def read(printed: str) -> Outcome:
    text, usage = "", Usage()
    for event in objects(printed):
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(said)}}:
                text = said
            case {"type": "turn.completed", "usage": counts}:
                cached, total = count(counts, "cached_input_tokens"), count(counts, "input_tokens")
                usage = Usage(max(total - cached, 0), count(counts, "output_tokens"), cached)
            case {"type": "turn.failed"}:
                return Outcome(usage=usage, error=describe(event))
    return Outcome(text, usage)
