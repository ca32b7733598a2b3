"""Updates can be repeated and can overlap, and what they remove stays out."""

import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lightcf

EVENTS = st.tuples(
    st.sampled_from("abc"),
    st.sampled_from("xyz"),
    st.integers(1, 8),
    st.sampled_from(["view", "purchase", "refund"]),
    st.sampled_from([1, 2]),
    st.sampled_from(["o1", "o2"]),
)
NAMES = "user", "item", "time", "event", "quantity", "invoice"
ANCHORS = [(user, item, 0, "purchase", 99, "o0") for user in "abc" for item in "xyz"]


def table(rows, names=NAMES):
    return {name: [row[NAMES.index(name)] for row in rows] for name in names}


def held(model):
    return Counter(zip(*model.data.events.to_arrow().to_pydict().values(), strict=True))


def likes(model):
    return {f"{row['user']} {row['item']}": row["weight"] for row in model.data.to_arrow().to_pylist()}


@pytest.fixture(params=["python", "command"])
def after(request, cli):
    """The model after a fit on one text and an update with each other. A dict among them holds lists of ids."""

    def run(first, *steps, model="popularity", **settings):
        Path("0.csv").write_text(first.replace(" ", "\n"), encoding="utf-8")
        lightcf.fit("0.csv", model, out="0.model", **settings)
        for n, step in enumerate(steps, 1):
            lists, text = (step, None) if isinstance(step, dict) else ({}, step)
            files = {name: f"{name}.txt" for name in lists}
            for name, ids in lists.items():
                Path(files[name]).write_text("\n".join(ids), encoding="utf-8")
            data = [f"{n}.csv"] if text else []
            if text:
                Path(data[0]).write_text(text.replace(" ", "\n"), encoding="utf-8")
            if request.param == "python":
                lightcf.update(lightcf.load(f"{n - 1}.model"), *data, out=f"{n}.model", **lists)
            else:
                flags = [word for name, file in files.items() for word in (f"--{name.replace('_', '-')}", file)]
                done = cli("update", f"{n - 1}.model", *data, *flags, "--out", f"{n}.model")
                assert done.status == 0, done.stderr
        return lightcf.load(f"{len(steps)}.model")

    return run


@settings(max_examples=60)
@given(
    st.lists(EVENTS, max_size=30),
    st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), max_size=4),
    st.sampled_from([NAMES, NAMES[:3], NAMES[:4], (*NAMES[:3], "quantity")]),
    st.randoms(),
)
def test_any_overlapping_batches_in_any_order_hold_the_events_of_one_fit(rows, spans, names, random):
    rows = ANCHORS + rows
    spans = [*spans, (1, 3), (3, 6), (7, 8)]
    model = lightcf.fit(table(ANCHORS, names), "popularity")
    for first, last in random.sample(spans, len(spans)):
        if batch := [row for row in rows if first <= row[2] <= last]:
            model = lightcf.update(model, table(random.sample(batch, len(batch)), names))
    whole = lightcf.fit(table(rows, names), "popularity")
    assert (held(model), likes(model)) == (held(whole), likes(whole))


def test_a_file_applied_twice_counts_once_and_its_own_duplicates_count(after):
    day = "user,item,quantity,time u,a,1,5 u,a,1,5"
    assert likes(after("user,item,quantity,time u,a,1,1", day, day)) == {"u a": 3}
    assert likes(after("user,item,quantity,time u,a,1,5", day)) == {"u a": 2}


def test_an_export_that_gains_a_column_still_overlaps(after):
    wider = "user,item,time,event,invoice u,a,1,purchase,o1 u,b,2,purchase,o2 u,b,3,refund,o2"
    model = after("user,item,time u,a,1 u,b,2", wider, wider)
    assert (len(model.data.events), list(likes(model))) == (3, ["u a"])


def test_with_no_times_a_batch_is_applied_once(after, caplog):
    first, batch, shuffled = "user,item,qty u,a,1 v,b,1", "user,item,qty u,a,2 u,b,2", "qty;item;user 2;b;u 2;a;u"
    assert likes(after(first, batch, shuffled, first)) == {"u a": 3, "u b": 2, "v b": 1}
    assert sum("applied before" in message for message in caplog.messages) == 2


def test_with_no_times_an_export_of_everything_and_orders_are_recognised(after):
    assert likes(after("user,item,qty u,a,1 v,b,1", "user,item,qty u,a,1 v,b,1 u,a,4")) == {"u a": 5, "v b": 1}
    orders = "user,item,qty,invoice u,a,1,o1 u,a,1,o2", "user,item,qty,invoice u,a,1,o2 u,a,1,o3"
    assert likes(after(*orders)) == {"u a": 3}


def test_an_update_that_adds_nothing_changes_nothing(after):
    log = "user,item,time u,a,1 u,b,2 v,b,3 v,c,4"
    after(log, log, model="lightgcn", dim=4, epochs=2)
    assert list(lightcf.load("1.model").recommend_all()) == list(lightcf.load("0.model").recommend_all())


def test_the_latest_rating_stands_in_whichever_batch_it_came(after):
    first, older = "user,item,rating,time u,a,5,9 u,b,1,9", "user,item,rating,time u,a,1,2 u,b,5,2"
    assert likes(after(first, older)) == {"u a": 5}
    assert likes(after("user,item,rating u,a,5 u,b,1", "user,item,rating u,a,1 u,b,4")) == {"u b": 4}


LOG = "user,item,time ann,tea,1 ann,jam,2 bob,tea,3 bob,pie,4 cy,jam,5 cy,pie,6"


def test_removed_ids_stay_out_of_later_exports_until_they_are_restored(after):
    removal, export = {"remove_users": ["bob"], "remove_items": ["jam"]}, f"{LOG} bob,tea,7 cy,tea,8"
    assert list(likes(after(LOG, removal, export, removal, export))) == ["cy pie", "cy tea", "ann tea"]
    assert b"bob" not in Path("4.model").read_bytes()
    assert "bob pie" in likes(after(LOG, removal, {"restore_users": ["bob"]}, export))


def test_an_id_that_is_erased_before_its_rows_arrive_stays_out(after):
    assert "dee" not in after(LOG, {"remove_users": ["bob", "dee"]}, "user,item,time dee,tea,9 cy,tea,9").data.users


@settings(max_examples=12)
@given(
    st.lists(EVENTS, max_size=20), st.sampled_from(["é-secret", "secret@example.org"]), st.sampled_from(["ease", "mf"])
)
def test_erasure_leaves_no_byte_of_the_user_or_of_what_only_they_had(rows, name, model):
    rows = [*rows, ("d", "x", 1, "view", 1, "o1")]  # someone must lack an item
    theirs = [(name, item, 3, "purchase", 1, f"secret-order-{item}") for item in ("x", "secret-item")]
    log, titles = table(ANCHORS + rows + theirs), {"item": ["x", "secret-item"], "title": ["Ex", "A secret title"]}
    options = {"dim": 4, "epochs": 1} if model == "mf" else {}
    old = lightcf.fit(lightcf.read(log, titles=titles), model, out="old.model", **options)
    new = lightcf.update(lightcf.update(old, remove_users=unicodedata.normalize("NFD", name)), log, out="new.model")
    assert b"secret" in Path("old.model").read_bytes()
    assert b"secret" not in Path("new.model").read_bytes()
    assert (held(new), list(new.data.items)) == (Counter(ANCHORS + rows), list("xyz"))


def test_an_item_that_only_the_erased_user_liked_forgets_their_taste(planted):
    extra = {"user": ["gone"] * 3 + ["0"], "item": ["3", "9", "odd", "odd"], "quantity": [1, 1, 1, -1]}
    old = lightcf.fit(planted[0].union(lightcf.read(extra)), "mf", dim=32, epochs=20)
    new = lightcf.update(old, remove_users="gone", epochs=1)
    before, now = (model.scorer.items[model.data.items.rows("odd")[0]] for model in (old, new))
    assert abs(before @ now) < 0.5 * np.linalg.norm(before) * np.linalg.norm(now)
