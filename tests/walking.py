"""What it takes to visit every route without being told of any: the URLconf, the API's schema and a full workspace.

With `django_db_reset_sequences` the first row of every table is number 1, so 1 serves for every id in a URL.
"""

import re
from functools import cache

from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import URLResolver, get_resolver
from drf_spectacular.generators import SchemaGenerator

from judging import metric_criterion, triggers
from judging.models import Drift
from metrics import trials
from metrics.outputs import Output
from operations import notifications
from runtime.chat import Message
from skills import comments, edits
from skills.archives import write_archive
from tests.evolution.rig import prepared
from tests.scenes import SHOP, SKILL, bless, called, drain, files_of, graded_metric, line, refund
from traces import privacy
from workspaces import invitations, members, tokens
from workspaces.access import Actor

API = "/api/v1/"
MARKUP = '<img src=x onerror="alert(1)">'
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
NAMES = {"name": "shop", "username": "ada", "role": "solver", "path": SKILL, "commit": "main", "mask": "email"}
NAMES |= {"use": "gate", "verb": "approve", "duty": "tools"}
"""What a parameter that is no number must be, to name something. Any other is "1", and names nothing."""
_METHODS = ("get", "post", "put", "patch", "delete")


def routes(patterns=None, prefix="/"):
    """(route, view) for the whole site, each route as `path()` would have it."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"\(\?P(<\w+>)[^)]*\)|\^|/\?|\$", r"\1", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route, pattern.callback


def operations():
    """(method, route, class) for every REST view, under /api/ or not."""
    views = [(route, view.cls) for route, view in routes() if hasattr(view, "cls") and route != f"{API}schema/"]
    return [(method, route, view) for route, view in views for method in _METHODS if hasattr(view, method)]


def pages():
    return {route: view for route, view in routes() if not hasattr(view, "cls")}


def filled(route, **values):
    return PARAMETER.sub(lambda found: str((NAMES | values).get(found[1], 1)), route)


@cache
def schema():
    return SchemaGenerator().get_schema(public=True)


def body_shape(method, route):
    """The format and the schema of a route's request."""
    described = schema()["paths"].get(PARAMETER.sub(r"{\1}", route), {}).get(method, {})
    content = described.get("requestBody", {}).get("content", {})
    for media, name in (("application/json", "json"), ("multipart/form-data", "multipart")):
        if media in content:
            return name, _resolved(content[media]["schema"])
    return "json", {}


def good_request(method, route, **given):
    """A body that the route's serializer takes, so that what stops it is the lack of a right."""
    kind, shape = body_shape(method, route)
    known = {"changes": {SKILL: "Changed"}, "all": True, "input": "Hello", "model": "m", **given}
    fields = shape.get("properties", {})
    data = {name: known[name] for name in fields if name in known}
    data |= {name: _example(name, fields[name]) for name in shape.get("required", []) if name not in data}
    return {"data": data, "format": kind}


def _resolved(shape):
    return schema()["components"]["schemas"][shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape


def _example(name, shape):
    shape = _resolved(shape)
    if "enum" in shape:
        return shape["enum"][0]
    if shape.get("format") == "binary":
        content = write_archive(files_of(SHOP)) if name == "archive" else line(refund(7)).encode()
        return SimpleUploadedFile("upload", content)
    if shape.get("type") == "array":
        return [_example(name, shape.get("items", {}))]
    return {"string": "words", "integer": 1, "number": 1, "boolean": True}.get(shape.get("type"), {})


def everything_stored():
    """By table. A token's time of last use and a browser's session move by themselves."""
    return {
        model._meta.label: list(model.objects.order_by("pk").values())
        for model in apps.get_models()
        if model._meta.label not in ("workspaces.Token", "sessions.Session")
    }


def changed_since(before):
    return {table for table, rows in everything_stored().items() if rows != before[table]}


def furnish(shop, address):
    """Give a workspace one of most things, many named in markup. `address` is a server of the test's own.

    Returns the names of those that a URL calls by name.
    """
    hostile = [Message("user", f"Refund order 2 {MARKUP}"), *called(MARKUP, MARKUP), Message("assistant", MARKUP)]
    bless(shop, hostile, refund(1))
    metric, _ = graded_metric(shop, MARKUP)
    metric_criterion.pin(shop, "live", metric)
    trials.start(shop, metric.metric, metric.ops[metric.text].definition, Output("", "", "", MARKUP))
    edit = edits.submit_changes(shop, {SKILL: f"{SHOP[SKILL]}CHATTY {MARKUP}\n"}, title=MARKUP)
    drain()
    replay = edit.verdicts.get().replays.first()
    moved = [dict.fromkeys(["fact", "old", "new", "source"], MARKUP)]
    Drift.objects.create(version=replay.version, replay=replay, changes=moved, ruling=MARKUP, confidence=1)
    triggers.add(shop, "refunds", MARKUP)
    notifications.add(shop, f"{address}/hook")
    comments.add(shop, edit, MARKUP)
    prepared(shop)
    privacy.add(shop, "email")
    tokens.issue(Actor(members.set_role(shop, "ada", "reviewer")[0].user))
    invitations.invite(shop, "viewer")
    return {"op": metric.text}
