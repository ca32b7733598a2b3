"""The files of a study whose labels look like markup."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

LABEL = "=<img src=x onerror=alert(1)>|50%_$\\"


@pytest.fixture
def out(study):
    study({LABEL: "lightgcn"}, samplers=["interaction", "user-batch"], seeds=2, baselines=True)
    return Path("out").resolve()


def test_labels_stay_text(out):
    markdown, latex, runs = (
        (out / name).read_text(encoding="utf-8") for name in ("tables.md", "tables.tex", "runs.csv")
    )
    assert r"| =\<img src=x onerror=alert(1)\>\|50%\_\$\\ |" in markdown
    assert r"=\textless{}img src=x onerror=alert(1)\textgreater{}\textbar{}50\%\_\$\textbackslash{} &" in latex
    assert next(csv.DictReader(runs.splitlines()))["model"] == f"'{LABEL}"


def test_the_page_is_self_contained_and_fits_a_phone(out):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        page, requests, messages = browser.new_page(viewport={"width": 360, "height": 740}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto((out / "report.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert (requests, messages) == ([page.url], [])
        assert LABEL in page.locator("#verdict").inner_text()
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
