import pytest

from evolution.kit import Kit, Setting
from runtime import jobs
from runtime.jobs import lifecycle
from skills import snapshots
from skills.files import File
from skills.repositories import contents_of, create_workspace
from tests.scenes import SHOP
from tests.traces.shell import conftest as shell
from workspaces.access import Actor

sandboxed = shell.sandboxed


def as_files(contents):
    return {path: File(data.encode() if isinstance(data, str) else data) for path, data in dict(contents).items()}


class Bench:
    """A workspace whose model gives `answer`, for trying scorers in."""

    def __init__(self, access):
        self.access, self.main, self.answer, self.asked = access, contents_of(access.workspace), "", []
        self.setting = Setting(access.workspace, self.main)
        self.context = jobs.Context(lifecycle.claim(jobs.enqueue(access, "test_model", {}).pk), 300)

    def model(self, request):
        self.asked.append(request.messages[-1].text)
        return self.answer(request) if callable(self.answer) else self.answer

    def kit_for(self, changes=(), metric=None):
        snapshot = snapshots.store(self.access.workspace, {**self.main.files, **as_files(changes)})
        self.kit = Kit(self.context, self.main, snapshot, metric)
        return self.kit

    def score(self, scorer, task, answer="", changes=()):
        self.answer = answer
        return scorer.grade(task, scorer.attempt(task, self.kit_for(changes)))


@pytest.fixture
def bench_of(root, model_for):
    def bench_of(files=()):
        bench = Bench(create_workspace(Actor(root), "shop", as_files(SHOP | dict(files))))
        model_for(bench.access, bench.model)
        return bench

    return bench_of
