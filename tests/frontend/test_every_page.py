"""Every page, found from the URLconf and by following links, so that a new one is held to the same rules."""

import os
import re
from collections import Counter
from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin, urlsplit

import pytest
from django.test import Client
from django.urls import resolve
from django.utils.html import escape
from playwright.sync_api import expect

from tests.frontend import barking
from tests.frontend.looking import barriers, chromium
from tests.in_process import in_process
from tests.scenes import shop_model
from tests.walking import API, MARKUP, changed_since, everything_stored, filled, furnish, pages
from workspaces import limits, tokens
from workspaces.access import Actor
from workspaces.middleware import POLICY
from workspaces.models import User

PUBLIC = {"/healthz", "/sign-in/"}
SHOP = "/w/shop/"
EVERY_PAGE = bool(os.environ.get("PAWL_TEST_EVERY_PAGE"))


class Page(HTMLParser):
    """A page's links, its forms as a browser would send them once filled in, and any code written into it."""

    def __init__(self, url, html):
        super().__init__()
        self.url, self.links, self.forms, self.assets, self.inline = url, [], [], set(), []
        self.shows_markup = escape(MARKUP) in html
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.inline += [name for name in attrs if re.fullmatch("style|on[a-z]+|hx-on.*", name)]
        if tag == "style" or (tag == "script" and "src" not in attrs and attrs.get("type") != "application/json"):
            self.inline.append(tag)
        elif tag in ("script", "link"):
            self.assets.add(attrs.get("src") or attrs.get("href"))
        elif tag == "a" or "hx-get" in attrs:
            self.links.append(urldefrag(urljoin(self.url, attrs.get("href") or attrs.get("hx-get") or "")).url)
        elif tag == "form" and attrs.get("method") == "post":
            self.forms.append((urljoin(self.url, attrs.get("action", "")), {}, []))
        elif self.forms:
            self._add_control(tag, attrs, *self.forms[-1])

    def _add_control(self, tag, attrs, action, fields, buttons):
        name, value = attrs.get("name"), attrs.get("value")
        if tag == "button":
            buttons.append((urljoin(action, attrs.get("formaction", "")), {name: value or ""} if name else {}))
        elif tag == "select":
            self.select = name
        elif tag == "option" and value:
            fields.setdefault(self.select, value)
        elif tag in ("input", "textarea") and name:
            fields[name] = value or ("1" if "required" in attrs or attrs.get("type") == "checkbox" else "")

    def submissions(self):
        return [(url, fields | pressed) for _, fields, buttons in self.forms for url, pressed in buttons]


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def crawl(browser, urls):
    """The pages at these URLs, and one more of each route that links lead to."""
    found, waiting, visits = {}, list(urls), Counter()
    for url in waiting:
        answer = browser.get(url)
        assert answer.status_code < 500, url
        assert answer["Content-Security-Policy"] == POLICY, url
        if answer.status_code == 200 and answer["Content-Type"].startswith("text/html"):
            assert MARKUP not in answer.text, url
            found[url] = Page(url, answer.text)
            for link in found[url].links:
                if link.startswith("/") and not link.startswith(API) and link not in waiting:
                    route = resolve(urlsplit(link).path).route
                    visits[route] += 1
                    waiting += [link] * (visits[route] == 1)
    return found


@pytest.fixture
def urls(django_db_reset_sequences, shop, model_for, monkeypatch):
    """A URL for each route, in a workspace that has one of most things."""
    monkeypatch.setattr(limits, "SIGN_IN_SPREAD", 10**6)
    names = furnish(shop, model_for(shop, shop_model).url)
    return {route: filled(route, **names) for route in pages() if route != "/sign-out/"}


@pytest.mark.timeout(1200 if EVERY_PAGE else 400)
def test_every_page_keeps_to_the_policy_and_gives_way_to_no_stranger_outsider_or_viewer(
    urls, root, shop, join, model_for
):
    """One test, as the crawl is most of the work."""
    run = barking.evolved(shop, model_for, MARKUP)  # Not in `furnish`, where each walk of the API would pay for it.
    assert MARKUP in run.generations.get(number=1).step.mutation.summary
    assert run.result["regressions"]
    of_run = [f"{SHOP}runs/{path}" for path in ("2/", "2/generations/1/", "compare/?run=1&run=2")]
    seen = crawl(browser_of(root), [*urls.values(), *of_run])
    assert [url for url in of_run if not seen[url].shows_markup] == []
    assert {url: page.inline for url, page in seen.items() if page.inline} == {}
    assert f"{SHOP}edits/1/" in seen
    try_to_get_in(urls, seen, root, join(shop, "viewer").actor.user)
    open_in_chromium(seen, tokens.sign_in_path(root))


def try_to_get_in(urls, seen, root, viewer):
    forms = [(url, fields) for page in seen.values() for url, fields in page.submissions() if url.startswith(SHOP)]
    forms = list({(url, *fields): (url, fields) for url, fields in forms}.values())
    assert f"{SHOP}edits/1/approve/" in dict(forms)
    forms += [(url, {}) for url in urls.values() if url.startswith(SHOP) and url not in dict(forms)]

    capture = tokens.issue(Actor(root), purpose="capture")[1]
    stranger = Client(headers={"Authorization": f"Bearer {capture}"})
    outsider, viewer = browser_of(User.objects.create_user("outsider")), browser_of(viewer)
    before = everything_stored()
    for route, url in urls.items():
        answer = stranger.get(url)
        is_turned_away = answer.status_code >= 400 or answer.get("Location", "").startswith("/sign-in/")
        assert is_turned_away or route in PUBLIC, url
        answer = outsider.get(url)
        if answer.status_code == 405:
            answer = outsider.post(url)
        assert answer.status_code == 404 if "<name>" in route else SHOP.encode() not in answer.getvalue(), url
    for url, fields in forms:
        assert viewer.post(url, fields).status_code < 500, url
    assert b"/approve/" not in viewer.get("/w/shop/edits/1/").content
    assert changed_since(before) == set()


def open_in_chromium(seen, link):
    """Of pages that load the same scripts and styles it opens one, or with PAWL_TEST_EVERY_PAGE, all."""
    whole = [url for url, page in seen.items() if len(page.assets) > 1 and not url.startswith(API)]  # No fragments.
    kinds = {frozenset(seen[url].assets): url for url in whole}
    with in_process() as address, chromium() as browser:
        page, breaches, asked = browser.new_page(base_url=f"http://{address}"), [], set()
        page.on("console", lambda said: "Content Security Policy" in said.text and breaches.append(said.text))
        page.on("pageerror", breaches.append)
        page.on("request", lambda request: asked.add(urlsplit(request.url).netloc))
        found = {}
        for url in ["/sign-in/", link, *(whole if EVERY_PAGE else kinds.values())]:
            page.goto(url)
            found[url] = barriers(page)
        page.goto(f"{API}docs/")
        page.get_by_text("tokens", exact=True).click(timeout=90_000)
        expect(page.get_by_text("/api/v1/tokens/", exact=True).first).to_be_visible(timeout=90_000)
        assert (breaches, asked) == ([], {address})
        found[page.url] = barriers(page)
        assert {url: each for url, each in found.items() if each} == {}

        with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
            page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
        assert page.evaluate("window.ran") is None
