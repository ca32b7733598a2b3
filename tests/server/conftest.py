"""A model with awkward ids, and real servers on free loopback ports."""

import shutil
import time
from contextlib import ExitStack
from pathlib import Path
from threading import Thread

import httpx
import pyarrow as pa
import pytest

import lightcf
from lightcf.server import create_app
from lightcf.server.listener import HttpServer, listen

USERS = {0: "a/b ?&=#%+é", 1: "7", 2: "007", 3: "12345678901234567890", 4: "<b>bold</b>"}
ITEMS = {0: "<img src=x onerror=alert(1)>", 1: "../猫 1", 2: "42"}
TITLES = {0: "<script>alert(2)</script><img src=y onerror=alert(3)>", 6: "Blue kettle"}


@pytest.fixture(scope="session")
def model_files(planted, tmp_path_factory):
    """Two models of the same data that give different lists."""
    folder, (users, items) = tmp_path_factory.mktemp("models"), planted[0].matrix.nonzero()
    log = {"user": [USERS.get(n, f"u{n}") for n in users], "item": [ITEMS.get(n, f"i{n}") for n in items]}
    titles = folder / "titles.csv"
    titles.write_text("item,title\n" + "".join(f"{ITEMS.get(n, f'i{n}')},{title}\n" for n, title in TITLES.items()))
    data, files = lightcf.read(pa.table(log), titles=titles), [folder / "a.safetensors", folder / "b.safetensors"]
    for seed, file in enumerate(files):
        lightcf.fit(data, dim=8, epochs=2, seed=seed, out=file, progress=False)
    return files


@pytest.fixture(scope="session")
def time_aware():
    return lightcf.fit(lightcf.sample_shop(dated=True), progress=False)


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait


@pytest.fixture
def model_file(own_folder, model_files):
    return Path(shutil.copy(model_files[0], "live.safetensors")).resolve()


@pytest.fixture
def model(model_file):
    return lightcf.load(model_file)


@pytest.fixture
def start(model_file):
    """Starts a server on `model_file` and returns a client of it."""
    with ExitStack() as stack:

        def started(**options):
            listener = stack.enter_context(listen("127.0.0.1", 0))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            server = HttpServer(create_app(model_file, **options))
            thread = Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            client = stack.enter_context(httpx.Client(base_url=url, trust_env=False, verify=False, timeout=30))
            client.get("/health")
            return client

        yield started


@pytest.fixture
def client(start):
    return start()
