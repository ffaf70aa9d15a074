"""An edit as the checks read it: each changed file as text before and after, with renames followed."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from judging.damage.markdown import Line, outline
from judging.damage.wording import Phrase, phrases, words
from skills.encodings import decode, with_lf
from skills.files import Files, changed_paths

# The checks take linear time, and this bounds it: the characters of changed files read for one edit.
READ_CHARACTERS = 4_000_000
FILE_COST = 2_000  # Charged for every file, since checking even a tiny script starts a process.
LINE_COST = 10
RENAME_SHARE = 0.5  # Of a deleted file's lines, which a new file must hold to be taken for it.

_PROSE = frozenset({".md", ".markdown", ".mdx", ".txt", ".rst", ".prompt"})
_SAMPLES = re.compile(r"/(?:evals?|tests?|fixtures?|testdata|examples?|samples?)/(?!skill\.md$)")


@dataclass(frozen=True)
class Text:
    """One version of a file. One that is absent or binary has no text."""

    path: str
    text: str
    exists: bool = True

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.path)[1].lower()

    @property
    def is_prose(self) -> bool:
        return self.suffix in _PROSE

    @property
    def is_skill(self) -> bool:
        return posixpath.basename(self.path).lower() == "skill.md"

    @property
    def is_sample(self) -> bool:
        """Test cases and examples hold chat, harmful commands and broken data on purpose."""
        return bool(_SAMPLES.search(f"/{self.path.lower()}"))

    @cached_property
    def lines(self) -> list[Line]:
        texts = [line.strip() for line in self.text.split("\n")]
        if self.is_prose:
            return list(outline(texts))
        return [Line(number, text) for number, text in enumerate(texts, 1) if text]

    @cached_property
    def distinct(self) -> set[str]:
        return {line.text for line in self.lines}


@dataclass(frozen=True)
class Revision:
    old: Text
    new: Text

    @cached_property
    def added(self) -> list[Line]:
        return [line for line in self.new.lines if line.text not in self.old.distinct]

    @cached_property
    def removed(self) -> list[Line]:
        return [line for line in self.old.lines if line.text not in self.new.distinct]

    @cached_property
    def gained_phrases(self) -> set[Phrase]:
        """The phrases of the added lines, and each of their words as a phrase of its own."""
        gained = words("\n".join(line.text for line in self.added))
        return {*phrases(gained), *zip(gained)}


class Edit:
    def __init__(self, old: Files, new: Files) -> None:
        self.old, self.new = old, new
        self.unread: list[str] = []
        self._room = READ_CHARACTERS
        self._old_paths = sorted(old)
        self.revisions = _with_renames(list(self._changed()))
        self._old_lines = {text for file in self.revisions for text in file.old.distinct}

    def written(self, file: Revision) -> list[Line]:
        """The lines that the edit wrote, as against kept or moved here from another file."""
        return [line for line in file.added if line.text not in self._old_lines]

    def moved_from(self, file: Revision, phrase: Phrase) -> bool:
        """Whether some other file gained the phrase."""
        return self._gained[phrase] > (phrase in file.gained_phrases)

    def neighbours(self, path: str) -> Iterator[Text]:
        """The other old prose files in and under the path's folder, as far as the budget reaches."""
        prefix = path[: path.rfind("/") + 1]
        for other in self._old_paths[bisect_left(self._old_paths, prefix) :]:
            if not other.startswith(prefix):
                return
            if other != path and Text(other, "").is_prose:
                if not self.afford((text := read(self.old, other)).text):
                    return
                yield text

    def afford(self, *texts: str) -> bool:
        """Charges the texts to the edit's reading budget, if they fit."""
        cost = FILE_COST + sum(len(text) + LINE_COST * text.count("\n") for text in texts)
        if fits := cost <= self._room:
            self._room -= cost
        return fits

    @cached_property
    def _gained(self) -> Counter[Phrase]:
        return Counter(phrase for file in self.revisions for phrase in file.gained_phrases)

    def _changed(self) -> Iterator[Revision]:
        def size(path: str) -> int:
            return sum(len(files[path].data) for files in (self.old, self.new) if path in files)

        # Smallest first, so that a huge data file cannot use up the budget and hide the rest.
        for path in sorted(changed_paths(self.old, self.new), key=size):
            old, new = read(self.old, path), read(self.new, path)
            if old == new:
                continue
            if self.afford(old.text, new.text):
                yield Revision(old, new)
            else:
                self.unread.append(path)


def read(files: Files, path: str) -> Text:
    if path not in files:
        return Text(path, "", exists=False)
    return Text(path, with_lf(decode(files[path].data) or ""))


def _with_renames(revisions: list[Revision]) -> list[Revision]:
    created = {file.new.path: file.new for file in revisions if not file.old.exists}
    # A line that several new files share says nothing of which one a deleted file became.
    holders = Counter(line for text in created.values() for line in text.distinct)
    homes = {line: path for path, text in created.items() for line in text.distinct if holders[line] == 1}
    twins: dict[tuple[str, str], list[str]] = {}
    for path, text in created.items():
        twins.setdefault((text.suffix, text.text), []).append(path)
    joined = []
    for file in (file for file in revisions if file.old.exists):
        old = file.old
        if not file.new.exists:
            votes = Counter(homes[line.text] for line in old.lines if line.text in homes)
            likely = [path for path, n in votes.most_common(1) if n >= RENAME_SHARE * len(old.lines)]
            same = twins.get((old.suffix, old.text))
            heir = created.get(same.pop() if same else "".join(likely))
            if heir and (heir.suffix, heir.is_skill) == (old.suffix, old.is_skill):
                file = Revision(old, created.pop(heir.path))
        joined.append(file)
    return joined + [Revision(Text(path, "", exists=False), text) for path, text in created.items()]
