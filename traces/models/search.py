"""The column behind full-text search, and each database's index on it."""

from typing import Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

_FTS5 = {
    "traces_search": """CREATE VIRTUAL TABLE traces_search USING fts5(
        words, content=traces_trace, content_rowid=id, detail=none, columnsize=0, tokenize="ascii tokenchars '_'")""",
    "traces_search_insert": """CREATE TRIGGER traces_search_insert AFTER INSERT ON traces_trace WHEN new.words <> ''
        BEGIN INSERT INTO traces_search(rowid, words) VALUES (new.id, new.words); END""",
    "traces_search_delete": """CREATE TRIGGER traces_search_delete AFTER DELETE ON traces_trace WHEN old.words <> ''
        BEGIN INSERT INTO traces_search(traces_search, rowid, words) VALUES ('delete', old.id, old.words); END""",
    "traces_search_update": """CREATE TRIGGER traces_search_update AFTER UPDATE OF words ON traces_trace BEGIN
        INSERT INTO traces_search(traces_search, rowid, words) SELECT 'delete', old.id, old.words WHERE old.words <> '';
        INSERT INTO traces_search(rowid, words) SELECT new.id, new.words WHERE new.words <> ''; END""",
}


class WordsField(models.TextField):
    """Words with spaces between them. Saved as None, it takes them from its model's `find_words`."""

    def db_type(self, connection: BaseDatabaseWrapper) -> str:
        return "tsvector" if connection.vendor == "postgresql" else "text"

    def from_db_value(self, value: str | None, *_: Any) -> str | None:
        return value and value.replace("'", "")  # PostgreSQL quotes each word.

    def pre_save(self, model_instance: Any, add: bool) -> Any:
        if model_instance.words is None:
            model_instance.words = model_instance.find_words()
        return model_instance.words


@WordsField.register_lookup
class Match(models.Lookup):
    """`words__match=query` takes a `traces.words.Query`, whose words hold no quotes."""

    lookup_name = "match"
    prepare_rhs = False

    def as_postgresql(self, compiler: Any, connection: BaseDatabaseWrapper) -> tuple[str, list[Any]]:
        wanted = [*(f"'{word}'" for word in self.rhs.words), *(f"'{start}':*" for start in self.rhs.prefixes)]
        return f"{compiler.compile(self.lhs)[0]} @@ %s::tsquery", [" & ".join(wanted)]

    def as_sqlite(self, compiler: Any, connection: BaseDatabaseWrapper) -> tuple[str, list[Any]]:
        wanted = [*(f'"{word}"' for word in self.rhs.words), *(f'"{start}"*' for start in self.rhs.prefixes)]
        table = compiler.quote_name_unless_alias(self.lhs.alias)
        return f"{table}.id IN (SELECT rowid FROM traces_search WHERE traces_search MATCH %s)", [" ".join(wanted)]


def is_indexed(connection: BaseDatabaseWrapper) -> bool:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT to_regclass('traces_search')")
            return cursor.fetchone()[0] is not None
        # A migration that alters a table makes it anew on SQLite, without its triggers.
        cursor.execute("SELECT name FROM sqlite_master WHERE name LIKE 'traces_search%'")
        return _FTS5.keys() <= {name for (name,) in cursor.fetchall()}


def build_index(connection: BaseDatabaseWrapper) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("CREATE INDEX IF NOT EXISTS traces_search ON traces_trace USING gin (words)")
            return
        for name, statement in _FTS5.items():
            cursor.execute(f"DROP {'TRIGGER' if 'TRIGGER' in statement else 'TABLE'} IF EXISTS {name}")
            cursor.execute(statement)
        cursor.execute("INSERT INTO traces_search(rowid, words) SELECT id, words FROM traces_trace WHERE words <> ''")
