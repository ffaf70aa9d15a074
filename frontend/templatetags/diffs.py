"""A diff's rows. They are written here because a template takes ten times as long over thousands of lines."""

from collections.abc import Iterator, Sequence
from html import escape

from django import template
from django.utils.safestring import SafeString

from frontend.word_diffs import Marker
from skills.diffs import FileDiff

LINES = 20_000
"""The most that one page shows, over all its files."""
_A_TABLE = 100  # A browser can put off laying out a whole table, but not some of its rows.

register = template.Library()


@register.filter
def with_rows(diffs: Sequence[FileDiff]) -> Iterator[tuple[FileDiff, list[SafeString], int]]:
    """Each file, the rows of each of its tables, and how many of its lines there was no room for."""
    marker, room = Marker(), LINES
    for diff in diffs:
        rows, left_out = [], max(0, sum(len(hunk.lines) for hunk in diff.hunks) - room)
        for hunk in diff.hunks:
            if lines := hunk.lines[:room]:
                room -= len(lines)
                rows.append(f'<tr class="hunk"><td colspan="3">{escape(hunk.header)}</td></tr>')
                rows += [
                    f'<tr class="{line.kind}"><td>{line.old_number or ""}</td><td>{line.new_number or ""}</td>'
                    f"<td>{html}</td></tr>"
                    for line, html in marker.lines(lines)
                ]
        tables = [SafeString("".join(rows[start : start + _A_TABLE])) for start in range(0, len(rows), _A_TABLE)]
        yield diff, tables, left_out
