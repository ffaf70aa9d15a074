"""Every page of a new workspace, found from the URLconf: where a list is empty, the page says how to fill it."""

import re

import pytest
from django.db.models import QuerySet
from django.template import Context, Template
from django.template.defaulttags import ForNode, IfNode
from django.template.loader_tags import IncludeNode

from frontend.paging import Page
from tests.frontend.test_pages import browser_of
from tests.walking import API, filled, pages

TROUBLE = {"alarms", "falls", "flaky", "orphans", "warnings", "survey.needs", "form.non_field_errors"}
"""Lists that nobody wants to fill."""
EXTRAS = {
    ("evolution/index.html", "task_sets"),
    ("jobs/board.html", "workers"),
    ("overview.html", "edits"),
    ("parts/fields.html", "form.hidden_fields"),
    ("settings/members.html", "invitations"),
    ("settings/models.html", "trust"),
    ("settings/notifications.html", "page"),
}
"""Lists that only add to another on their page. They show nothing, not even a heading, until they have a row."""
_A_WAY = re.compile(r"<a |<code>|\b(below|above)\b")
"""A link, something to type, or a pointer to a form on the same page."""


@pytest.fixture
def stand_ins(monkeypatch):
    """(template, list, what is shown in its place) for each empty list that a template loops over or steps around."""
    found = []

    def watch(kind, subject_of):
        render = kind.render

        def watched(node, context):
            shown = render(node, context)
            if (subject := subject_of(node)) and not (node.origin.template_name or "").startswith("django/"):
                value = subject.resolve(context, ignore_failures=True)
                if isinstance(value, list | tuple | dict | QuerySet | Page) and not value:
                    found.append((node.origin.template_name, subject.token, shown))
            return shown

        monkeypatch.setattr(kind, "render", watched)

    def guarded(node):
        condition, body = node.conditions_nodelists[0]
        return condition.value if body.get_nodes_by_type((ForNode, IncludeNode)) else None

    watch(ForNode, lambda node: node.sequence)
    watch(IfNode, guarded)
    return found


def unexplained(stand_ins):
    return {
        (template, name): " ".join(shown.split())
        for template, name, shown in stand_ins
        if not (name in TROUBLE or ((template, name) in EXTRAS and not shown.strip()) or _A_WAY.search(shown))
    }


def test_every_empty_list_of_a_new_workspace_says_how_to_fill_it(root, stand_ins):
    browser = browser_of(root)
    browser.get("/")
    browser.post("/new/", {"name": "shop"})
    for route in pages():
        if not route.startswith(API):
            assert browser.get(filled(route)).status_code < 500, route
    assert {"home.html", "traces/index.html", "settings/ledger.html"} <= {template for template, *_ in stand_ins}
    assert unexplained(stand_ins) == {}


@pytest.mark.parametrize(
    ("source", "is_explained"),
    [
        ("{% for pet in pets %}{% endfor %}", False),
        ("{% for pet in pets %}{% empty %}No pets.{% endfor %}", False),
        ("{% if pets %}{% for pet in pets %}{% endfor %}{% endif %}", False),
        ("{% for pet in pets %}{% empty %}No pets. <a href='new/'>Add one</a>.{% endfor %}", True),
    ],
)
def test_an_empty_list_with_no_way_to_fill_it_is_noticed(stand_ins, source, is_explained):
    Template(source).render(Context({"pets": []}))
    assert (unexplained(stand_ins) == {}) == is_explained
