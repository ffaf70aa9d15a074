import pytest

from evolution import reverts
from judging import alarms
from judging.models import Alarm
from runtime import jobs
from skills import acting, edits
from skills.repositories import contents_of
from tests.evolution.rig import fresh, prepared
from tests.scenes import SHOP, SKILL, adding, bless_terse, drain, terse_model


def merged(access, changes):
    edit = edits.submit_changes(access, changes)
    drain()
    acting.approve(access, edit)
    drain()
    return edit


def merged_run(access, sentence):
    run = prepared(access)
    run.edit = merged(access, adding(sentence))
    run.save()
    return run


def raise_alarm(access, monkeypatch):
    """The job that looks for alarms finds the same one twice."""
    golden = bless_terse(access)
    alarm = Alarm.objects.create(workspace=access.workspace, golden=golden, before=1, after=0, edits=[1, 2])
    monkeypatch.setattr(alarms, "refresh", lambda workspace: [alarm])
    for _ in range(2):
        jobs.enqueue(access, alarms.KIND, {})
    drain()


@pytest.mark.parametrize(("sentence", "is_harmful"), [("FORGET it.", True), ("Be brief.", False)])
def test_a_merged_run_is_reverted_only_if_fresh_pairs_confirm_the_alarm(
    shop, model_for, monkeypatch, sentence, is_harmful
):
    monkeypatch.setattr(reverts, "MOST_PAIRS", 6)
    model_for(shop, terse_model)
    run = merged_run(shop, sentence)
    raise_alarm(shop, monkeypatch)

    [job] = shop.workspace.jobs.filter(kind=reverts.KIND)
    revert = fresh(run).revert
    assert (job.result["confirmed"], revert is not None) == (is_harmful, is_harmful)
    if revert:
        assert contents_of(shop.workspace, revert.commit).files[SKILL].data.decode() == SHOP[SKILL]
        assert revert.verdicts.exists()


def test_a_run_that_later_edits_have_built_on_is_left_to_a_person(shop, model_for, monkeypatch):
    model_for(shop, terse_model)
    run = merged_run(shop, "FORGET it.")
    merged(shop, adding("FORGET it, kindly."))
    raise_alarm(shop, monkeypatch)

    [job] = shop.workspace.jobs.filter(kind=reverts.KIND)
    assert f"the result of {run}" in job.error
    assert f"the same lines of {SKILL}" in job.error
    assert (job.children.count(), fresh(run).revert) == (0, None)
