"""The agent's model, as one rollout sees it."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice

from runtime import forwarding, jobs, ledger, llm, upstreams
from runtime.chat import ChatRequest, Reply, Usage
from runtime.dialects.calls import Call, Exchange
from runtime.models import ModelRole, ModelSetting, provider_choices
from traces.agents.task import Task


class Solver:
    """First repeats the recorded messages before the fork, and keeps count."""

    def __init__(self, context: jobs.Context, task: Task, setting: ModelSetting | None = None) -> None:
        self.simulated = False
        self.tokens = self.turns = 0
        self._context, self._task, self._trying = context, task, setting
        self._reused = islice((message for message in task.recorded if message.role == "assistant"), task.fork)

    @property
    def model(self) -> str:
        """The name of the model that answers, if there is one."""
        return self._setting.model if self._setting else ""

    def speaks(self, provider: str) -> bool:
        """Whether a call in this provider's dialect can be forwarded as it is."""
        setting = self._setting
        return bool(setting and setting.provider == provider and upstreams.address_of(setting))

    def complete(self, request: ChatRequest, check: Callable[[], None] | None = None) -> Reply:
        if message := next(self._reused, None):
            reply = Reply(message, Usage(input=ledger.estimate(request).input))
        else:
            # Gemini is only ever forwarded to, so the workspace's solver stands in for it here.
            setting = self._setting if self._setting and self._setting.provider in provider_choices() else None
            reply = llm.Model(self._context, ModelRole.SOLVER, setting).call(request, check=check)
        self._count(reply)
        return reply

    def forward(
        self, call: Call, headers: Mapping[str, str], check: Callable[[], None], heard: Callable[[Exchange], None]
    ) -> Iterator[bytes]:
        def count(exchange: Exchange) -> None:
            self._count(exchange.reply)
            heard(exchange)

        model = llm.Model(self._context, ModelRole.SOLVER, self._setting)
        return model.forward(call.confined(self.model), headers, check, count)

    @cached_property
    def _setting(self) -> ModelSetting | None:
        """The golden's model, unless another is on trial or has been chosen since."""
        if self._trying:
            return self._trying
        known, task = upstreams.Upstreams(self._context.job.workspace), self._task
        solver = known.solver
        if not task.model or (solver and solver.chosen_at and task.recorded_at and solver.chosen_at > task.recorded_at):
            return solver
        provider, _, model = task.model.partition(":")
        if provider not in (*provider_choices(), *forwarding.PROVIDERS):
            provider, model = solver.provider if solver else "", task.model
        setting = solver if solver and solver.provider == provider else known.at(provider)
        return known.asking(setting, model) if setting and model else solver

    def _count(self, reply: Reply) -> None:
        self.simulated |= reply.simulated
        self.tokens += reply.usage.total
        self.turns += 1
