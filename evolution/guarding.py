"""What a proposal may change. It is held to this before any rollout is spent on it."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass

from evolution.lifecycle import RETIRED_FILE
from judging import damage
from skills.encodings import decode
from skills.files import Files, changed_paths, check_files, check_path
from skills.globs import covers
from skills.manifest import Manifest
from workspaces.errors import Invalid, TooLarge

_SKILL_FILES = ("skill.md", RETIRED_FILE.lower())
_BUNDLED = ("references", "scripts", "assets")
_PROSE = (".md", ".markdown", ".mdx", ".txt", ".rst", ".prompt")


@dataclass(frozen=True)
class Guarded:
    files: Files
    """The parent's, if it is refused."""
    restored: list[str]
    """The paths that it had no right to change."""
    refusal: str = ""


def guard(parent: Files, proposed: Files, manifest: Manifest, skill_characters: int) -> Guarded:
    may_change, changed = evolvable(parent, manifest), changed_paths(parent, proposed)
    restored: list[str] = []
    try:
        restored = [path for path in changed if not may_change(check_path(path))]
        forbidden = set(restored)
        files = {path: file for path, file in proposed.items() if path not in forbidden}
        files |= {path: parent[path] for path in restored if path in parent}
        check_files(files)
    except (Invalid, TooLarge) as error:
        return Guarded(parent, restored, str(error))
    refusal = oversize(parent, files, skill_characters) or next(
        (found.message for found in damage.inspect(parent, files) if found.blocks), ""
    )
    return Guarded(parent if refusal else dict(sorted(files.items())), restored, refusal)


def evolvable(files: Files, manifest: Manifest) -> Callable[[str], bool]:
    """Tells whether a run may change or create a path."""
    patterns = [f"/{layer}" for layer in manifest.evolvable_layers if layer]
    within = tuple(f"{place}/" for place in _skill_places(files, manifest))

    def may_change(path: str) -> bool:
        listed = f"{path}/".startswith(within) or any(covers(pattern, path) for pattern in patterns)
        return listed and not manifest.is_protected(path)

    return may_change


def layers(files: Files, manifest: Manifest) -> list[str]:
    """Where `evolvable` allows a change that is not protected, as a proposer is told it."""
    listed, places = manifest.evolvable_layers, sorted(set(_skill_places(files, manifest)))
    return [*listed, *(place for place in places if not any(covers(f"/{layer}", place) for layer in listed))]


def _skill_places(files: Files, manifest: Manifest) -> list[str]:
    places: list[str] = []
    if "evolvable_layers" not in manifest.model_fields_set:
        # A bare folder of skills keeps them wherever it likes, even at its top.
        for folder, name in map(posixpath.split, files):
            if name.lower() in _SKILL_FILES:
                places += [folder] if folder else [name, "SKILL.md", RETIRED_FILE, *_BUNDLED]
    return places


def is_capped(path: str) -> bool:
    """Whether it is text for a model to read, as against a tool's code or data."""
    return path.lower().startswith(("prompts/", "memory/")) or path.lower().endswith(_PROSE)


def oversize(parent: Files, files: Files, cap: int) -> str:
    """A sentence if a file grew past the cap. One that was over it already may stay, shrink or move."""
    changed = changed_paths(parent, files)
    moved = {parent[path].data for path in changed if path not in files}
    for path in changed:
        if path in files and is_capped(path) and files[path].data not in moved:
            size = _characters(files, path)
            if size > max(cap, _characters(parent, path)):
                return f"{path} would grow to {size:,} characters, and the cap is {cap:,}."
    return ""


def _characters(files: Files, path: str) -> int:
    return len(decode(files[path].data) or "") if path in files else 0
