"""Changing a YAML file that a person wrote, with its comments, order, quoting and indentation kept."""

import io
from collections.abc import Callable, MutableMapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.util import load_yaml_guess_indent


def rewritten(text: str, change: Callable[[MutableMapping[str, Any]], None]) -> str:
    """Raises ruamel's YAMLError if the text cannot be read."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 100_000
    document, indent, offset = load_yaml_guess_indent(text, yaml=yaml)
    # The guess is that of the first list if there is one, whose dashes may stand further in than keys do.
    yaml.indent(mapping=(offset or 2) if offset is not None else indent or 2, sequence=(offset or 0) + 2, offset=offset)
    written = io.StringIO()
    if document is None:  # Nothing but comments, which ruamel has nowhere to hang.
        document = {}
        written.writelines(f"{line}\n" for line in text.splitlines() if line.lstrip().startswith("#"))
    change(document)
    yaml.dump(document, written)
    return written.getvalue()
