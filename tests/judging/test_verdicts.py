from skills import edits
from skills.repositories import contents_of
from tests.scenes import SHOP, SKILL, bless, drain, refund, shop_model


def test_a_harmless_edit_is_merged(shop, model_for):
    model_for(shop, shop_model)
    bless(shop, refund(1), refund(2))
    edit = edits.submit_changes(shop, {SKILL: SHOP[SKILL] + "Be brief.\n"})
    drain()
    assert edit.verdicts.latest().decision == "PASS"
    assert "Be brief." in contents_of(shop.workspace).text(SKILL)
