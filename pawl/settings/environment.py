"""Reading the PAWL_* variables."""

import os

from workspaces.errors import Invalid


def variable(name: str, default: str = "") -> str:
    return os.environ.get(f"PAWL_{name}", "").strip() or default


def count(name: str, default: int) -> int:
    text = variable(name, str(default))
    if not text.isdecimal() or int(text) < 1:
        raise Invalid(f"PAWL_{name} is {text!r}, but must be a whole number above zero.")
    return int(text)
