import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC

import pytest
from hypothesis import given

from skills import git_command, repository
from skills.files import File
from skills.git_command import GitError, run_git
from skills.repository import MAIN, Author, Repository
from tests.data import ROOT
from tests.skills.samples import quick, tree, trees
from workspaces.errors import Conflict, Invalid, NotFound

ADA = Author("Ada Løvelace", "ada@example.com")
START = tree({"a.md": "one\n", "bin/run": File(b"#!/bin/sh\n", True)})


@pytest.fixture
def repo(tmp_path):
    return Repository.create(tmp_path / "repo.git", START, ADA, "Start\n\nWith a body.")


@pytest.fixture(scope="module")
def shared_repo(tmp_path_factory):
    return Repository.create(tmp_path_factory.mktemp("git") / "repo.git", START, ADA, "Start")


def test_a_new_repository_holds_the_files_and_satisfies_git(repo):
    (commit,) = repo.log(MAIN)
    assert (commit.sha, commit.author, commit.subject) == (repo.resolve("main"), ADA, "Start")
    assert commit.when.tzinfo is UTC
    assert repo.read(commit.sha) == START
    assert run_git(repo.path, "fsck", "--strict", bare=True).text == ""


def test_a_failed_creation_changes_nothing(repo, tmp_path):
    with pytest.raises(Conflict, match="already exists"):
        Repository.create(repo.path, {}, ADA, "Again")
    with pytest.raises(Invalid):
        Repository.create(tmp_path / "other.git", tree({"../a": ""}), ADA, "Bad")
    assert list(tmp_path.iterdir()) == [repo.path]
    assert repo.read(MAIN) == START


@quick(12)
@given(files=trees)
def test_any_files_come_back_exactly(shared_repo, files):
    assert shared_repo.read(shared_repo.commit(files, [MAIN], ADA, "Edit")) == files


def test_attributes_and_ignore_rules_touch_nothing(shared_repo):
    files = tree({".gitattributes": "* text eol=lf ident export-ignore", ".gitignore": "*", "a": "$Id$\r\n"})
    assert shared_repo.read(shared_repo.commit(files, [MAIN], ADA, "Edit")) == files


def test_a_commit_moves_no_ref_whatever_its_author_and_message_say(repo):
    before = run_git(repo.path, "for-each-ref", bare=True).text
    sha = repo.commit(START, [MAIN], Author("a <b>\nreset x", ">\0"), f"--amend\0\n\nreset {MAIN}\ndone\n")
    assert run_git(repo.path, "for-each-ref", bare=True).text == before
    assert repo.log(sha)[0].subject == "--amend"
    assert repo.tree_id(sha) == repo.tree_id(MAIN) != repo.tree_id(repo.commit({}, [], ADA, ""))


@pytest.mark.parametrize(
    "text", ["", "--all", "-h", ":/Start", "main^{tree}", "main:a.md", "main..main", "a\0", "0" * 40, "config"]
)
def test_text_that_names_no_commit_resolves_to_none(shared_repo, text):
    assert shared_repo.resolve(text) is None
    with pytest.raises(NotFound):
        shared_repo.read(text)


def test_only_commits_resolve(shared_repo):
    sha = shared_repo.resolve(MAIN)
    assert shared_repo.resolve(sha[:10]) == sha
    assert shared_repo.resolve(shared_repo.tree_id(sha)) is None


def test_move_compares_then_swaps(repo):
    first, second = repo.resolve(MAIN), repo.commit({}, [MAIN], ADA, "Empty")
    with repo.lock():
        assert not repo.move(MAIN, second, None)
        assert not repo.move(MAIN, second, second)
        assert not repo.move("refs/edits/1", second, first)
        assert repo.resolve(MAIN) == first
        assert repo.move("refs/edits/1", second, None)
        assert repo.move(MAIN, second, first)
        with pytest.raises(Invalid):
            repo.move("--stdin", second, None)
    assert repo.resolve(MAIN) == repo.resolve("refs/edits/1") == second
    assert repo.is_ancestor(first, second)
    assert not repo.is_ancestor(second, first)


def test_the_lock_is_reentrant_and_belongs_to_one_thread(repo):
    sha = repo.resolve(MAIN)
    with repo.lock(), ThreadPoolExecutor(1) as pool:
        with Repository(repo.path).lock():
            assert repo.move("refs/edits/1", sha, None)
        assert repo.move("refs/edits/2", sha, None)
        assert isinstance(pool.submit(repo.move, "refs/edits/3", sha, None).exception(), RuntimeError)
    with pytest.raises(RuntimeError, match="lock"):
        repo.move("refs/edits/3", sha, None)


def test_threads_lose_no_update(repo):
    def add(number):
        with repo.lock():
            head = repo.resolve(MAIN)
            return repo.move(MAIN, repo.commit({**repo.read(head), f"{number}": File(b"")}, [head], ADA, ""), head)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(add, range(6)))
    assert len(repo.read(MAIN)) == len(START) + 6


def test_a_killed_holder_frees_the_lock_and_its_git_locks_are_cleared(repo, monkeypatch):
    monkeypatch.setattr(repository, "LOCK_SECONDS", 0.05)
    script = (
        "import sys; from skills.repository import Repository\n"
        "with Repository(sys.argv[1]).lock(): print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, repo.path]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        (repo.path / f"{MAIN}.lock").touch()
        with pytest.raises(Conflict, match="Try again"), repo.lock():
            pass
        holder.kill()
    with repo.lock():
        assert repo.move(MAIN, repo.commit({}, [MAIN], ADA, "Next"), repo.resolve(MAIN))


def test_log_follows_first_parents_and_takes_paths_literally(repo):
    side = repo.commit({**START, "*.md": File(b"")}, [MAIN], ADA, "Side")
    merged = repo.commit(repo.read(side), [MAIN, side], ADA, "Merge")

    def subjects(*arguments):
        return [commit.subject for commit in repo.log(merged, *arguments)]

    assert repo.is_ancestor(side, merged)
    assert subjects() == ["Merge", "Start"]
    assert subjects(None, 1) == subjects("*.md") == ["Merge"]
    assert subjects("bin") == ["Start"]
    assert subjects("--all") == subjects(":(glob)**") == []


def test_hooks_settings_and_variables_of_the_machine_are_ignored(repo, tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text("[broken")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "nowhere"))
    hook = repo.path / "hooks/reference-transaction"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    with repo.lock():
        assert repo.move(MAIN, repo.commit({}, [MAIN], ADA, "Next"), repo.resolve(MAIN))


def test_a_missing_repository_is_a_fault_and_not_an_unknown_commit(tmp_path):
    with pytest.raises(GitError):
        Repository(tmp_path / "gone.git").resolve(MAIN)


def test_a_hung_git_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(git_command, "TIMEOUT_SECONDS", 0.1)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(GitError, match="did not finish"):
        run_git(tmp_path, "hash-object", "pipe")
    with pytest.raises(OSError, match=r"No such device|not configured"):  # Nothing waits to read it any more.
        os.open(tmp_path / "pipe", os.O_WRONLY | os.O_NONBLOCK)
