import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from skills.manifest import EffectClass, Manifest
from traces.cassette import Player
from traces.conversation import Call, parse_arguments
from traces.effects import Effect, compare, effects_of
from traces.matchers import Matcher, canonical, identity

MANIFEST = Manifest(effects={"get": "read", "pay": "spend"})

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)
effect_lists = st.lists(
    st.builds(Effect, st.just("tool"), st.sampled_from("ab"), st.integers(0, 2), st.just(EffectClass.WRITE)), max_size=6
)


def test_reads_are_no_effect_and_an_unclassed_tool_is_a_write():
    effects = effects_of([Call(tool, {}, "ok") for tool in ("get", "pay", "other")], MANIFEST)
    assert [(effect.name, effect.effect_class) for effect in effects] == [("pay", "spend"), ("other", "write")]


@pytest.mark.parametrize(
    ("call", "counts"),
    [
        (Call("pay", {}, "Error: no funds"), False),
        (Call("pay", {}, "no funds", is_error=True), False),
        (Call("pay", {}, "Paid, with no Error"), True),
        (Call("pay", {}), True),
        (Call("pay", {}, "Error: refused", is_error=True, unserved="refused"), True),
    ],
)
def test_a_write_counts_unless_the_real_tool_rejected_it(call, counts):
    assert bool(effects_of([call], MANIFEST)) == counts


def test_the_manifest_says_what_a_rejection_looks_like():
    calls = [Call("pay", 1, '{"ok": false}'), Call("pay", 2, "Error")]
    assert [effect.detail for effect in effects_of(calls, Manifest(tool_error='"ok": false'))] == [2]


@given(values, st.sampled_from([None, 2]), st.booleans(), st.booleans())
def test_the_spelling_of_arguments_makes_no_difference(value, indent, sort_keys, ensure_ascii):
    spelled = json.dumps(value, indent=indent, sort_keys=sort_keys, ensure_ascii=ensure_ascii)
    assert canonical(parse_arguments(spelled)) == canonical(value)


@given(values)
def test_canonical_arguments_lose_nothing(value):
    assert json.loads(canonical(value)) == value


def test_a_number_is_the_same_however_written_but_is_not_text_or_truth():
    assert len({canonical(parse_arguments(text)) for text in ("1", "1.0", "1e0")}) == 1
    assert len({canonical(value) for value in (1, "1", True, [1])}) == 4


@given(effect_lists, effect_lists)
def test_effects_differ_as_multisets_do(expected, actual):
    difference = compare(expected, actual)
    assert Counter(difference.missing) == Counter(expected) - Counter(actual)
    assert Counter(difference.unexpected) == Counter(actual) - Counter(expected)
    assert compare(expected, expected[::-1]).same


@pytest.mark.parametrize(
    ("matcher", "one", "alike", "unlike"),
    [
        ({"argument": "at"}, {"at": 1, "n": 1}, {"n": 1}, {"at": 1, "n": 2}),
        ({"argument": "a.*.at"}, {"a": [{"at": 1}]}, {"a": [{"at": 2}]}, {"a": [{"at": 1}, {"at": 1}]}),
        ({"argument": "a.0"}, {"a": [1, 2]}, {"a": [9, 2]}, {"a": [1, 9]}),
        ({"argument": "a", "rule": "text"}, {"a": "So  long"}, {"a": "so long "}, {"a": "solong"}),
        ({"argument": "a", "rule": "unordered"}, {"a": [1, "b"]}, {"a": ["b", 1]}, {"a": [1, 1, "b"]}),
        ({"argument": "a", "rule": "pattern", "pattern": r"\d+"}, {"a": "1"}, {"a": 22}, {"a": "1x"}),
    ],
)
def test_a_matcher_excuses_only_what_it_names(matcher, one, alike, unlike):
    matchers = [Matcher(tool="pay", **matcher)]
    assert identity("pay", one, matchers) == identity("pay", alike, matchers)
    assert identity("pay", one, matchers) != identity("pay", unlike, matchers)
    assert identity("get", one, matchers) != identity("get", alike, matchers)


def test_a_list_is_sorted_after_its_items_are_blurred():
    matchers = [Matcher(tool="t", argument="a", rule="unordered"), Matcher(tool="t", argument="a.*.at")]
    one, other = [{"at": 1, "n": 1}, {"at": 2, "n": 2}], [{"at": 1, "n": 2}, {"at": 2, "n": 1}]
    assert identity("t", {"a": one}, matchers) == identity("t", {"a": other}, matchers)


@pytest.mark.parametrize(
    ("pattern", "cause"), [("", "needs a pattern"), ("(", "not a regular"), ("(a{999}){999}", "too often")]
)
def test_an_unusable_pattern_is_refused(pattern, cause):
    with pytest.raises(ValidationError, match=cause):
        Matcher(tool="t", argument="a", rule="pattern", pattern=pattern)


def test_a_cassette_serves_reads_in_order_and_repeats_the_last():
    player = Player([Call("get", {}, "open"), Call("get", {}, "closed")], MANIFEST)
    assert [player.call("get", {}).result for _ in range(3)] == ["open", "closed", "closed"]


def test_a_cassette_serves_a_write_only_as_often_as_it_happened():
    player = Player([Call("pay", {}, "paid")], MANIFEST)
    assert [player.call("pay", {}).unserved for _ in range(2)] == [None, "refused"]
    assert len(effects_of(player.served, MANIFEST)) == 2


def test_a_rejected_write_is_rejected_again_and_stays_no_effect():
    player = Player([Call("pay", {}, "Error: no funds")], MANIFEST)
    assert [player.call("pay", {}).result for _ in range(2)] == ["Error: no funds"] * 2
    assert effects_of(player.served, MANIFEST) == []


def test_a_cassette_tells_an_unknown_read_from_an_unknown_write():
    player = Player([], MANIFEST)
    assert [player.call(tool, {}).unserved for tool in ("get", "pay", "new")] == ["missed", "refused", "refused"]


def test_a_cassette_matches_by_the_matchers_and_remembers_what_was_really_asked():
    player = Player([Call("pay", {"at": 1}, "paid")], MANIFEST, [Matcher(tool="pay", argument="at")])
    assert player.call("pay", {"at": 2}) == Call("pay", {"at": 2}, "paid")
