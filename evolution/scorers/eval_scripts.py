"""Which of a workspace's files a shell command runs, as far as its words show."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import groupby

from skills.files import Files

_RUNNER = re.compile(r"python[\d.]*|(ba|da|z)?sh|source|\.|node|tsx|deno|bun|ruby|perl|Rscript|pytest")
_SCRIPT = re.compile(r"[\w./-]+\.(py|sh|[cm]?js|ts|rb|pl)")
_JOINTS = frozenset([";", "&", "&&", "|", "||", "(", ")", "\n"])


def words_of(command: str) -> list[str]:
    """Raises ValueError for an open quote."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    return list(lexer)


def scripts_of(command: str, files: Files) -> Iterator[str]:
    """Their paths, also of those that are missing. A file that a script is only handed is not one of them."""
    folder = ""
    for is_joint, group in groupby(words_of(command), _JOINTS.__contains__):
        words = [] if is_joint else [word for word in group if not re.match(r"\w+=", word)]
        if words[:1] == ["cd"]:
            folder = posixpath.join(folder, *words[1:2])
        elif words:
            for name in _run_by(words):
                path = posixpath.normpath(posixpath.join(folder, name))
                inside = [each for each in files if each in (path, f"{path}.py") or each.startswith(f"{path}/")]
                yield from inside or ([path] if _SCRIPT.fullmatch(path) and not path.startswith("/") else [])


def _run_by(words: list[str]) -> Iterator[str]:
    if "/" in words[0]:
        yield words[0]
    runner = next((at for at, word in enumerate(words) if _RUNNER.fullmatch(posixpath.basename(word))), len(words))
    if runner and words[runner : runner + 1] == ["."]:  # As an argument, it is the folder.
        return
    for at in range(runner + 1, len(words)):
        if words[at - 1] == "-c":
            return
        if words[at - 1] == "-m" and words[at] not in ("pytest", "unittest"):
            yield words[at].replace(".", "/")
            return
        if not words[at].startswith("-") and words[at] not in ("run", "pytest", "unittest"):
            yield words[at]
            return
