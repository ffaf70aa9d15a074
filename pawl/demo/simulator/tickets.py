"""The simulator with no tools: it answers by the rules in its prompt, which have the form that its proposer writes."""

import re

from pawl.demo.simulator.scene import Scene
from runtime.chat import Message
from skills.routing import terms

_RULE = re.compile(r"mentions ([^,]{1,200}), answer “([^”]{1,200})”")
_OTHERWISE = re.compile(r"if unsure, answer “([^”]{1,200})”")


def knows(scene: Scene) -> bool:
    return any(_RULE.search(sentence) or _OTHERWISE.search(sentence) for sentence in scene.instructions)


def play(scene: Scene) -> Message:
    """The first rule that fits wins, unless it slips and forgets them all."""
    text, said = "\n".join(scene.instructions), set(terms(scene.task))
    fitting = [answer for cue, answer in _RULE.findall(text) if set(terms(cue)) & said and not scene.slips]
    return scene.say(next(iter([*fitting, *_OTHERWISE.findall(text)]), "I cannot tell."))
