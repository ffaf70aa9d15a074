"""The product in Chromium, against a real server with the demo."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from bench.site import Site
from tests.data import unavailable

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE = 90_000


@pytest.fixture
def page(tmp_path):
    names = (os.environ.get("PAWL_TEST_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if chromium is None:
        unavailable("Chromium is not on the PATH; install it, or name it in PAWL_TEST_CHROMIUM")
    with Site(tmp_path, demo=True) as site, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(base_url=site.url)
        errors = []
        page.on("pageerror", errors.append)
        page.goto(site.sign_in_link)
        yield page
        browser.close()
    assert errors == []


def test_bless_edit_hold_approve(page):
    page.goto("/w/demo-triage/traces/?blessed=no")
    page.get_by_role("link", name="Triage issue #109").click()
    page.get_by_role("button", name="Bless").click()
    expect(page.get_by_text("Blessed. Edits are now replayed")).to_be_visible()

    # The new golden has no criteria, so nothing can judge an answer in other words.
    page.get_by_role("link", name="Skills").click()
    page.get_by_role("link", name="triage-issues").click()
    page.get_by_role("link", name="Edit", exact=True).click()
    text = page.get_by_label("Text")
    text.fill(text.input_value() + "6. Thank the person who asked.\n")
    page.get_by_label("What is this edit for?").fill("Say thanks")
    page.get_by_role("button", name="Submit edit").click()

    # The test never reloads: only the socket can bring the verdict.
    verdict = page.locator(".verdict")
    expect(verdict).to_contain_text("judging")
    expect(verdict).to_contain_text("WARN", timeout=PATIENCE)
    expect(verdict).to_contain_text("gave a different answer")
    expect(verdict).to_contain_text("simulated")
    expect(page.locator(".panes section").nth(1)).to_contain_text("Thank you!")
    expect(page.locator(".panes section").nth(0)).not_to_contain_text("Thank you!")

    page.get_by_role("link", name="Review 1").click()
    page.get_by_role("link", name="Say thanks").click()
    page.get_by_role("button", name="Approve").click()
    expect(verdict).to_contain_text("Merged")
    page.goto("/w/demo-triage/files/skills/triage-issues/SKILL.md")
    expect(page.locator("pre")).to_contain_text("Thank the person who asked.")
    expect(page.get_by_role("link", name="Approve edit 1: Say thanks")).to_be_visible()
