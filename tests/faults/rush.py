"""A verdict, two merges and a run, each in a workspace of its own, all held in mid-flight for one fault to hit."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tests.faults import audit
from tests.faults.tenant import LESSON, Tenant
from tests.threads import until

SETTINGS = {"PAWL_LEASE_SECONDS": "3"}


class Rush:
    def __init__(self, stack, site, traps):
        self.traps = traps
        self.judging, self.merging = Tenant(stack, site), Tenant(stack, site)
        self.approving, self.running = Tenant(stack, site, goldens=0), Tenant(stack, site, goldens=0)

    @contextmanager
    def held(self, point, may_fail=None):
        """`point` is "before" or "after" main moves. On leaving, all must finish, or fail with the cause given."""
        with ThreadPoolExecutor(1) as reviewer, ExitStack() as self._traps, ExitStack() as self._models:
            caught = [self._traps.enter_context(self.traps.set(each, point)) for each in (self.merging, self.approving)]
            for model, word in ((self.judging.model, ""), (self.running.model, LESSON)):
                model.stall(word)
                self._models.callback(model.answering.set)
            self.running.provider.requests.clear()
            run = self.running.start_run()
            self.judged, merged, self.approved = (each.submit() for each in self.tenants[:3])
            assert self.approving.verdict(self.approved)["state"] == "held"
            self.approval = reviewer.submit(self.approving.approve, self.approved)
            for wait in caught:
                wait()
            until(lambda: self.judging.model.has_stalled.is_set() and self.running.model.has_stalled.is_set())
            assert self.merging.capture().is_success
            yield
        for tenant, edit in ((self.judging, self.judged), (self.merging, merged)):
            verdict = tenant.verdict(edit)
            has_failed = may_fail and may_fail in verdict["reason"]
            expected = ("WARN", "held") if has_failed else ("PASS", "merged")
            assert (verdict["decision"], verdict["state"]) == expected, verdict["reason"]
        if may_fail and may_fail in self.running.job(run["job"])["error"]:
            run = self.running.post(f"runs/{run['run']}/resume/")
        assert self.running.job(run["job"])["error"] == ""
        run = self.running.get(f"runs/{run['run']}/")
        assert (run["promoted"], run["locked"]["before"], run["locked"]["after"]) == (True, 0, 1)
        assert sum(_is_rollout(request.body) for request in self.running.provider.requests) <= run["rollouts"]
        assert self.problems() == []

    @property
    def tenants(self):
        return self.judging, self.merging, self.approving, self.running

    def release_models(self):
        self._models.close()

    def release_git(self):
        self._traps.close()

    def problems(self):
        return [f"{tenant.name}: {problem}" for tenant in self.tenants for problem in audit.problems(tenant)]

    def state_of_approved(self):
        return self.approving.get(f"edits/{self.approved['edit']}/")["state"]


def _is_rollout(body):
    return body["messages"][-1]["content"].startswith("Riddle")
