"""Where text must go for the agent to read it. The agent keeps its own way of choosing skills."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, count

from evolution.strategies.contract import Capsule
from evolution.strategies.wording import topic_words
from runtime.chat import Message
from skills.contents import Contents
from skills.encodings import decode, encode_like, with_lf
from skills.files import File, Files
from skills.routing import route
from skills.skill_md import DESCRIPTION_LENGTH, NAME_LENGTH, Skill, new_skill
from traces.agents.briefing import SKILLS_AT_ONCE, choose_skills
from workspaces.text import one_line

PROMPT = "prompts/system.md"

_MOST_CUES = 20
_CAPSULES_READ = 200
_FRONT_MATTER = re.compile(r"\s*---+[^\S\n]*\n.*?^---", re.DOTALL | re.MULTILINE)
_DESCRIPTION = re.compile(r"^description[ \t]*:.*(?:\n+[ \t].*)*", re.MULTILINE)


def read(files: Files, path: str) -> str:
    return with_lf(decode(files[path].data) or "") if path in files else ""


def written(files: Files, path: str, text: str) -> Files:
    """The files with this text at the path, in the encoding and line endings of what was there."""
    old = files.get(path)
    return {**files, path: File(encode_like(text, old.data if old else None), bool(old and old.executable))}


def appended(text: str, more: str) -> str:
    text, more = text.rstrip("\n"), more.strip("\n")
    same_list = all(line.startswith(("- ", "* ")) for line in (text.rpartition("\n")[2], more))
    return ("\n" if same_list else "\n\n").join(filter(None, (text, more))) + "\n"


def in_play(contents: Contents, task_input: str) -> list[str]:
    """The names of the skills that the built-in agent would be handed."""
    return [skill.name for skill in choose_skills(contents.skills, [Message("user", task_input)])]


def prompt_path(files: Files) -> str:
    return next((path for path in files if path.lower() == PROMPT), PROMPT)


def skill_name(words: str) -> str:
    """A valid name, with room for a number after it."""
    return "-".join(re.findall(r"[a-z0-9]+", words.lower()))[: NAME_LENGTH - 4].strip("-") or "lessons"


def unused_name(contents: Contents, name: str) -> str:
    taken = {skill.name for skill in contents.skills}
    taken |= {path.lower().split("/")[1] for path in contents.files if path.lower().startswith("skills/")}
    return next(each for each in chain([name], (f"{name}-{number}" for number in count(2))) if each not in taken)


def routing_description(
    contents: Contents, name: str, description: str, inputs: Sequence[str], capsules: Sequence[Capsule] = ()
) -> str:
    """The description, with words of the inputs added until they all route to a skill of this name.

    It prefers words that the capsules' other failures have too, and that their passes lack.
    """
    rivals = [skill for skill in contents.skills if skill.name != name]
    description = one_line(description, DESCRIPTION_LENGTH) or name.replace("-", " ")
    recent = {capsule.input: capsule.passed for capsule in capsules[-_CAPSULES_READ:]}
    leaning: Counter[str] = Counter()
    for text, passed in recent.items():
        leaning.update(dict.fromkeys(topic_words(text), -1 if passed else 1))
    said, cues = description, list[str]()
    while len(cues) < _MOST_CUES:
        skill = Skill("", "", name, said, "")
        missed = [topic_words(text) for text in inputs if skill not in route([*rivals, skill], text, SKILLS_AT_ONCE)]
        words = {term: word for each in missed for term, word in each.items() if word not in cues}
        if not words:
            break
        here = Counter(term for each in missed for term in each)
        cues.append(words[max(words, key=lambda term: here[term] / len(missed) + leaning[term] / (len(recent) + 1))])
        longer = f"{description.rstrip('.')}. For tasks that mention {', '.join(cues)}."
        if len(longer) > DESCRIPTION_LENGTH:
            break
        said = longer
    return said


def extended(files: Files, skill: Skill, body: str, description: str) -> Files:
    """The skill with this description, and with what it lacks of the body. The rest of its file stays as it is."""
    text = read(files, skill.path)
    known = {line.strip() for line in text.split("\n")}
    for block in body.split("\n\n") if "```" not in body else [body]:
        lines = block.split("\n")
        fresh = [line for line in lines if line.strip() and line.strip() not in known]
        if fresh:
            is_list = all(line.startswith(("- ", "* ")) for line in lines)
            text = appended(text, "\n".join(fresh) if is_list else block)
    if description != skill.description and (front := _FRONT_MATTER.match(text)):
        field = new_skill("any", description, "")[1].data.decode().split("\n")[2]
        text = _DESCRIPTION.sub(lambda _: field, front[0], count=1) + text[front.end() :]
    return written(files, skill.path, text)
