"""The time-aware default: when it is chosen, what it learns, and that it cannot see the future."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import lightcf
from lightcf.fitting.temporal import fitting
from lightcf.fitting.temporal.cases import Cases
from lightcf.scorers import Query

DAY, START = 86400, 1_700_000_000
QUIET = {"progress": False}

pytestmark = pytest.mark.usefixtures("short_training")


def frame(rows):
    return pd.DataFrame(
        [(user, item, START + int(day * DAY)) for user, item, day in rows], columns=["user", "item", "time"]
    )


def course_log():
    """Each user goes through a ring of 60 lessons, one in five days, and takes their own snack every two weeks."""
    rng, rows = np.random.default_rng(0), []
    for user in range(200):
        first, day = rng.integers(60), rng.uniform(0, 5)
        rows += [(f"u{user}", f"lesson{(first + step) % 60}", day + 5 * step) for step in range(20)]
        rows += [(f"u{user}", f"snack{user % 10}", each) for each in np.arange(rng.uniform(0, 14), 100, 14)]
    return frame(rows)


@pytest.fixture(scope="module")
def log():
    return course_log()


@pytest.fixture(scope="module")
def model(log, short_training):
    return lightcf.fit(log, **QUIET)


def lesson_after(log, user):
    last = log[(log.user == user) & log.item.str.startswith("lesson")].sort_values("time").item.iloc[-1]
    return f"lesson{(int(last.removeprefix('lesson')) + 1) % 60}"


def items(table):
    return table["item"].to_pylist()


def test_the_default_learns_what_follows_and_what_is_taken_again(log, model):
    users = [f"u{n}" for n in range(50)]
    assert np.mean([lesson_after(log, user) in items(model.recommend(user, k=2)) for user in users]) > 0.9
    idle = (log.time.max() - log[log.item.str.startswith("snack")].groupby("user").time.max())[users] / DAY
    has_snack = np.array(["snack" in str(items(model.recommend(user, k=2, repeats=True))) for user in users])
    assert has_snack[idle > 7].mean() > 0.4 > 0.1 > has_snack[idle < 2].mean()
    assert not set(items(model.recommend("u0", k=100))) & set(log.item[log.user == "u0"])
    assert len(model.recommend("u0", k=100)) == 70 - 21
    assert set(model.record.tried) == {"the time-aware model", "best sellers", "trending", "buy again"}


@pytest.mark.parametrize(
    "by, keywords, goal",
    [
        ("time", {}, "upcoming"),
        ("last", {}, "next"),
        ("random", {}, None),
        ("time", {"epochs": 1}, None),
        ("time", {"model": "popularity"}, None),
        ("time", {"goal": "missing", "epochs": 1}, None),
        ("random", {"goal": "next", "model": "mf", "dim": 10, "epochs": 1}, "next"),
    ],
)
def test_the_split_and_the_keywords_decide_the_goal(log, by, keywords, goal):
    fitted = lightcf.fit(lightcf.read(log[:900]).split(0.1, by=by)[0], **keywords, **QUIET)
    assert fitted.record.settings.get("goal") == goal
    assert (fitted.record.model == "temporal") == (goal is not None)
    assert len(fitted.recommend("u0", k=3)) == 3


def test_times_that_are_all_equal_fall_back_with_a_note(log, caplog):
    caplog.set_level("INFO", "lightcf")
    exported = log[:300].assign(time=START)
    assert lightcf.fit(exported, **QUIET).record.model == "lightgcn"
    assert "times say nothing" in caplog.text
    with pytest.raises(lightcf.LightcfError, match="needs times"):
        lightcf.fit(exported, goal="next")


@pytest.mark.parametrize(
    "keywords, message",
    [
        ({"goal": "nxt"}, "next"),
        ({"horizon": "soon"}, "14d"),
        ({"goal": "missing", "horizon": 3}, "no horizon"),
        ({"goal": "next", "model": "ease"}, "trained graph model"),
    ],
)
def test_mistakes_name_their_remedy(log, keywords, message):
    with pytest.raises(lightcf.LightcfError, match=message):
        lightcf.fit(log[:100], **keywords)


def test_a_tiny_log_gets_fixed_weights():
    fitted = lightcf.fit(frame([("a", "x", 0), ("a", "y", 1), ("b", "x", 2), ("c", "z", 3)]), **QUIET)
    assert "weights are fixed" in fitted.record.reason
    assert items(fitted.recommend("b")) == ["y", "z"]


def test_later_events_change_no_feature_of_a_window(log, monkeypatch):
    made, make = [], fitting.Window.of

    def features(rows):
        made.clear()
        lightcf.fit(rows, horizon="10d", **QUIET)
        return made[-1]

    def everyone(past, timelines, later, most, seed):
        wanted = later.aligned(past.users, past.items).matrix.astype(bool)
        return Cases(timelines, past.disliked.astype(bool), wanted)

    monkeypatch.setattr(fitting, "VISITORS_PER_WINDOW", 0)
    monkeypatch.setattr(fitting, "returning", everyone)
    monkeypatch.setattr(fitting.Window, "of", lambda *arguments: made.append(make(*arguments)) or made[-1])
    is_later = log.time > log.time.max() - 10 * DAY
    changed = log.assign(item=log.item.mask(is_later & log.item.str.startswith("lesson"), "novelty"))
    changed = changed[~is_later | (log.index % 3 > 0) | (log.time == log.time.max())]
    before, after = features(log), features(changed)
    np.testing.assert_array_equal(before.items, after.items)
    np.testing.assert_array_equal(before.features, after.features)
    assert (before.tasks[0][1] != after.tasks[0][1]).any()


def test_row_order_and_names_do_not_matter(log, model):
    names = dict(zip(log.item.unique(), np.random.default_rng(1).permutation(70).astype(str), strict=True))
    shuffled = lightcf.fit(log.sample(frac=1, random_state=0).assign(item=log.item.map(names)), **QUIET)
    assert shuffled.record.validation["ndcg@20"] == pytest.approx(model.record.validation["ndcg@20"], abs=0.02)


def test_rows_with_one_time_have_no_order():
    rows = [(f"u{user}", item, user) for user in range(20) for item in "ab"] + [("v", "c", 0), ("v", "d", 1)]
    scorer = lightcf.fit(frame(rows), **QUIET).scorer
    a, b, c, d = scorer.signals.near_values[scorer.data.items.rows(list("abcd")), 0, 1]
    assert a == b > 0
    assert c > d == 0


def test_it_becomes_trending_where_nothing_else_can_be_learned():
    rng = np.random.default_rng(0)
    days = rng.uniform(0, 100, 6000)
    rows = zip(rng.integers(600, size=6000), (days + rng.exponential(12, 6000)).astype(int), days, strict=True)
    past, future = lightcf.read(frame((f"u{user}", f"i{item}", day) for user, item, day in rows)).split(0.1, by="time")
    fitted = lightcf.fit(past, **QUIET)
    assert fitted.record.validation["ndcg@20"] >= 0.97 * fitted.record.tried["trending"]["ndcg@20"]
    assert fitted.evaluate(future)["ndcg@20"] > 3 * lightcf.fit(past, "popularity").evaluate(future)["ndcg@20"]
    stranger = fitted.recommend("nobody", k=5)
    assert all(stranger["fallback"].to_pylist())
    assert all(int(item[1:]) > 80 for item in items(stranger))


def test_the_latest_fresh_items_count_most(log, model):
    def scores(history):
        table = model.recommend(history=history, only=["lesson6", "lesson31"]).sort_by("item")
        return table["score"].to_numpy()

    (after_30, before_5), (before_30, after_5) = scores(["lesson5", "lesson30"]), scores(["lesson30", "lesson5"])
    assert after_30 > before_30 and after_5 > before_5
    assert items(model.recommend(history=["lesson29", "lesson30"], k=1)) == ["lesson31"]
    timed = [{"item": "lesson5", "time": START + 100 * DAY}, {"item": "lesson30", "time": "2024-02-01"}]
    np.testing.assert_array_equal(scores(timed), scores(timed[::-1]))
    assert scores(timed)[1] > before_5
    following = lesson_after(log, "u0")
    table = model.recommend("u0", history=[following], k=100)
    assert items(table)[0] == f"lesson{(int(following.removeprefix('lesson')) + 1) % 60}"
    assert len(table) == 70 - 22
    assert model.recommend("u0", history=["unheard of"], warn=False) == model.recommend("u0")


def test_every_model_takes_a_user_with_fresh_items(log):
    fitted, own = lightcf.fit(log.drop(columns="time").drop_duplicates(), "itemknn"), list(log.item[log.user == "u0"])
    fresh = lesson_after(log, "u0")
    assert items(fitted.recommend("u0", history=[fresh])) == items(fitted.recommend(history=[*own, fresh]))


def test_one_by_one_and_together_give_the_same_scores(model):
    together = model.rank(np.arange(70), 5)
    table = model.scorer.scores(Query(model.data, np.arange(3)))
    for user in range(3):
        alone = model.rank([user], 5)
        np.testing.assert_array_equal(alone.items[0], together.items[user])
        np.testing.assert_allclose(table[alone.items[0], user], together.scores[user], atol=1e-4)


def test_explanations_add_up_and_give_reasons(log, model):
    best = model.recommend("u0", k=1).to_pylist()[0]
    table = model.explain("u0", best["item"])
    assert sum(table["contribution"].to_pylist()) == pytest.approx(best["score"], abs=1e-3)
    assert table["reason"][0].as_py() in {
        f"{words} {items(table)[0]}" for words in ("often follows", "because you took")
    }
    assert table["reason"][-1].as_py() in ("trending", "overall popularity")
    assert "you take it about every 2 weeks" in model.explain("u0", "snack0")["reason"].to_pylist()
    for user in None, "u1":
        history = [{"item": best["item"], "time": "2030-01-02"}, "snack0"]
        (row,) = model.recommend(user, history=history, k=1).to_pylist()
        table = model.explain(user, row["item"], history=history)
        assert sum(table["contribution"].to_pylist()) == pytest.approx(row["score"], abs=1e-3)
        assert {best["item"], "snack0"} <= set(items(table))


def test_a_saved_model_answers_alike_and_without_pytorch(model):
    model.save("shop.safetensors")
    loaded = lightcf.load("shop.safetensors")
    assert loaded.recommend(["u1", "u2"]) == model.recommend(["u1", "u2"])
    assert len(loaded.vectors()) == 70
    code = "import lightcf, sys; lightcf.load('shop.safetensors').recommend('u1'); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_update_follows_new_events_and_forgets_the_erased(model):
    model.save("shop.safetensors")
    news = frame([(f"u{n}", "novelty", 101) for n in range(150)])
    updated = lightcf.update(lightcf.load("shop.safetensors"), news, remove_users=["u199"], **QUIET)
    assert items(updated.recommend("nobody", k=1)) == ["novelty"]
    assert updated.recommend("u199")["fallback"][0].as_py()
    assert lightcf.update(updated, remove_items=["novelty"], **QUIET).record.updates == 2


def test_the_command(log, cli):
    log.to_csv("log.csv", index=False)
    outcome = cli("fit", "log.csv", "--horizon", "2w", "--json")
    assert (outcome.json["model"], outcome.json["out"]) == ("temporal", "lightgcn.safetensors")
    assert "2 weeks" in outcome.stderr and "best sellers 0." in outcome.stderr
    assert cli("recommend", "lightgcn.safetensors", "--user", "u0", "--history", "lesson3").status == 0


def news(rng, users, size):
    """An article is read for about two days after it appears."""
    days = np.sort(rng.uniform(2, 30, size))
    articles = (10 * (days - rng.uniform(0, 2, size))).astype(int)
    return frame(
        (f"u{user}", f"a{article}", day) for user, article, day in zip(users(days), articles, days, strict=True)
    )


def is_current(table):
    return all(int(item[1:]) >= 270 for item in items(table))


@pytest.mark.parametrize("days", [1, 3, 20_000])
def test_a_stray_late_row_moves_no_trend(days):
    rng = np.random.default_rng(0)
    rows = news(rng, lambda days: rng.integers(300, size=len(days)), 4000)
    updated = lightcf.update(lightcf.fit(rows, **QUIET), frame([("u1", "a5", 30 + days)]), **QUIET)
    assert updated.scorer.signals.clock[0] == rows.time.max()
    assert is_current(updated.recommend(["u2", "u3", "nobody"], k=3))


def test_an_update_after_a_pause_moves_the_clock_and_tells_of_untimed_rows(model, caplog):
    late = frame([(f"u{n}", "novelty", 120 + n / 100) for n in range(30)])
    assert lightcf.update(model, late, **QUIET).scorer.signals.clock[0] == late.time.max()
    lightcf.update(model, late.drop(columns="time"), **QUIET)
    assert "no time count as the oldest, and so move no trend: 30" in caplog.text


def test_lists_stay_current_where_users_never_return():
    rng = np.random.default_rng(0)
    rows = news(rng, lambda days: 100 * days.astype(int) + rng.integers(40, size=len(days)), 4000)
    fitted = lightcf.fit(rows, **QUIET)
    assert "weights are fixed" in fitted.record.reason
    assert is_current(fitted.recommend(rows.user[[0, 40, 80]].tolist(), k=2))


def test_fresh_clicks_count_where_the_past_says_nothing():
    rng, rows = np.random.default_rng(0), []
    for _ in range(1500):
        user, shelf, day = rng.integers(300), rng.integers(12), rng.uniform(0, 100)
        rows += [(f"u{user}", f"s{shelf}_{item}", day + n / 1000) for n, item in enumerate(rng.permutation(10)[:4])]
    fitted = lightcf.fit(frame(rows), **QUIET)
    for shelf in (3, 7):
        found = items(fitted.recommend(history=[f"s{shelf}_1", f"s{shelf}_2"], k=4))
        assert {item.partition("_")[0] for item in found} == {f"s{shelf}"}


def test_a_chosen_graph_model_is_trained_as_asked(log):
    around, alone = (lightcf.fit(log, goal=goal, dim=16, epochs=5, **QUIET) for goal in ("upcoming", None))
    assert around.record.epochs == 5
    assert around.vectors().equals(alone.vectors())


def test_a_time_in_a_history_is_read_as_in_a_log(model):
    def listed(time):
        return model.recommend(history=[{"item": "lesson5", "time": time}, {"item": "lesson30", "time": "2024-02-01"}])

    assert listed(20240210) == listed("2024-02-10") != listed(START)
    with pytest.raises(lightcf.LightcfError, match="Unix seconds"):
        listed(True)


def test_a_backtest_fits_the_default_for_its_own_horizon(log, caplog):
    caplog.set_level("INFO", "lightcf")
    lightcf.backtest(log, windows=1, horizon="10d", models="default", **QUIET)
    assert "for the 10 days after" in caplog.text
