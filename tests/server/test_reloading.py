"""Replacing the model file under a running server."""

import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import lightcf
from lightcf.server.loader import Loader


def test_swaps_drop_no_request(start, wait_for, model_file, model_files):
    client, stop, users = start(poll_seconds=0.01), Event(), ["7", "007", "u9", "u10", "u11"]
    models = [lightcf.load(file) for file in model_files]

    def lists(names):
        return [model.recommend(names).to_pylist() for model in models]

    def ask(names):
        return client.post("/recommend", json={"users": names}).json()

    def keep_asking(names):
        expected, answered_by = lists(names), set()
        while not stop.is_set():
            answered_by.add(expected.index(ask(names)))
        return answered_by

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(keep_asking, names) for names in (users[:1], users) * 2]
        try:
            for which in (1, 0, 1, 0, 1):
                models[which].save(model_file)
                wait_for(lambda which=which: ask(users) == lists(users)[which])
        finally:
            stop.set()
    assert set.union(*(each.result() for each in clients)) == {0, 1}
    assert client.get("/health").json()["reloads"] == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda file, good: file.write_bytes(good[: len(good) // 2]),
        lambda file, good: file.write_bytes(good[:-1] + bytes([good[-1] ^ 1])),
        lambda file, good: file.unlink(),
    ],
    ids=["half copied", "one bit", "missing"],
)
def test_a_bad_file_leaves_the_old_model_until_a_good_one_comes(start, wait_for, model_file, model_files, damage):
    client = start(poll_seconds=0.01)
    before = client.get("/recommend?user=7").json()
    damage(model_file, model_files[1].read_bytes())
    wait_for(lambda: client.get("/health").json()["reload_error"])
    assert client.get("/recommend?user=7").json() == before
    shutil.copy(model_files[1], model_file)
    wait_for(lambda: client.get("/health").json()["reload_error"] is None)
    assert client.get("/recommend?user=7").json() == lightcf.load(model_files[1]).recommend("7").to_pylist() != before


def test_a_file_is_loaded_once_it_stands_still_and_the_old_model_is_freed(model, model_file):
    loader = Loader(model_file)
    old = weakref.ref(loader.live.recommender.scorer)
    model.save(model_file)
    for reloads in (0, 1, 1):
        loader.poll()
        assert loader.live.latest.status.reloads == reloads
    assert old() is None
