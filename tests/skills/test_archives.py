import gzip
import io
import stat
import tarfile
import zipfile
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.archives import read_archive, write_archive
from skills.files import File
from skills.intake import Loaded
from tests.skills.samples import quick, tree, trees
from workspaces import limits
from workspaces.errors import Invalid, PawlError, TooLarge

FILES = tree({"manifest.yaml": "name: a\n", "skills/é/run": File(b"x\r\n", True)})


def entry(name, kind=tarfile.SYMTYPE, target="", size=0):
    member = tarfile.TarInfo(name)
    member.type, member.linkname, member.size = kind, target, size
    return member


def tarred(files, *entries, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as tar:
        for path, file in tree(files).items():
            member = entry(path, tarfile.REGTYPE, size=len(file.data))
            member.mode = 0o755 if file.executable else 0o644
            tar.addfile(member, io.BytesIO(file.data))
        for member in entries:
            tar.addfile(member)
    return buffer.getvalue()


def zipped(files, links=(), method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, file in tree(files).items():
            member = zipfile.ZipInfo(path)
            kind = stat.S_IFLNK if path in links else stat.S_IFREG
            member.external_attr = (kind | (0o755 if file.executable else 0o644)) << 16
            archive.writestr(member, file.data, method)
    return buffer.getvalue()


def read(data, **options):
    return read_archive(io.BytesIO(data), **options)


@pytest.mark.parametrize("form", ["zip", "", "gz", "bz2", "xz"])
def test_every_format_is_found_by_content(form):
    assert read(zipped(FILES) if form == "zip" else tarred(FILES, compression=form)) == Loaded(FILES)


def test_a_stream_that_cannot_seek_is_read():
    assert read_archive(SimpleNamespace(read=io.BytesIO(zipped(FILES)).read)).files == FILES


@quick(30)
@given(trees)
def test_packing_is_deterministic_and_loses_nothing(files):
    packed = write_archive(files)
    assert packed == write_archive(dict(reversed(files.items())))
    assert packed[4:8] == bytes(4)  # Where gzip puts the time.
    assert read(packed, unwrap=False).files == files


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["agent/manifest.yaml", "__MACOSX/agent/x", "._agent", "agent/.git/HEAD"], ["manifest.yaml"]),
        (["./agent/skills/a/SKILL.md"], ["skills/a/SKILL.md"]),
        (["skills/manifest.yaml"], ["manifest.yaml"]),
        (["skills/a/SKILL.md"], ["skills/a/SKILL.md"]),
        (["triage/skill.md"], ["triage/skill.md"]),
        (["a/x", "b/x"], ["a/x", "b/x"]),
        (["agent/x", "agent/env/lib/a.py", "agent/env/pyvenv.cfg"], ["x"]),
    ],
)
def test_only_a_wrapping_folder_and_clutter_are_removed(names, expected):
    assert list(read(tarred(dict.fromkeys(names, ""))).files) == expected


def test_zips_from_windows_and_macos_keep_their_names():
    assert list(read(zipped({"skills\\a\\SKILL.md": ""})).files) == ["skills/a/SKILL.md"]
    assert list(read(zipped({"cafXX": ""}).replace(b"cafXX", "café".encode())).files) == ["café"]


def test_of_two_copies_the_last_is_kept_with_a_warning():
    loaded = read(tarred({"a": "old", "./a": "new"}))
    assert loaded.files == tree({"a": "new"})
    assert "more than once" in loaded.warnings[0]


def test_links_inside_become_copies():
    links = [entry("w/d", target="docs"), entry("w/e", target="d/a"), entry("w/h", tarfile.LNKTYPE, "w/docs/a")]
    loaded = read(tarred({"w/docs/a": "1"}, *links))
    assert loaded.files == tree(dict.fromkeys(["docs/a", "d/a", "e", "h"], "1"))
    assert len(loaded.warnings) == 3
    assert read(zipped({"a": "1", "b": "a"}, links=["b"])).files == tree({"a": "1", "b": "1"})


REFUSED = {
    "parent": (tarred({"a/../../x": ""}), "outside"),
    "absolute": (tarred({"/x": ""}), "outside"),
    "parent in clutter": (tarred({".git/../../x": ""}), "outside"),
    "backslash": (zipped({"..\\x": ""}), "outside"),
    "drive": (zipped({"C:\\x": ""}), "outside"),
    "absolute link": (tarred({}, entry("l", target="/x")), "outside"),
    "link out of the wrapper": (tarred({"w/a": ""}, entry("w/l", target="../x")), "outside"),
    "link by way of a link": (tarred({"x": ""}, entry("a/up", target=".."), entry("a/l", target="up/..")), "outside"),
    "zip link": (zipped({"l": "../x"}, links=["l"]), "outside"),
    "hard link": (tarred({}, entry("l", tarfile.LNKTYPE, "../x")), "outside"),
    "loop": (tarred({}, entry("a", target="b"), entry("b", target="a")), "loop"),
    "file under a link": (tarred({"l/x": "", "d/y": ""}, entry("l", target="d")), "both a folder"),
    "device": (tarred({}, entry("d", tarfile.CHRTYPE)), "device"),
    "git folder": (tarred({".GIT/config": ""}), ".git"),
    "zip method": (zipped({"a": ""}, method=zipfile.ZIP_BZIP2), "Deflate"),
    "empty": (b"", "not a zip or tar"),
    "text": (b"name: a\n" * 100, "not a zip or tar"),
    "cut between files": (tarred({"a": "1", "b": "2"})[:1024], "ends too soon"),
    "wrong checksum": (write_archive(FILES)[:-8] + bytes(8), "damaged"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_archives_are_refused_with_the_cause(case):
    data, cause = REFUSED[case]
    with pytest.raises(Invalid, match=cause):
        read(data)


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE])
def test_a_header_that_claims_gigabytes_is_refused_unread(kind):
    with pytest.raises(TooLarge):
        read(gzip.compress(entry("a", kind, size=4 << 30).tobuf()))


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("limit", "value"), [("UPLOAD_BYTES", 99), ("FILE_BYTES", 4999), ("WORKSPACE_BYTES", 9999), ("WORKSPACE_FILES", 1)]
)
def test_archives_past_a_limit_are_refused(monkeypatch, pack, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(TooLarge):
        read(pack({"a": bytes(5000), "b": bytes(5000)}))


@pytest.mark.parametrize("leaf", [{"d25/file": ""}, {}])
def test_links_that_multiply_are_refused(monkeypatch, leaf):
    monkeypatch.setattr(limits, "WORKSPACE_FILES", 200)
    links = [entry(f"d{n}/{side}", target=f"../d{n + 1}") for n in range(25) for side in "ab"]
    with pytest.raises(TooLarge):
        read(tarred(leaf, *links))


@quick(150)
@given(st.sampled_from([zipped(FILES), write_archive(FILES)]), st.integers(0, 300), st.integers(0, 255))
def test_a_damaged_byte_is_refused_or_leaves_the_content_whole(data, position, byte):
    damaged = bytearray(data)
    damaged[position % len(data)] = byte
    try:
        loaded = read(bytes(damaged))
    except PawlError:
        return
    assert [file.data for file in loaded.files.values()] == [file.data for file in FILES.values()]
