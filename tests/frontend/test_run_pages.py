from evolution import runs
from tests.evolution.rig import PETS, fresh, prepared, solver
from tests.scenes import run_next


def test_the_best_of_a_cancelled_run_is_adopted_from_its_page_once(make_workspace, model_for, root, client):
    pets = make_workspace(PETS, "pets")
    model_for(pets, solver)
    runs.authorise(pets, run := prepared(pets))
    while (run := fresh(run)).progress.best == run.start.digest:
        assert run.state == "running"
        run_next()
    client.force_login(root)
    page = f"/w/pets/runs/{run.pk}/"
    client.post(f"{page}cancel/")
    assert "End the search and submit the best" in client.get(page).text
    assert client.post(f"{page}adopt/").url == "/w/pets/edits/1/"
    assert "nothing to submit" in client.post(f"{page}adopt/", follow=True).text
    assert pets.workspace.edits.get() == fresh(run).edit
