"""What one commit's files amount to: a manifest, a prompt, memory, skills and tools."""

from dataclasses import dataclass
from functools import cached_property

from skills.encodings import decode
from skills.files import Files
from skills.manifest import Manifest, load_manifest
from skills.skill_md import Skill, load_skills
from skills.toolbox import Toolbox, load_tools


@dataclass(frozen=True, eq=False)
class Contents:
    files: Files

    @cached_property
    def manifest(self) -> Manifest:
        return load_manifest(self.files)

    @cached_property
    def skills(self) -> list[Skill]:
        return load_skills(self.files)

    @cached_property
    def toolbox(self) -> Toolbox:
        return load_tools(self.files)

    @cached_property
    def prompt(self) -> str:
        return next((self.text(path) for path in self.files if path.lower() == "prompts/system.md"), "")

    @cached_property
    def memory(self) -> str:
        notes = (self.text(path) for path in sorted(self.files) if path.lower().startswith("memory/"))
        return "\n\n".join(filter(None, notes))

    @property
    def warnings(self) -> list[str]:
        found = [*self.manifest.warnings, *self.toolbox.warnings]
        found += [f"{skill.path}: {warning}" for skill in self.skills for warning in skill.warnings]
        if self.manifest.agent.entrypoint and self.manifest.agent.is_builtin:
            found.append(
                "agent.entrypoint is one of A-Evolve's own agents, so the built-in agent replays in its place."
            )
        return found

    def text(self, path: str) -> str:
        return (decode(self.files[path].data) or "").strip()
