"""The four formats that agents keep settings in, each changed with its comments and order kept."""

import json
import re
from collections.abc import Mapping, MutableMapping
from typing import Any

import tomlkit
from ruamel.yaml import YAML, YAMLError
from tomlkit.exceptions import TOMLKitError

from skills import yaml_layout
from traces.adapters import json5
from workspaces.errors import Invalid

_ASSIGNMENT = r"""(?m)^[ \t]*(?:export[ \t]+)?({name})[ \t]*=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|(\S*))"""


def read(file: str, text: str) -> Mapping[str, Any]:
    text = text.removeprefix("\ufeff")
    try:
        if file.endswith(".env"):
            return {name: "".join(value) for name, *value in re.findall(_ASSIGNMENT.format(name=r"\w+"), text)}
        if file.endswith(".json"):
            return json5.read(text)
        document = tomlkit.parse(text).unwrap() if file.endswith(".toml") else YAML(typ="safe").load(text) or {}
    except YAMLError as error:  # Its message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        raise _unreadable(file, f"it is not YAML{f', at line {mark.line + 1}' if mark else ''}") from None
    except RecursionError:
        raise _unreadable(file, "it is nested too deeply") from None
    except (ValueError, TOMLKitError) as error:
        raise _unreadable(file, str(error)) from None
    if not isinstance(document, Mapping):
        raise _unreadable(file, "it holds no keys")
    return document


def write(file: str, settings: Mapping[str, Any]) -> str:
    """A new file. JSON is also YAML."""
    return tomlkit.dumps(settings) if file.endswith(".toml") else json.dumps(settings)


def put(file: str, text: str, keys: tuple[str, ...], value: Any) -> str:
    """The text, which `read` accepts, with the value at these keys. None removes it."""
    bom = "\ufeff" * text.startswith("\ufeff")
    ending = "\r\n" if "\r\n" in text else "\n"
    change = {"env": _put_env, "json": json5.put, "toml": _put_toml, "yaml": _put_yaml}[file.rpartition(".")[2]]
    return bom + change(text.removeprefix(bom).replace("\r\n", "\n"), keys, value).replace("\n", ending)


def _put_env(text: str, keys: tuple[str, ...], value: Any) -> str:
    assignment = _ASSIGNMENT.format(name=keys[0])
    if value is None:
        return re.sub(rf"{assignment}.*\n?", "", text)
    changed, count = re.subn(assignment, lambda found: f"{found[0].partition('=')[0]}={value}", text)
    return changed if count else "".join(f"{line}\n" for line in [*text.splitlines(), f"{keys[0]}={value}"])


def _put_toml(text: str, keys: tuple[str, ...], value: Any) -> str:
    document = tomlkit.parse(text)
    _assign(document, keys, value)
    return tomlkit.dumps(document)


def _put_yaml(text: str, keys: tuple[str, ...], value: Any) -> str:
    return yaml_layout.rewritten(text, lambda document: _assign(document, keys, value))


def _assign(table: MutableMapping[str, Any], keys: tuple[str, ...], value: Any) -> None:
    key, *below = keys
    if not below and value is None:
        del table[key]
    elif below and table.get(key) and isinstance(table[key], MutableMapping):
        _assign(table[key], keys[1:], value)
    else:
        table[key] = json5.nested(below, value)


def _unreadable(file: str, cause: str) -> Invalid:
    return Invalid(f"Pawl cannot read the agent's {file}: {cause}. Mend it, and try again.")
