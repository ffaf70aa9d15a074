import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.routing import route
from skills.skill_md import Skill
from tests.skills.samples import quick

DESCRIPTIONS = {
    "triage-issues": "Use when labelling or closing the issues of a repository",
    "release-notes": "Write notes for a release from its merged issues",
    "refunds": "Refund an order that a customer cancelled",
    "factures": "Créer une facture pour le client",
    "vozvrat": "Оформить возврат заказа",
    "tenki": "明日の天気予報を調べる",
    "hwanbul": "주문 환불 처리",
}
SKILLS = [Skill(f"{name}/SKILL.md", name, name, text, "zebra") for name, text in DESCRIPTIONS.items()]


def names(text, **options):
    return [skill.name for skill in route(SKILLS, text, **options)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Please close issue 12", ["triage-issues", "release-notes"]),
        ("Which issues are in the RELEASE?", ["release-notes", "triage-issues"]),
        ("I'm cancelling my orders", ["refunds"]),
        ("peux-tu creer ceci", ["factures"]),
        ("где мои заказы", ["vozvrat"]),
        ("東京の天気は", ["tenki"]),
        ("환불을 원해요", ["hwanbul"]),
        ("what is the use of a zebra", []),
        ("", []),
    ],
)
def test_matching_skills_come_best_first(text, expected):
    assert names(text) == expected


def test_the_limit_cuts_the_list():
    assert names("close issues", limit=1) == ["triage-issues"]


def test_a_word_that_every_skill_has_still_matches():
    assert route(SKILLS[:1], "issues") == SKILLS[:1]
    assert route([], "issues") == []


def test_a_request_after_a_long_paste_is_found():
    assert names("log line\n" * 100_000 + "refund it") == ["refunds"]


@quick()
@given(st.text())
def test_other_words_never_hide_a_match(text):
    assert "refunds" in names(f"{text} refund", limit=len(SKILLS))
