"""One `pawl serve`, killed and starved of space while it works."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.faults import audit
from tests.faults.rush import SETTINGS
from tests.faults.small_disk import SiteOnSmallDisk
from tests.faults.tenant import Tenant, eventually
from tests.processes import children_of, have_ended
from tests.threads import until
from workspaces.outages import NO_SPACE


@pytest.fixture(scope="module")
def site(stack, traps, tmp_path_factory):
    return stack.enter_context(SiteOnSmallDisk(stack, tmp_path_factory.mktemp("home"), SETTINGS | {"PATH": traps.path}))


def kill(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    until(lambda: have_ended(pids))


def workers_of(site):
    """Its other child is the `git` of the approval."""
    return [pid for pid in children_of(site.process.pid) if "\0worker\0" in Path(f"/proc/{pid}/cmdline").read_text()]


def test_killed_workers_are_replaced_and_their_work_is_finished(site, rush):
    with rush.held("after"):
        kill(workers_of(site))
    assert rush.approval.result() == 200
    assert "Its worker died; cost estimated." in [call["error"] for call in rush.judging.rows("ledger/")]


def test_a_killed_server_finishes_its_work_and_an_approval_that_died_with_it_can_be_given_again(site, rush):
    with rush.held("before"):
        workers = workers_of(site)
        [approving] = set(children_of(site.process.pid)) - set(workers)
        kill([site.process.pid, approving, *children_of(approving)])
        site.stop()
        site.start()
    assert (rush.approval.result(), rush.state_of_approved()) == (None, "held")
    assert rush.approving.approve(rush.approved) == 200
    assert audit.problems(rush.approving) == []
    until(lambda: have_ended(workers))


def test_a_full_disk_is_named_and_costs_nothing_that_was_acknowledged(site, rush):
    http = rush.judging.http
    with site.full(but=2**20):
        refusal = http.post("imports/", files={"files": b"{}\n" * 2**19})
        assert (refusal.status_code, refusal.json()["error"]["message"]) == (503, NO_SPACE)
        assert not list(site.home.glob("storage/uploads/*"))

    with rush.held("before", may_fail=NO_SPACE), site.full():
        refusal = http.post("edits/", json={"changes": {"memory/refused.md": "There is no room."}})
        assert (refusal.status_code, refusal.json()["error"]["message"]) == (503, NO_SPACE)
        assert rush.merging.capture().is_success
        rush.release_git()
        rush.release_models()
        assert rush.approval.result() == 503
        assert eventually(lambda: rush.judging.get("edits/"))
    assert rush.approving.approve(rush.approved) == 200
    assert audit.problems(rush.approving) == []


def test_the_audit_finds_a_lost_edit_and_a_main_that_the_database_does_not_know(stack, site):
    tenant = Tenant(stack, site, goldens=0)
    edit = tenant.submit()
    tenant.verdict(edit)
    tenant.edits[2] = edit
    (tenant.repository / audit.MAIN).write_text(edit["commit"])
    assert audit.problems(tenant) == [
        "lost: edit 2",
        "disagreeing: the commits on refs/heads/main are not those of its actions",
        "disagreeing: main does not hold just what the merged edits changed",
    ]
