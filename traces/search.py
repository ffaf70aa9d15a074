"""Full-text search of traces: narrowing a list to those that match, and showing where each did."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.db import connections, transaction
from django.db.models import Q, QuerySet

from traces import words
from traces.models import Trace
from traces.models.search import build_index, is_indexed

_FEW = 1_000
_BATCH = 200
_LONGEST_EXCERPTED = 300  # Messages. Reading fifty longer traces would slow a page of results.
_AROUND = 70


@dataclass(frozen=True)
class Excerpt:
    before: str
    found: str
    after: str

    @property
    def text(self) -> str:
        return f"{self.before}{self.found}{self.after}"


def narrow(traces: QuerySet[Trace], query: words.Query) -> QuerySet[Trace]:
    if query.words or query.prefixes:
        matching = traces.filter(words__match=query)
        few = _if_few(matching) if connections[traces.db].vendor == "postgresql" else None
        traces = matching if few is None else traces.filter(pk__in=few)
    for phrase in query.phrases:
        # Messages are stored as JSON, and a call's arguments and result are often JSON within that.
        spellings = {json.dumps(text, ensure_ascii=False)[1:-1] for text in (phrase, json.dumps(phrase)[1:-1])}
        traces = traces.filter(Q(*(Q(messages__icontains=each) for each in sorted(spellings)), _connector=Q.OR))
    return traces


def excerpts(ids: Iterable[int], typed: str) -> dict[int, Excerpt]:
    """For each trace in which it is plain to see, the first place that has something of what was typed."""
    query = words.read_query(typed)
    starts = [rf"(?<![a-z0-9]){re.escape(word)}[a-z0-9]{{0,12}}" for word in (*query.words, *query.prefixes)]
    if not (wanted := [*map(re.escape, query.phrases)] or starts):
        return {}
    pattern, found = re.compile("|".join(wanted), re.IGNORECASE), {}
    short = Trace.objects.filter(pk__in=ids, message_count__lte=_LONGEST_EXCERPTED)
    for pk, messages in short.values_list("pk", "messages").iterator(10):
        if hit := next(filter(None, map(pattern.search, words.texts(messages))), None):
            text, start, end = hit.string, hit.start(), hit.end()
            before = "…" * (start > _AROUND) + text[max(start - _AROUND, 0) : start]
            found[pk] = Excerpt(before, hit[0], text[end : end + _AROUND] + "…" * (len(text) > end + _AROUND))
    return found


def prepare(using: str) -> None:
    """Build the index if it is missing, with the words of traces that were stored before there was one."""
    connection = connections[using]
    if is_indexed(connection) or not _has_column(using):
        return
    unread = Trace.objects.using(using).filter(words=None, source__in=Trace.LISTED).only("source", "messages")
    ids = list(unread.values_list("pk", flat=True))
    for start in range(0, len(ids), _BATCH):
        with transaction.atomic(using):
            for trace in unread.filter(pk__in=ids[start : start + _BATCH]).iterator(10):
                Trace.objects.using(using).filter(pk=trace.pk).update(words=trace.find_words())
    with transaction.atomic(using):
        build_index(connection)


def _if_few(matching: QuerySet[Trace]) -> list[int] | None:
    """Asked for the newest matches, PostgreSQL may read back through the traces in the hope of meeting some soon,
    which for a rare word means reading them all. Asked like this, it plans for every match and uses the index."""
    sql, parameters = matching.values("pk").query.sql_with_params()
    with connections[matching.db].cursor() as cursor:
        cursor.execute(f"WITH found AS MATERIALIZED ({sql}) SELECT * FROM found LIMIT {_FEW + 1}", parameters)
        ids = [pk for (pk,) in cursor.fetchall()]
    return ids if len(ids) <= _FEW else None


def _has_column(using: str) -> bool:
    """It has not, after a migration to an earlier state."""
    introspection, table = connections[using].introspection, Trace._meta.db_table
    with connections[using].cursor() as cursor:
        columns = introspection.get_table_description(cursor, table) if table in introspection.table_names() else []
    return any(column.name == "words" for column in columns)
