import pytest

from evolution import lifecycle
from evolution.strategies.contract import Capsule
from judging import damage
from skills.contents import Contents
from tests.evolution.strategies.briefs import files_of, skill


def capsule(task, score, skills):
    return Capsule(str(task), "", "", score, skills=skills)


def test_lift_is_paired_by_task_so_a_good_skill_on_hard_tasks_is_not_blamed():
    capsules = [
        *(capsule(task, 0, ()) for task in range(10)),
        *(capsule(task, 1, ()) for task in range(10, 90)),
        *(capsule(task, task < 3, ("hard",)) for task in range(10)),
        capsule("never tried bare", 1, ("new",)),
        capsule(0, 1, None),
    ]

    hard, new = lifecycle.standings(capsules).values()

    assert (hard.uses, hard.pass_rate, hard.lift.tasks) == (10, 0.3, 10)
    assert hard.lift.mean == pytest.approx(0.3)
    assert (new.uses, new.lift) == (1, None)


@pytest.mark.parametrize(
    ("tasks", "lost", "harms"), [(5, 5, False), (20, 3, False), (20, 12, True), (100, 5, False), (100, 11, True)]
)
def test_harm_needs_many_uses_or_a_clear_loss(tasks, lost, harms):
    bare = [capsule(task, 1, ()) for task in range(tasks)]
    used = [capsule(task, task >= lost, ("a",)) for task in range(tasks)]

    assert lifecycle.standings(bare + used)["a"].does_harm(100) == harms


@pytest.mark.parametrize("body", ["Run scripts/sum.py, and then check every figure twice. " * 20, "Be very brief."])
def test_retiring_hides_a_skill_from_agents_does_no_damage_and_can_be_undone(body):
    before = Contents(files_of(skill("sums", "Adding.", body) | {"skills/sums/scripts/sum.py": "x = 1\n"}))

    after = Contents(lifecycle.retire(before.files, before.skills[0]))
    revived = Contents(lifecycle.revive(after.files, *lifecycle.retired(after.files)))

    assert after.skills == Contents(lifecycle.without_skills(before)).skills == []
    assert damage.inspect(before.files, after.files) == damage.inspect(after.files, revived.files) == []
    assert revived.files == before.files
    history = [(Contents({}), before), (before, after), (after, revived)]
    assert [event.event for pair in history for event in lifecycle.events_between(*pair)] == [
        "born",
        "retired",
        "revived",
    ]
