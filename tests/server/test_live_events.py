"""Posted events: their effect on lists, their store, and what updates make of them."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest

import lightcf
from lightcf.data.store import EventStore, Posted
from lightcf.server.loader import Loader

STORE = "live.events.sqlite"


def ask(client, user, **options):
    return client.get("/recommend", params={"user": user, **options}).json()


def stored():
    with closing(EventStore(Path(STORE))) as store:
        return list(zip(*store.columns()[:2], strict=True))


def test_an_event_changes_the_next_list_and_survives_a_restart(start, model):
    client, first = start(), model.recommend("7")["item"][0].as_py()
    assert client.post("/events", json={"user": 7, "item": first}).json() == {"accepted": 1, "erased": 0}
    client.post("/events", json=[{"user": "new ", "item": 42}, {"user": "new", "item": "unheard of"}])
    known, new = (model.recommend(user, history=[item]).to_pylist() for user, item in (("7", first), ("new", "42")))
    others = model.recommend(["007", "stranger"]).to_pylist()
    for each in (client, start()):
        assert ask(each, "7") == known and ask(each, "new") == new and not new[0]["fallback"]
        for more in (0, 5):  # the second is too large for the event loop
            rows = each.post("/recommend", json={"users": ["7", "007", "stranger", "new"] + ["u9"] * more}).json()
            assert rows[:40] == known + others + new
    assert ask(client, "new", history="i9") == model.recommend("new", history=["42", "i9"]).to_pylist()
    assert [client.get("/history", params={"user": user}).json()[0]["item"] for user in ("7", "new")] == [first, "42"]
    parts = client.get("/explain", params={"user": "new", "item": new[0]["item"]}).json()
    assert sum(part["contribution"] for part in parts) == pytest.approx(new[0]["score"], rel=1e-4)


def test_events_count_once_across_an_update(start, wait_for, cli, time_aware, model_file):
    time_aware.save(model_file)
    client, user = start(poll_seconds=0.01), next(iter(time_aware.data.users))
    items = time_aware.recommend(user)["item"].to_pylist()[:3]
    client.post("/events", json=[{"user": name, "item": item} for name in (user, "new") for item in items[:2]])
    assert ask(client, user) == time_aware.recommend(user, history=items[:2]).to_pylist()
    assert cli("update", model_file, STORE, "--out", "next.safetensors").status == 0
    updated = lightcf.load("next.safetensors")
    assert len(updated.data.events) == len(time_aware.data.events) + 4
    client.post("/events", json={"user": "new", "item": items[2]})
    Path("next.safetensors").replace(model_file)
    wait_for(lambda: client.get("/health").json()["reloads"])
    assert ask(client, user) == updated.recommend(user).to_pylist()
    assert ask(client, "new") == updated.recommend("new", history=items[2:]).to_pylist()


@pytest.mark.parametrize(
    ("columns", "liked", "disliked"),
    [
        ({}, {"event": "view"}, {"event": "dislike"}),
        ({"stars": [5, 4, 5, 1]}, {"event": "view"}, {"weight": 1}),
        ({"stars": [5, 4, 5, 1]}, {"weight": 4}, {"event": "dislike"}),
        ({"quantity": [1, 2, 30, 1]}, {}, {"weight": -1}),
        ({"action": ["view", "buy", "view", "buy"]}, {}, {"event": "Not interested"}),
    ],
)
def test_an_update_reads_events_as_the_service_does(start, model_file, columns, liked, disliked):
    log = pa.table({"shopper": list("aabb"), "thing": list("wxyz")} | columns)
    old = lightcf.fit(lightcf.read(log, user="shopper", item="thing"), "itemknn", out=model_file, progress=False)
    client = start()
    events = [{"user": "c", "item": "w", **liked}, {"user": "c", "item": "y", **disliked}]
    assert client.post("/events", json=[*events, {"user": "d", "item": "y", **disliked}]).is_success
    assert ask(client, "c")[0]["item"] == "x" and not {"w", "y"} & {row["item"] for row in ask(client, "c")}
    assert ask(client, "d")[0]["fallback"]
    new = lightcf.update(old, [log, STORE], progress=False)
    pairs = {(row["user"], row["item"]) for row in new.data.to_arrow().to_pylist()}
    assert pairs == {("c", "w")} | {(row["user"], row["item"]) for row in old.data.to_arrow().to_pylist()}
    assert len(new.data.events) == len(lightcf.update(new, STORE, progress=False).data.events) == 7


def test_a_retried_event_with_a_time_is_stored_once(client):
    for _ in range(2):
        response = client.post("/events", json=[{"user": "7", "item": "42", "time": "2026-01-02T03:04"}] * 2)
        assert response.json()["accepted"] == 2
    assert stored() == [("7", "42")]


def test_a_request_is_stored_whole_or_not_at_all(client):
    for wrong, cause in (
        ({"user": " "}, "blank"),
        ({"user": "x" * 513}, "512"),
        ({"time": "soon"}, "Unix seconds"),
        ({"time": "2272-01-01"}, "in the future"),
        ({"time": time.time() + 3600}, "in the future"),
        ({"time": int(time.time() * 1000)}, "milliseconds"),
        ({"event": "sniff"}, "no weight"),
        ({"rating": 5}, "rating"),
    ):
        good = {"user": "7", "item": "42"}
        response = client.post("/events", json=[good, good | wrong])
        assert (response.status_code, cause in response.text) == (422, True)
    assert stored() == []


def test_another_sites_page_cannot_post(client):
    def status(**headers):
        return client.post("/events", content=b'{"user": 7, "item": 42}', headers=headers).status_code

    assert status(origin="http://shop.example") == status(origin="null") == status(origin="http://127.0.0.1:1") == 403
    assert status(**{"sec-fetch-site": "same-site"}) == 403 and stored() == []
    assert status(origin=str(client.base_url)) == 200


@pytest.mark.parametrize("by", ["the command", "the service"])
def test_erasure_reaches_the_store(start, wait_for, cli, model, model_file, by):
    client, user = start(poll_seconds=0.01), "12345678901234567890"
    client.post("/events", json=[{"user": name, "item": f"i{n}"} for name in (user, "7") for n in range(300)])
    if by == "the command":
        Path("erase.txt").write_text(user)
        assert cli("update", model_file, "--remove-users", "erase.txt", "--out", "next.safetensors").status == 0
        assert {name for name, _ in stored()} == {"7"}
    else:
        lightcf.update(model, remove_users=[user], out="next.safetensors", progress=False)
    Path("next.safetensors").replace(model_file)
    wait_for(lambda: client.get("/health").json()["reloads"])
    assert client.post("/events", json={"user": user, "item": "42"}).json() == {"accepted": 0, "erased": 1}
    assert ask(client, user)[0]["fallback"]
    wait_for(lambda: not any(user.encode() in file.read_bytes() for file in Path().glob(f"{STORE}*")))
    assert len(stored()) == 300


def test_a_full_disk_acknowledges_nothing_and_loses_nothing(start, model, monkeypatch):
    writers, new_writer = [], EventStore._new_writer
    monkeypatch.setattr(EventStore, "_new_writer", lambda store: writers.append(new_writer(store)) or writers[-1])
    client, many = start(), [{"user": f"visitor {n}", "item": "42"} for n in range(1000)]
    client.post("/events", json={"user": "new", "item": "42"})
    writers[0].execute("PRAGMA max_page_count = 4")
    response = client.post("/events", json=many)
    assert response.status_code == 507 and "Make room" in response.text
    assert stored() == [("new", "42")] and not ask(client, "new")[0]["fallback"]
    writers[0].execute("PRAGMA max_page_count = 1000")
    assert client.post("/events", json=many).is_success and len(stored()) == 1001


def test_a_store_that_is_gone_acknowledges_nothing(client):
    Path(STORE).rename("moved")
    assert client.post("/events", json={"user": "7", "item": "42"}).status_code == 503


def test_a_folder_that_cannot_be_written_is_still_served(start, monkeypatch):
    def touch(*_):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr(Path, "touch", touch)
    client = start()
    response = client.post("/events", json={"user": "7", "item": "42"})
    assert response.status_code == 503 and "--events" in response.text and len(ask(client, "7")) == 10


def test_other_files_are_not_taken_for_the_store(model_file):
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE orders (id)")
    for file in (Path("shop.db"), shutil.copy(model_file, Path("copy"))):
        before = file.read_bytes()
        with pytest.raises(lightcf.LightcfError, match="--events"):
            Loader(model_file, file)
        assert file.read_bytes() == before


def test_a_store_alone_is_a_log():
    with closing(EventStore(Path(STORE))) as store:
        store.add([Posted("a", "x", 1e9, "view", None, False), Posted("b", "x", 2e9, None, 2, True)])
        assert lightcf.read(STORE).to_arrow()["weight"].to_pylist() == [1, 20]


def test_a_clock_may_be_a_little_ahead(client):
    assert client.post("/events", json={"user": "7", "item": "42", "time": time.time() + 60}).is_success


def test_posted_events_neither_block_an_update_nor_hide_a_swapped_log(cli, model_file):
    def status(*sources):
        return cli("update", model_file, *sources, "--epochs", 1, "--out", "next.safetensors").status

    Path("new.csv").write_text("user,item\nu9,i9\n")
    Path("swapped.csv").write_text("user,item\ni9,u9\n")
    with closing(EventStore(Path(STORE))) as store:
        store.add(Posted(f"visitor {n}", f"novelty {n}", 1e9, None, None, False) for n in range(300))
        assert status(STORE) == status("new.csv", STORE) == 0
        store.add(Posted(f"u{n}", f"i{n}", 1e9, None, None, False) for n in range(5, 50))
        assert status("swapped.csv", STORE) == 2


def test_erasing_someone_who_only_posted_names_the_remedy(client, cli, model_file):
    client.post("/events", json={"user": "new", "item": "42"})
    Path("erase.txt").write_text("new")
    options = "--remove-users", "erase.txt", "--out", "next.safetensors"
    assert "event store as a source" in cli("update", model_file, *options).stderr
    assert cli("update", model_file, STORE, *options).status == 0 and stored() == []
