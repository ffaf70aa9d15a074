import pytest
from hypothesis import given

from skills.files import File
from skills.merging import MergeConflict, merge
from tests.skills.samples import quick, tree, trees

BASE = "one\ntwo\nthree\nfour\nfivé\n"
FIRST = BASE.replace("one", "ONE")
LAST = BASE.replace("fivé", "FIVÉ")
BOTH = FIRST.replace("fivé", "FIVÉ")


def merged(*sides):
    return merge(*(tree({} if side is None else {"f": side}) for side in sides)).get("f")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_changes_to_different_lines_combine(codec, ending):
    *sides, expected = (text.replace("\n", ending).encode(codec) for text in (BASE, FIRST, LAST, BOTH))
    assert merged(*sides) == File(expected)


def test_a_change_of_form_or_mode_combines_with_a_change_of_text():
    windows = FIRST.replace("\n", "\r\n").encode("utf-16")
    expected = File(BOTH.replace("\n", "\r\n").encode("utf-16"))
    assert merged(BASE, windows, LAST) == merged(BASE, LAST, windows) == expected
    assert merged(b"\0a", File(b"\0a", True), b"\0b") == File(b"\0b", True)
    assert merged(b"\0a", b"\0b", File(b"\0a", True)) == File(b"\0b", True)


def test_a_revert_keeps_later_work():
    assert merged(FIRST, BOTH, BASE) == File(LAST.encode())


@pytest.mark.parametrize(
    "sides",
    [
        (BASE, FIRST, BASE.replace("one", "1")),
        (BASE, None, FIRST),
        (BASE, FIRST, None),
        (None, FIRST, LAST),
        (b"\0a", b"\0b", b"\0c"),
    ],
)
def test_clashing_changes_conflict(sides):
    with pytest.raises(MergeConflict, match="conflict in f") as raised:
        merged(*sides)
    assert raised.value.paths == ("f",)


def test_a_file_against_a_folder_conflicts():
    with pytest.raises(MergeConflict) as raised:
        merge({}, tree({"a": ""}), tree({"a/b": ""}))
    assert raised.value.paths == ("a",)


@quick(30)
@given(trees, trees)
def test_a_change_on_one_side_or_alike_on_both_is_the_result(base, changed):
    assert merge(base, base, changed) == merge(base, changed, base) == merge(base, changed, changed) == changed
