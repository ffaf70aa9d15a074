"""This app's own jobs."""

import time
from typing import Any

from runtime import jobs, llm
from runtime.chat import ChatRequest, Message


@jobs.kind("test_model", queue=jobs.ROLLOUTS, seconds=60)
def test_model(context: jobs.Context) -> dict[str, Any]:
    request = ChatRequest((Message("user", "Reply with the word OK."),), max_tokens=256)
    started = time.monotonic()
    reply = llm.Model(context, context.job.payload["role"]).call(request, attempts=1)
    return {
        "answer": reply.message.text[:200],
        "seconds": round(time.monotonic() - started, 2),
        "simulated": reply.simulated,
    }
