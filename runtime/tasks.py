"""This app's own jobs."""

import time
from typing import Any

from runtime import jobs, llm
from workspaces.errors import Conflict


@jobs.kind("test_model", queue=jobs.ROLLOUTS, seconds=60)
def test_model(context: jobs.Context) -> dict[str, Any]:
    started, payload = time.monotonic(), context.job.payload
    drafts = context.job.workspace.model_settings.filter(in_use=False, pk=payload.get("draft"))
    if (draft := drafts.first()) is None and "draft" in payload:
        raise Conflict("The setting to be tested is no longer kept. Start the test again.")
    try:
        reply = llm.Model(context, payload["role"], draft).call(llm.HELLO, attempts=1)
    finally:
        drafts.delete()
    return {
        "answer": reply.message.text[:200],
        "seconds": round(time.monotonic() - started, 2),
        "simulated": reply.simulated,
    }
