import pytest

from runtime.chat import Message
from tests.scenes import add_traces, bless, called, calling, drain, refund, shop_model
from traces import conversation, goldens, recording
from traces.conversation import Call
from workspaces.errors import Forbidden, Invalid

CONTAINS = {"kind": "contains", "value": "refunded"}
MISSED_READ = [calling("get_order", order=1), Call("get_order", {}, "Error", True, "missed").as_result("c1")]


def around(messages):
    return [Message("user", "Refund order 1."), *messages, Message("assistant", "Done.")]


def recorded(access, text, **options):
    job = recording.start(access, text, **options)
    drain()
    job.refresh_from_db()
    return job


def test_blessing_derives_the_effects_and_the_cassette(shop, api_of, root):
    (golden,) = bless(shop, refund(1))
    shown = api_of(root).get(f"/api/v1/workspaces/shop/goldens/{golden.pk}/").json()
    assert [(effect["name"], effect["detail"]) for effect in shown["effects"]] == [("refund_order", {"order": 1})]
    assert [call["result"] for call in shown["cassette"]] == ['{"total": 20}', "ok"]
    assert shown["warnings"] == []


@pytest.mark.parametrize(
    ("messages", "warning"),
    [
        (called("refund_order", "Error: too late", order=1), "refund_order(order=1) failed"),
        ([calling("refund_order", order=1)], "has no recorded result"),
        (MISSED_READ, "worked without it"),
    ],
)
def test_blessing_warns_of_calls_that_went_wrong(shop, messages, warning):
    (golden,) = bless(shop, around([*called("get_order", "Error: busy"), *messages]))
    (found,) = golden.version.warnings
    assert warning in found


def test_a_trace_that_fails_its_own_criterion_is_refused_and_the_rest_are_blessed(shop):
    good, bad = add_traces(shop, refund(1), around([]))
    blessing = goldens.bless(shop, shop.workspace.traces.all(), goldens.Rules.read([CONTAINS]))
    assert [golden.trace for golden in blessing.goldens] == [good]
    assert [trace for trace, _ in blessing.refused] == [bad]


def test_blessing_again_changes_nothing_and_does_not_swallow_new_criteria(shop):
    (golden,) = bless(shop, refund(1))
    assert bless(shop, refund(1)) == []
    with pytest.raises(Invalid, match=f"already golden {golden.pk}"):
        bless(shop, refund(1), criteria=[CONTAINS])
    assert golden.versions.count() == 1


def test_new_rules_make_a_new_version_and_a_new_name_does_not(shop, api_of, root):
    (golden,) = bless(shop, refund(1))
    api, url = api_of(root), f"/api/v1/workspaces/shop/goldens/{golden.pk}/"
    assert api.patch(url, {"criteria": [CONTAINS]}).json()["version"] == 2
    renamed = api.patch(url, {"name": "Plain refund"}).json()
    assert (renamed["version"], renamed["name"], len(renamed["criteria"])) == (2, "Plain refund", 1)
    assert api.patch(url, {"criteria": [{"kind": "equals", "value": "No."}]}).status_code == 400
    assert golden.versions.get(number=1).criteria == []
    assert goldens.current_versions(shop.workspace).get().number == 2


def test_a_retired_golden_judges_nothing_until_it_is_blessed_again(shop):
    (golden,) = bless(shop, refund(1))
    goldens.revise(shop, golden, retired=True)
    assert not goldens.current_versions(shop.workspace)
    assert bless(shop, refund(1)) == [golden]
    assert goldens.current_versions(shop.workspace).count() == 1


def test_a_viewer_cannot_bless(shop, join):
    with pytest.raises(Forbidden):
        bless(join(shop, "viewer"), refund(1))


def test_another_workspaces_trace_cannot_be_blessed(shop, make_workspace, api_of, root):
    (foreign,) = add_traces(make_workspace(name="other"), refund(1))
    response = api_of(root).post("/api/v1/workspaces/shop/goldens/", {"traces": [foreign.pk]})
    assert response.status_code == 404


def test_a_recording_is_served_real_results_from_any_golden(shop, model_for):
    model_for(shop, shop_model)
    bless(shop, refund(1), around(MISSED_READ))
    result = recorded(shop, "Refund order 1 now.", bless=True).result
    trace = shop.workspace.goldens.get(pk=result["golden"]).trace
    assert [call.result for call in conversation.calls_in(trace.conversation)] == ['{"total": 20}', "ok"]


def test_a_recorded_write_that_no_golden_holds_is_never_carried_out(shop, model_for):
    model_for(shop, shop_model)
    assert "never carried out" in recorded(shop, "Refund order 9.", bless=True).result["warnings"][-1]


def test_recording_with_no_model_names_the_remedy_and_stores_nothing(shop):
    assert "PAWL_MODEL" in recorded(shop, "Refund order 1.").error
    assert not shop.workspace.traces.exists()
