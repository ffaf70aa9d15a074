"""Word marks, partings, charts, lineages and pages of a list."""

import re
from html import unescape

from hypothesis import given, settings
from hypothesis import strategies as st

from evolution.models import Generation
from evolution.progress import Step
from frontend import charts, lineage, paging, partings, transcripts
from frontend.templatetags import diffs as diff_tags
from frontend.word_diffs import Marker
from runtime.chat import Message
from skills import diffs
from skills.manifest import load_manifest
from tests.scenes import SHOP, called, files_of, refund
from traces.matchers import Matcher
from workspaces.models import AuditEntry


def rows_of(old, new):
    ((_, (rows,), left_out),) = diff_tags.with_rows(diffs.diff(files_of({"a": old}), files_of({"a": new})))
    return re.findall(r"<td>([^\d<].*?|<[di].*?)</td></tr>", rows), left_out


def beside(left, right, matchers=()):
    manifest = load_manifest(files_of(SHOP))
    return partings.beside(*(transcripts.lay_out(side, manifest, matchers=matchers) for side in (left, right)))


def marks(side):
    return [(step.parting, step.shown) for step in side.steps if step.parting]


def test_only_the_words_that_changed_are_marked():
    assert Marker().mark("Refund <b> in 5 days or less.", "Refund <b> in 30 days or much more.") == (
        "Refund &lt;b&gt; in <del>5</del> days or <del>less</del>.",
        "Refund &lt;b&gt; in <ins>30</ins> days or <ins>much more</ins>.",
    )
    assert Marker().mark("Something else", "Wholly new") == ("Something else", "Wholly new")
    assert Marker(effort=0).mark("Keep a and b here", "Keep c and d here")[1] == "Keep <ins>c and d</ins> here"


@settings(max_examples=80)
@given(*[st.lists(st.sampled_from(["a", "bb", " ", "\n", "<ins>", "&", "語", "."])).map("".join)] * 2)
def test_marks_lose_no_text_and_close_on_their_own_line(old, new):
    for text, html in zip((old, new), Marker().mark(old, new), strict=True):
        assert unescape(re.sub(r"<(ins|del)>([^<\n]+)</\1>", r"\2", html)) == text


def test_a_diff_marks_words_across_a_rewrapped_paragraph_and_stops_at_its_limit(monkeypatch):
    old, new = "Always check the order first.\n", "Always check the order\ntwice first.\n"
    assert rows_of(old, new)[0][1:] == ["Always check the order", "<ins>twice</ins> first."]
    monkeypatch.setattr(diff_tags, "LINES", 2)
    rows, left_out = rows_of(old, new)
    assert (len(rows), left_out) == (2, 1)


def test_transcripts_part_at_their_first_difference_and_fold_what_they_share():
    shared = [message for order in range(3) for message in refund(order)]
    left, right = beside([Message("system", "Old."), *shared, *refund(8)], [*shared, *refund(8)[:1], *refund(9)[1:]])
    assert marks(left) == [("First difference", "get_order(order=8)")]
    assert right.steps[2].compared == "get_order(order=<ins>9</ins>)"
    assert (left.folded, right.folded) == (12, 11)
    assert not any(marks(side) or side.folded for side in beside(shared, shared))


def test_a_parting_in_wording_is_followed_by_the_first_call_that_differs():
    asked = Message("user", "Go.")
    left, right = beside([asked, Message("assistant", "Yes.")], [asked, Message("assistant", "No."), *called("wipe")])
    assert marks(right) == [("First difference", "No."), ("First different call", "wipe()")]
    assert left.ending == "First different call"
    ignored = [Matcher(tool="note", argument="at", rule="ignore")]
    assert not marks(beside(called("note", at=1), called("note", at=2), ignored)[1])


def test_charts_put_values_and_intervals_where_their_axes_say():
    line = charts.shares({"a": [(1, 0.5), (3, 1.0)]}, "Day", "Passed", intervals={("a", 1): (0, 1)}, labels="xyz")
    heights = {row.text: row.y for row in line.rows}
    first, last = line.lines["a"]
    assert (first.y, first.span, last.y) == (heights["50%"], (heights["0%"], heights["100%"]), heights["100%"])
    assert (first.text, last.x) == ("x: 50% (0% to 100%)", line.columns[-1].x)
    stacked = charts.amounts({"Low": [3, 0], "High": [3, 1]}, "xy", "Day", "Edits")
    heights = {row.text: row.y for row in stacked.rows}
    (low,), (high, _) = stacked.bars.values()
    assert (low.y + low.height, low.y, high.y + high.height, high.y) == tuple(heights[n] for n in "0336")


def test_a_promotion_lapses_with_its_metric_unless_it_is_won_again():
    def generation(number, epoch, candidate, decision, tag=None):
        step = Step(number=number, kind="trial", epoch=epoch, parent="start", candidate=candidate, decision=decision)
        return Generation(number=number, tag=tag, record=step.model_dump(mode="json"))

    def signs(*generations):
        return [node.sign for node in lineage.lay_out("start", "a", "start", generations).nodes[1:]]

    first = generation(1, 0, "a", "promote", tag=1)
    assert signs(first) == ["✓"]
    assert signs(first, generation(2, 1, "a", "keep"), generation(3, 1, "b", "promote", tag=2)) == ["!", "✓"]
    assert signs(first, generation(2, 1, "a", "promote")) == ["✓"]


def test_pages_neither_skip_nor_repeat_rows_while_more_arrive(db):
    AuditEntry.objects.bulk_create(AuditEntry(actor=f"{number:03}") for number in range(120))
    for order in ("-pk", "pk", "actor"):
        listed = AuditEntry.objects.filter(action="").order_by(order)
        pages, expected = [paging.Page.at(listed, "")], list(listed)
        while pages[-1].has_next:
            if order == "-pk":
                AuditEntry.objects.create(actor="new")
            pages.append(paging.Page.at(listed, pages[-1].next))
        assert [row for page in pages for row in page] == expected
        assert paging.Page.at(listed, pages[2].previous).rows == pages[1].rows
    assert (pages[2].start, pages[2].total, paging.Page.at(listed, "2", counted=100).total) == (101, "122", "100+")
    assert all(paging.Page.at(listed, place).number == 1 for place in ("0", "9", "x", "9" * 30, "2-after-x"))
