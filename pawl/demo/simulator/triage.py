"""The simulator as an issue-triage agent.

It understands sentences that tell it to label (with the label in backticks), close or comment, each
with an optional condition: words in double quotes, a number of days without activity, or "stale".
"""

import re
from typing import Any

from pawl.demo.simulator.scene import Scene, demands
from runtime.chat import Message

_LABEL = re.compile(r"label\w*\b[^`]{0,30}`([^`]+)`")
_DAYS = re.compile(r"(\d{1,5}) days")


def play(scene: Scene) -> Message:
    found = re.search(r"\d{1,9}", scene.task)
    if found is None:
        return scene.say("Which issue shall I look at? Give me its number.")
    number = int(found.group())
    issue = scene.result("get_issue")
    if issue is None:
        return scene.call(("get_issue", {"number": number}))
    if not issue:
        return scene.say(f"I could not read issue #{number}.")
    if len(scene.calls) == 1:
        steps = [(tool, {"number": number, **arguments}) for tool, arguments in _plan(scene, issue)]
        if steps := steps[1:] if scene.slips else steps:
            return scene.call(*steps)
    return scene.say(_report(scene, number))


def _plan(scene: Scene, issue: dict[str, Any]) -> list[tuple[str, dict[str, str]]]:
    text = f"{issue.get('title')} {issue.get('body')}".lower()
    labels: list[str] = []
    others: dict[str, dict[str, str]] = {}
    for sentence in scene.instructions:
        if not _applies(sentence, text, issue.get("idle_days", 0), labels):
            continue
        label = _LABEL.search(sentence)
        if label and demands(sentence, "label") and (not labels or re.search(r"\balso\b", sentence)):
            labels.append(label.group(1))
        if demands(sentence, r"comment\b"):
            others["post_comment"] = {"text": "This issue has been triaged."}
        if demands(sentence, r"close\b|close_issue"):
            others["close_issue"] = {}
    return [*(("add_label", {"label": label}) for label in dict.fromkeys(labels)), *others.items()]


def _applies(sentence: str, text: str, idle_days: int, labels: list[str]) -> bool:
    if words := re.findall(r'"([^"]+)"', sentence):
        return any(word in text for word in words)
    if days := _DAYS.search(sentence):
        return idle_days >= int(days.group(1))
    return "stale" not in _LABEL.sub("", sentence) or "stale" in labels


def _report(scene: Scene, number: int) -> str:
    labels = [call.arguments["label"] for call in scene.calls if call.tool == "add_label"]
    done = [f"labelled it {' and '.join(labels)}"] if labels else []
    verbs = {"post_comment": "commented on it", "close_issue": "closed it"}
    done += [verbs[call.tool] for call in scene.calls if call.tool in verbs]
    return f"I read issue #{number} and {', then '.join(done) or 'left it as it was'}."
