"""What came of a query, and what an engine must do to give it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

QUERY_SECONDS = 10
KEPT_ROWS = 3


@dataclass(frozen=True)
class Table:
    error: str = ""
    """Why there is no result. The other fields are then empty."""
    width: int = 0
    height: int = 0
    distinct: int = 0
    in_order: str = ""
    """A digest of the result as it stands."""
    rows: str = ""
    """One that takes no notice of the order of rows."""
    values: str = ""
    """One that takes no notice of the order of columns either."""
    values_in_order: str = ""
    """One that heeds the order of rows, but not of columns."""
    nulls: Sequence[int] = field(default_factory=list)
    """For each column, how many of its cells are NULL."""
    first: Sequence[Sequence[str]] = field(default_factory=list)


class Engine(Protocol):
    columns_query: ClassVar[str]
    """Lists each column, as its table's name and its own, or * for columns that are not known."""
    keys_query: ClassVar[str]
    """Lists each foreign key, as its table and column and those that it refers to. Empty if there is no such list."""

    def run(self, queries: Sequence[str], kept: int = KEPT_ROWS) -> list[Table]:
        """Changes nothing. Raises Fault if the database cannot be reached."""
