"""The file in which a sheet is read on the most tasks."""

import math
from collections import Counter
from collections.abc import Sequence

from evolution import guarding
from evolution.strategies import placing
from evolution.strategies.exemplar.sheet import HEADING
from evolution.task import Task
from skills.contents import Contents
from skills.encodings import decode
from skills.manifest import Manifest
from skills.skill_md import new_skill

_TASKS_ROUTED = 200
_NEARLY_ALL = 0.9
_LEAST_ROOM = 80
_NEW_SKILL = "worked-examples"


def home(
    contents: Contents, manifest: Manifest, tasks: Sequence[Task], cap: float = math.inf
) -> tuple[str, str] | None:
    """Its path and its text so far, or None if the manifest and the size cap leave no place."""
    files, may_change = contents.files, guarding.evolvable(contents.files, manifest)
    inputs = [task.input for task in tasks[:: len(tasks) // _TASKS_ROUTED + 1]]
    uses = Counter(name for text in inputs for name in placing.in_play(contents, text))
    skills = sorted(contents.skills, key=lambda skill: -uses[skill.name])
    prompt = placing.prompt_path(files)
    name = placing.unused_name(contents, _NEW_SKILL)
    fresh = f"skills/{name}/SKILL.md"
    # Such as an AGENTS.md, which the agent must read if the manifest names it.
    listed = [path for path in manifest.evolvable_layers if path in files and guarding.is_capped(path)]
    choices = [
        *(path for path in [*(s.path for s in skills), prompt, *listed] if HEADING in placing.read(files, path)),
        *(skill.path for skill in skills if uses[skill.name] >= _NEARLY_ALL * len(inputs)),
        # Only the built-in agent is known to read a prompt that was not there before.
        *([prompt] if prompt in files or (skills and manifest.agent.is_builtin) else []),
        *([] if manifest.agent.is_builtin else listed),
        fresh,
        *(skill.path for skill in skills),
        prompt,
    ]
    for path in filter(may_change, choices):
        if path == fresh:
            description = placing.routing_description(contents, name, "How to answer, shown by examples.", inputs)
            return path, new_skill(name, description, "")[1].data.decode()
        text = placing.read(files, path)
        has_room = HEADING in text or len(text) + _LEAST_ROOM <= cap
        if has_room and (path not in files or decode(files[path].data) is not None):
            return path, text
    return None
