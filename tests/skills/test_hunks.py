import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills import diffs
from skills.files import File, clashes
from skills.hunks import Change, apply, split
from tests.skills.samples import quick, tree, trees


def part(old, new, *chosen):
    return apply(tree({"f": old}), tree({"f": new}), chosen)["f"]


def kinds(old, new):
    return [change.kind for change in split(tree({"f": old}), tree({"f": new}))]


def test_one_unchanged_line_keeps_changes_apart():
    assert split(tree({"f": "a\nb\nc\nd\ne\n"}), tree({"f": "top\na\nB\nc\ne\n"})) == [
        Change("f", "lines", 1, 1, (), ("top",)),
        Change("f", "lines", 2, 3, ("b",), ("B",)),
        Change("f", "lines", 4, 5, ("d",), ()),
    ]


def test_added_deleted_and_binary_files_are_one_change_each_in_path_order():
    old, new = tree({"c": "x\n\ny\n", "b": b"\0\1"}), tree({"b": b"\0\2", "a": "p\n\nq\n"})
    assert [(c.path, c.kind) for c in split(old, new)] == [("a", "added"), ("b", "replaced"), ("c", "deleted")]
    assert apply(old, new, [0, 2]) == {"a": new["a"], "b": old["b"]}


def test_a_file_too_large_to_compare_is_one_change(monkeypatch):
    monkeypatch.setattr(diffs, "FILE_LINES", 2)
    assert kinds("a\nb\nc\n", "A\nb\nC\n") == ["replaced"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_part_keeps_the_encoding_and_every_line_ending(codec):
    old, new = "é\r\nx\nx\r\nz".encode(codec), "É\r\nx\nx\r\nZ".encode(codec)
    assert kinds(old, new) == ["lines", "lines"]
    assert part(old, new, 1).data == "é\r\nx\nx\r\nZ".encode(codec)


def test_saving_in_another_form_is_a_change_of_its_own():
    old, new = "a\nb\nc\n", "A\r\nb\r\nC\r\n".encode("utf-16")
    assert kinds(old, new) == ["lines", "lines", "encoding"]
    assert part(old, new, 0).data == b"A\nb\nc\n"
    assert part(old, new, 1, 2).data == "a\r\nb\r\nC\r\n".encode("utf-16")


def test_a_line_that_the_old_encoding_cannot_hold_makes_the_file_utf8():
    assert part("é\nb\nc\n".encode("cp1252"), "é\nb\n日\n", 0).data == "é\nb\n日\n".encode()


def test_the_executable_bit_is_a_change_of_its_own():
    old, new = File(b"a\n"), File(b"b\n", executable=True)
    assert (part(old, new, 0), part(old, new, 1)) == (File(b"b\n"), File(b"a\n", executable=True))


@pytest.mark.parametrize(("old", "new", "added"), [("a", "a/b", 1), ("a/b", "a", 0)])
def test_an_added_file_displaces_what_stands_in_its_way(old, new, added):
    assert list(apply(tree({old: "x"}), tree({new: "y"}), [added])) == [new]


def test_an_unknown_index_is_refused():
    with pytest.raises(ValueError, match="index -1"):
        part("a", "b", -1)


@quick(25)
@given(trees, trees)
def test_all_changes_give_the_new_files_and_none_the_old(old, new):
    count = len(split(old, new))
    assert apply(old, new, range(count)) == new
    assert apply(old, new, ()) == old
    assert not clashes(apply(old, new, range(0, count, 2)))


@quick(30)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.booleans()), max_size=5))
def test_any_choice_makes_just_those_changes(slots):
    slots = [slot for slot in slots if slot[0] or slot[1]]

    def text(taken):
        rows = (
            (f"new {n}\r\n" * added if take else f"old {n}\n" * removed) + f"kept {n}\n"
            for n, ((removed, added, _), take) in enumerate(zip(slots, taken, strict=True))
        )
        return "".join(rows).encode()

    wanted = [slot[2] for slot in slots]
    chosen = [n for n, take in enumerate(wanted) if take]
    assert part(text([False] * len(slots)), text([True] * len(slots)), *chosen).data == text(wanted)
