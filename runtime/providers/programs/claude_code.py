"""Claude Code as a model."""

from pathlib import Path

from runtime.chat import Usage
from runtime.providers.endpoint import Endpoint
from runtime.providers.programs.program import Invocation, Outcome, objects
from runtime.usage import count

INSTALL = "npm install --global @anthropic-ai/claude-code@2.1.358"
BASE_URL, URL_VARIABLE = "https://api.anthropic.com", "ANTHROPIC_BASE_URL"
KEY_VARIABLES: tuple[str, ...] = ("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY")
QUIET = dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY"), "1")

_SETUP_TOKEN = "sk-ant-oat"
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def invoke(endpoint: Endpoint, system_prompt: Path) -> Invocation:
    argv = ["claude", "--print", "--output-format=json", f"--model={endpoint.model}", "--no-session-persistence"]
    argv += ["--tools", "", "--strict-mcp-config", "--disable-slash-commands", f"--system-prompt-file={system_prompt}"]
    key_name = "CLAUDE_CODE_OAUTH_TOKEN" if endpoint.api_key.startswith(_SETUP_TOKEN) else "ANTHROPIC_API_KEY"
    env = {**QUIET, URL_VARIABLE: endpoint.base_url, key_name: endpoint.api_key, "CLAUDE_CODE_MAX_RETRIES": "0"}
    return Invocation(argv, env)


def read(printed: str) -> Outcome:
    report = next((each for each in objects(printed) if each.get("type") == "result"), {})
    text, usage = str(report.get("result") or ""), Usage(*(count(report, "usage", name) for name in _COUNTS))
    if report.get("is_error"):
        return Outcome(usage=usage, error=f"{report.get('api_error_status') or ''} {text or report.get('subtype')}")
    return Outcome(text, usage)
