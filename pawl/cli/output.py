"""What commands print. With --json, standard output holds JSON alone; all else goes to standard error."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

import typer

ERROR = 2

Row = Mapping[str, Any]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone, one line a row.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The workspace.", show_default=False)]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def inert(text: str) -> str:
    """An agent's text must not drive the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str) -> None:
    try:
        print(inert(text), flush=True)
    except BrokenPipeError:  # Its reader has seen enough, which must not change the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def note(text: str) -> None:
    print(inert(text), file=sys.stderr)


def show(value: Row, as_json: bool, text: str) -> None:
    say(json.dumps(value) if as_json else text)


def show_rows(rows: Iterable[Row], as_json: bool, line: Callable[[Row], str], empty: str) -> None:
    shown = False
    for row in rows:
        show(row, as_json, line(row))
        shown = True
    if not shown:
        note(empty)


def label(row: Row) -> str:
    return " [simulated]" if row.get("simulated") else ""
