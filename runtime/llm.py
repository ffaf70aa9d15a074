"""The one door to models: every call passes the throttle and the ledger, and is retried here."""

import random
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import count

from django.utils.functional import cached_property

from runtime import ledger, passing, program_calls, providers, roles, sealing, throttles, upstreams
from runtime.chat import ChatRequest, Message, Reply, Usage
from runtime.dialects.calls import Call, Exchange
from runtime.jobs import Context
from runtime.models import ModelSetting
from runtime.providers.programs import PROGRAMS
from workspaces.errors import PawlError

ATTEMPTS = 4
HELLO = ChatRequest((Message("user", "Reply with the word OK."),), max_tokens=256)
"""The request by which a model is tested."""
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 60.0
_CHECK_EVERY = 0.25


class ModelUnavailable(PawlError):
    """No answer could be had, through no fault of the request."""

    code = "model_unavailable"
    status = 503


class RequestRejected(PawlError):
    """The provider is up but will not take this request: too long, say."""

    code = "request_rejected"


class Model:
    """A role's model, as one job sees it."""

    def __init__(self, context: Context, role: str, setting: ModelSetting | None = None) -> None:
        """`setting` stands in for the role's own, to try a model before it is adopted."""
        self.context = context
        self.role = role
        if setting:
            self.setting = setting

    @cached_property
    def setting(self) -> ModelSetting:
        setting = roles.setting_for(self.context.job.workspace, self.role)
        if setting is None:
            raise ModelUnavailable(
                f"No model is set for the {self.role} role. Set one under Settings, or set PAWL_MODEL."
            )
        return setting

    def call(self, request: ChatRequest, *, attempts: int = ATTEMPTS, check: Callable[[], None] | None = None) -> Reply:
        """`check` is called while waiting, and ends the call by raising. By default it is the job's."""
        check = check or self.context.check
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._attempt(request, check)
            except providers.ProviderError as error:
                self._recover(error, attempt, attempts, check)

    def forward(
        self, call: Call, headers: Mapping[str, str], check: Callable[[], None], heard: Callable[[Exchange], None]
    ) -> Iterator[bytes]:
        """Pass an agent's call on to the provider, whose dialect it is, and yield the answer as it comes.

        It is retried until something has been yielded. `heard` is called before the answer's end is.
        """
        for attempt in count(1):
            has_begun = False
            try:
                with closing(self._pass(call, headers, check, heard)) as chunks:
                    for chunk in chunks:
                        has_begun = True
                        yield chunk
                return
            except providers.ProviderError as error:
                self._recover(error, attempt, attempt if has_begun else ATTEMPTS, check)

    def _recover(self, error: providers.ProviderError, attempt: int, attempts: int, check: Callable[[], None]) -> None:
        """Wait until another attempt is due, or raise if there is to be none."""
        if error.kind == "rejected":
            raise RequestRejected(f"{self.setting} rejected the request: {error}") from error
        if error.kind == "fatal" or attempt >= attempts:
            tries = f" after {attempt} tries" if attempt > 1 else ""
            raise ModelUnavailable(f"{self.setting} gave no answer{tries}: {error}") from error
        backoff = _FIRST_PAUSE * (4 if error.kind == "throttle" else 2) ** (attempt - 1)
        pause = (error.retry_after or 0) + backoff * random.uniform(0.5, 1)
        _pause(min(pause, _LONGEST_PAUSE), check)

    def _attempt(self, request: ChatRequest, check: Callable[[], None]) -> Reply:
        with self._entered(request, check) as settle:
            reply = ask_once(self.setting, request, check)
            settle(reply)
        return reply

    def _pass(
        self, call: Call, headers: Mapping[str, str], check: Callable[[], None], heard: Callable[[Exchange], None]
    ) -> Generator[bytes, None, None]:
        upstream = upstreams.address_of(self.setting)
        assert upstream is not None
        with self._entered(call.route.dialect.read_request(call.body), check) as settle:
            exchange, end = yield from passing.attempt(upstream, call, headers, self.setting.timeout, check)
            settle(exchange.reply)
        heard(exchange)
        yield end

    @contextmanager
    def _entered(self, request: ChatRequest, check: Callable[[], None]) -> Iterator[Callable[[Reply], None]]:
        """A place under the cap and a row in the ledger, with the means to settle the row."""
        setting = self.setting
        with throttles.admitted(self.context.job, setting, request, check) as call:
            try:
                yield lambda reply: ledger.settle(call, setting, reply.usage, simulated=reply.simulated)
            except providers.ProviderError as error:
                if error.retry_after:  # First, since settling makes room for the next caller.
                    throttles.pause(call.throttle, min(error.retry_after, _LONGEST_PAUSE))
                ledger.settle(call, setting, error.usage, error=str(error))
                raise
            except BaseException:
                # The provider had the prompt and will probably bill for it.
                if call.state == call.State.PENDING:
                    ledger.settle(call, setting, Usage(input=call.input_tokens), error="Abandoned; cost estimated.")
                raise


def ask_once(setting: ModelSetting, request: ChatRequest, check: Callable[[], None]) -> Reply:
    """One attempt, which raises `ProviderError`. The caller answers for its row in the ledger."""
    key = sealing.unseal(setting.sealed_key)
    endpoint = providers.Endpoint(setting.provider, setting.model, setting.base_url, key, setting.region)
    complete = program_calls.complete if endpoint.provider in PROGRAMS else providers.complete
    return complete(endpoint, request, setting.timeout, check)


def _pause(seconds: float, check: Callable[[], None]) -> None:
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        check()
        time.sleep(min(left, _CHECK_EVERY))
