"""A call as it went through the capture proxy, and what can be read from it afterwards."""

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field, replace

from runtime import ledger
from runtime.chat import Usage
from runtime.dialects.calls import Call, Exchange
from runtime.dialects.routes import Route
from runtime.models import ModelCall, ModelSetting
from traces.capture.admission import Pass
from workspaces.errors import Invalid


@dataclass(frozen=True)
class Reading:
    setting: ModelSetting
    """The model that answered."""
    row: ModelCall
    """For the ledger."""
    exchange: Exchange | None
    """None unless the answer was whole."""


@dataclass
class Witnessed:
    """The proxy fills it in, and parses none of it while the client waits."""

    by: Pass
    route: Route
    task: str
    request: bytes
    setting: ModelSetting | None = None
    """None until a provider is asked."""
    answer: bytearray = field(default_factory=bytearray)
    refusal: str = ""
    """Why the provider gave no answer."""
    is_translated: bool = False
    simulated: bool = False
    """For a translated answer, whose dialect may have no place for the label."""
    began: float = field(default_factory=time.monotonic)
    ended: float = 0.0
    key: uuid.UUID = field(default_factory=uuid.uuid4)

    @property
    def size(self) -> int:
        return len(self.request) + len(self.answer)

    def read(self) -> Reading | None:
        if (setting := self.setting) is None:
            return None
        call = Call.parse(self.route, self.request)
        if call.model and not self.is_translated:
            setting = self.by.upstreams.asking(setting, call.model)
        exchange, usage, error, simulated = None, Usage(), self.refusal, self.simulated
        if not error:
            try:
                exchange = call.read(bytes(self.answer))
            except Invalid:  # Its message may quote the answer, which nothing has masked.
                error = "The answer was cut off or unreadable; cost estimated."
                with suppress(Invalid):
                    usage = Usage(input=call.prompt_tokens())
            else:
                usage, simulated = exchange.reply.usage, simulated or exchange.reply.simulated
                exchange = replace(exchange, reply=replace(exchange.reply, simulated=simulated))
        row = ledger.observed(self.by.workspace, setting, usage, self.ended - self.began, error, simulated=simulated)
        row.key = self.key
        return Reading(setting, row, exchange)
