import pytest
from hypothesis import given
from pydantic import ValidationError

from skills import patterns
from skills.manifest import EffectClass, Manifest, load_manifest
from tests.skills.samples import quick, soup, tree
from workspaces import limits
from workspaces.errors import Invalid, TooLarge

FULL = """\
name: café
version: 0.1.0
agent:
  type: reference
  command: [python3, agent.py, 010, no]
  timeout: 2.5
protected: ["eval/**"]
effects:
  get_order: read
  refund_order: Spend
  gh: send
  gh issue  list: READ
shims: [gh]
live: [get_rate]
"""
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


def load(content, path="manifest.yaml"):
    return load_manifest(tree({path: content}))


def test_no_manifest_an_empty_one_and_blank_keys_give_the_defaults():
    manifest = load("name: inner", "skills/manifest.yaml")
    assert manifest == load("# nothing\n") == load("---\nagent:\neffects:\n---\n") == Manifest()
    assert (manifest.agent.command, manifest.agent.timeout, manifest.agent.max_turns) == (None, 300, 30)
    with pytest.raises(ValidationError):
        manifest.name = "frozen"


def test_values_mean_what_they_spell():
    manifest = load(FULL)
    assert (manifest.name, manifest.shims, manifest.live) == ("café", ("gh",), ("get_rate",))
    assert manifest.agent.command == ("python3", "agent.py", "010", "no")
    assert (manifest.agent.timeout, manifest.warnings) == (2.5, ())
    assert load("agent: {command: sh -c 'a b'}").agent.command == ("sh", "-c", "a b")
    assert load("base: &b {a: read}\neffects: {<<: *b, a: send}").effect_of("a") == "send"


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_spelling_and_encoding_loads_alike(codec):
    assert load(FULL.replace("\n", "\r\n").encode(codec), "Manifest.YML") == load(FULL)


def test_several_manifests_are_ambiguous():
    with pytest.raises(Invalid, match=r"MANIFEST\.yml, manifest\.yaml"):
        load_manifest(tree({"manifest.yaml": "", "MANIFEST.yml": ""}))


def test_effects_go_by_name_or_leading_words_and_default_to_write():
    tools = ["get_order", "refund_order", "get_orders", "gh issue list --all", "gh issue close 1", ""]
    assert [load(FULL).effect_of(t) for t in tools] == ["read", "spend", "write", "read", "send", "write"]
    assert [effect for effect in EffectClass if effect.hard] == ["irreversible", "destructive", "send", "spend"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("protect: [a]", "'protected'"),
        ("Effects: {}", "'effects'"),
        ("agent: {max-turns: 3}", "'max_turns'"),
        ("command: run", "under agent"),
        ("agent.timeout: 3", "under agent"),
        ("agent: {protected: [a]}", "'protected'"),
    ],
)
def test_a_near_miss_earns_a_warning(text, advice):
    (warning,) = load(text).warnings
    assert advice in warning


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- a", "key: value"),
        (b"\0\1", "not a text file"),
        ("name: a\nb: \x07", r"line 2: remove the character U\+0007"),
        ("name: a\n---\nname: b", "several YAML documents"),
        ("agent:\n\tcommand: a", "line 2.*tabs"),
        ("protected:\n- **/a", "line 2.*quote"),
        ("effects:\n  a: read\n  a: send", "line 3: the key 'a' is already set on line 2"),
        ("effects: {a b: read, a  b: send}", "two classes"),
        ("name: a\neffects:\n  a: delete", "line 3, effects.a: 'delete' is not an effect class"),
        ("effects: {read: [a, b]}", "needs one class"),
        ("effects: {a: send}\nlive: [a]", "only a read"),
        ("name:\xa0a\nagent: {}", "no-break space on line 1"),
        ("```yaml\nname: a\n```", "Markdown fence"),
        ('agent: {command: "a\\0"}', "NUL"),
        ("agent: run", "agent: must hold"),
        ("agent: {timeout: 5m}", "agent.timeout: must be a number"),
        ("agent: {timeout: nan}", "agent.timeout"),
        ("agent: {max_turns: 0}", "agent.max_turns"),
        ("agent: {command: []}", "is empty"),
        ("agent:\n  command: run 'a", "open quote"),
        ("protected: a, b", "must be a list"),
        ("protected:\n- a\n- ../b", "line 3, protected"),
        ("protected: ['!a']", "negated"),
        ("protected: ['a/[b']", "never closed"),
        ("protected: ['*.{a,b}']", "one pattern for each"),
        ("tool_error: (", "not a regular expression"),
        ("tool_error: ((a{999}){999}){999}", "repeats too often"),
        ("name: !!python/name:os.getcwd", "not valid YAML"),
        ("name: !!int x", "cannot read"),
        ("a: &a [*a]", "aliases"),
        pytest.param(BOMB, "aliases", id="bomb"),
        pytest.param(CHAIN, "levels deep", id="deep by aliases"),
        pytest.param("a: " + "[" * 100_000, "levels deep", id="deep"),
    ],
)
def test_a_broken_manifest_names_the_cause(text, message):
    with pytest.raises(Invalid, match=rf"^manifest\.yaml.*{message}"):
        load(text)


def test_an_oversized_manifest_is_refused():
    with pytest.raises(TooLarge):
        load("#" * (limits.YAML_BYTES + 1))


@pytest.mark.parametrize(
    ("pattern", "covered", "free"),
    [
        ("eval/**", ["eval/a", "eval/a/.b", "EVAL/a", "./x/../eval/a"], ["evals/a", "skills/eval/a"]),
        ("eval", ["eval", "eval/a/b", "skills/eval/a"], ["evaluate"]),
        ("/eval/", ["eval/a"], ["skills/eval/a"]),
        ("*.py", ["a.py", "tools/a.py"], ["a.pyc"]),
        ("tools/*.py", ["tools/a.py"], ["tools/sub/a.py"]),
        ("a/**/t?", ["a/t1", "a/b/c/t2/x"], ["b/t1", "a/t12"]),
        ("café/*", ["cafe\u0301/a"], ["cafe/a"]),
        ("**/" * 40 + "*a" * 40 + "b", ["a" * 40 + "b"], ["a/" * 30 + "a" * 200]),
        ("x", ["manifest.yaml", "MANIFEST.YML"], ["skills/manifest.yaml"]),
    ],
)
def test_protection(pattern, covered, free):
    manifest = load(f"protected: '{pattern}'")
    assert [path for path in covered + free if manifest.is_protected(path)] == covered


def test_tool_errors_are_found_by_pattern():
    assert Manifest().is_error("Error: no such order")
    assert not Manifest().is_error("No Error")
    assert load("tool_error: denied").is_error("access denied")
    assert not load("tool_error: ''").is_error("Error")


def test_a_pattern_that_runs_away_gives_no_answer(monkeypatch):
    monkeypatch.setattr(patterns, "MATCH_SECONDS", 0.01)
    with pytest.raises(Invalid, match="too slow"):
        load("tool_error: ^(a|aa)+$").is_error("a" * 100 + "!")


@quick(120)
@given(soup("name: ", "\nagent:\n  ", "command: ", "\neffects: ", "\nprotected: ", "\ntool_error: ", "read"))
def test_any_text_loads_or_is_refused_by_name(text):
    try:
        outcome = load(text)
    except Invalid as error:
        outcome = str(error)
    assert isinstance(outcome, Manifest) or outcome.startswith("manifest.yaml")
