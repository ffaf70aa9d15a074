"""Every REST route, found from the URLconf, so that a new one is held to the same rules with no edit here.

Only what widens someone's rights is listed by name.
"""

from base64 import b64encode

import pytest
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema
from rest_framework.test import APIClient

from tests.scenes import shop_model
from tests.walking import (
    API,
    PARAMETER,
    body_shape,
    changed_since,
    everything_stored,
    filled,
    furnish,
    good_request,
    operations,
    schema,
)
from workspaces import limits, members
from workspaces.models import User

IN_WORKSPACE = f"{API}workspaces/<name>/"
CAPTURING = {
    "post imports/",
    "post otlp/v1/traces",
    "post sightings/",
    "post folders/",
    "put traces/<int:id>/files/",
    "get local-tasks/",
    "post local-tasks/",
    "post local-tasks/<key>/end/",
    "post /capture/<name>/v1/traces",
    "post /capture/<name>/mcp",
    "get /capture/<name>/tools",
    "post /capture/<name>/tools/<tool>",
}
WRITING = ("post", "put", "patch", "delete")
DECISIVE = ("Golden", "Action", "Setting", "Budget", "Label", "Member", "Invitation", "User")


def name_of(method, route):
    return f"{method} {route.removeprefix(IN_WORKSPACE).removeprefix(API)}"


def of_workspace(route):
    return "<name>" in route


@pytest.fixture
def ask(django_db_reset_sequences, shop, model_for, monkeypatch):
    """Sends a request to a route, with parameters that name things that exist."""
    monkeypatch.setattr(limits, "STRANGER_RATE", 10**6)
    names = furnish(shop, model_for(shop, shop_model).url)

    def ask(api, method, route, values=None, query="", **fields):
        body = {} if method == "get" else good_request(method, route, **fields)
        return getattr(api, method)(filled(route, **names | (values or {})) + query, **body)

    return ask


def walk(ask, api, only=bool, methods=("get", *WRITING), **options):
    """The answer of every route."""
    answers = {
        name_of(method, route): ask(api, method, route, **options)
        for method, route, _ in operations()
        if only(route) and method in methods
    }
    assert len(answers) > 10
    for name, answer in answers.items():
        if answer.status_code >= 400 and "/capture/" not in name:
            assert set(answer.json()) == {"error"}, name
            assert all(answer.json()["error"][key] for key in ("code", "message")), name
    return answers


def other_than(answers, *expected):
    return {name: answer.status_code for name, answer in answers.items() if answer.status_code not in expected}


def test_a_stranger_or_an_outsider_finds_nothing_and_changes_nothing(ask, api_of, make_workspace, root):
    signed_in = APIClient()
    signed_in.force_login(root)
    members.set_role(make_workspace(name="bank"), "outsider", "admin")
    outsiders = [api_of(User.objects.get(username="outsider")), api_of(root, workspace="bank")]
    before = everything_stored()
    assert other_than(walk(ask, signed_in), 401) == {}
    assert other_than(walk(ask, outsiders[0], of_workspace), 404) == {}
    for api in outsiders:
        assert api.get(f"{API}workspaces/shop/").status_code == 404
        assert [row["name"] for row in api.get(f"{API}workspaces/").json()["results"]] == ["bank"]
    assert changed_since(before) == set()

    # Beyond workspaces they may make things of their own, but learn nothing of the shop and take nothing from it.
    for api in outsiders:
        answers = walk(ask, api, lambda route: not of_workspace(route))
        assert [name for name, answer in answers.items() if b"shop" in answer.getvalue()] == []
        assert [name for name in other_than(answers, 403, 404) if "<int:" in name] == []
    after = everything_stored()
    assert [table for table, rows in before.items() if after[table][: len(rows)] != rows] == []

    # Nor does an id lead out of the workspace in the URL, even for someone who may see both.
    elsewhere = walk(ask, api_of(root), lambda route: of_workspace(route) and "<int:" in route, values={"name": "bank"})
    assert other_than(elsewhere, 404, 400) == {}


def test_a_viewer_or_a_read_token_reads_and_changes_nothing(ask, api_of, shop, join, root):
    viewer, reader = api_of(join(shop, "viewer").actor.user), api_of(root, purpose="read")
    reading = {
        name_of(method, route)
        for method, route, view in operations()
        if method.upper() in getattr(view, "reading_methods", ["GET"])
    }
    before = everything_stored()
    answers = walk(ask, viewer, of_workspace)
    assert set(other_than(answers, 403)) <= reading
    assert other_than(answers, 200, 400, 403, 404, 409) == {}
    assert {answers[f"get {route}"].status_code for route in ("traces/<int:id>/", "edits/<int:number>/")} == {200}
    assert {answers[f"get {route}"].status_code for route in ("audit/", "invitations/")} == {403}
    assert set(other_than(walk(ask, reader, methods=WRITING), 403)) <= reading
    assert changed_since(before) == set()


def test_a_capture_token_only_adds_traces_and_an_agents_token_never_rules_or_administers(ask, api_of, root):
    before = everything_stored()
    assert set(other_than(walk(ask, api_of(root, purpose="capture")), 403)) == CAPTURING
    answers = walk(ask, api_of(root, purpose="agent"), methods=WRITING)
    assert answers["post edits/"].status_code == 202
    assert [name for name in other_than(answers, 403) if name.startswith(("delete ", "patch "))] == []
    changed = changed_since(before)
    assert "skills.Edit" in changed
    assert [table for table in changed if any(word in table for word in DECISIVE)] == []


def test_only_an_instance_admin_gets_an_address_past_any_route(ask, api_of, shop, join, model_for):
    api, address = api_of(join(shop, "admin").actor.user), f"{model_for(shop, 'Hi', role='audit').url}/new"
    answers = {}
    for method, route, _ in operations():
        fields = body_shape(method, route)[1].get("properties", {})
        if given := {name: address for name in fields if name.endswith(("url", "address")) or name == "target"}:
            answers[name_of(method, route)] = ask(api, method, route, **given)
    assert other_than(answers, 400, 403, 404) == {}
    assert len(answers) - len(other_than(answers, 403)) >= 7
    bedrock = {"provider": "bedrock", "base_url": ""}
    for region, status in (("s3-us-west-2", 403), ("us-gov-west-1", 200)):
        assert ask(api, "put", f"{IN_WORKSPACE}models/<role>/", region=region, **bedrock).status_code == status


def test_odd_parameters_and_queries_break_no_route(ask, api_of, root):
    api = api_of(root)
    cursors = [b64encode(text).decode() for text in (b"p=abc", b"p=%00", b"p=" + b"9" * 40, b"o=-1")]
    queries = [f"cursor={cursor}" for cursor in cursors]
    queries += [f"limit={text}&after={text}&commit={text}&path={text}" for text in ("-1", "%00", "9" * 40)]
    for method, route, _ in operations():
        for parameter in PARAMETER.findall(route) if route.startswith(API) else []:
            if parameter == "name" and route != IN_WORKSPACE:  # Every route opens its workspace in the same way.
                continue
            for text in [2**63] if f"<int:{parameter}>" in route else ["a%00b", "%FF", "x" * 5000]:
                response = ask(api, method, route, {parameter: text})
                assert response.status_code in (400, 404), (method, route, str(text)[:9])
                assert response.json()["error"]["message"]
        described = schema()["paths"].get(PARAMETER.sub(r"{\1}", route), {}).get(method, {})
        if method == "get" and any(each["in"] == "query" for each in described.get("parameters", [])):
            for query in queries:
                assert ask(api, method, route, query=f"?{query}").status_code in (200, 400, 404), (route, query)


@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        (b"[" * 101 + b"]" * 101, 400, "nested deeper than 100"),
        (b"[" * 100_000, 400, "nested deeper than 100"),
        (b'{"label": }', 400, "not valid JSON"),
        (b"\xff\xfe\xfd", 400, "not valid JSON"),
        (b'{"days": ' + b"9" * 5000 + b"}", 400, "not valid JSON"),
        (b"[]", 400, "Expected a dictionary"),
        (b"null", 400, "No data"),
        (b'{"label": "a\\u0000"}', 400, "label: "),
        (b'{"purpose": "\\ud800"}', 400, "purpose: "),
        (b" " * (limits.JSON_BODY_BYTES + 1), 413, "16 MiB"),
    ],
    ids=lambda value: repr(value[:14]) if isinstance(value, bytes) else None,
)
def test_a_bad_body_is_refused_with_its_cause(api_of, root, body, status, says):
    response = api_of(root).post(f"{API}tokens/", body, content_type="application/json")
    assert response.status_code == status
    assert says in response.json()["error"]["message"]


def test_errors_from_outside_a_view_have_the_same_shape(api_of, root, monkeypatch):
    api = api_of(root)
    api.raise_request_exception = False
    monkeypatch.setattr(members, "new_sign_in_path", lambda *_, **__: 1 / 0)
    answers = [
        api.get(f"{API}nowhere/"),
        api.put(f"{API}tokens/"),
        api.post(f"{API}tokens/", "a", content_type="text/plain"),
        api.get(f"{API}tokens/", HTTP_HOST="elsewhere.invalid"),
        api.post(f"{API}sign-in-links/", {}),
    ]
    assert [(answer.status_code, answer.json()["error"]["code"]) for answer in answers] == [
        (404, "not_found"),
        (405, "method_not_allowed"),
        (415, "unsupported_media_type"),
        (400, "invalid"),
        (500, "internal"),
    ]


def test_pages_of_a_list_neither_skip_nor_repeat_while_it_grows(api_of, shop, root):
    for number in range(5):
        shop.audit("note", str(number))
    api, url, seen = api_of(root), f"{API}workspaces/shop/audit/?limit=2", []
    while url:
        page = api.get(url).json()
        seen += [entry["detail"] for entry in page["results"]]
        shop.audit("note", "late")
        url = page["next"]
    assert seen == ["4", "3", "2", "1", "0", "shop"]


def test_the_schema_is_valid_and_describes_every_route_without_a_warning():
    GENERATOR_STATS.reset()
    schema.cache_clear()
    document = schema()
    assert [*GENERATOR_STATS._warn_cache, *GENERATOR_STATS._error_cache] == []
    validate_schema(document)
    described = {(method, path) for path, methods in document["paths"].items() for method in methods}
    described_routes = [(method, route) for method, route, _ in operations() if route.startswith(API)]
    assert described == {(method, PARAMETER.sub(r"{\1}", route)) for method, route in described_routes}
