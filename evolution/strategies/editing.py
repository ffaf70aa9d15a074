"""Asking for a few small edits, and applying those that can be placed."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evolution import guarding, lifecycle
from evolution.strategies import asking, placing
from evolution.strategies.contract import Brief, Capsule, Desk, Unusable
from evolution.strategies.wording import TrainingText
from runtime.judge_prompts import Question, clip
from skills.contents import Contents
from skills.encodings import decode, with_lf
from skills.files import Files
from skills.routing import route
from skills.skill_md import new_skill
from workspaces.text import one_line, quoted

FILE_CHARACTERS = 48_000
MOST_FILES = 40

EDITS = Question(
    "edits",
    asking.template("edits"),
    {"summary": asking.TEXT, "edits": asking.list_of(path=asking.TEXT, old=asking.TEXT, new=asking.TEXT)},
)


@dataclass(frozen=True)
class Editor:
    brief: Brief
    most_edits: int
    growth: int
    """Characters that the edits may add together."""

    def revise(
        self, desk: Desk, files: Files, paths: Sequence[str], capsules: Sequence[Capsule], **more: str
    ) -> tuple[Files, str]:
        """The edited files and a summary, given the paths to show, weightiest first. Unusable if no edit applies."""
        shown = _texts(files, paths)
        material = {
            "files": shown,
            "examples": asking.examples(capsules),
            "rejected": asking.rejected(self.brief),
            "most_edits": self.most_edits,
            "most_added_characters": self.growth,
            "most_file_characters": self.brief.skill_characters,
            "layers": guarding.layers(self.brief.parent.files, self.brief.manifest),
            **more,
        }
        reply = asking.ask(desk, EDITS, material)
        edits, summary = asking.items(reply, "edits"), one_line(asking.text(reply, "summary"), 200)
        training = TrainingText(self.brief, (capsule.input for capsule in capsules))
        edited, faults = files, []
        for edit in edits[: self.most_edits]:
            try:
                edited = self._bounded(files, self._apply(edited, list(shown), edit, training, capsules))
            except Unusable as fault:
                faults.append(str(fault))
        if len(edits) > self.most_edits:
            faults.append(f"Edits past the first {self.most_edits} were left out.")
        notes = " ".join(dict.fromkeys(faults))
        if edited == files:
            raise Unusable(notes or "The proposer made no edit.")
        summary = summary or "Revise the instructions"
        return edited, f"{summary} ({notes})" if notes else summary

    def _apply(
        self,
        files: Files,
        shown: Sequence[str],
        edit: Mapping[str, Any],
        training: TrainingText,
        capsules: Sequence[Capsule],
    ) -> Files:
        old, new = with_lf(asking.text(edit, "old")), with_lf(asking.text(edit, "new"))
        path = _meant(asking.text(edit, "path"), old, files, shown)
        text = placing.read(files, path)
        if not isinstance(edit.get("new"), str) or not (old.strip() or new.strip()):
            raise Unusable(f"An edit to {quoted(path)} gave no new text.")
        if path in files and decode(files[path].data) is None:
            raise Unusable(f"{quoted(path)} is not text.")
        if training.is_copied(new, text):
            raise Unusable(f"An edit to {quoted(path)} copied a training task.")
        is_skill = posixpath.basename(path) == "SKILL.md"
        if old.strip() and text:
            return placing.written(files, path, _replaced(text, old, new, path))
        if is_skill and re.match(r"\s*---\n(name|description):", new):
            return placing.written(files, path, placing.appended("", new.strip()))
        if is_skill and path not in files:
            name = placing.skill_name(posixpath.basename(posixpath.dirname(path)))
            failed = [capsule.input for capsule in capsules if not capsule.passed]
            description = placing.routing_description(Contents(files), name, "", failed, self.brief.capsules)
            return {**files, path: new_skill(name, description, new)[1]}
        if f"\n{new.strip()}\n" in f"\n{text}\n":
            raise Unusable(f"{quoted(path)} already says what an edit would add.")
        return placing.written(files, path, placing.appended(text, new))

    def _bounded(self, before: Files, after: Files) -> Files:
        if refusal := guarding.oversize(before, after, self.brief.skill_characters):
            raise Unusable(refusal)
        changed = [path for path in after if after[path] != before.get(path)]
        if sum(len(placing.read(after, path)) - len(placing.read(before, path)) for path in changed) > self.growth:
            raise Unusable(f"The edits would add over {self.growth:,} characters.")
        return after


def weightiest_first(brief: Brief) -> list[str]:
    """The paths that a run may change: what the agent read on the tasks shown, then what it might have."""
    parent = brief.parent
    used = {name for capsule in brief.shown for name in capsule.skills or ()}
    near = route(parent.skills, "\n".join(capsule.input for capsule in brief.shown), 10)
    skills = [*(skill for skill in parent.skills if skill.name in used), *near]
    actions = "\n".join(capsule.actions for capsule in brief.shown)
    folders = tuple(f"{skill.folder}/" for skill in skills)

    def remoteness(path: str) -> tuple[bool, bool, int]:
        called = posixpath.splitext(posixpath.basename(path))[0] in actions
        return not called, not path.startswith((*folders, "prompts/", "memory/")), len(parent.files[path].data)

    first = [skill.path for skill in skills if skill.name in used or not used]
    paths = [*first, placing.prompt_path(parent.files), *(skill.path for skill in near)]
    may_change = guarding.evolvable(parent.files, brief.manifest)
    return [
        path
        for path in dict.fromkeys([*paths, *sorted(parent.files, key=remoteness)])
        if path in parent.files and may_change(path) and not path.endswith(lifecycle.RETIRED_FILE)
    ]


def _texts(files: Files, paths: Sequence[str]) -> dict[str, str]:
    shown, room = {}, FILE_CHARACTERS
    for path in paths[:MOST_FILES]:
        if decode(files[path].data) is not None:
            (text,) = clip([placing.read(files, path)], FILE_CHARACTERS // 2)
            if len(text) <= room:
                shown[path] = text
                room -= len(text)
    return shown


def _meant(given: str, old: str, files: Files, shown: Sequence[str]) -> str:
    """The file that a slightly wrong path stands for, or else the path of a new one."""
    if given in files:
        return given
    path = re.sub(r"^(\./|/|[ab]/)", "", given.strip(" `'\"").replace("\\", "/"))
    if path in files:
        return path
    asked = path.lower()
    skill = f"/{asked.removeprefix('skills/').removesuffix('.md').rstrip('/')}/skill.md"
    for matches in (
        [each for each in shown if f"/{each.lower()}".endswith((f"/{asked}", skill))],
        [each for each in shown if "/" in each and asked.endswith(f"/{each.lower()}")],
        [each for each in shown if old.strip() and _loosely(old).search(placing.read(files, each))],
        shown if not path else [],
    ):
        if len(matches) == 1:
            return matches[0]
    if not path or old.strip():
        raise Unusable(f"An edit named {quoted(given)}, and there is no such file.")
    return path


def _replaced(text: str, old: str, new: str, path: str) -> str:
    if text.count(old) == 1:
        return text.replace(old, new)
    found = list(_loosely(old).finditer(text))
    if len(found) > 1:
        # Of several, one that stands on lines of its own is the one meant.
        found = list(re.finditer(rf"^{_loosely(old).pattern}$", text, re.MULTILINE)) or found
    if len(found) != 1:
        where = "is more than once" if found else "is not"
        raise Unusable(f"The text {quoted(one_line(old, 60))} {where} in {quoted(path)}.")
    return text[: found[0].start()] + new.strip() + text[found[0].end() :]


def _loosely(old: str) -> re.Pattern[str]:
    return re.compile(r"\s++".join(map(re.escape, old.split())))
