from judging import suggesting
from runtime.chat import Message
from skills.repositories import contents_of
from tests.scenes import SHOP, add_traces, bless, called, refund

GIFTS = {"skills/gifts/SKILL.md": "---\nname: gifts\ndescription: Wrap a gift.\n---\nWrap it.\n"}


def doing(request, *tools, result="ok"):
    calls = [message for tool in tools for message in called(tool, result)]
    return [Message("user", request), *calls, Message("assistant", "Done.")]


def test_each_suggestion_adds_the_most_that_is_still_uncovered(make_workspace, api_of, monkeypatch):
    shop = make_workspace(SHOP | GIFTS)
    bless(shop, refund(1))
    deleting, _, gift, *_ = add_traces(
        shop,
        doing("Refund it, and forget it.", "delete_order"),
        doing("Refund it, and tell me.", "notify", "notify"),
        doing("Wrap a gift.", "wrap", "notify"),
        doing("Wrap a gift twice.", "wrap", "wrap", "notify"),
        doing("Refund it, if you can.", "pay", result="Error: no"),
        refund(2),
    )
    rows = api_of(shop.actor.user).get("/api/v1/workspaces/shop/suggestions/").json()
    assert [(row["trace"], row["reason"]) for row in rows] == [
        (gift.pk, "It uses the skill gifts; it has write effects; it calls notify and wrap. No golden does yet."),
        (deleting.pk, "It has destructive effects; it calls delete_order. No golden does yet."),
    ]

    monkeypatch.setattr(suggesting, "NEWEST", 1)
    older = suggesting.suggest(shop.workspace, contents_of(shop.workspace))
    assert [each.trace for each in older] == [gift, deleting]
    bless(shop, gift.conversation, deleting.conversation)
    assert suggesting.suggest(shop.workspace, contents_of(shop.workspace)) == []
