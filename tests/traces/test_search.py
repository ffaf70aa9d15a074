import json
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from frontend.trace_filters import TraceFilters, term_for
from runtime.chat import Message
from tests.scenes import add_traces, bless, called, refund
from traces import search, store, words
from traces.formats.recordings import Recording
from traces.models import Trace
from workspaces.access import Access
from workspaces.models import Workspace

PARCEL = [
    Message("system", "You are a hippopotamus."),
    Message("user", "My parcel arrived damaged, at the Café Müller."),
    *called("track", json.dumps({"note": "left\nbehind 東京都庁", "id": "3fa9e"}), code="ZX-81"),
    Message("assistant", "Sorry! It is what it is :-("),
]


@pytest.fixture
def bare(db):
    """A workspace with no repository, which searching does not need."""
    return Access(Workspace.objects.create(name="bare"))


def found(access, typed="", **filters):
    return list(store.find(access.workspace, search=typed, **filters).order_by("pk"))


def test_a_trace_is_found_by_any_word_in_it_but_the_system_prompts(bare):
    parcel, order = add_traces(bare, PARCEL, refund(7))
    add_traces(Access(Workspace.objects.create(name="other")), PARCEL)
    store.draft(bare.workspace, Recording(tuple(PARCEL)), Trace.Source.REPLAYED).save()
    hits = ["DAMAGE parcels", "cafe muller", "behind", "zx-81", "3fa9e", "東京", "庁", "parc*", '"arrived damaged"']
    for typed in [*hits, "the sorry", ":-(", "what it is", "track", '"parcel', "“My parcel”"]:
        assert found(bare, typed) == [parcel], typed
    for typed in ["hippopotamus", "parcel refund", '"damaged arrived"', "parc", "京東", "%", "parcel NEAR(a b)"]:
        assert found(bare, typed) == [], typed
    assert found(bare, " ") == [parcel, order]
    assert found(bare, tools=["refund_order", "get_order"]) == [order]
    assert found(bare, tools=["refund"]) == []
    excerpt = search.excerpts([parcel.pk, order.pk], "damage")
    assert [(each.before, each.found) for each in excerpt.values()] == [("My parcel arrived ", "damaged")]


def test_the_index_follows_a_trace_that_grows_or_goes(bare):
    trace = store.grow(bare.workspace, None, Recording((Message("user", "apple"),)))
    store.grow(bare.workspace, trace.pk, Recording((Message("user", "pear"),)))
    assert (found(bare, "apple"), found(bare, "pear")) == ([], [trace])
    pk = trace.pk
    trace.delete()
    Trace.objects.create(pk=pk, workspace=bare.workspace, source="imported", message_count=0, call_count=0, messages=[])
    assert found(bare, "pear") == []


def test_traces_from_before_there_was_an_index_are_found_once_it_is_prepared(shop):
    (parcel,) = add_traces(shop, PARCEL)
    Trace.objects.update(words=None)
    lost = "TRIGGER traces_search_update" if connection.vendor == "sqlite" else "INDEX traces_search"
    connection.cursor().execute(f"DROP {lost}")
    for _ in range(2):
        search.prepare("default")
        assert found(shop, "damaged") == [parcel]


def test_a_huge_trace_is_stored_and_found_by_what_was_said(bare):
    noise = " ".join(f"id{number:030}" for number in range(40_000))
    (trace,) = add_traces(bare, [Message("user", "Hello"), *called("dump", noise), Message("assistant", "Zeppelin")])
    assert found(bare, f"zeppelin id{7:030}") == [trace]
    assert found(bare, "zeppelin " + " " * words.QUERY_CHARACTERS + "unread") == [trace]


def test_any_text_is_a_query_and_a_trace_is_found_by_its_own(bare):
    signs = st.sampled_from([*"\"'*\\:=&|!()-^%_ \0\ud800", " AND ", " OR ", "tool:", "a=b ", "\\u00e9", "İ"])

    @settings(max_examples=60)
    @given(st.lists(signs | st.text(max_size=4), max_size=12).map("".join))
    def search_for(typed):
        (trace,) = add_traces(bare, [Message("user", f"needle {typed}")])
        list(TraceFilters({"q": typed}).traces(bare.workspace))
        search.excerpts([trace.pk], typed)
        if not words.read_query(f"needle {typed}").phrases:
            assert trace in found(bare, f"needle {typed}")

    search_for()
    assert not TraceFilters({"q": "a=b tool:c " * 50}).traces(bare.workspace)


def test_filters_work_alike_in_the_box_and_over_rest(shop, api_of):
    metadata = {"team name": 'the "A" team', "reward": 1}
    (parcel,), _ = store.add_new(shop.workspace, [Recording(tuple(PARCEL), metadata=metadata)])
    order = bless(shop, refund(1))[0].trace
    Trace.objects.filter(pk=order.pk).update(created_at=timezone.now() - timedelta(days=3))
    api, yesterday = api_of(shop.actor.user), str(timezone.now().date() - timedelta(days=1))
    cases = [
        ({"q": " ".join(map(term_for, parcel.tags.all()))}, {"where": 'team name=the "A" team'}, [parcel]),
        ({"q": "tool:track sorry"}, {"tool": "track", "search": "sorry"}, [parcel]),
        ({"blessed": "yes"}, {"blessed": "true"}, [order]),
        ({"blessed": "no"}, {"blessed": "false"}, [parcel]),
        *(({side: yesterday}, {side: yesterday}, [trace]) for side, trace in (("since", parcel), ("until", order))),
        ({"source": "captured"}, {"source": "captured"}, []),
        ({"since": "soon"}, {}, [parcel, order]),
    ]
    for box, rest, expected in cases:
        assert list(TraceFilters(box).traces(shop.workspace).order_by("pk")) == expected, box
        rows = api.get("/api/v1/workspaces/shop/traces/", rest).json()["results"]
        assert [row["id"] for row in rows] == [trace.pk for trace in expected], rest
    assert api.get("/api/v1/workspaces/shop/traces/", {"tool": ["x"] * (store.FILTERS + 1)}).status_code == 400
    blessed = api.post("/api/v1/workspaces/shop/goldens/", {"tool": ["track"]}).json()["goldens"]
    assert [golden["trace"] for golden in blessed] == [parcel.pk]
