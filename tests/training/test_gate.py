"""The gate between a new model and the live one."""

import pickle
import shlex
from pathlib import Path

import numpy as np
import pytest

import lightcf
from lightcf import Gate
from lightcf.fitting.regressions import Scores

LIVE, PREVIOUS, REFUSED = (Path(f"shop{part}.safetensors") for part in ("", ".previous", ".refused"))
GUIDE = (Path(__file__).parents[2] / "docs" / "deploying.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def log():
    events = lightcf.sample_shop(dated=True).events.to_pandas()
    return events[events.user.isin(events.user.unique()[:300])].sort_values("time")


def fitted(events, model="itemknn", **options):
    return lightcf.fit(events, model, progress=False, **options)


@pytest.fixture(scope="module")
def live(log):
    return fitted(log[:-20])


@pytest.fixture
def files(own_folder, log, live):
    live.save(LIVE)
    for name, events in {"log.csv": log, "night.csv": log[-20:], "half.csv": log[::2]}.items():
        events.to_csv(name, index=False)
    return LIVE.read_bytes()


def test_a_normal_night_passes_and_can_be_undone(cli, files):
    LIVE.chmod(0o600)
    night = "update", LIVE, "night.csv", "--gate", "--out", LIVE
    stamps = set()
    for _ in range(2):  # the second run changes nothing, and must leave the way back
        assert cli(*night).status == 0
        assert PREVIOUS.read_bytes() == files != LIVE.read_bytes()
        stamps.add((LIVE.stat().st_ino, LIVE.stat().st_mtime_ns, LIVE.stat().st_ctime_ns))
    assert len(stamps) == 1
    assert PREVIOUS.stat().st_mode == LIVE.stat().st_mode
    assert shlex.join(["mv", str(PREVIOUS), str(LIVE)]) in GUIDE
    assert "own input" in cli("update", PREVIOUS, "night.csv", "--gate", "--out", LIVE).stderr


def test_a_refused_model_is_kept_and_the_message_says_what_to_do(cli, files):
    command = "fit", "half.csv", "--model", "itemknn", "--out", LIVE
    outcome = cli(*command, "--gate")
    assert (outcome.status, outcome.stdout, LIVE.read_bytes(), PREVIOUS.exists()) == (3, "", files, False)
    assert "events against the live model's" in outcome.stderr and f"mv {REFUSED} {LIVE}" in outcome.stderr
    assert cli(*command, "--max-loss", 1, "--max-drop", 1).status == 0
    assert (LIVE.read_bytes(), PREVIOUS.read_bytes()) == (REFUSED.read_bytes(), files)


def test_python_raises_and_leaves_no_checkpoint(log):
    fitted(log, "lightgcn", dim=8, epochs=10, out=LIVE)
    with pytest.raises(lightcf.Refused) as caught:
        fitted(log, "lightgcn", dim=8, epochs=1, lr=1e-9, out=LIVE, gate=True)
    refusal = pickle.loads(pickle.dumps(caught.value))
    (fault,) = refusal.faults
    assert "ndcg@20" in fault and fault in str(refusal) and lightcf.load(refusal.path).record.epochs == 1
    assert not list(Path().glob("*.checkpoint"))


def test_shuffled_item_ids(log, live):
    items = log.item.unique()
    shuffled = log.assign(item=log.item.map(dict(zip(items, np.random.default_rng(0).permutation(items), strict=True))))
    (fault,) = Gate().faults(live, fitted(shuffled))
    assert "ndcg@20" in fault
    assert "% more" in Gate().faults(live, lightcf.update(live, shuffled, progress=False))[0]


def test_an_export_that_is_cut_short_or_lacks_its_times(log, live):
    (fault,) = Gate().faults(live, fitted(log[: -len(log) // 20]))
    assert "Its log ends" in fault
    assert Gate().faults(live, fitted(log[["user", "item"]])) == ["Its log has no times, and the live model's has."]


def test_a_setting_that_changes_the_kind_of_model(log, live):
    other = fitted(log, "popularity")
    assert "Its kind is popularity" in Gate().faults(live, other)[0] and not Gate(max_drop=1).faults(live, other)


def test_a_sliding_window_passes(log, live):
    assert Gate().faults(live, fitted(log[100:])) == []


def test_a_forgotten_catalogue(log):
    items = {"item": log.item.unique().tolist(), "title": log.item.unique().tolist()}
    rows, titles = Gate().faults(fitted(log, "popularity", items=items), fitted(log, "popularity"))
    assert "0 catalogue rows" in rows and "0 titles" in titles


def test_removals_are_no_loss_but_stay_in_the_previous_model(log, live, files, caplog):
    removed = {"remove_users": log.user.unique()[:100].tolist(), "remove_items": log.item.unique()[:100].tolist()}
    new = lightcf.update(live, **removed, out=LIVE, gate=True, progress=False)
    assert len(new.data) < 0.6 * len(live.data) and f"still in {PREVIOUS}" in caplog.text


def test_noise_is_no_reason():
    live, new = np.random.default_rng(0).random((2, 40)) < [[0.3], [0.15]]
    assert new.mean() < 0.8 * live.mean() and not Scores("", live, new).fell_by(0.2)
    assert Scores("", live.repeat(100), new.repeat(100)).fell_by(0.2)


def test_the_first_model_passes_and_a_damaged_one_is_not_replaced(log):
    fitted(log, out=LIVE, gate=True)
    LIVE.write_bytes(damaged := LIVE.read_bytes()[:-9])
    with pytest.raises(lightcf.Refused, match="cannot be opened"):
        fitted(log, out=LIVE, gate=True)
    assert LIVE.read_bytes() == damaged


def test_mistakes_show_before_training(cli, files, log):
    assert "--out" in cli("fit", "log.csv", "--gate").stderr
    assert "from 0 to 1" in cli("fit", "log.csv", "--max-loss", 20, "--out", LIVE).stderr
    assert "Add --gate" in cli("update", LIVE, "night.csv", "--out", LIVE).stderr
    PREVIOUS.mkdir()
    assert "not a regular file" in cli("fit", "log.csv", "--gate", "--out", LIVE).stderr
    for options in ({"gate": True}, {"gate": 0.2, "out": LIVE}):
        with pytest.raises(lightcf.LightcfError, match="gate"):
            fitted(log, **options)


def test_a_later_model_does_not_lose_for_following_newer_trends(short_training):
    shop = lightcf.sample_shop(dated=True)
    before, after = shop.split(0.1, by="time")
    live = lightcf.fit(before, horizon="2y", progress=False)
    assert Gate().faults(live, lightcf.update(live, after, progress=False)) == []
