"""SKILL.md, the format of agentskills.io: read however it was written, and written by the letter."""

import math
import posixpath
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import yaml

from skills.encodings import Encoding, detect, with_lf
from skills.files import File, Files, check_files
from skills.yaml_text import read_yaml
from workspaces.errors import Invalid, PawlError
from workspaces.text import quoted

NAME_LENGTH = 64
DESCRIPTION_LENGTH = 1024

_NAME_RULE = f"1 to {NAME_LENGTH} lower-case letters and digits, with single hyphens between them"
_KEYS = frozenset({"name", "description", "license", "compatibility", "metadata", "allowed-tools"})
_OPENING = re.compile(r"\s*---+[^\S\n]*\n")
_CLOSING = re.compile(r"^(---+|\.\.\.)[^\S\n]*$", re.MULTILINE)
_LOOSE_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n+[^\S\n].*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    path: str
    folder: str
    """The path of the folder that holds SKILL.md; empty if that is the top folder."""
    name: str
    description: str
    body: str
    warnings: tuple[str, ...] = ()


def load_skills(files: Files) -> list[Skill]:
    """Every skill in the tree, in path order, each with a name of its own. A flaw is only a warning."""
    paths = sorted(path for path in files if posixpath.basename(path).lower() == "skill.md")
    return _with_unique_names([_read(path, files[path].data) for path in paths])


def new_skill(name: str, description: str, body: str) -> tuple[str, File]:
    """The path and the file of a new skill."""
    name, description = name.strip(), " ".join(description.split())
    if not _is_valid_name(name):
        raise Invalid(f"{quoted(name)} is not a skill name. Use {_NAME_RULE}, like triage-issues.")
    if not 0 < len(description) <= DESCRIPTION_LENGTH:
        raise Invalid(
            f"The description has {len(description):,} characters. "
            f"Say when to use the skill in 1 to {DESCRIPTION_LENGTH:,}."
        )
    if re.search(r"[\0\ud800-\udfff]", description + body):
        raise Invalid("The skill holds a NUL or a character that is not valid Unicode. Remove it.")
    head = f"---\nname: {_scalar(name)}\ndescription: {_scalar(description)}\n---\n"
    body = _trimmed(with_lf(body))
    path, file = f"skills/{name}/SKILL.md", File((f"{head}\n{body}\n" if body else head).encode())
    check_files({path: file})
    return path, file


def _scalar(text: str) -> str:
    # The reference parser ends the front matter at the first "---", even in the middle of a value.
    plain = "---" not in text and text.isprintable() and text[0].isalpha()
    listed = yaml.safe_dump([text], default_style=None if plain else '"', allow_unicode=True, width=math.inf)
    return listed.removeprefix("- ").rstrip("\n").replace("---", r"--\x2d")


def _is_valid_name(name: str) -> bool:
    return (
        len(name) <= NAME_LENGTH
        and name == unicodedata.normalize("NFKC", name).lower()
        and all(word.isalnum() for word in name.split("-"))
    )


def _trimmed(body: str) -> str:
    """Without blank lines around it, but with the indentation of its first line."""
    start = body.rfind("\n", 0, len(body) - len(body.lstrip())) + 1
    return body[start:].rstrip()


def _read(path: str, data: bytes) -> Skill:
    folder, filename = posixpath.split(path)
    folder_name = posixpath.basename(folder)
    warnings: list[str] = []
    found = detect(data)
    if not found and data.startswith(b"---") and (found := detect(data.replace(b"\0", b""))):
        warnings.append("The file holds NUL characters. Remove them.")
    text, encoding = found or ("", None)
    if encoding is None:
        warnings.append("The file is not text. Save it as UTF-8.")
    elif encoding != Encoding():
        warnings.append(f"The file is saved as {encoding}. Some agents read only plain UTF-8.")
    if filename != "SKILL.md":
        warnings.append(f"The file is named {filename}. Some agents find only SKILL.md.")

    fields, body = _split(with_lf(text), warnings)
    name, description = _one_line(fields.get("name")), _one_line(fields.get("description"))
    warnings += _field_warnings(name, description, folder_name)
    if unknown := sorted(fields.keys() - _KEYS):
        warnings.append(f"The standard has no key {quoted(', '.join(unknown))}. Move it under metadata.")
    name = name or folder_name or "skill"
    return Skill(path, folder, name, description or _first_line(body), _trimmed(body), tuple(warnings))


def _split(text: str, warnings: list[str]) -> tuple[dict[str, Any], str]:
    """The fields of the front matter, and the body."""
    opening = _OPENING.match(text)
    if not opening:
        warnings.append("There is no front matter. Start with name and description between '---' lines.")
        return {}, text
    if not text.startswith("---"):
        warnings.append("Blank space comes before the front matter. Make '---' the first line.")
    if closing := _CLOSING.search(text, opening.end()):
        front, body = text[opening.end() : closing.start()], text[closing.end() :]
    else:
        warnings.append("The front matter is never closed. End it with a '---' line.")
        front, _, body = text[opening.end() :].partition("\n\n")
    try:
        padding = "\n" * opening[0].count("\n")  # So that an error gives the line's number in the file.
        fields = (read_yaml(padding + front, "Front matter") or [{}])[0]
        if not isinstance(fields, dict):
            raise Invalid("The front matter must hold `key: value` lines.")
    except PawlError as error:
        warnings.append(str(error))
        fields = _loose_fields(front)
    if isinstance(fields.get("description"), list | dict):
        warnings.append("YAML reads the description as a list or a mapping. Put it in quotes.")
        fields["description"] = _loose_fields(front).get("description")
    return {str(key).strip().lower(): value for key, value in fields.items()}, body


def _loose_fields(front: str) -> dict[str, str]:
    """Reads `key: the rest of the line`, as the writer of an unquoted colon meant it."""
    fields = {}
    for key, value in _LOOSE_FIELD.findall(textwrap.dedent(front)):
        value = re.sub(r"\A[|>][-+]?\s", "", value.strip())
        in_quotes = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        fields[key] = value[1:-1] if in_quotes else value
    return fields


def _one_line(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def _first_line(body: str) -> str:
    prose = (line for line in body.split("\n") if line.strip() and not line.startswith("#"))
    return _one_line(next(prose, ""))[:DESCRIPTION_LENGTH]


def _field_warnings(name: str, description: str, folder_name: str) -> Iterator[str]:
    if not name:
        yield "There is no name, so the folder's is used. Add one."
    elif not _is_valid_name(name):
        yield f"The name {quoted(name)} should be {_NAME_RULE}."
    elif folder_name and name != unicodedata.normalize("NFKC", folder_name):
        yield f"The name {quoted(name)} differs from the folder's, {quoted(folder_name)}. Make them equal."
    if not description:
        yield "There is no description, so the first line of the text is used. Say when to use the skill."
    elif len(description) > DESCRIPTION_LENGTH:
        yield f"The description has {len(description):,} characters. Cut it to {DESCRIPTION_LENGTH:,}."


def _with_unique_names(skills: list[Skill]) -> list[Skill]:
    owners: dict[str, Skill] = {}
    # A skill whose folder bears the name has the better claim than a copy of it made elsewhere.
    for skill in sorted(skills, key=lambda skill: posixpath.basename(skill.folder) != skill.name):
        owners.setdefault(skill.name, skill)
    taken = set(owners)
    tries: Counter[str] = Counter()
    unique = []
    for skill in skills:
        if (owner := owners[skill.name]) is not skill:
            place = next((part for part in skill.folder.split("/")[::-1] if part != skill.name), "")
            name = stem = f"{place}-{skill.name}" if place else skill.name
            while name in taken:
                tries[stem] += 1
                name = f"{stem}-{tries[stem] + 1}"
            taken.add(name)
            warning = f"{owner.path} has the same name, so this skill goes by {quoted(name)}. Rename one."
            skill = replace(skill, name=name, warnings=(*skill.warnings, warning))
        unique.append(skill)
    return unique
