"""Probes, metrics, logs and the list of unavailable items."""

import hashlib
import json
import socket
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest
from opentelemetry import trace
from prometheus_client.parser import text_string_to_metric_families

import lightcf
from lightcf.server import create_app
from lightcf.server.loader import Loader


def test_probes_are_open_and_reveal_nothing(start):
    for client in (start(), start(token="sesame")):
        for path in ("/livez", "/readyz"):
            response = client.get(path, headers={"Host": "10.0.0.7:8000"})
            assert response.json() == {"ok": True} and "lightcf-model" not in response.headers
    assert all("lightcf-model" not in client.get(path).headers for path in ("/", "/openapi.json", "/health"))


def test_answers_name_their_model(start, time_aware, model_file):
    time_aware.save(model_file)
    client = start()
    health = client.get("/health").json()
    assert hashlib.sha256(model_file.read_bytes()).hexdigest().startswith(health["id"])
    assert datetime.fromisoformat(health["data_end"]).timestamp() == pytest.approx(time_aware.data.events.times.max())
    for path in ("/recommend?user=7", "/basket", "/similar?item=none"):
        headers = client.get(path).headers
        assert (headers["lightcf-model"], headers["lightcf-data-end"]) == (health["id"], health["data_end"])


def test_a_stray_time_is_not_the_end_of_the_data(start, model_file):
    times = [1.7e9 + 60 * n for n in range(500)]
    log = {"user": [f"u{n % 50}" for n in range(501)], "item": [f"i{n % 23}" for n in range(501)]}
    lightcf.fit(pa.table(log | {"time": [*times, 3.2e9]}), "itemknn", out=model_file, progress=False)
    client = start()
    assert datetime.fromisoformat(client.get("/health").json()["data_end"]).timestamp() == times[-1]
    assert "lightcf_data_age_seconds -" not in client.get("/metrics").text


def test_metrics_and_the_access_log_count_requests_without_ids(start, wait_for, capsys):
    client = start(access_log=True)
    for path in ("/recommend?user=7&user=secret&user=007&user=u9", "/recommend?secret=1", "/secret"):
        client.get(path)
    text = client.get("/metrics").text
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    values = {(each.name.removeprefix("lightcf_"), *sorted(each.labels.values())): each.value for each in samples}
    assert (
        values["requests_total", "/recommend", "422", "GET"] == values["requests_total", "404", "other", "other"] == 1
    )
    assert values["request_duration_seconds_count", "/recommend", "GET"] == 2
    assert values["fallback_ratio",] == 0.25 and 0 <= values["model_age_seconds",] < 600
    log = capsys.readouterr().out
    lines = [(line["path"], line["status"]) for line in map(json.loads, log.splitlines())]
    assert lines[1:4] == [("/recommend", 200), ("/recommend", 422), ("other", 404)]
    assert "secret" not in log + text


def test_fastapi_traces_nothing(start, monkeypatch):
    asked = []

    class Provider(trace.TracerProvider):
        def get_tracer(self, *arguments, **options):
            asked.append(arguments)
            return trace.NoOpTracer()

    monkeypatch.setattr(trace, "get_tracer_provider", Provider)
    assert start().get("/similar?item=42").is_success and not asked


def test_endless_headers_are_cut_off(client):
    with socket.create_connection((client.base_url.host, client.base_url.port), timeout=10) as connection:
        with suppress(ConnectionError):
            connection.sendall(b"GET /livez HTTP/1.1\r\nHost: localhost\r\nPadding: " + b"x" * (1 << 20))
        with suppress(ConnectionError):
            assert b" 400 " in connection.recv(100)


def test_unavailable_items_are_in_no_list(start, wait_for, model, model_file, model_files):
    file, items = Path("out.txt"), list(model.data.items)
    file.write_text("\n".join(items[:30]), encoding="utf-8")
    client = start(unavailable=file, poll_seconds=0.01)
    client.post("/events", json={"user": "new", "item": "42"})
    paths = "recommend?user=7", "recommend?user=new", "recommend?user=x", "similar?item=42", "basket?item=42", "basket?"

    def listed():
        return {row["item"] for path in paths for row in client.get(f"/{path}&k=100").json()}

    assert listed() == set(items[30:])
    assert client.get("/recommend?user=7").json() == model.recommend("7", exclude=items[:30]).to_pylist()
    file.write_text("\n".join(items[30:]), encoding="utf-8")
    wait_for(lambda: listed() == set(items[:30]))
    file.unlink()
    wait_for(lambda: client.get("/health").json()["unavailable_error"])
    lightcf.load(model_files[1]).save(model_file)
    wait_for(lambda: client.get("/health").json()["reloads"])
    assert listed() == set(items[:30])
    with pytest.raises(lightcf.LightcfError, match="unavailable"):
        create_app(model_file, unavailable=file)
    file.touch()
    wait_for(lambda: listed() == set(items))


@pytest.mark.parametrize("garbage", ["<html>502 Bad Gateway</html>", '["p1","p2"]'])
def test_a_list_that_matches_no_item_keeps_the_previous_one(model_file, garbage):
    file = Path("out.txt")
    file.write_text(garbage)
    loader = Loader(model_file, unavailable=file)
    with closing(loader.live.store):
        assert "None of the ids" in loader.live.latest.status.unavailable_error
        for text, count, has_failed in (("42\nnovelty", 1, False), (garbage, 1, True), ("", 0, False)):
            file.write_text(text)
            assert loader.poll() or loader.poll()
            served = loader.live.latest
            assert (len(served.unavailable), bool(served.status.unavailable_error)) == (count, has_failed)
