"""google/flan-t5-base as an OpenAI-compatible server: `python -m bench.flan_server [--port N]`.

It needs torch and transformers, so it moves itself into the environment of bench.models_env.
Decoding is always greedy, and nothing is cached: every request runs the model.
"""

import argparse
import os
import threading
from contextlib import suppress

from bench import models_env
from bench.chat_server import ChatServer
from runtime.chat import ChatRequest, Message, Reply, Usage
from workspaces.errors import Invalid

MODEL = "google/flan-t5-base"
PROMPT_TOKENS = 512  # The length that it was trained on.
REPLY_TOKENS = 32


class Flan:
    def __init__(self) -> None:
        import transformers  # Only the models' environment has it.

        transformers.logging.disable_progress_bar()
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        self._model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL)
        self._lock = threading.Lock()  # One call already keeps every core busy.

    def __call__(self, request: ChatRequest) -> Reply:
        if request.tools or request.schema or request.temperature or request.stop:
            raise Invalid(f"{MODEL} is served without tools, structured replies, sampling or stop sequences.")
        # The model knows no roles, so the messages are simply laid end to end.
        text = "\n\n".join(message.text for message in request.messages)
        with self._lock:
            prompt = self._tokenizer(text, return_tensors="pt", verbose=False)
            if (length := prompt["input_ids"].shape[1]) > PROMPT_TOKENS:
                raise Invalid(f"The prompt has {length} tokens, and {MODEL} takes {PROMPT_TOKENS}.")
            limit = request.max_tokens or REPLY_TOKENS
            # The first token is the decoder's cue to start, not part of the reply.
            tokens = self._model.generate(**prompt, max_new_tokens=limit, do_sample=False)[0, 1:].tolist()
            answer = self._tokenizer.decode(tokens, skip_special_tokens=True)
        ended = tokens[-1] == self._tokenizer.eos_token_id
        return Reply(Message("assistant", answer), Usage(length, len(tokens)), "stop" if ended else "length")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="by default, any that is free")
    port = parser.parse_args().port
    if not models_env.is_current():
        command = models_env.command("bench.flan_server", "--port", str(port))
        os.execve(command[0], command, models_env.variables())
    with ChatServer(MODEL, Flan(), port) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
