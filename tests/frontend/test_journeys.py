"""What a new user does, in Chromium, on one real server. No test reloads a page: only a socket can bring news."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bench.site import Site
from skills.archives import write_archive
from tests.data import ROOT
from tests.evolution import rig
from tests.frontend.looking import barriers, chromium
from tests.frontend.tabbing import skip_to_content, stumbles, tab_to
from tests.metrics.test_services import data_of, reports
from tests.model_server import Failure, ModelServer
from tests.scenes import SHOP, adding, files_of, line, refund, shop_model

PATIENCE = 120_000
TRACES = "".join(line(refund(order)) for order in (7, 8)).encode()

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("home"), demo=True) as site:
        yield site


@pytest.fixture(scope="module")
def signed_in(site):
    with chromium() as browser:
        context = browser.new_context(base_url=site.url)
        context.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        context.request.get(site.sign_in_link)
        yield context
        expect.set_options(timeout=None)


@pytest.fixture
def page(signed_in):
    with signed_in.new_page() as page:
        errors = []
        page.on("pageerror", errors.append)
        page.goto("/")
        yield page
    assert errors == []


class Slow:
    """A model that says nothing until it is let go, so that work is seen under way however fast the machine."""

    def __init__(self, model):
        self.model, self.go = model, threading.Event()

    def __call__(self, request):
        self.go.wait(PATIENCE / 1000)
        return self.model(request)


def file(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def follow(page, name):
    page.get_by_role("link", name=name, exact=isinstance(name, str)).first.click()


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sees(page, text):
    expect(page.get_by_role("main")).to_contain_text(text)


def at_rest(page):
    """Wait until the page has its scripts, and no job that would reload it."""
    expect(page.locator("body:not(:has([data-socket])) > #keys")).to_be_attached()
    page.wait_for_load_state()
    return page


def press(page, *keys):
    at_rest(page)
    for key in keys:
        page.keyboard.press(key)


def open_new_workspace(page, site, name, texts, model):
    archive = {"archive": write_archive(files_of(texts))}
    site.api.post("workspaces/", data={"name": name}, files=archive).raise_for_status()
    solver = {"model": "scripted", "base_url": f"{model.url}/v1"}
    site.api.put(f"workspaces/{name}/models/solver/", json=solver).raise_for_status()
    page.goto(f"/w/{name}/")


def import_traces(page):
    follow(page, "import traces")
    page.get_by_label("Files").set_input_files(file("traces.jsonl", TRACES))
    click(page, "Import")
    sees(page, "Imported 2 traces")
    follow(page, "See the traces")
    sees(page, "refund order 8")


def test_create_a_workspace_connect_a_model_import_traces_and_bless(page):
    step = page.locator("[aria-current=step]")
    follow(page, "New workspace")
    page.get_by_label("Name").fill("shop")
    page.get_by_label("Archive").set_input_files(file("shop.tar.gz", write_archive(files_of(SHOP))))
    click(page, "Create")

    expect(step).to_contain_text("Connect a model")
    follow(page, "Set the solver")
    with ModelServer(Failure(401, "Incorrect API key"), "Ready") as model:
        page.get_by_label("Model", exact=True).fill("scripted")
        page.get_by_label("Base URL").fill(f"{model.url}/v1")
        click(page, "Save and test")
        expect(page.get_by_role("alert")).to_contain_text("Incorrect API key")
        follow(page, "Back to models")
        follow(page, "Set the solver model")
        page.get_by_label("Key", exact=True).fill("the-right-key")
        click(page, "Save and test")
        sees(page, "It answered")
        assert model.requests[-1].headers["Authorization"] == "Bearer the-right-key"
    follow(page, "Back to models")
    follow(page, "Go on setting up")

    expect(step).to_contain_text("Bring traces")
    import_traces(page)
    click(page, "Bless all 2")
    sees(page, "Blessed 2 traces")
    follow(page, "Overview")
    expect(step).to_contain_text("Try an edit")


def test_work_through_held_edits_by_the_keys(page, site):
    slow, verdict, title = Slow(shop_model), page.locator(".verdict"), page.get_by_role("heading", level=1)
    with ModelServer(slow) as model:
        open_new_workspace(page, site, "returns", SHOP, model)
        import_traces(page)
        press(page, "j", "Enter")
        sees(page, "Did the agent do well?")
        press(page, "b")
        sees(page, "Blessed. Edits are now replayed")

        # The golden has no criteria, so nothing can judge an answer in other words.
        for link in ("Skills", "refunds", "Edit"):
            follow(page, link)
        text = page.get_by_label("Text")
        text.fill(text.input_value() + "Be CHATTY.\n")
        page.get_by_label("What is this edit for?").fill("Be warmer")
        click(page, "Submit edit")
        expect(verdict).to_contain_text("judging")
        slow.go.set()
        expect(verdict).to_contain_text("WARN")
        expect(verdict).to_contain_text("gave a different answer")
        without, with_it = page.locator(".panes section").nth(0), page.locator(".panes section").nth(1)
        expect(with_it).to_contain_text("Have a lovely day!")
        expect(without).not_to_contain_text("Have a lovely day!")
        assert barriers(at_rest(page)) == []
        assert stumbles(page) == []

        for number in (2, 3, 4):
            edit = {"changes": adding(f"Be CHATTY, in way {number}."), "title": f"Way {number}"}
            site.api.post("workspaces/returns/edits/", json=edit).raise_for_status()
            assert site.verdict("returns", number)["decision"] == "WARN"

    follow(page, "Pawl")
    follow(page, re.compile("held returns"))
    sees(page, "Held for review 4")
    press(page, "j", "j", "j", "x", "j", "x", "r")
    sees(page, "Held for review 2")
    press(page, "j", "Enter")
    expect(title).to_contain_text("Be warmer")
    press(page, "c")
    page.keyboard.type("Just right, and rare.")  # Most of its letters are keys.
    page.keyboard.press("Control+Enter")
    expect(page.locator(".prose")).to_have_text("Just right, and rare.")
    press(page, "j")
    expect(title).to_contain_text("Way 2")
    press(page, "r")
    expect(title).to_contain_text("Be warmer")
    press(page, "a")
    expect(verdict).to_contain_text("Merged")
    at_rest(page)
    for link in ("Skills", "refunds"):
        follow(page, link)
    expect(page.locator("pre")).to_contain_text("Be CHATTY.")
    follow(page, "Review")
    sees(page, "Nothing needs you")


def test_see_drift_and_bless_again(page):
    click(page, "Reword the rate step")
    expect(page.locator(".verdict")).to_contain_text("PASS")
    expect(page.locator(".verdict")).to_contain_text("simulated")
    follow(at_rest(page), "Pawl")
    follow(page, re.compile("drift demo-currency"))
    sees(page, "Drift 4")
    expect(page.locator(".drift").first).to_contain_text("accounts for every difference")
    assert barriers(at_rest(page)) == []
    press(page, "j", "b")
    sees(page, "Re-blessed, as version 2.")
    sees(page, "Drift 3")
    click(page, "Re-bless all")
    sees(page, "Re-blessed 3 goldens.")
    sees(page, "No golden has drifted")


def test_label_ten_outputs_evolve_a_metric_and_retire_a_detector(page):
    flaw, tree = "Kindly see the annexe.", page.locator(".tree")
    metric = page.get_by_role("heading", level=1).get_by_role("link")
    for link in (re.compile("^demo-triage"), "Metrics", "New metric"):
        follow(page, link)
    page.get_by_role("radio", name=re.compile("^report")).check()
    page.get_by_label("Outputs", exact=True).set_input_files(file("reports.jsonl", data_of(reports(0, 30, flaw))))
    click(page, "Create")
    # Once the ops have read the outputs, the order of labelling is the same on any machine.
    metric.click()
    follow(at_rest(page), "Label")
    fails = 0
    for given in range(10):
        sees(page, re.compile(rf"\b{given - fails} pass(es)? and {fails} fail"))
        is_flawed = flaw in at_rest(page).locator(".output").last.inner_text()
        fails += is_flawed
        press(page, "f" if is_flawed else "p")
    sees(page, re.compile(rf"\b{10 - fails} pass(es)? and {fails} fail"))
    press(page, "e")

    expect(tree).to_be_visible()
    assert barriers(at_rest(page)) == []
    # The pack's own detectors know nothing of this flaw, so the one in use was grown from the labels.
    detector = tree.get_by_role("link").last
    name = detector.inner_text()
    detector.click()
    expect(page.locator("section", has_text="What it fires on")).to_contain_text(flaw)
    click(page, "Retire")
    expect(page.get_by_role("heading", level=1)).to_contain_text("retired")
    at_rest(page)
    metric.click()
    expect(page.locator(".retired")).to_contain_text(name)
    expect(tree).not_to_contain_text(name)


def test_start_a_run_watch_it_and_adopt_its_result(page, site):
    asked, ending = set(), Slow(rig.solver)

    def solver(request):
        """The six locked tasks of the twenty come last, and wait, so that the run is still going."""
        asked.add(request.messages[-1].text)
        return ending(request) if len(asked) > 14 else rig.solver(request)

    slow = Slow(solver)
    with ModelServer(slow) as model:
        open_new_workspace(page, site, "pets", rig.PETS, model)
        for link in ("Runs", "Start one"):
            follow(page, link)
        page.get_by_label("File of tasks").set_input_files(file("pets.csv", rig.tasks_csv()))
        page.get_by_label("Scorer", exact=True).select_option("exact")
        page.get_by_label("Strategy", exact=True).select_option("exemplar")
        page.get_by_label("Budget").fill("60")
        click(page, "Estimate the cost")
        sees(page, "It may make 60 rollouts")
        assert model.requests == []
        click(page, "Authorise model calls")
        sees(page, "0 of 60 rollouts")
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        page.evaluate("window.isSamePage = true")
        slow.go.set()
        expect(page.get_by_role("region", name="Generations")).to_contain_text("evo-1")
        assert page.evaluate("window.isSamePage")
        ending.go.set()
        sees(page, "The result met the gate")
    assert barriers(at_rest(page)) == []

    follow(page, re.compile("edit 1", re.IGNORECASE))
    expect(page.locator(".verdict")).to_contain_text("Held")  # No golden vouches for it.
    click(at_rest(page), "Approve")
    expect(page.locator(".verdict")).to_contain_text("Merged")
    follow(at_rest(page), "Runs")
    follow(page, re.compile("exemplar", re.IGNORECASE))
    sees(page, "merged")


def test_create_a_workspace_and_go_through_the_main_pages_by_tab_alone(page):
    skip_to_content(at_rest(page))
    tab_to(page, page.get_by_role("link", name="New workspace"))
    page.keyboard.press("Enter")
    page.wait_for_url("/new/")
    tab_to(page, page.get_by_label("Name"))
    page.keyboard.type("tabbed\n")
    expect(page.locator("[aria-current=step]")).to_contain_text("Connect a model")

    found = {page.url: stumbles(at_rest(page))}
    for path in ("traces/", "goldens/1/", "settings/tools/"):
        page.goto(f"/w/demo-triage/{path}")
        found[page.url] = stumbles(page)
    assert {url: each for url, each in found.items() if each} == {}

    keys = page.get_by_role("button", name="Keys")
    tab_to(page, keys)
    page.keyboard.press("Enter")
    expect(page.locator("dialog :focus")).to_be_visible()
    page.keyboard.press("Escape")
    expect(keys).to_be_focused()


def test_the_commands_of_the_getting_started_page_do_what_it_says(site, tmp_path):
    def support(request):
        days = re.search(r"\d+ days", request.messages[0].text)
        return f"You have {days[0]}." if days else "I do not know."

    steps = (ROOT / "docs/start.md").read_text().partition("\n## 1.")[2]
    blocks = re.findall(r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", steps, re.DOTALL)
    assert [re.match(r"\w+", said)[0] for _, said in blocks if said] == ["PASS", "BLOCK"]
    with ModelServer(support) as model:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
        env = site.env | {"PATH": path, "MODEL": "openai:scripted", "BASE_URL": f"{model.url}/v1"}
        for commands, said in blocks:
            done = subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=env, capture_output=True, text=True)
            assert done.returncode == said.startswith("BLOCK"), done.stdout + done.stderr
            assert " ".join(said.split()).removesuffix("…") in " ".join(done.stdout.split())
