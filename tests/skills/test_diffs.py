import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills import diffs
from skills.diffs import Line, diff, unified
from skills.files import File, write_folder
from skills.folders import read_folder
from skills.git_command import run_git
from tests.skills.samples import quick, tree


def only(old, new):
    (change,) = diff(tree({"f": old}), tree({"f": new}))
    return change


def test_lines_carry_their_numbers_on_both_sides():
    change = only("a\nb\nc\n", "a\nB\nb2\nc\n")
    assert (change.status, change.added, change.removed, change.note) == ("changed", 2, 1, "")
    assert change.hunks[0].header == "@@ -1,3 +1,4 @@"
    assert change.hunks[0].lines == (
        Line("context", 1, 1, "a"),
        Line("removed", 2, None, "b"),
        Line("added", None, 2, "B"),
        Line("added", None, 3, "b2"),
        Line("context", 3, 4, "c"),
    )


def test_each_of_many_files_gets_its_own_lines():
    changes = diff(tree({"gone": "x\n"}), tree({f"new {n:02}": f"{n}\n" for n in range(12)}))
    assert [change.status for change in changes] == ["deleted"] + ["added"] * 12
    assert [change.hunks[0].lines[0].text for change in changes] == ["x", *map(str, range(12))]


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("a\n", File(b"a\n", True), "Now executable."),
        ("a\n", "a\r\n", "Line endings changed from LF to CRLF."),
        ("a\nb\r\n", "a\r\nb\n", "Line endings changed on some lines."),
        ("é\n", b"\xe9\n", "Encoding changed from UTF-8 to Windows-1252."),
        ("a\n", "\ufeffa\n", "Encoding changed from UTF-8 to UTF-8 with a byte-order mark."),
        (b"\0a", b"\0ab", "Binary file, 2 to 3 bytes."),
    ],
)
def test_a_change_that_no_line_shows_is_noted(old, new, note):
    change = only(old, new)
    assert (change.note, change.hunks, change.binary) == (note, (), "Binary" in note)
    assert unified([change]) == f"# f: {note}\n"


def test_a_change_of_form_does_not_bury_the_changed_line():
    change = only("a\nb\nc\n", "a\r\nB\r\nc\r\n".encode("utf-16"))
    assert (change.added, change.removed) == (1, 1)
    assert "UTF-16" in change.note


def test_large_repetitive_files_give_small_diffs():
    lines = ["a\n", "b\n"] * 25_000
    change = only("".join(lines), "".join(["x\n", *lines[:30_000], "y\n", *lines[30_000:], "z\n"]))
    assert (change.added, change.removed, len(change.hunks)) == (3, 0, 3)


def test_a_file_past_the_limit_is_noted(monkeypatch):
    monkeypatch.setattr(diffs, "FILE_LINES", 2)
    assert only("a\n", "a\nb\nc\n").note == "Too large to show: 1 lines before, 3 after."


LINES = ["a", "b", "", "@@ -1 +1 @@", "diff --git a/old/0 b/new/0", "\\ No newline at end of file", "\x0c\u2028"]
texts = st.lists(st.sampled_from(LINES), max_size=20).map("\n".join)


@quick(25)
@given(old=texts, new=texts)
def test_git_applies_the_unified_text(tmp_path_factory, old, new):
    folder = tmp_path_factory.mktemp("patch")
    before, after = tree({"f": old, "g": "1\n"}), tree({"f": new, "g": "2\n"})
    write_folder(before, folder)
    run_git(folder, "apply", stdin=unified(diff(before, after)).encode())
    assert read_folder(folder).files == after
