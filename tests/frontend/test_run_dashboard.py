"""What the pages of a finished run say."""

import re

from evolution import verifying
from metrics import curation, examples, labels
from metrics.output_files import Entry, Opinion
from metrics.outputs import Output
from tests.evolution.rig import PETS, exported
from tests.frontend import barking


def words(html):
    return " ".join(re.sub(r"<[^>]+>", " ", html).split())


def table(html, after):
    """The cells of the first table that follows this text, less its head."""
    body = html.split(after, 1)[1].split("<tbody>", 1)[1].partition("</tbody>")[0]
    return [tuple(map(words, re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row, re.S))) for row in body.split("<tr")[1:]]


def make_metric(access):
    """It fails a fish. Labels that come later fail an eel too, so it agrees with three of the four."""
    passing = {"dog": True, "cat": True, "fish": False, "eel": False}
    metric = examples.create(access, "report", [Entry(Output(pet, pet, "Noise", pet), None) for pet in passing])
    curation.rewrite(access, metric, curation.add(access, metric, {"kind": "phrases", "phrases": ["fish"]}).name)
    for example in metric.examples.all():
        labels.give(access, example, Opinion(passing[example.key], ""))


def test_a_run_of_ratchet_verifies_and_its_pages_say_what_it_did(make_workspace, model_for, root, client, tmp_path):
    """One test, as the run is most of the work."""
    pets = make_workspace(PETS, "pets")
    make_metric(pets)
    run = barking.evolved(pets, model_for, "fish")
    report = verifying.verify(exported(pets, run, tmp_path))
    assert (report.problems, report.scores) == ([], run.samples.count())

    client.force_login(root)
    check_the_dashboard(run, client.get(f"/w/pets/runs/{run.pk}/").text)
    check_the_first_generation(client.get(f"/w/pets/runs/{run.pk}/generations/1/").text)

    start = barking.finished(pets, "eval", run.task_set, split="locked", budget=6)
    page = client.get("/w/pets/runs/compare/", {"run": [start.pk, run.pk]}).text
    assert f"On 6 locked tasks that both tried, run {run.pk} scores 83.3% and run {start.pk} 16.7%" in page
    rows = {name: cells for name, *cells in table(page, "<h1>Two runs")}
    assert [cell.partition(",")[0] for cell in rows["Spent"]] == [f"{run.rollouts} rollouts", "6 rollouts"]
    assert (rows["Tasks that fell"], rows["Budget"], "Scorer" in rows) == (["1", "0"], ["60", "6"], False)


def check_the_dashboard(run, page):
    assert "On 6 locked tasks the score went from 16.7% to 83.3%" in page
    fell = ("locked Noise 17 is no fish", "100% in 1 try", "0% in 1 try")
    assert table(page, "1 task scored lower than at the start") == [fell]

    first, *rest = table(page, "Tasks by candidate")
    assert "Task Start evo-1" in words(page)
    assert first == ("locked fell Noise 17 is no fish", "✓", "✕", "")
    assert set(rest) == {(f"{split} Noise {n} is no fish", "✕", "✓", "") for n, split in enumerate(barking.SPLITS[:17])}

    trained = run.samples.filter(task__split="train")
    uses = trained.filter(snapshot__digest=run.progress.best).count()
    born, old = table(page, "<h2>Skills")
    assert (*born[:3], born[4]) == ("barking", str(uses), "100%", "born in 1")
    assert re.fullmatch(r"\+100\.0 points \(.+\) on 3 tasks", born[3])
    uses_of_old = uses + trained.filter(snapshot=run.start).count()
    assert (*old[:3], old[4]) == ("pets", str(uses_of_old), f"{uses / uses_of_old:.0%}", "There from the start")

    [(_, fails_on, agreement)] = table(page, "<h2>The metric")
    assert fails_on == "says_fish"
    assert re.fullmatch(r"75% \(.+\) on 4 labels", agreement)

    paid = sum(call.cost for call in run.workspace.model_calls.all())
    assert f"{run.samples.count()} of 60 rollouts, ${paid:.2f}" in page
    so_far = [float(dollars) for dollars in re.findall(r"\d: \$([\d.]+) so far", page)]
    assert 0 < so_far[0] < so_far[1] < paid  # The locked split is read after the last generation.


def check_the_first_generation(page):
    assert "evo-1: Add barking: says fish It fixed 4 and broke 0 of 4 training tasks." in words(page)
    assert re.search(r"skills/barking/SKILL.md added .* Dogs bark, unlike fish\.", words(page))
    rollouts = {row[1:] for row in table(page, "Its rollouts")}
    failed = ("✕ fail", "fish The metric fails it. It says “fish”. Trace")
    assert rollouts == {("The start", *failed), ("No skills", *failed), ("This candidate", "✓ pass", "dog Trace")}
