"""Turning the rollouts of one pattern into a skill that the agent will load for them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evolution import guarding, lifecycle
from evolution.strategies import asking, placing
from evolution.strategies.contract import Brief, Desk, SkillEvent, Unusable
from evolution.strategies.editing import Editor
from evolution.strategies.ratchet.critic import Note
from evolution.strategies.ratchet.curator import Curator
from evolution.strategies.wording import TrainingText
from runtime.judge_prompts import Question
from skills.contents import Contents
from skills.files import Files
from skills.routing import route
from skills.skill_md import Skill, new_skill
from workspaces.text import one_line

NOTES_SHOWN = 6
_NEIGHBOURS_SHOWN = 10
_TASKS_CHECKED = 50
_EDITS = 2

SKILL = Question("skill", asking.template("skill"), dict.fromkeys(["name", "description", "body"], asking.TEXT))


@dataclass(frozen=True)
class Change:
    files: Files
    summary: str
    events: Sequence[SkillEvent] = ()


@dataclass(frozen=True)
class Writer:
    brief: Brief
    desk: Desk
    curator: Curator
    guidance: str
    characters: int
    cap: int

    def answer(self, files: Files, cluster: Sequence[Note]) -> Change:
        """Mends the skill that did the harm, or else writes one. Raises Unusable if nothing comes of it."""
        contents, cluster = Contents(files), cluster[:NOTES_SHOWN]
        blamed = Counter(note.skill for note in cluster if note.verdict == "hurt")
        for skill in self._changeable(contents):
            if 2 * blamed[skill.name] > len(cluster):
                editor, capsules = Editor(self.brief, _EDITS, self.characters), [note.capsule for note in cluster]
                more = {"pattern": cluster[0].pattern, "guidance": self.guidance}
                return Change(*editor.revise(self.desk, files, [skill.path], capsules, **more))
        change = self._place(contents, self._draft(contents, cluster), [note.capsule.input for note in cluster])
        if refusal := guarding.oversize(files, change.files, self.brief.skill_characters):
            raise Unusable(refusal)
        if change.files == files:
            raise Unusable("The skill that was proposed is there already.")
        return replace(change, summary=f"{change.summary}: {cluster[0].pattern}")

    def _draft(self, contents: Contents, cluster: Sequence[Note]) -> Skill:
        capsules = [note.capsule for note in cluster]
        inputs = "\n".join(capsule.input for capsule in capsules)
        material = {
            "guidance": self.guidance,
            "pattern": cluster[0].pattern,
            "examples": asking.examples(capsules),
            "skills": _listed(route(contents.skills, inputs, _NEIGHBOURS_SHOWN)),
            "retired": _listed(route(self.curator.resting, inputs, _NEIGHBOURS_SHOWN)),
            "rejected": asking.rejected(self.brief),
            "most_characters": self.characters,
        }
        reply = asking.ask(self.desk, SKILL, material)
        training = TrainingText(self.brief, (capsule.input for capsule in capsules))
        lines = [line for line in asking.text(reply, "body").strip().splitlines() if not training.is_copied(line)]
        body = "\n".join(lines)
        if len(body) > self.characters:
            body = body[: self.characters + 1].rpartition("\n")[0]
        if not body.strip():
            raise Unusable(f"The proposed skill has no line that fits {self.characters:,} characters and is no copy.")
        description = asking.text(reply, "description")
        name = placing.skill_name(asking.text(reply, "name") or cluster[0].pattern)
        return Skill("", "", name, "" if training.is_copied(description) else description, body.rstrip())

    def _place(self, contents: Contents, draft: Skill, inputs: Sequence[str]) -> Change:
        if twin := _twin(draft, self._changeable(contents)):
            return self._extend(contents, twin, draft, inputs)
        roomy, left = contents, []
        if len(contents.skills) >= self.cap and (leaving := self.curator.to_make_way(contents.files)):
            roomy = Contents(lifecycle.retire(contents.files, leaving))
            left = [SkillEvent(leaving.name, "retired", f"to stay within the cap of {self.cap}")]
        is_full = len(contents.skills) >= self.cap and not left
        change = self._add(roomy, draft, inputs)
        if is_full or self._displaces(roomy, Contents(change.files)):
            usual = Counter(name for text in inputs for name in placing.in_play(contents, text)[:1])
            host = max(self._changeable(contents), key=lambda skill: usual[skill.name], default=None)
            if host and usual[host.name]:
                return self._extend(contents, host, draft, inputs)
        if is_full:
            raise Unusable(f"The cap of {self.cap} skills is reached, and none is known well enough to make way.")
        return replace(change, events=[*change.events, *left])

    def _add(self, contents: Contents, draft: Skill, inputs: Sequence[str]) -> Change:
        if twin := _twin(draft, [skill for skill in self.curator.resting if skill.path in contents.files]):
            revived = Contents(lifecycle.revive(contents.files, twin))
            skill = next(skill for skill in revived.skills if skill.folder == twin.folder)
            event = SkillEvent(skill.name, "revived", "its pattern came back")
            return Change(self._extend(revived, skill, draft, inputs).files, f"Revive {skill.name}", [event])
        name = placing.unused_name(contents, draft.name)
        description = placing.routing_description(contents, name, draft.description, inputs, self.brief.capsules)
        path, file = new_skill(name, description, draft.body)
        return Change({**contents.files, path: file}, f"Add {name}", [SkillEvent(name, "born", description)])

    def _extend(self, contents: Contents, skill: Skill, draft: Skill, inputs: Sequence[str]) -> Change:
        description = skill.description
        if missed := [text for text in inputs if skill.name not in placing.in_play(contents, text)]:
            description = placing.routing_description(contents, skill.name, description, missed, self.brief.capsules)
        return Change(placing.extended(contents.files, skill, draft.body, description), f"Extend {skill.name}")

    def _displaces(self, before: Contents, after: Contents) -> bool:
        """Whether some task would lose its first skill, as when that was loaded only for want of a match."""
        recent = {capsule.input for capsule in (*self.brief.capsules[-_TASKS_CHECKED:], *self.brief.shown)}
        return self.brief.manifest.agent.is_builtin and any(
            name not in placing.in_play(after, text) for text in recent for name in placing.in_play(before, text)[:1]
        )

    def _changeable(self, contents: Contents) -> list[Skill]:
        fixed = {skill.path for skill in self.brief.parent.skills} - {skill.path for skill in self.curator.changeable}
        return [skill for skill in contents.skills if skill.path not in fixed]


def _twin(draft: Skill, skills: Sequence[Skill]) -> Skill | None:
    return next((skill for skill in skills if skill.name == draft.name or lifecycle.are_alike(skill, draft)), None)


def _listed(skills: Sequence[Skill]) -> dict[str, str]:
    return {skill.name: one_line(skill.description, 300) for skill in skills}
