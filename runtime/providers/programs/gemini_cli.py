"""Gemini CLI as a model."""

import json
from pathlib import Path

from runtime.chat import Usage
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import describe
from runtime.providers.programs.program import Invocation, Outcome, objects
from runtime.usage import count

INSTALL = "npm install --global @google/gemini-cli@0.72.0"
BASE_URL, URL_VARIABLE = "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL"
KEY_VARIABLES: tuple[str, ...] = ("GEMINI_API_KEY",)
QUIET = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "advanced": {"ignoreLocalEnv": True},
}
ENV = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}


def invoke(endpoint: Endpoint, system_prompt: Path) -> Invocation:
    env = {URL_VARIABLE: endpoint.base_url, "GEMINI_API_KEY": endpoint.api_key, "GEMINI_SYSTEM_MD": str(system_prompt)}
    config = {**QUIET, "tools": {"core": []}, "skills": {"enabled": False}, "experimental": {"enableAgents": False}}
    argv = ["gemini", f"--model={endpoint.model}", "--output-format=json"]
    return Invocation(argv, ENV | env, {".gemini/settings.json": json.dumps(config)})


def read(printed: str) -> Outcome:
    report = next((each for each in objects(printed) if "response" in each or "error" in each), {})
    match report:
        case {"stats": {"models": dict(models)}}:
            names = ("prompt", "cached", "candidates", "thoughts")
            prompt, cached, *output = (sum(count(each, "tokens", name) for each in models.values()) for name in names)
            usage = Usage(max(prompt - cached, 0), sum(output), cached)
        case _:
            usage = Usage()
    return Outcome(str(report.get("response") or ""), usage, describe(report) if report.get("error") else "")
