"""The pages, in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A phone's screen. A script error, a dialog or a breach of the security policy fails the test."""
    page, problems = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog), dialog.dismiss()))
    page.on("console", lambda message: "Security Policy" in message.text and problems.append(message))
    yield page
    page.close()
    assert not problems


def names(table):
    return [row["title"] or row["item"] for row in table.to_pylist()]


def test_users_histories_and_markup_that_stays_text(client, page, model):
    user, item = "<b>bold</b>", "<img src=x onerror=alert(1)>"
    results = page.locator("#results > li > .line bdi")
    page.goto(str(client.base_url))
    page.get_by_label("A known user").fill(user)
    page.get_by_role("button", name="Recommend").click()
    expect(results).to_have_text(names(model.recommend(user)))
    expect(page.locator("#results-title")).to_have_text(f"For {user}")

    page.get_by_role("button", name="Why").first.click()
    reasons = model.explain(user, model.recommend(user)["item"][0].as_py())[:-1][:5]
    expect(page.locator(".reasons bdi")).to_have_text([*names(reasons), "Everything else"])

    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#remark")).to_contain_text("popular items")
    page.get_by_label("Or build a history").fill("<script>")
    expect(page.locator("#found small")).to_have_text([item])
    expect(page.locator("#found li")).to_have_count(1)
    page.locator("#found").get_by_role("button", name="Add").click()
    expect(results).to_have_text(names(model.recommend(history=[item])))
    expect(page.locator(".chip")).to_contain_text("<script>alert(2)</script>")

    page.locator("#found").get_by_role("button", name="Similar").click()
    expect(results).to_have_text(names(model.similar(item)))
    expect(page.locator("body img, body script, body b")).to_have_count(0)
    assert page.locator("html").evaluate("html => html.scrollWidth") <= 360


def test_the_page_asks_for_the_token_and_the_reference_needs_none(start, page):
    page.goto(str(start(token="sesame").base_url))
    for token, part, text in (("wrong", "#problem", "wrong"), ("sesame", "#model", "120 users")):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Unlock").click()
        expect(page.locator(part)).to_contain_text(text)
    expect(page.locator("#found li")).to_have_count(5)
    page.get_by_role("link", name="API").click()
    expect(page.locator("section", has_text="POST /recommend")).to_contain_text("Never list these items.")
    expect(page.locator("section", has_text="GET /health")).to_contain_text("reload_error")
