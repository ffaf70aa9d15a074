"""A service on loopback that answers every POST as its `reply` says: with text, JSON, Raw, HANG or TRICKLE."""

import json

from tests.model_server import ModelServer, Raw


class LookupServer(ModelServer):
    def __init__(self, reply):
        super().__init__()
        self.reply = reply

    def answer(self, received):
        self.requests.append(received)
        if isinstance(self.reply, str | dict):
            return Raw((self.reply if isinstance(self.reply, str) else json.dumps(self.reply)).encode())
        return self.reply
