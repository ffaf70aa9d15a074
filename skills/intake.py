"""What reading a folder and reading an archive share: what is left out, and how links become copies."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from skills.files import PATH_BYTES, File, Files, check_path, check_totals, clashes, folders_of
from workspaces.errors import Invalid
from workspaces.text import quoted

VIRTUALENV_MARKS = ("pyvenv.cfg", "conda-meta")
"""A folder that holds one of these is a virtual environment, whatever it is called."""

ORIGIN_FILE = ".pawl-checkout.json"
FEEDBACK_FILE = "PAWL-FEEDBACK.md"
WATCHER_FOLDER = ".pawl-watch"

_SECRETS = frozenset({".env", ".env.local"})
_OURS = frozenset({ORIGIN_FILE, FEEDBACK_FILE, WATCHER_FOLDER})
_CLUTTER = _OURS | {".git", "__pycache__", ".DS_Store", "__MACOSX", ".venv", "node_modules"}
_LINK_HOPS = 40
_WARNINGS = 50


@dataclass(frozen=True)
class Loaded:
    files: Files
    warnings: tuple[str, ...] = ()


def is_clutter(name: str) -> bool:
    # The tar of macOS writes a ._NAME beside each file, to hold its attributes.
    return name in _CLUTTER or name.startswith("._")


def points_outside(path: str, target: str) -> Invalid:
    return Invalid(
        f"The link {quoted(path)} points outside the folder, to {quoted(target)}. "
        "Replace it with a copy of its target, or remove it."
    )


def without_links(files: Files, links: Mapping[str, str], warnings: tuple[str, ...] = ()) -> Loaded:
    """The files, plus a copy of what each link points to. A target is relative to its link's folder."""
    if found := clashes({*files, *links}):
        raise Invalid(f"{quoted(found[0])} is both a folder and a file or link. Rename one of them.")
    copier = _Copier(files, links)
    notes = list(warnings)
    for path in sorted(links):
        if copier.follow(path) is None:
            notes.append(f"{path} was left out: it links to {quoted(links[path])}, which holds no file.")
        else:
            copier.copy(path, path, ())
            notes.append(f"{path} was a link to {quoted(links[path])} and is now a copy of it.")
    for path in [path for path in copier.result if posixpath.basename(path) in _SECRETS]:
        del copier.result[path]
        notes.insert(0, f"{path} was left out: such files hold secrets, and Pawl's history is never rewritten.")
    if len(notes) > _WARNINGS:
        notes[_WARNINGS:] = [f"There are {len(notes) - _WARNINGS:,} more warnings like these."]
    return Loaded(dict(sorted(copier.result.items())), tuple(notes))


class _Copier:
    """Follows links as a file system would, but among the given paths only: it never touches a disk."""

    def __init__(self, files: Files, links: Mapping[str, str]) -> None:
        self.files = files
        self.links = links
        self.result: dict[str, File] = dict(files)
        self.count = len(files)
        self.size = sum(len(file.data) for file in files.values())
        self.followed: dict[str, str | None] = {}
        self.children: defaultdict[str, set[str]] = defaultdict(set)
        for path in (*files, *links):
            for entry in (path, *folders_of(path)):
                self.children[posixpath.dirname(entry)].add(entry)

    def follow(self, link: str, chain: tuple[str, ...] = ()) -> str | None:
        """The file or folder at the end of a link, or None if there is none."""
        if link in chain or len(chain) > _LINK_HOPS:
            raise _loop(link)
        if link not in self.followed:
            self.followed[link] = self._walk(link, (*chain, link))
        return self.followed[link]

    def _walk(self, link: str, chain: tuple[str, ...]) -> str | None:
        target, here = self.links[link], posixpath.dirname(link)
        if len(target) > PATH_BYTES:
            raise Invalid(f"The link {quoted(link)} has a target longer than {PATH_BYTES} bytes. Remove it.")
        if posixpath.normpath(posixpath.join(here, target)).partition("/")[0] in ("", ".."):
            raise points_outside(link, target)
        for name in target.split("/"):
            if name == "..":
                if not here:
                    raise points_outside(link, target)
                here = posixpath.dirname(here)
            elif name not in ("", "."):
                here = posixpath.join(here, name)
                if here in self.links:
                    end = self.follow(here, chain)
                    if end is None:
                        return None
                    here = end
                elif here not in self.files and here not in self.children:
                    return None
        return here

    def copy(self, source: str, destination: str, inside: tuple[str, ...]) -> None:
        end = self.follow(source) if source in self.links else source
        if end is None or end in self.files:
            # A dangling link counts too, or links to folders of them could multiply unchecked.
            self.count += 1
            if end is not None:
                self.size += len(self.files[end].data)
                self.result[check_path(destination)] = self.files[end]
            check_totals(self.count, self.size)
        elif end in inside or not end or end in folders_of(source):
            raise _loop(source)
        else:
            check_path(destination)
            for child in sorted(self.children[end]):
                self.copy(child, f"{destination}/{posixpath.basename(child)}", (*inside, end))


def _loop(link: str) -> Invalid:
    return Invalid(f"The link {quoted(link)} is part of a loop of links. Remove it.")
