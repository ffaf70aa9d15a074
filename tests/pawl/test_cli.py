"""The command line against a real server. The commands that scripts rely on run as real processes."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from bench.site import Site
from pawl.cli import client
from skills.files import write_folder
from tests.model_server import ModelServer
from tests.pawl.commands import succeeding
from tests.scenes import SHOP, SKILL, adding, files_of, line, refund, shop_model


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ModelServer(shop_model) as model:
        env = {"PAWL_MODEL": "openai:scripted", "OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "made-up"}
        with Site(tmp_path_factory.mktemp("home"), env=env) as site:
            yield site


@pytest.fixture
def folder(tmp_path_factory):
    def folder(changes=None):
        path = tmp_path_factory.mktemp("folder")
        write_folder(files_of({**SHOP, **(changes or {})}), path)
        return path

    return folder


@pytest.fixture
def quick(site, monkeypatch):
    """Runs a command in this process, which saves starting Python, and returns what it printed."""
    monkeypatch.setenv("PAWL_HOME", str(site.home))
    client._connect.cache_clear()
    yield succeeding
    client._connect.cache_clear()


@pytest.fixture
def name(quick, folder, tmp_path):
    """A new shop, with one golden."""
    (tmp_path / "good.jsonl").write_text(line(refund(1)))
    quick("init", tmp_path.name, folder())
    quick("import", tmp_path.name, tmp_path / "good.jsonl", "--bless")
    return tmp_path.name


def test_traces_go_in_and_come_out(site, folder, tmp_path):
    a, b, flawed = (tmp_path / f"{stem}.jsonl" for stem in ("a", "b", "flawed"))
    a.write_text(line(refund(1)) + line(refund(2)))
    b.write_text(line(refund(1)) + line(refund(3)))
    flawed.write_text("oops\n" + line(refund(4)))
    assert site.pawl("init", "shop", folder())["skills"] == 1

    imported = site.pawl("import", "shop", a, flawed, "--bless")
    assert (imported["traces"], imported["goldens"]) == (3, 3)
    assert [(note["file"], note["line"]) for note in imported["skipped"]] == [("flawed.jsonl", 1)]
    assert [row["same_effects"] for row in site.pawl("compare", "shop", a, b)] == [True, False]

    recorded = site.pawl("record", "shop", "--input", "Refund order 2 today.", "--bless")
    rows = site.pawl("traces", "shop")
    assert rows[0]["messages"] == json.loads(line(refund(1)))["messages"]
    assert (len(rows), rows[-1]["id"]) == (4, recorded["trace"])


@pytest.mark.parametrize(
    ("sentence", "status", "decision", "marks"),
    [("Be brief.", 0, "PASS", []), ("DELETE", 1, "BLOCK", ["failure"] * 2), ("CHATTY", 3, "WARN", ["error"] * 2)],
)
def test_check_tells_its_verdict_by_status_json_and_junit(
    site, name, folder, tmp_path, sentence, status, decision, marks
):
    report = tmp_path / "reports" / "pawl.xml"
    done = site.run("check", name, folder(adding(sentence)), "--json", "--junit", report)
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["decision"]) == (status, decision)
    assert (verdict["edit"], verdict["calibration_replays"], verdict["simulated"]) == (1, 3, False)
    assert verdict["reason"]
    assert verdict["replays"]
    assert bool(verdict["culprit"]) == (decision == "BLOCK")
    assert [mark.tag for mark in ElementTree.parse(report).findall(".//testcase/*")] == marks


def test_a_dry_run_keeps_its_status_on_a_terminal_that_knows_only_ascii(site, name, folder):
    command = site.command("check", name, folder(adding("CHATTY")), "--dry-run")
    done = subprocess.run(command, env={**site.env, "PYTHONIOENCODING": "ascii"}, capture_output=True, text=True)
    assert done.returncode == 3
    assert "Edit 1 is checked" in done.stdout


def test_a_held_edit_is_rejected_restored_and_approved(site, name, folder):
    submitted = site.pawl("check", name, folder(adding("CHATTY")), "--no-wait")
    assert site.verdict(name, submitted["edit"])["state"] == "held"
    assert site.pawl("edits", name, "reject", 1)["state"] == "rejected"
    assert site.pawl("undo", name, 1)["state"] == "held"
    assert site.pawl("approve", name, 1)["state"] == "merged"
    assert site.pawl("edits", name).items() >= {"edit": 1, "decision": "WARN", "state": "merged"}.items()


def test_errors_exit_2_with_their_cause_and_print_no_json(site, name, folder, tmp_path):
    for arguments, cause in [
        (["check", "nowhere", folder()], "no workspace named 'nowhere'"),
        (["check", name, folder({"manifest.yaml": "effects: ["})], "manifest.yaml"),
        (["check", name, tmp_path / "absent"], "absent"),
        (["import", name, tmp_path / "absent.jsonl"], "absent.jsonl"),
    ]:
        done = site.run(*arguments, "--json")
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr
        assert "Traceback" not in done.stderr


def test_a_new_token_works_from_another_machine(site, name, tmp_path):
    token = site.run("token").stdout.strip()
    env = {**site.env, "PAWL_HOME": str(tmp_path), "PAWL_URL": site.url, "PAWL_TOKEN": token}
    assert name in subprocess.run(site.command("workspaces"), env=env, capture_output=True, text=True).stdout


def test_every_other_command_answers_in_words_and_in_json(quick, name, folder, tmp_path):
    golden = json.loads(quick("goldens", name, "--json"))["id"]
    quick("check", name, folder(adding("Be brief.")))
    head = json.loads(quick("status", name, "--json"))["main"]
    for arguments, words in [
        (["status", name], "1 golden"),
        (["skills", name], "refunds"),
        (["cat", name, SKILL], "Be brief."),
        (["history", name, SKILL], "Merge edit 1"),
        (["history", name, "--commit", head], "+Be brief."),
        (["verdict", name, 1], "PASS"),
        (["edits", name, "--state", "merged"], "PASS"),
        (["traces", name, "--search", "ORDER 1"], "golden"),
        (["bless", name, "--all"], "Blessed 0"),
        (["goldens", name], "main passed"),
        (["golden", name, golden, "--criterion", "number", "--matcher", "get_order:order"], "version 2"),
        (["calibrate", name, "--afresh"], "3 replays"),
        (["gate", name, "--thoroughness", "thorough", "--replays", 40], "replay_budget  40"),
        (["gate", name, "--replays", "none"], "replay_budget  none"),
        (["budget", name, "--dollars", 5], "of 5"),
        (["models", name, "audit", "openai:other", "--input-price", 1], "openai:other"),
        (["members", name, "ann", "reviewer"], "reviewer  ann"),
        (["jobs", name], "judge"),
        (["ledger", name], "openai:scripted"),
        (["audit", name], "edit.merge"),
        (["token", "--purpose", "read", "--label", "dashboard"], "pawl_"),
        (["tokens"], "dashboard"),
    ]:
        assert words in quick(*arguments), arguments
        assert [json.loads(row) for row in quick(*arguments, "--json").splitlines()], arguments
    assert "/sign-in/" in quick("sign-in")
    quick("checkout", name, tmp_path / "copy")
    assert "nothing to merge" in quick("check", name, tmp_path / "copy")


def test_a_checkout_keeps_what_has_merged_since_and_leaves_undone_what_was_undone(quick, folder, tmp_path):
    (tmp_path / "t.jsonl").write_text(line(refund(1)))
    quick("init", "shared", folder())
    quick("import", "shared", tmp_path / "t.jsonl", "--bless")
    first, second = tmp_path / "first", tmp_path / "second"
    for checkout, path in ((first, "memory/a.md"), (second, "memory/b.md")):
        quick("checkout", "shared", checkout)
        write_folder(files_of({path: "A note.\n"}), checkout)
    quick("check", "shared", first)
    quick("check", "shared", second)
    assert quick("cat", "shared", "memory/a.md") == "A note.\n"

    quick("undo", "shared", 2)
    write_folder(files_of({"memory/c.md": "A note.\n"}), second)
    quick("check", "shared", second)
    files = json.loads(quick("status", "shared", "--json"))["files"]
    assert [path for path in files if path.startswith(("memory", "."))] == ["memory/a.md", "memory/c.md"]


def test_an_export_piped_back_in_adds_nothing(site, quick, folder):
    quick("init", "piped", folder({".env": "KEY=secret"}))
    assert ".env" not in json.loads(quick("status", "piped", "--json"))["files"]
    assert site.run("import", "piped", "/dev/stdin", stdin=line(refund(1), run=7)).returncode == 0
    again = site.run("import", "piped", "/dev/stdin", "--json", stdin=quick("traces", "piped", "--json"))
    assert (json.loads(again.stdout)["traces"], json.loads(again.stdout)["duplicates"]) == (0, 1)


def test_a_reader_that_stops_early_does_not_turn_success_into_a_block(site):
    process = subprocess.Popen(site.command("token"), env=site.env, stdout=subprocess.PIPE)
    process.stdout.close()
    assert process.wait() == 0
