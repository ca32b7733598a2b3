"""The endpoints give what the Python API gives, and refuse the rest clearly."""

import asyncio
import mimetypes
from http.client import HTTPConnection
from pathlib import Path

import httpx

import lightcf
from lightcf.server import create_app
from lightcf.server.questions import MAX_BODY_BYTES


def test_lists_equal_the_python_api(client, model):
    users, items = [*model.data.users.text.to_pylist(), "stranger"], model.data.items.text.to_pylist()
    for asked in (
        {"users": ["a/b ?&=#%+é"]},
        {"users": users, "k": 3},
        {"users": ["7", "007"], "only": items[:30], "exclude": items[:10], "repeats": True, "k": 1000},
        {"history": ["../猫 1", "42", "unheard of"], "exclude": ["i7"]},
        {"history": ["unheard of"]},
    ):
        expected = model.recommend(**asked).to_pylist()
        query = {"user" if name == "users" else name: value for name, value in asked.items()}
        assert client.post("/recommend", json=asked).json() == expected != []
        assert client.get("/recommend", params=query).json() == expected
    for asked in ({"users": []}, {"users": ["7"], "only": []}):
        assert client.post("/recommend", json=asked).json() == []


def test_requests_that_arrive_together_get_their_own_lists(time_aware, model_file):
    time_aware.save(model_file)
    transport = httpx.ASGITransport(create_app(model_file))
    questions = [(user, k) for user in ["stranger", *time_aware.data.users][:40] for k in (3, 200)]

    async def ask():
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await asyncio.gather(*(client.get("/recommend", params={"user": u, "k": k}) for u, k in questions))

    expected = [time_aware.recommend(user, k=k).to_pylist() for user, k in questions]
    assert [each.json() for each in asyncio.run(ask())] == expected


def test_rows_equal_the_commands(client, cli, model_file):
    for name, asked in (
        ("recommend", {"user": "007"}),
        ("similar", {"item": "../猫 1"}),
        ("explain", {"user": "a/b ?&=#%+é", "item": "42"}),
        ("explain", {"history": "i7", "item": "42"}),
    ):
        options = [part for key, value in asked.items() for part in (f"--{key}", value)]
        assert client.get(f"/{name}", params=asked).json() == cli(name, model_file, *options, "--json").json


def test_numbers_are_ids(client, model):
    rows = client.post("/recommend", json={"users": [7, 7.0, 12345678901234567890, 7.5], "k": 1}).json()
    expected = [("7", False), ("7", False), ("12345678901234567890", False), ("7.5", True)]
    assert [(row["user"], row["fallback"]) for row in rows] == expected
    similar = client.post("/similar", json={"item": 42, "only": ["i8", "i9"]}).json()
    assert similar == model.similar("42", only=["i8", "i9"]).to_pylist()
    parts = client.post("/explain", json={"user": 7, "item": "i8", "history": [42]}).json()
    assert parts == model.explain("7", "i8", history=["42"]).to_pylist()


def test_search_and_history(client, model):
    assert client.get("/items?q=KETTLE").json() == [{"item": "i6", "title": "Blue kettle"}]
    assert [row["item"] for row in client.get("/items?q=..").json()] == ["../猫 1"]
    assert client.get("/items?q=nothing").json() == []
    assert client.get("/users?q=7&k=1").json() == [{"user": "7"}]
    liked = {row["item"] for row in client.get("/history?user=007").json()}
    assert liked == set(model.explain("007", "42")["item"].to_pylist()[:-1])


def test_mistakes_are_named(client):
    for path, body, status, cause in (
        ("/recommend", None, 422, "Say whom"),
        ("/recommend?user=7&user=8&history=42", None, 422, "one user"),
        ("/recommend?user=7&k=0", None, 422, "k: "),
        ("/recommend?user=7&k=1001", None, 422, "1000"),
        ("/recommend?user=7&exlude=42", None, 422, "exlude"),
        ("/recommend", b"{", 422, "JSON"),
        ("/recommend", b"[" * 10_000, 422, "JSON"),
        ("/recommend", b'{"users": ["\\ud800"]}', 422, "JSON"),
        ("/recommend", b'{"users": [null]}', 422, "text or a number"),
        ("/recommend", b'{"users": [true]}', 422, "text or a number"),
        ("/recommend", b'{"users": [%b7]}' % (b"7," * 1000), 422, "1000"),
        ("/recommend", b'{"users": [%b7], "k": 1000}' % (b"7," * 100), 422, "100,000"),
        ("/recommend", b'{"users": ["%b"]}' % (b"x" * 513), 422, "512 characters"),
        ("/recommend", b'{"users": [%b]}' % (b"7" * 513), 422, "512 characters"),
        (f"/recommend?history={'x' * 513}", None, 422, "512 characters"),
        ("/recommend?user=7&users=8", None, 422, "repeat user"),
        ("/similar", None, 422, "item"),
        ("/similar?item=%FF", None, 404, "item"),
        ("/explain?user=stranger&item=42", None, 404, "stranger"),
        ("/history?user=stranger", None, 404, "stranger"),
    ):
        response = client.request("POST" if body else "GET", path, content=body)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text


def test_a_model_that_cannot_explain_is_still_served(start, model, model_file):
    lightcf.fit(model.data, "popularity", progress=False).save(model_file)
    client = start()
    assert len(client.get("/recommend?user=7").json()) == 10
    assert client.get("/explain?user=7&item=42").status_code == 422


def test_body_limit(client):
    largest = b'{"users": ["7"]}'.ljust(MAX_BODY_BYTES)
    assert client.post("/recommend", content=largest).status_code == 200
    assert client.post("/recommend", content=iter([largest, b" "])).status_code == 413
    unsent = HTTPConnection(client.base_url.host, client.base_url.port, timeout=10)
    unsent.request("POST", "/recommend", headers={"Content-Length": str(MAX_BODY_BYTES + 1)})
    assert unsent.getresponse().status == 413
    unsent.close()


def test_the_schema_describes_requests_and_rows(client):
    schema = client.get("/openapi.json").json()
    parameters = {parameter["name"] for parameter in schema["paths"]["/recommend"]["get"]["parameters"]}
    rules = {"only", "exclude", "where", "boost", "max_per", "diversity", "column"}
    assert parameters == {"user", "history", "k", "repeats"} | rules
    for name, path in (
        ("Recommendation", "/recommend?user=7"),
        ("Neighbour", "/similar?item=42"),
        ("Part", "/explain?user=7&item=42"),
    ):
        assert (
            schema["components"]["schemas"][name]["properties"].keys() - {"reason"} == client.get(path).json()[0].keys()
        )


def test_the_pages_media_types_do_not_come_from_the_system(client, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    found = [client.get(path).headers["content-type"] for path in ("/", "/static/page.js", "/static/style.css")]
    assert [kind.partition(";")[0] for kind in found] == ["text/html", "text/javascript", "text/css"]


def test_a_request_never_names_a_file_and_its_ids_stay_out_of_the_log(client, caplog):
    Path("ids.txt").write_text("i7\ni8\n")
    for route, asked in (("/recommend", {"history": ["i9"]}), ("/similar", {"item": "i9"})):
        assert client.get(route, params=asked | {"only": "ids.txt"}).json() == []
        assert client.post(route, json=asked | {"only": ["ids.txt"]}).json() == []
        assert client.post(route, json=asked | {"only": "ids.txt"}).is_client_error
        assert {row["item"] for row in client.get(route, params=asked | {"only": "i7,i8"}).json()} == {"i7", "i8"}
    assert client.get("/recommend", params={"history": "ids.txt"}).json()[0]["fallback"]
    assert not [record for record in caplog.records if record.name == "lightcf" and "ids.txt" in record.getMessage()]


def test_a_time_aware_model_takes_timed_clicks_and_gives_reasons(start, model_file, time_aware):
    shop = time_aware
    shop.save(model_file)
    client, user, (first, second) = start(), next(iter(shop.data.users)), shop.data.items.text[:2].to_pylist()
    history = [{"item": first, "time": "2030-01-02"}, second]
    rows = client.post("/recommend", json={"users": [user], "history": history}).json()
    assert [row["item"] for row in rows] == shop.recommend(user, history=history)["item"].to_pylist()
    assert all(row["reason"] for row in client.get("/explain", params={"user": user, "item": first}).json())
    for wrong, cause in (({"item": first, "tme": 1}, "tme"), ({"item": first, "time": "soon"}, "Unix seconds")):
        response = client.post("/recommend", json={"history": [wrong]})
        assert (response.status_code, cause in response.text) == (422, True)
