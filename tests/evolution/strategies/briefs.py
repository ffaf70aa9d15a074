"""Briefs and desks for trying a strategy by itself."""

import json
import random

from evolution.strategies.contract import Brief, Capsule, Unusable
from pawl.demo.simulator import proposer
from runtime.chat import Message, Reply
from skills.contents import Contents
from skills.files import File


def skill(name, description, body):
    return {f"skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"}


def files_of(texts):
    """Of texts, or of files that are made already."""
    return {path: File(text.encode()) if isinstance(text, str) else text for path, text in texts.items()}


def failure(text, feedback="It is wrong.", **fields):
    return Capsule(text, text, "an answer", 0, feedback, **fields)


def brief_of(texts, shown=(), **fields):
    parent = Contents(files_of(texts))
    usual = {"generation": 1, "seed": 0, "skill_characters": 8_000}
    return Brief(parent=parent, manifest=parent.manifest, shown=shown, **usual | fields)


def text_of(proposal, path):
    return proposal.files[path].data.decode()


class ScriptedDesk:
    """Answers by a question's title: a dict is a structured reply, and a str one that misses the schema.

    The demo's simulator answers whatever the script does not.
    """

    def __init__(self, **script):
        self.script, self.asked = script, {}

    def ask(self, request):
        if request.schema is None:
            return Reply(Message("assistant", self.missed))
        title, material = request.schema["title"], json.loads(request.messages[-1].text)
        self.asked[title] = material
        answer = self.script.get(title) or proposer.answer(title, material, random.Random(0))
        if isinstance(answer, str):
            self.missed = answer
            raise Unusable("The structured reply is unreadable.")
        return Reply(Message("assistant", json.dumps(answer)), data=answer)
