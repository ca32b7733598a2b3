"""The page, in a real browser. The tests share one browser, and all but the last two share one server."""

import os
import re
import shutil
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Thread
from urllib.parse import urlencode

import numpy as np
import pyarrow as pa
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

import lightcf
from lightcf.server import create_app
from lightcf.server.listener import HttpServer, listen

expect.set_options(timeout=20_000)

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 900}
MARKUP_USER, MARKUP_ITEM = "<b>a/b ?&=#%+é</b>", "<img src=x onerror=alert(1)>"
TITLES = ["<script>alert(2)</script>", "Matrix, The", "Amélie", *(f"Film number {n}" for n in range(3, 1200))]
ITEMS = [MARKUP_ITEM, *(f"i{n}" for n in range(1, 1200))]
visits = count()  # so that no two addresses are equal


class Pictures(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.referrers.append(self.headers["Referer"])
        if "missing" in self.path:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "image/svg+xml")
        self.end_headers()
        self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def pictures():
    with ThreadingHTTPServer(("127.0.0.1", 0), Pictures) as server:
        server.referrers = []
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def films(pictures, tmp_path_factory):
    """A time-aware model and its file. Users keep to one of three genres, and `fan` liked 1,100 films."""
    rng, file = np.random.default_rng(0), tmp_path_factory.mktemp("page") / "films.safetensors"
    pasts = {str(user): user % 3 + 3 * rng.choice(30, 8, replace=False) for user in range(24)}
    pasts |= {MARKUP_USER: range(5), "fan": range(1100), "rest": range(1100, 1200)}
    pairs = [(user, ITEMS[item]) for user, past in pasts.items() for item in past]
    times = [1.7e9 + (n if user == "fan" else rng.integers(1e7)) for n, (user, _) in enumerate(pairs)]
    log = pa.table([*zip(*pairs, strict=True), times], ["user", "item", "time"])
    links = [f"http://127.0.0.1:{pictures.server_port}/{n}" for n in range(len(ITEMS))]
    links[0], links[2] = "javascript:alert(3)", links[2] + "missing"
    genres, prices = ["drama", "comedy", "<i>noir</i>"] * 400, [n % 40 + 0.5 for n in range(len(ITEMS))]
    items = pa.table({"item": ITEMS, "title": TITLES, "genre": genres, "price": prices, "poster": links})
    model = lightcf.fit(log, items=items, threads=1, progress=False)  # on a busy machine, more threads cost tenfold
    # With so few users the fit is quick, but measures nothing.
    model.record.validation, model.record.popularity = {"recall@20": 0.3}, {"recall@20": 0.12}
    model.save(file)
    return model, file


@contextmanager
def serving(file, port=0, **options):
    server = HttpServer(create_app(file, **options))
    with listen("127.0.0.1", port) as listener:
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        port = listener.getsockname()[1]
        thread.start()
        try:
            yield port
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def tab():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"]).new_page()
        tab.problems = []
        tab.on("pageerror", lambda error: tab.problems.append(error))
        tab.on("dialog", lambda dialog: (tab.problems.append(dialog), dialog.dismiss()))
        tab.on("console", lambda message: "Security Policy" in message.text and tab.problems.append(message))
        yield tab


@pytest.fixture
def page(tab):
    """A script error, a dialog or a breach of the security policy fails the test."""
    tab.problems.clear()
    tab.set_viewport_size(DESKTOP)
    yield tab
    assert not tab.problems


@pytest.fixture(scope="module")
def port(films):
    with serving(films[1]) as port:
        yield port


@pytest.fixture
def visit(page, port):
    def visited(view, **state):
        # A page that is open already follows the address without loading, and only a moment later.
        page.locator("main").evaluate_all("all => all.forEach(main => main.ariaBusy = 'true')")
        page.goto(f"http://127.0.0.1:{port}/#{urlencode({'view': view, **state, 'visit': next(visits)}, doseq=True)}")
        expect(page.locator("main")).to_have_attribute("aria-busy", "false")

    return visited


@pytest.fixture
def model(films):
    return films[0]


def names(table):
    return [row.get("title") or row["item"] for row in table.to_pylist()]


def expect_list(page, table):
    expect(page.locator("#results .name")).to_have_text(names(table))


def look_up(page, user):
    page.get_by_label("User id").fill(user)
    page.keyboard.press("Enter")


def test_a_view_survives_a_reload_and_going_back(visit, page, model):
    visit("user", user="3")
    look_up(page, MARKUP_USER)
    expect_list(page, model.recommend(MARKUP_USER))
    page.reload()
    expect_list(page, model.recommend(MARKUP_USER))
    expect(page.locator("#title")).to_have_text(f"User {MARKUP_USER}")
    expect(page.locator("#context")).to_contain_text(TITLES[0])
    expect(page.locator("main :is(b, i, script, img[src=x])")).to_have_count(0)
    page.go_back()
    expect_list(page, model.recommend("3"))


def test_similar_items_lead_on(visit, page, model):
    visit("user", user="3")
    listed = model.recommend("3")
    for _ in range(2):
        expect_list(page, listed)
        page.locator("#results .name").nth(1).click()
        expect(page.locator("#title")).to_have_text(names(listed)[1])
        listed = model.similar(item := listed["item"][1].as_py())
    expect_list(page, listed)
    page.get_by_text("Who is most likely to take it").click()
    page.locator(".audience a").first.click()
    expect(page.locator("#title")).to_have_text(f"User {model.audience(item)['user'][0]}")


def test_search_takes_words_in_any_order_and_gives_more(visit, page):
    visit("item", item="i5")
    found = page.locator("#found .name")
    for text, title in ("The Matrix", "Matrix, The"), ("amelie", "Amélie"):
        page.get_by_role("searchbox").fill(text)
        expect(found).to_have_text([title])
    page.get_by_role("searchbox").fill("number film")
    expect(found).to_have_count(6)
    page.locator("#found").get_by_role("button", name="Show more").click()
    expect(found).to_have_count(12)
    expect(found.nth(6)).to_be_focused()


def test_a_new_visitor_starts_empty_and_gets_reasons_in_words(visit, page, model):
    visit("user", user="3", history="i4")
    page.get_by_role("link", name="New visitor").click()
    expect(page.locator("#results .notice")).to_contain_text("Nothing is known of this visitor yet")
    expect(page.locator("#context li")).to_have_count(0)
    page.get_by_role("searchbox").fill("matrix")
    page.get_by_role("button", name="Matrix, The", exact=True).click()
    expect_list(page, listed := model.recommend(history=["i1"]))
    reason = model.explain(item=listed["item"][0].as_py(), history=["i1"])["reason"][0].as_py()
    expect(page.locator(".why summary").first).to_have_text(reason, ignore_case=True)
    page.locator(".why summary").first.click()
    expect(page.locator(".why").first).to_contain_text("Together a score of")


def test_an_item_added_to_a_long_past_brings_nothing_seen(visit, page, model):
    visit("user", user="fan")
    expect(page.locator("#lead")).to_have_text("Liked 1,100 items.")
    added = model.recommend("fan")["item"][0].as_py()
    page.get_by_role("button", name="to the history").first.click()
    expect_list(page, listed := model.recommend("fan", history=[added]))
    assert set(listed["item"].to_pylist()) <= set(ITEMS[1100:]) - {added}


def test_an_unknown_id_is_named_and_spaces_are_forgiven(visit, page, model):
    visit("user", user="nobody")
    expect(page.locator("#results .notice")).to_contain_text("does not know the user “nobody”")
    look_up(page, "17 ")
    expect(page.locator("#title")).to_have_text("User 17")
    expect_list(page, model.recommend("17"))
    visit("item", item="nothing")
    expect(page.locator("#results .notice")).to_contain_text("does not know this item")


def test_a_posted_event_shows_in_the_past(visit, page, port, model):
    assert page.request.post(f"http://127.0.0.1:{port}/events", data={"user": "newcomer", "item": "i1"}).ok
    visit("user", user="newcomer")
    expect(page.locator("#context .heading")).to_have_text(["Matrix, TheLive event"])
    expect_list(page, model.recommend(history=["i1"]))


def test_the_keyboard_alone_will_do(visit, page, model):
    visit("user", user="3")
    look_up(page, "fan")
    expect_list(page, listed := model.recommend("fan"))
    expect(page.locator("#title")).to_be_focused()
    stops = page.locator("a, button, input, select, summary").evaluate_all(
        "all => all.filter(each => each.tabIndex >= 0 && each.checkVisibility()).length"
    )
    assert stops <= 20
    page.get_by_text("Try rules").focus()
    for key in "Tab", "ArrowDown", "Tab", "Tab", "Enter":  # the second row's cart button
        page.keyboard.press(key)
    expect(page.get_by_role("button", name=f"Take {names(listed)[1]} out of the cart")).to_be_focused()
    for key in "Shift+Tab", "Enter":  # its button that adds it to the past, and so takes it off the list
        page.keyboard.press(key)
    expect(page.locator(".chosen .name")).to_have_text([names(listed)[1]])
    expect(page.locator("#answer-title")).to_be_focused()


def test_a_double_click_acts_once(visit, page, model):
    visit("visitor", history="i1")
    expect_list(page, listed := model.recommend(history=["i1"]))
    page.get_by_role("button", name="to the history").first.click()
    expect_list(page, model.recommend(history=["i1", listed["item"][0].as_py()]))
    address = page.url
    page.get_by_role("button", name="to the history").first.hover()  # the next item has moved under the pointer
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("location.href") == address


def test_rules_and_the_cart(visit, page, model):
    visit("cart", cart=["i1", "i4"])
    expect_list(page, model.basket(["i1", "i4"]))
    page.get_by_text("Try rules").click()
    for verb, column, field, value in ("Only", "price", "To", "20"), ("Limit", "genre", "At most", "2"):
        page.locator("#verb").select_option(verb)
        page.locator("#column").select_option(column)
        page.get_by_label(field, exact=True).fill(value)
        page.keyboard.press("Enter")
    expect_list(page, model.basket(["i1", "i4"], where="price=..20", max_per="genre=2"))
    expect(page.locator("#applied .chip")).to_have_text(["Only price: up to 20", "At most 2 per genre"])
    page.get_by_text("Try rules").click()

    visit("user", user="3", where="price>30")
    brought = set(names(model.recommend("3", where="price>30"))) - set(names(model.recommend("3")))
    assert brought
    expect(page.locator("#results .badge", has_text="By a rule")).to_have_count(len(brought))

    visit("user", user="3", where="colour=red")
    expect(page.locator("#results .notice")).to_contain_text("no column 'colour'")
    page.get_by_role("button", name="Remove the rule").click()
    expect_list(page, model.recommend("3"))


def test_pictures_come_only_from_web_links_and_get_no_referrer(visit, page, pictures):
    visit("visitor", history=[MARKUP_ITEM, "i1", "i2"])
    expect(page.locator(".chosen .name")).to_have_text(TITLES[2::-1])
    expect(page.locator(".chosen img")).to_have_count(1)
    expect(page.locator(".chosen img")).to_have_js_property("naturalWidth", 9)
    assert set(pictures.referrers) == {None}


def test_the_model_is_described_and_scored(visit, page):
    visit("model")
    expect(page.locator(".verdict")).to_contain_text("2.5 times")
    expect(page.locator(".chart li")).to_have_text(["This model30.0%", "Best sellers12.0%"])
    expect(page.locator("#about")).to_contain_text("0.5 to 39.5")


@pytest.mark.parametrize(("scheme", "screen", "other"), [("light", DESKTOP, "item"), ("dark", PHONE, "model")])
def test_it_is_accessible_and_fits(visit, page, scheme, screen, other):
    page.set_viewport_size(screen)
    page.emulate_media(color_scheme=scheme)
    for view, state in (other, {"item": "i1"}), ("user", {"user": "3", "history": "i2", "cart": "i4"}):
        visit(view, **state, max_per="genre=2")
        page.locator("details").evaluate_all("all => all.slice(0, 3).forEach(each => each.open = true)")
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]


def test_a_swap_and_a_stopped_server(page, model_file, model_files, wait_for):
    def check_now():
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    first = lightcf.load(model_files[0])
    with serving(model_file, poll_seconds=0.02) as port:
        page.goto(f"http://127.0.0.1:{port}/#view=user&user=7")
        expect(page.locator("#model")).to_contain_text("lightgcn · 120 users")
        part = first.explain("7", first.recommend("7")["item"][0].as_py())[:1]
        expect(page.locator(".why summary").first).to_contain_text(f"Because you took {names(part)[0]}")

        best_sellers = lightcf.fit(first.data, "popularity", out=model_file, progress=False)
        wait_for(lambda: page.request.get(f"http://127.0.0.1:{port}/health").json()["model"] == "popularity")
        check_now()
        expect(page.locator("#model")).to_contain_text("Best sellers")
        expect(page.get_by_role("status")).to_have_text("A new model has taken over.")
        expect_list(page, best_sellers.recommend("7"))
        expect(page.locator(".why")).to_have_count(0)
    look_up(page, "007")
    expect(page.get_by_role("alert")).to_have_text(re.compile("^The server does not answer"))
    with serving(model_file, port):
        check_now()
        expect(page.locator("#title")).to_have_text("User 007")
        expect(page.get_by_role("alert")).to_be_empty()


def test_the_page_asks_for_the_token_and_the_reference_needs_none(start, page):
    page.goto(str(start(token="sesame").base_url))
    for token, part, text in (("wröng", "#problem", "wrong"), ("sesame", "#model", "120 users")):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Unlock").click()
        expect(page.locator(part)).to_contain_text(text)
    expect(page.locator("#results .name")).to_have_count(10)
    page.get_by_role("link", name="API").click()
    expect(page.locator("section", has_text="POST /recommend")).to_contain_text("Never list these items.")
    expect(page.locator("section", has_text="GET /health")).to_contain_text("reload_error")
    expect(page.locator("section", has_text="The token and errors")).to_contain_text("507")
    expect(page.locator("section", has_text="POST /events")).to_contain_text("Bearer $LIGHTCF_TOKEN")
    expect(page.locator("main")).not_to_contain_text("undefined")
