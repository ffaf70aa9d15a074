import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evolution import strategies
from evolution.guarding import guard
from evolution.strategies.contract import Capsule, Past
from evolution.strategies.exemplar.mining import Corpus
from evolution.strategies.exemplar.sheet import HEADING, Page, Sheet
from evolution.task import Task
from judging import damage
from runtime.chat import Message
from skills.contents import Contents
from tests.evolution.strategies.briefs import brief_of, files_of, skill, text_of
from traces.agents.briefing import brief
from workspaces.errors import Invalid

EXEMPLAR = strategies.load("exemplar", {})
SORTER = skill("sorter", "Sorting.", "Say which queue it belongs in.\n\nMessage:")


def tickets(labels, each, seed=0):
    """Each label has three words of its own, and a ticket has one of them among words that all share."""
    dice, filler = Random(seed), ["hello", "today", "thanks", "urgent", "again", "team"]
    return [
        Task(f"{label}.{number}", " ".join([*dice.sample(filler, 2), f"w{label}x{number % 3}"]), f"Q{label}")
        for label in range(labels)
        for number in range(each)
    ]


def reader(prompt, text):
    """It finds the task's rarest word in the prompt, and says the next label after it."""
    found = re.search(rf"{text.split()[-1]}\b.*?(Q\d+)", prompt, re.DOTALL)
    return found[1] if found else "Q0" * ("Q0" in prompt)


def search(texts, tasks, solve, generations=12, **fields):
    """Keeps a proposal if it does better on the training tasks. Returns the last one kept, and the history."""
    files, past, memory = files_of(texts), [], {}
    for generation in range(1, generations + 1):
        wrong = failures(files, tasks, solve)
        shown = Random(generation).sample(wrong, min(4, len(wrong)))
        given = brief_of(files, shown, examples=tasks, past=list(past), memory=memory, generation=generation, **fields)
        if not wrong or not (proposal := EXEMPLAR.propose(given, None)):
            break
        assert guard(files, proposal.files, given.manifest, given.skill_characters).files == proposal.files
        kept = len(failures(proposal.files, tasks, solve)) < len(wrong)
        past.append(Past(generation, proposal.summary, "", kept, ""))
        files, memory = proposal.files if kept else files, proposal.memory
    assert damage.inspect(files_of(texts), files) == []
    return files, past


def failures(files, tasks, solve):
    contents = Contents(files)
    said = {task.id: solve(brief(contents, [Message("user", task.input)]).prompt, task.input) for task in tasks}
    return [Capsule(task.id, task.input, said[task.id], 0) for task in tasks if said[task.id] != task.target]


def test_it_lists_the_labels_first_and_keeps_the_skills_last_cue_last():
    proposal = EXEMPLAR.propose(brief_of(SORTER, examples=tickets(3, 4)), None)

    assert proposal.summary == "Add 3 labels"
    assert text_of(proposal, *SORTER).endswith("one of these labels:\n- Q0\n- Q1\n- Q2\n\nMessage:\n")


@pytest.mark.parametrize(("labels", "generations"), [(5, 2), (60, 4)])
def test_labels_that_mean_nothing_are_learned_in_a_few_generations(labels, generations):
    files, _ = search(SORTER, tickets(labels, 6), reader, generations)

    assert failures(files, tickets(labels, 3, seed=1), reader) == []


def test_an_agent_that_mostly_passes_gets_rules_only_for_the_labels_that_it_misses():
    tasks = tickets(4, 6)
    listed = EXEMPLAR.propose(brief_of(SORTER, examples=tasks), None).files
    capsules = [Capsule(task.id, task.input, "Q0", task.target != "Q2") for task in tasks]

    proposal = EXEMPLAR.propose(brief_of(listed, capsules[12:13], examples=tasks, capsules=capsules), None)

    assert Page.read(text_of(proposal, *SORTER)).sheet.rules == {"Q2": ("w2x0", "w2x1", "w2x2")}


def test_it_finds_what_fits_a_model_that_reads_little_and_what_fits_the_cap():
    def tiny(prompt, text):
        return reader(prompt, text) if len(prompt) < 500 else ""

    tasks = tickets(10, 6)

    by_trial, _ = search(SORTER, tasks, tiny)
    capped, _ = search(SORTER, tasks, reader, skill_characters=500)

    # With the labels alone, 54 fail.
    assert len(failures(by_trial, tasks, tiny)) <= 40
    assert len(failures(capped, tasks, reader)) <= 40


def test_free_text_gets_examples_that_are_never_the_failures_themselves():
    tasks = [Task(str(n), f"Add {n} and 7", f"## Sum\n\nIt is {n + 7}.") for n in range(30)]
    shown = [Capsule(task.id, task.input, "?", 0) for task in tasks[:4]]

    proposal = EXEMPLAR.propose(brief_of({}, shown, examples=tasks), None)

    sheet = Page.read(brief(Contents(proposal.files), [Message("user", "Take 2 from 9")]).prompt).sheet
    assert not sheet.labels
    assert len(sheet.examples) > 2
    assert set(sheet.examples) <= {(task.input, task.target) for task in tasks[4:]}


def test_it_swaps_and_removes_too_never_repeats_itself_and_ends():
    tasks = tickets(2, 4)
    sheet = Sheet(("Q0", "Q1"), {"Q0": ("team",)}).with_example(tasks[0])
    start = {"prompts/system.md": Page("", Sheet(), "").holding(sheet)}
    prompts = []

    def hopeless(prompt, text):
        prompts.append(prompt)
        return "Q0"

    _, past = search(start, tasks, hopeless, generations=100)

    assert {"Reorder the labels", "Remove 1 example", "Remove 1 rule"} <= {each.summary for each in past}
    assert len(set(prompts)) - 1 == len(past) < 100


@pytest.mark.parametrize(
    ("texts", "path"),
    [
        (skill("a", "Hello, today, thanks, urgent, again.", "A.") | skill("b", "Poems.", "B."), "skills/a/SKILL.md"),
        (skill("a", "Hello.", "Too long for more. " * 500), "prompts/system.md"),
        (skill("a", "Hello.", "A.") | skill("b", "Urgent.", "B."), "prompts/system.md"),
        ({"manifest.yaml": "evolvable_layers: [skills]", "prompts/system.md": "Hi"}, "skills/worked-examples/SKILL.md"),
        ({"manifest.yaml": "agent: {command: [x]}\nevolvable_layers: [AGENTS.md]", "AGENTS.md": "Hi"}, "AGENTS.md"),
    ],
)
def test_it_writes_where_the_tasks_will_read_it(texts, path):
    assert HEADING in text_of(EXEMPLAR.propose(brief_of(texts, examples=tickets(3, 4)), None), path)


def test_a_workspace_with_no_place_for_it_is_refused():
    with pytest.raises(Invalid, match="evolvable_layers"):
        EXEMPLAR.check(brief_of({"manifest.yaml": "evolvable_layers: [tools]"}).parent, by_instance_admin=False)


def test_numbers_that_repeat_by_chance_are_not_labels():
    assert Corpus([Task(str(n), "A sum", str(n % 40)) for n in range(60)]).labels == []
    assert Corpus([Task(str(n), "A review", str(n % 2)) for n in range(60)]).labels == ["0", "1"]


_PIECES = st.lists(st.sampled_from(["a", " ", "\n", "\r", "Answer: ", "Input: ", HEADING, "- "]), max_size=8)
_TEXTS = _PIECES.map(lambda pieces: "x" + "".join(pieces))


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(_TEXTS, _TEXTS), min_size=1, max_size=3))
def test_a_sheet_reads_back_as_written_whatever_its_tasks_say(pairs):
    sheet = Sheet(("a b", "c"), {"a b": ("x", "y")})
    for pair in pairs:
        sheet = sheet.with_example(Task("", *pair))

    page = Page.read(Page("Before.", Sheet(), "After.\n").holding(sheet))

    assert (page.before.strip(), page.sheet, page.after) == ("Before.", sheet, "After.")
