"""Search by words."""

import weakref

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lightcf
from lightcf.data.ids import TEXT, Ids, text_array
from lightcf.server import search
from lightcf.server.page_facts import facts_of

TITLES = {  # most liked first
    "1": "Superman",
    "2": "Matrix, The (1999)",
    "3": "Upside Down",
    "4": "Amélie",
    "5": "Up",
    "6": "Schindler\u2019s List",
    "7": "Smørrebrød & Straße",
    "8": "千と千尋の神隠し",
    "9": "Οδύσσεια",
    "sku-10": None,
    "1999": "A\0B",
}


def finder(titles):
    return search.Finder(Ids(text_array(list(titles))), pa.array(titles.values(), TEXT), -np.arange(len(titles)))


@pytest.mark.parametrize("block", [3, search.BLOCK])
def test_words_are_found_in_any_order_and_without_accents(block, monkeypatch):
    monkeypatch.setattr(search, "BLOCK", block)
    items, ids = finder(TITLES), list(TITLES)
    for text, wanted in {
        "The Matrix": ["2"],
        "matrix: reloaded": [],
        "AMELIE": ["4"],
        "Ame\u0301lie": ["4"],
        "schindler's": ["6"],
        "schindlers": ["6"],
        "strasse smorrebrod": ["7"],
        "千尋": ["8"],
        "ΟΔΥΣΣΕΙΑ": ["9"],
        "10 SKU": ["sku-10"],
        "up": ["5", "3", "1"],  # the whole word, its start, and any part
        "1999 ": ["1999", "2"],
        "&": ["7"],
        "b\0a": ["1999", "7"],
        " ": ids[:4],
    }.items():
        assert [ids[row] for row in items.find(text, 4)] == wanted, text


@given(st.lists(st.text("ab ", max_size=6), min_size=1, max_size=30), st.lists(st.text("ab", min_size=1, max_size=2)))
def test_it_finds_what_a_plain_search_does(titles, words):
    found = finder({str(number): title for number, title in enumerate(titles)}).find(" ".join(words), 100)
    assert sorted(found) == [row for row, title in enumerate(titles) if all(word in title for word in words)]


def test_what_is_kept_for_searches_goes_with_its_model(model_file):
    model = lightcf.load(model_file)
    assert len(facts_of(model).items.find("kettle", 5)) == 1
    kept = weakref.ref(facts_of(model))
    del model
    assert kept() is None
