"""The latency that the capture proxy adds, beside LiteLLM's proxy; and 200 streams at once, across a restart."""

import argparse
import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import aiohttp
import anthropic
import httpx2
import openai

from bench import proxy_upstream
from bench.data import ROOT
from bench.report import Target, conclude, say, table
from bench.site import Site, free_port

LITELLM = "litellm[proxy]==1.108.22"
LITELLM_FOLDER = ROOT / ".venv-litellm"
TURNS = 4
STREAMS = 200
_CLIENTS = (1, 50)
_PROMPT = "Follow the shop's policy on refunds, exchanges and cancellations. " * 100
_LITELLM_KEY = "sk-made-up-for-this-benchmark"
_LITELLM_DOWNLOADS = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)

Timing = tuple[float, float]
"""Seconds to the first chunk and to the last."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds, load = parser.parse_args().rounds, os.getloadavg()[0]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pawl-bench-")))
        port = free_port()
        upstream = f"http://127.0.0.1:{port}"
        stack.enter_context(_serving([sys.executable, "-m", "bench.proxy_upstream", port], port, folder, {}))
        addresses = {"OPENAI_BASE_URL": f"{upstream}/v1", "ANTHROPIC_BASE_URL": upstream}
        site = stack.enter_context(Site(folder / "home", env=addresses))
        (folder / "agent/prompts").mkdir(parents=True)
        (folder / "agent/prompts/system.md").write_text("Help.\n")
        for name in ("latency", "streams"):
            site.pawl("init", name, folder / "agent")
        token = site.api.headers["Authorization"].split()[1]
        with _litellm(upstream, folder) as peer:
            ways = {"direct": (upstream, "none"), "Pawl": (f"{site.url}/capture/latency", token), "LiteLLM": peer}
            targets = _latency(ways, rounds, load)
        conversations, traces = (rounds + 1) * sum(_CLIENTS), _traces(site, "latency")
        whole = sum(len(trace) == 1 + 2 * TURNS for trace in traces)
        measured = f"{whole} whole, of {len(traces)}"
        is_met = whole == len(traces) == conversations
        targets += [Target("Traces recorded meanwhile", str(conversations), measured, is_met), _streams(site, token)]
    return conclude(targets)


def _latency(ways: Mapping[str, tuple[str, str]], rounds: int, load: float) -> list[Target]:
    rows, targets = [], []
    for clients in _CLIENTS:
        timings: defaultdict[str, list[Timing]] = defaultdict(list)
        for number in range(rounds + 1):  # The ways take turns, and the first round warms them up.
            for way, (url, key) in ways.items():
                timed = asyncio.run(_crowd(url, key, clients, f"{clients}-{number}"))
                timings[way] += timed if number else []
                time.sleep(0.3 if clients == 1 else 2)  # What a proxy put off must not slow the next one.
        for which, chunk in enumerate(("first", "last")):
            times = {way: [1000 * each[which] for each in timed] for way, timed in timings.items()}
            direct = statistics.median(times["direct"])
            own, peer = (statistics.median(times[way]) - direct for way in ("Pawl", "LiteLLM"))
            tails = [f"{statistics.quantiles(times[way], n=20)[-1] - direct:.1f}" for way in ("Pawl", "LiteLLM")]
            rows.append((clients, chunk, f"{direct:.1f}", f"{own:.1f}", f"{peer:.1f}", *tails))
            measure = f"Added to the {chunk} chunk, {clients} at once"
            targets.append(Target(measure, f"at most {peer / 3:.1f} ms", f"{own:.1f} ms", own <= peer / 3))
    say(
        f"Milliseconds added to a stand-in provider's stream of {proxy_upstream.CHUNKS} chunks, in conversations of "
        f"{TURNS} turns. Pawl records each; {LITELLM} has one worker and records nothing. "
        f"{os.cpu_count()} cores, load {load:.1f} at the start.",
        table(["Clients", "Chunk", "Direct", "Pawl, median", "LiteLLM, median", "Pawl, p95", "LiteLLM, p95"], rows),
    )
    return targets


async def _crowd(url: str, key: str, clients: int, label: str) -> list[Timing]:
    async def converse(session: aiohttp.ClientSession, number: int) -> list[Timing]:
        messages, timings = [{"role": "system", "content": _PROMPT}], []
        for turn in range(TURNS):
            messages.append({"role": "user", "content": f"Question {turn} of {label}-{number}"})
            body, started = {"model": "steady", "messages": messages, "stream": True}, time.perf_counter()
            async with session.post(f"{url}/v1/chat/completions", json=body, raise_for_status=True) as answer:
                words = [time.perf_counter() - started async for line in answer.content if b"word " in line]
            assert len(words) == proxy_upstream.CHUNKS, f"{url} passed on {len(words)} chunks"
            timings.append((words[0], words[-1]))
            messages.append({"role": "assistant", "content": "word " * len(words)})
        return timings

    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as session:
        each = await asyncio.gather(*(converse(session, number) for number in range(clients)))
    return [timing for timings in each for timing in timings]


def _streams(site: Site, token: str) -> Target:
    """Every conversation opens with the same words, and has the same reply to them."""
    talks: list[list[Any]] = [[] for _ in range(STREAMS)]
    for turn in range(TURNS):
        for number, talk in enumerate(talks):
            talk.append({"role": "user", "content": f"Turn {turn} of {number}" if turn else "Hello"})
        asyncio.run(_all_answered(f"{site.url}/capture/streams", token, talks))
        if turn == 1:
            site.stop()
            site.start()
    wanted = Counter(tuple(message["content"] for message in talk) for talk in talks)
    found = Counter(_traces(site, "streams"))
    measured = f"{(wanted - found).total()} lost, {(found - wanted).total()} mixed or extra"
    return Target(f"{STREAMS} streams at once, with a restart", "no trace lost or mixed", measured, found == wanted)


async def _all_answered(url: str, token: str, talks: Sequence[list[Any]]) -> None:
    model = f"together-{len(talks)}"
    async with httpx2.AsyncClient(trust_env=False, limits=httpx2.Limits(), timeout=120) as http:
        gpt = openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=token, http_client=http, max_retries=0)
        claude = anthropic.AsyncAnthropic(base_url=url, api_key=token, http_client=http, max_retries=0)

        async def answer(number: int, talk: list[Any]) -> None:
            if number % 3 == 0:
                chunks = await gpt.chat.completions.create(model=model, messages=talk, stream=True)
                text = "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])
            elif number % 3 == 1:
                async with gpt.responses.stream(model=model, input=talk) as response:
                    text = (await response.get_final_response()).output_text
            else:
                async with claude.messages.stream(model=model, max_tokens=99, messages=talk) as message:
                    text = await message.get_final_text()
            assert text == proxy_upstream.reply_to(talk[-1]["content"])
            talk.append({"role": "assistant", "content": text})

        await asyncio.gather(*(answer(number, talk) for number, talk in enumerate(talks)))


def _traces(site: Site, workspace: str) -> list[tuple[str, ...]]:
    """Once the recorder has caught up."""
    before, rows = None, site.pawl("traces", workspace)
    while rows != before:
        time.sleep(1)
        before, rows = rows, site.pawl("traces", workspace)
    return [tuple(message["content"] for message in row["messages"]) for row in rows]


@contextmanager
def _litellm(upstream: str, folder: Path) -> Iterator[tuple[str, str]]:
    """Its address and key. It is installed on first use, in an environment of its own."""
    stamp = LITELLM_FOLDER / ".installed"
    if not stamp.exists() or stamp.read_text() != LITELLM:
        print(f"Installing {LITELLM} into {LITELLM_FOLDER}. This happens once.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", LITELLM_FOLDER], check=True)
        subprocess.run(
            [LITELLM_FOLDER / "bin/python", "-m", "pip", "install", "-q", "--no-compile", LITELLM], check=True
        )
        stamp.write_text(LITELLM)
    model = {"model": "openai/steady", "api_base": f"{upstream}/v1", "api_key": "none"}
    config = {
        "model_list": [{"model_name": "steady", "litellm_params": model}],
        "litellm_settings": {"telemetry": False},
    }
    (folder / "litellm.yaml").write_text(json.dumps(config))
    port = free_port()
    command = [
        LITELLM_FOLDER / "bin/litellm",
        "--config",
        folder / "litellm.yaml",
        "--host",
        "127.0.0.1",
        "--port",
        port,
    ]
    env = {"LITELLM_MASTER_KEY": _LITELLM_KEY, "LITELLM_LOG": "ERROR", "LITELLM_MODE": "PRODUCTION"}
    env |= {f"LITELLM_LOCAL_{name}": "True" for name in _LITELLM_DOWNLOADS}
    with _serving([*command, "--telemetry", "False"], port, folder, env):
        yield f"http://127.0.0.1:{port}", _LITELLM_KEY


@contextmanager
def _serving(command: Sequence[object], port: int, folder: Path, env: Mapping[str, str]) -> Iterator[None]:
    env = {"PATH": os.defpath, "HOME": str(folder), "PYTHONPATH": str(ROOT), "AWS_EC2_METADATA_DISABLED": "true", **env}
    path = folder / f"{port}.log"
    with (
        path.open("w") as log,
        subprocess.Popen([*map(str, command)], env=env, cwd=folder, stdout=log, stderr=log) as run,
    ):
        try:
            while not _is_listening(port):
                if run.poll() is not None:
                    raise RuntimeError(f"{command[0]} did not start:\n{path.read_text()}")
                time.sleep(0.2)
            yield
        finally:
            run.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    sys.exit(main())
