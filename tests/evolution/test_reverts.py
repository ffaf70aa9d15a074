import pytest

from evolution import reverts
from judging.models import Alarm
from skills import acting, edits
from skills.repositories import contents_of
from tests.evolution.rig import fresh, prepared
from tests.scenes import SHOP, SKILL, adding, bless_terse, drain, terse_model


@pytest.mark.parametrize(("sentence", "is_harmful"), [("FORGET it.", True), ("Be brief.", False)])
def test_a_merged_run_is_reverted_only_if_fresh_pairs_confirm_the_alarm(
    shop, model_for, monkeypatch, sentence, is_harmful
):
    monkeypatch.setattr(reverts, "MOST_PAIRS", 6)
    model_for(shop, terse_model)
    run = prepared(shop)
    run.edit = edits.submit_changes(shop, adding(sentence))
    run.save()
    drain()
    acting.approve(shop, run.edit)
    drain()
    golden = bless_terse(shop)
    Alarm.objects.create(workspace=shop.workspace, golden=golden, before=1, after=0, edits=[run.edit.number, 2])

    for _ in range(2):
        reverts.look_into_alarms(shop.workspace)
    drain()

    [job] = shop.workspace.jobs.filter(kind=reverts.KIND)
    revert = fresh(run).revert
    assert (job.result["confirmed"], revert is not None) == (is_harmful, is_harmful)
    if revert:
        assert contents_of(shop.workspace, revert.commit).files[SKILL].data.decode() == SHOP[SKILL]
        assert revert.verdicts.exists()
