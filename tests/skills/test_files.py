import codecs
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.encodings import decode, encode_like
from skills.files import File, changed_paths, check_files, check_path, write_folder
from tests.skills.samples import quick, tree
from workspaces import limits
from workspaces.errors import Invalid, TooLarge


@pytest.mark.parametrize("path", ["a", "skills/é 日/SKILL.md", ".gitignore", "a..b", "-rf", "a:b", ":(top)*"])
def test_ordinary_and_odd_paths_are_allowed(path):
    assert check_path(path) == path


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("", "empty"),
        ("a//b", "empty"),
        ("./a", "'.' part"),
        ("/a", "absolute"),
        ("C:/a", "absolute"),
        ("a/../b", "outside"),
        ("..\\a", "backslash"),
        ("a\0", "control"),
        ("a\nb", "control"),
        ("a\udcff", "UTF-8"),
        ("a/.GiT/config", ".git"),
        (".git. /config", ".git"),
        ("GIT~1/config", ".git"),
        (".g\u200cit/config", ".git"),
        ("a/" * 32 + "b", "deep"),
        ("é" * 128, "255 bytes"),
        (("a" * 200 + "/") * 4 + "b", "768 bytes"),
    ],
)
def test_unsafe_paths_are_refused_with_the_cause(path, cause):
    with pytest.raises(Invalid, match=cause):
        check_path(path)


def test_a_path_cannot_be_a_file_and_a_folder():
    with pytest.raises(Invalid, match="'a/b' is both"):
        check_files(tree({"a/b": "", "a/b.txt": "", "a/b/c/d": ""}))


@pytest.mark.parametrize(("limit", "at"), [("FILE_BYTES", 3), ("WORKSPACE_BYTES", 5), ("WORKSPACE_FILES", 2)])
def test_limits_allow_their_own_value_and_no_more(monkeypatch, limit, at):
    files = tree({"a": "123", "b": "45"})
    monkeypatch.setattr(limits, limit, at)
    check_files(files)
    monkeypatch.setattr(limits, limit, at - 1)
    with pytest.raises(TooLarge):
        check_files(files)


FORMS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (b"", "utf-16-le"),
    (b"", "cp1252"),
]


@pytest.mark.parametrize(("mark", "codec"), FORMS)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_an_edit_keeps_the_form_of_the_file(mark, codec, ending):
    original = mark + f"café costs 5 €{ending}".encode(codec)
    assert decode(original) == f"café costs 5 €{ending}"
    assert encode_like("thé\r\nmore\r\n", original) == mark + f"thé{ending}more{ending}".encode(codec)


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"a\0b", b"\xff\x01\x02", b"\0" * 16])
def test_binary_data_is_not_text(data):
    assert decode(data) is None


def test_new_files_and_text_that_outgrows_its_encoding_are_utf8():
    assert encode_like("é\r\n", None) == "é\n".encode()
    assert encode_like("é 日\r\n", b"\xe9\r\n") == "é 日\r\n".encode()


def test_mixed_line_endings_stay_on_their_lines():
    assert encode_like("a\r\nnew\r\nb\r\nc\r\n", b"a\nb\r\nc\n") == b"a\nnew\nb\r\nc\n"


@quick(100)
@given(st.text("aé€ \r\n"), st.sampled_from(FORMS))
def test_saving_an_untouched_file_changes_no_byte(text, form):
    original = form[0] + f"start {text}".encode(form[1])
    if (shown := decode(original)) is not None:
        sent = shown.replace("\r\n", "\n").replace("\r", "\n").replace("\n", "\r\n")
        assert encode_like(sent, original) == original


def test_changed_paths_cover_content_mode_and_presence():
    old = tree({"same": "1", "text": "1", "mode": "1", "gone": ""})
    new = tree({"same": "1", "text": "2", "mode": File(b"1", True), "added": ""})
    assert changed_paths(old, new) == ["added", "gone", "mode", "text"]


def test_write_folder_keeps_bytes_and_modes(tmp_path):
    write_folder(tree({"a/b/run": File(b"x\r\n", True), "plain": ""}), tmp_path / "new")
    assert (tmp_path / "new/a/b/run").read_bytes() == b"x\r\n"
    assert os.access(tmp_path / "new/a/b/run", os.X_OK)
    assert not os.access(tmp_path / "new/plain", os.X_OK)


def test_write_folder_never_writes_through_a_link(tmp_path):
    outside, folder = tmp_path / "outside", tmp_path / "folder"
    write_folder(tree({"kept": "old"}), outside)
    folder.mkdir()
    (folder / "file").symlink_to(outside / "kept")
    (folder / "dir").symlink_to(outside)
    write_folder(tree({"file": "new"}), folder)
    with pytest.raises(Invalid, match="is a link"):
        write_folder(tree({"dir/kept": "new"}), folder)
    assert (outside / "kept").read_text() == "old"
