"""The traces that a page's query string asks for."""

import json
import re
from contextlib import suppress
from typing import Any

from django import forms
from django.db.models import QuerySet

from traces import store
from traces.models import Tag, Trace
from traces.words import QUERY_CHARACTERS
from workspaces.models import Workspace

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_TERM = re.compile(rf'tool:(?P<tool>{_QUOTED}|\S+)|(?P<key>{_QUOTED}|[\w.-]+)=(?P<value>{_QUOTED}|\S+)|"[^"]*"|\S+')


class _AnyText(forms.Field):
    """Unlike a CharField, it refuses nothing."""


def _choice(label: str, choices: dict[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(required=False, choices={"": label, **choices}, widget=forms.Select({"aria-label": label}))


class TraceFilters(forms.Form):
    """A field that cannot be read narrows nothing, and shows its error."""

    q = _AnyText(required=False)
    blessed = _choice("Blessed or not", {"no": "Not blessed", "yes": "Blessed"})
    source = _choice("Any source", {each: each.label for each in Trace.LISTED})
    since = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))

    def wanted(self) -> dict[str, Any]:
        """The arguments of `store.find`. One box takes words, tool:NAME and KEY=VALUE."""
        self.is_valid()
        given = dict(self.cleaned_data)
        where, tools, words = list[str](), list[str](), list[str]()
        for term in _TERM.finditer((given.pop("q") or "")[:QUERY_CHARACTERS]):
            if term["tool"] and len(tools) < store.FILTERS:
                tools.append(_unquoted(term["tool"]))
            elif term["key"] and len(where) < store.FILTERS:
                where.append(f"{_unquoted(term['key'])}={_unquoted(term['value'])}")
            else:
                words.append(term[0])
        blessed = {"yes": True, "no": False}.get(given.pop("blessed", ""))
        return {**given, "where": where, "tools": tools, "search": " ".join(words), "blessed": blessed}

    def traces(self, workspace: Workspace) -> QuerySet[Trace]:
        return store.find(workspace, **self.wanted())


def term_for(tag: Tag) -> str:
    """What to type to find the traces with this tag."""
    quoted = (json.dumps(text, ensure_ascii=False) for text in (tag.key, tag.value))
    return "=".join(text[1:-1] if re.fullmatch(r'"[\w.-]+"', text) else text for text in quoted)


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(text)) if text.startswith('"') else text
    return text
