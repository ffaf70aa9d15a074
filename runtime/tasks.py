"""This app's own jobs."""

import time
from typing import Any

from runtime import jobs, llm


@jobs.kind("test_model", queue=jobs.ROLLOUTS, seconds=60)
def test_model(context: jobs.Context) -> dict[str, Any]:
    started = time.monotonic()
    reply = llm.Model(context, context.job.payload["role"]).call(llm.HELLO, attempts=1)
    return {
        "answer": reply.message.text[:200],
        "seconds": round(time.monotonic() - started, 2),
        "simulated": reply.simulated,
    }
