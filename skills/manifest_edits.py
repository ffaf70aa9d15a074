"""Changing settings in manifest.yaml while its comments, order and quoting stay as they were."""

from collections.abc import Mapping, MutableMapping
from typing import Any

from ruamel.yaml import CommentedMap, CommentToken, YAMLError
from ruamel.yaml.error import CommentMark

from skills import yaml_layout
from skills.encodings import decode
from skills.files import File, Files, is_manifest
from skills.manifest import load_manifest
from workspaces.errors import Invalid


def changes(files: Files, settings: Mapping[str, Any]) -> dict[str, str]:
    """The manifest's path with its new text, for `edits.submit_changes`. A workspace with no manifest gets one."""
    load_manifest(files)
    path = next(filter(is_manifest, files), "manifest.yaml")
    text = updated(decode(files[path].data) or "" if path in files else "", settings)
    load_manifest({path: File(text.encode())})
    return {path: text}


def updated(text: str, settings: Mapping[str, Any]) -> str:
    """Mappings are merged key by key, None removes a key, and any other value takes the place of the old one."""
    try:
        return yaml_layout.rewritten(text.replace("\r\n", "\n"), lambda document: _merge(document, settings))
    except YAMLError as error:
        raise Invalid(f"The manifest cannot be changed in place ({error}). Edit it by hand.") from None


def _merge(target: MutableMapping[str, Any], settings: Mapping[str, Any]) -> None:
    last = next(reversed(list(target)), "")
    for key, value in settings.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, Mapping):
            if not target.get(key) or not isinstance(target[key], MutableMapping):
                target[key] = {}
            _merge(target[key], value)
        else:
            target[key] = _bare(value)
    if isinstance(target, CommentedMap) and last in target:
        _keep_at_end(target, last)


def _keep_at_end(target: CommentedMap, last: str) -> None:
    """The lines below a mapping hang on its last value, and would end up among the keys added after that."""
    new_last, comment = list(target)[-1], target.ca.items.get(last, [None] * 4)[2]
    if comment and new_last != last and not isinstance(target[new_last], Mapping | list):
        beside, _, below = comment.value.partition("\n")
        comment.value = f"{beside}\n"
        target.ca.items[new_last] = [None, None, CommentToken(f"\n{below}", CommentMark(0)), None]


def _bare(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_bare(item) for item in value]
    return str(value) if isinstance(value, str) else value  # An enum's member is written as its text.
