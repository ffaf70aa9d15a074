import pytest

from judging.damage import inspect, parsers
from tests.skills.samples import tree

needs_bash = pytest.mark.skipif(not parsers._reads_modern_shell(), reason="needs Bash 4 or newer")


def found(path, old, new):
    damages = inspect(tree({} if old is None else {path: old}), tree({path: new}))
    return [(damage.first_line, damage.blocks) for damage in damages if damage.kind == "syntax"]


@pytest.mark.parametrize(
    ("path", "sound", "broken"),
    [
        ("a.py", "x = 1\n", "x = 1\ndef f(:\n"),
        ("a.py", "x = 1\n", 'x = 1\nprint(f"{x}"\n'),
        ("run", "#!/usr/bin/env python3\n", "#!/usr/bin/env python3\nif x\n"),
        ("a.json", "[1]", '{"a": 1,\n}'),
        ("a.jsonl", "{}\n", "{}\n{\n"),
        ("a.yaml", "a: 1\n", "a: 1\nb: c: d\n"),
        ("a.toml", "a = 1\n", "a = 1\nb = c\n"),
        pytest.param("a.sh", "ls\n", "ls\nfi\n", marks=needs_bash),
    ],
)
def test_a_new_syntax_error_blocks_and_an_old_one_does_not(path, sound, broken):
    assert found(path, sound, broken) == found(path, None, broken) == [(2, True)]
    assert found(path, broken, broken + "\n\n") == []
    assert found(path, None, sound.replace("\n", "\r\n").encode("utf-16")) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "type Row = list[int]\n"),
        ("a.py", "def first[T](rows: list[T]) -> T: ...\n"),
        ("a.py", 'print(f"{row["name"]}")\n'),
        ("a.py", "print(f\"{'\\n'.join(rows)}\")\n"),
        ("a.py", 'greeting = t"Hello {name}"\n'),
        ("a.py", "def {{ name }}(): ...\n"),
        ("a.py", "#!/usr/bin/python2\nprint 'old'\n"),
        ("a.json", '{\n// why\n"url": "https://a.example",\n}'),
        ("tsconfig.json", '{"strict": true,}'),
        ("a.json", '{"port": ${PORT}}'),
        ("a.json", "{}\n{}\n"),
        ("a.json", ""),
        ("a.json", "[" * 100_000),
        ("a.yaml", "{% if x %}\na: 1\n{% endif %}\n"),
        ("a.yaml", "a: !Ref b\n---\nc: 1\n"),
        ("a.toml", "a = {\n  b = 1,\n}\n"),
        ("tests/fixtures/bad.json", "{"),
        ("a.sh", "#!/bin/zsh\nfor x (a b) echo $x\n"),
        ("a.sh", "ls !(a|b)\nexit 0\n)))\n"),
    ],
    ids=lambda value: value[:30],
)
def test_templates_dialects_and_newer_syntax_are_no_error(path, text):
    assert found(path, None, text) == []


def test_a_comment_in_a_file_that_was_strict_json_only_warns():
    assert found("a.json", "[1]", "[1] // one") == [(1, False)]


@needs_bash
def test_a_script_is_never_run(tmp_path):
    assert found("a.sh", None, f"touch {tmp_path}/a\necho $(touch {tmp_path}/b)\nfi\n") == [(3, True)]
    assert list(tmp_path.iterdir()) == []
