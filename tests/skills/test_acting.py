import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from judging import review
from runtime.jobs.scheduler import swept
from runtime.models import Job
from skills import acting, edits
from skills.merging import MergeConflict
from skills.models import Edit
from skills.repositories import commit_of, contents_of, repository_of
from skills.repository import MAIN, Repository
from tests.scenes import SHOP, SKILL, adding, files_of, judged
from workspaces.errors import Conflict, Forbidden

BEFORE, AFTER = files_of(SHOP), files_of({**SHOP, **adding("Be brief.")})


class Crash(BaseException):
    pass


def crash(*_):
    raise Crash


@pytest.fixture
def held(shop):
    return judged(shop, adding("Be brief.")).edit


def files_at(access, ref=MAIN):
    return contents_of(access.workspace, commit_of(access.workspace, ref)).files


def subjects(access, ref=MAIN):
    return [commit.subject.partition(":")[0] for commit in repository_of(access.workspace).log(ref)]


def test_a_merge_its_undoing_and_the_undoing_of_that_are_commits_on_main(shop):
    edit = edits.submit_changes(shop, adding("Be brief."))
    acting.merge(edit, "Fine.", onto=edit.base)
    assert files_at(shop) == AFTER
    assert repository_of(shop.workspace).is_ancestor(edit.commit, MAIN)
    acting.undo(shop, edit)
    assert (edit.state, files_at(shop)) == ("undone", BEFORE)
    acting.undo(shop, edit)
    assert (edit.state, files_at(shop)) == ("merged", AFTER)
    assert subjects(shop) == ["Undo edit 1", "Undo edit 1", "Merge edit 1", "Create shop"]


def test_undoing_a_revert_or_a_rejection_returns_the_edit_to_the_queue(shop):
    edit = edits.submit_changes(shop, adding("Be brief."))
    for turn_down in (lambda: acting.revert(edit, "Bad."), lambda: acting.reject(shop, edit)):
        turn_down()
        assert files_at(shop, edit.ref) == BEFORE
        acting.undo(shop, edit)
        assert (edit.state, files_at(shop, edit.ref)) == ("held", AFTER)
    assert subjects(shop, edit.ref)[:4] == ["Undo edit 1", "Reject edit 1", "Undo edit 1", "Revert edit 1"]
    assert subjects(shop) == ["Create shop"]


def test_undoing_an_approval_keeps_what_was_merged_since(shop, held):
    acting.approve(shop, held)
    acting.approve(shop, judged(shop, {"memory/notes.md": "Later"}).edit)
    acting.undo(shop, held)
    assert files_at(shop) == files_of({**SHOP, "memory/notes.md": "Later"})
    assert subjects(shop, held.ref)[0] == "Hold edit 1"


def test_an_undo_that_conflicts_with_later_work_changes_nothing(shop, held):
    acting.approve(shop, held)
    acting.approve(shop, judged(shop, adding("Be very brief.")).edit)
    main = commit_of(shop.workspace)
    with pytest.raises(MergeConflict, match=SKILL):
        acting.undo(shop, held)
    assert (held.state, commit_of(shop.workspace)) == ("merged", main)


def test_a_reviewer_cannot_get_round_protection_by_undoing_the_block(shop, join):
    reviewer = join(shop, "reviewer")
    edit = judged(reviewer, {"eval/notes.md": "Mine"}).edit
    acting.undo(reviewer, edit)
    with pytest.raises(Forbidden, match="protected"):
        acting.approve(reviewer, edit)
    assert files_at(shop) == BEFORE


def test_an_agents_token_cannot_rule_on_an_edit(shop, held, api_of, root):
    api = api_of(root, purpose="agent")
    statuses = {api.post(f"/api/v1/workspaces/shop/edits/1/{verb}/").status_code for verb in review.ACTIONS}
    assert statuses == {403}


def test_two_approvals_at_once_merge_once(shop, held):
    together = threading.Barrier(2)

    def approve(_):
        edit = Edit.objects.get(pk=held.pk)
        together.wait()
        try:
            acting.approve(shop, edit)
        except Conflict:
            return "too late"
        finally:
            connection.close()
        return "merged"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(approve, range(2))) == ["merged", "too late"]
    assert subjects(shop) == ["Approve edit 1", "Create shop"]


@pytest.mark.parametrize(
    ("step", "state", "files"),
    [((Repository, "move"), "held", BEFORE), ((acting, "_finish"), "merged", AFTER)],
    ids=["before the ref moved", "after the ref moved"],
)
def test_the_sweep_settles_an_action_that_a_crash_cut_short(shop, held, monkeypatch, step, state, files):
    with monkeypatch.context() as patch:
        patch.setattr(*step, crash)
        with pytest.raises(Crash):
            acting.approve(shop, held)
    swept.send(Job)
    held.refresh_from_db()
    assert (held.state, files_at(shop)) == (state, files)
    assert not held.actions.filter(done=False)


def test_a_merge_that_the_sweep_finishes_supersedes_what_it_holds(shop, held, monkeypatch):
    again = judged(shop, adding("Be brief.")).edit
    with monkeypatch.context() as patch:
        patch.setattr(acting, "_finish", crash)
        with pytest.raises(Crash):
            acting.approve(shop, again)
    swept.send(Job)
    assert list(shop.workspace.edits.order_by("pk").values_list("state", flat=True)) == ["superseded", "merged"]
