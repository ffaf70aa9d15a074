"""The first syntax error in a text, for each language. Nothing here runs or loads what it reads."""

import ast
import json
import re
import shutil
import subprocess
import tomllib
import warnings
from dataclasses import dataclass
from functools import cache

import yaml

from workspaces import limits

SHELL_SECONDS = 5


@dataclass(frozen=True)
class Flaw:
    line: int
    reason: str = ""


class Undecided(Exception):
    """This machine cannot tell whether the text is sound."""


_NEWER_PYTHON = re.compile(
    r"^\s*+(?:type\s++\w++\s*+[\[=]|(?:async\s++)?(?:def|class)\s++\w++\s*+\[|lazy\s++(?:import|from)\b"
    r"|except\*?\s++[\w.]++\s*+,)|\b(?:t|rt|tr)[\"']"
    # Since 3.12, a field of an f-string may hold the string's own quote, a backslash or a line break.
    r"|\b(?:f|rf|fr)([\"'])(?:(?!\1).){0,200}?\{(?:[^{}]{0,200}?(?:\1|\\).{0,200}\}|\s*+$)",
    re.IGNORECASE,
)
_DEEP_KEY = re.compile(r"^(?:[^.=\n#]*+\.){50}", re.MULTILINE)  # tomllib is quadratic in a key's parts.
_LEAVES_SHELL = re.compile(r"exit\b|exec\s++[^\s\d<>&]")


def python(text: str) -> Flaw | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        flaw = Flaw(error.lineno or 1, error.msg)
        if _NEWER_PYTHON.search(_line(text, flaw.line)[:1000]) or "f-string expression part" in error.msg:
            raise Undecided from None
        return flaw
    return None


def json_value(text: str) -> Flaw | None:
    try:
        json.loads(text, parse_int=str)  # Python refuses to convert a very long integer.
    except json.JSONDecodeError as error:
        return Flaw(error.lineno, error.msg.removesuffix(" at"))
    return None


def json_lines(text: str) -> Flaw | None:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and (flaw := json_value(line)):
            return Flaw(number, flaw.reason)
    return None


def yaml_documents(text: str) -> Flaw | None:
    depth = 0
    try:
        # Events only: a custom tag is no error, and an alias is never expanded.
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.JSON_DEPTH:
                raise Undecided
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):
            raise Undecided from None
        return Flaw(error.problem_mark.line + 1 if error.problem_mark else 1, error.problem or "")
    except yaml.reader.ReaderError as error:
        return Flaw(text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1, "a control character")
    return None


def toml(text: str) -> Flaw | None:
    if _DEEP_KEY.search(text):
        raise Undecided
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+), column \d+\)$", str(error))
        flaw = Flaw(int(place[1]) if place else text.count("\n") + 1)
        if _line(text, flaw.line).rstrip().endswith("{"):  # TOML 1.1 lets an inline table span lines.
            raise Undecided from None
        return flaw
    return None


def shell(text: str) -> Flaw | None:
    # Bash before version 4, which macOS ships, rejects sound scripts.
    if not _reads_modern_shell():
        raise Undecided
    if flaw := _bash(text):
        # What follows an unconditional exit, such as an archive or another language, is never parsed.
        earlier = text.split("\n")[: flaw.line - 1]
        leaves = next((n for n, line in enumerate(earlier, 1) if _LEAVES_SHELL.match(line)), 0)
        if leaves and not _bash("\n".join(earlier[:leaves])):
            return None
    return flaw


@cache
def _reads_modern_shell() -> bool:
    return _bash("a |& b") is None


def _bash(text: str) -> Flaw | None:
    if not (program := shutil.which("bash")):
        raise Undecided
    # With -n, bash parses and runs nothing. The empty environment keeps BASH_ENV from it.
    command = [program, "--noprofile", "--norc", "-O", "extglob", "-n"]
    try:
        result = subprocess.run(command, input=text.encode(), capture_output=True, env={}, timeout=SHELL_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        raise Undecided from None
    if not result.returncode:
        return None
    if not (place := re.search(rb"line (\d+): (?:syntax error|unexpected)", result.stderr)):
        raise Undecided
    return Flaw(int(place[1]))


def _line(text: str, number: int) -> str:
    return "".join(text.split("\n")[number - 1 : number])
