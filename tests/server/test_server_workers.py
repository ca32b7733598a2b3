"""Several workers, and the snapshot that they share."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import psutil
import pytest

import lightcf
from lightcf.server.snapshot import Snapshot
from lightcf.server.warming import warm

pytestmark = pytest.mark.skipif(os.name != "posix", reason="workers need Linux or macOS")


def test_a_snapshot_answers_as_its_model_does(model, time_aware):
    for each in (model, time_aware, lightcf.fit(model.data, "ease", progress=False)):
        warm(each, shop=True)
        mapped, users, item = Snapshot.of(each).mapped(), [*each.data.users, "stranger"], next(iter(each.data.items))
        assert not isinstance(mapped.data.users._rows, dict) and not mapped.liked.flags.owndata
        assert mapped.recommend([*users, f"{users[1]} "]) == each.recommend([*users, f"{users[1]} "])
        assert mapped.similar(item) == each.similar(item) and mapped.basket([item]) == each.basket([item])


def test_workers_swap_share_events_are_replaced_and_drain(wait_for, model_file, model_files):
    Path("out.txt").touch()
    options = ["--port", "0", "--workers", "2", "--drain", "1", "--unavailable", "out.txt"]
    command = [sys.executable, "-m", "lightcf", "serve", model_file, *options]
    with ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        url, family = re.search(r"http://\S+", server.stderr.readline())[0], psutil.Process(server.pid)
        wait_for(lambda: len(family.children()) == 2)
        asked = Counter()

        def client_of(worker):
            """Connect while the other worker is stopped."""
            (other,) = set(family.children()) - {worker}
            other.suspend()
            try:
                client = stack.enter_context(httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60))
                assert client.get("/readyz").is_success
            finally:
                other.resume()
            return client

        def ask(client):
            asked["lists"] += 1
            return client.get("/recommend?user=new").json()

        first, second = family.children()
        clients = [client_of(first), client_of(second)]
        assert clients[0].post("/events", json={"user": "new", "item": "42"}).is_success
        old, new = map(lightcf.load, model_files)
        assert ask(clients[1]) == ask(clients[0]) == old.recommend("new", history=["42"]).to_pylist()

        shutil.copy(model_files[1], model_file)  # into the file itself, which would kill a process that mapped it
        Path("out.txt").write_text(gone := new.recommend(history=["42"], exclude=["../猫 1"])["item"][0].as_py())
        expected = new.recommend("new", history=["42"], exclude=[gone]).to_pylist()
        wait_for(lambda: ask(clients[0]) == ask(clients[1]) == expected)

        first.kill()
        wait_for(lambda: len(set(family.children()) - {first}) == 2)
        (third,) = set(family.children()) - {second}
        client = client_of(third)
        assert ask(client) == expected
        assert f"lightcf_lists_total {asked['lists']}.0" in client.get("/metrics").text

        unfinished = stack.enter_context(closing(HTTPConnection(url.removeprefix("http://"), timeout=30)))
        unfinished.request("POST", "/events", b'{"user": "late",', {"Content-Length": "27"})
        server.send_signal(signal.SIGTERM)
        wait_for(lambda: client.get("/readyz").status_code == 503)
        wait_for(lambda: not any(each.status == "LISTEN" for w in family.children() for each in w.net_connections()))
        unfinished.send(b'"item": 42}')
        assert unfinished.getresponse().status == 200
        assert "Traceback" not in server.communicate(timeout=30)[1] and server.returncode == 0
        assert not second.is_running() and not third.is_running()
