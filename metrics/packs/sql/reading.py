"""Finding the query in an output, and parsing it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from metrics.kit import Kit
from metrics.ops import CannotTell, Spec
from metrics.outputs import Output
from metrics.packs.common.words import fenced
from metrics.packs.sql.databases import dialect_of, identity
from metrics.packs.sql.parsing import DIALECTS, statements

LONGEST = 100_000

_STATEMENT = exp.Query | exp.Values | exp.DML | exp.DDL | exp.Drop | exp.Alter | exp.Command | exp.Pragma | exp.Attach
_CHANGE = (exp.DML, exp.DDL, exp.Into, exp.Lock, exp.Command)
_START = re.compile(r"(?:^|(?<=:)) *(?=select\s|with\s+\w+\s+as\b)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Query:
    text: str
    """Without its closing semicolon."""
    tree: exp.Expr
    dialect: str
    reads_only: bool

    def quote(self, node: exp.Expr) -> str:
        """A name or a value as it was written."""
        start, end = node.meta.get("start"), node.meta.get("end")
        return "" if start is None or end is None else self.text[start : end + 1]


@dataclass(frozen=True)
class Unread:
    problem: str
    quote: str = ""


class OnDatabase(Spec):
    def fingerprint(self, output: Output, kit: Kit) -> str:
        return identity(output, kit)


def reading_of(output: Output, kit: Kit) -> Query | Unread:
    read = kit.once(_read_or_refusal, output.output, dialect_of(output, kit))
    if isinstance(read, str):
        raise CannotTell(read)
    return read


def _read_or_refusal(answer: str, dialect: str) -> Query | Unread | str:
    """A refusal is remembered too, or each op would spend as long on it again."""
    try:
        return _read(answer, dialect)
    except CannotTell as refusal:
        return str(refusal)


def query_of(output: Output, kit: Kit) -> Query:
    query = reading_of(output, kit)
    if isinstance(query, Unread):
        raise CannotTell("It does not parse.")
    if not query.reads_only:
        raise CannotTell("It is not a single query that only reads.")
    return query


def _read(answer: str, dialect: str) -> Query | Unread:
    if len(answer) > LONGEST:
        raise CannotTell(f"It is over {LONGEST:,} characters long.")
    first = None
    for text in _texts(answer.removeprefix("\ufeff")):
        for guess in [dialect] if dialect else DIALECTS:
            if isinstance(read := _parse(text.strip(), guess), Query):
                return read
            first = first or read
    return first or Unread("there is no query")


def _texts(answer: str) -> Iterator[str]:
    if blocks := fenced(answer, {"sql", "postgresql", *DIALECTS}):
        yield blocks[-1]
        return
    yield answer
    if answer.lstrip().startswith("`"):
        yield answer.strip().strip("`").removeprefix("sql")
    # Words may introduce it, but a broken query's own subquery must not stand in for it.
    if (start := _START.search(answer)) and answer[: start.start()].rstrip().endswith((":", ".")):
        yield re.split(r"\n\s*\n|(?<=;)\s", answer[start.end() :])[0]


def _parse(text: str, dialect: str) -> Query | Unread:
    try:
        trees = statements(text, dialect)
    except sqlglot.ParseError as error:
        where = error.errors[0].get("highlight") if error.errors else ""
        return Unread(f"it goes wrong at {where}" if where else "it is incomplete", where or "")
    except sqlglot.TokenError:
        return Unread("a quote or a comment is left open")
    if not any(isinstance(tree, _STATEMENT) for tree in trees):
        return Unread("there is no query")
    [tree, *others] = trees
    reads_only = isinstance(tree, exp.Query | exp.Values) and not others and not tree.find(*_CHANGE)
    if ";" in text:
        last = [token for token in sqlglot.tokenize(text, dialect) if token.token_type != sqlglot.TokenType.SEMICOLON]
        text = text[: last[-1].end + 1] if reads_only else text
    return Query(text, tree, dialect, reads_only)
