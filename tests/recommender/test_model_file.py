import errno
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

import lightcf
from lightcf import LightcfError
from lightcf.util import archive

FILE = Path("model.safetensors")


@pytest.fixture
def saved(planted):
    return lightcf.fit(planted[0], dim=8, epochs=2, valid=planted[1], out=FILE)


def test_round_trip(saved):
    loaded = lightcf.load(FILE)
    assert list(loaded.recommend_all(k=60)) == list(saved.recommend_all(k=60))
    assert (loaded.about, loaded.data.fingerprint) == (saved.about, saved.data.fingerprint)
    loaded.save("again.safetensors")
    assert Path("again.safetensors").read_bytes() == FILE.read_bytes()


def test_ids_titles_times_and_dislikes_survive():
    Path("titles.csv").write_text("item,title\n007,Café\n", encoding="utf-8")
    columns = {"user": ["é", "é", "a b", "😀"], "item": ["007", "7", "7", "007"], "rating": [5, 1, 4, 5]}
    log = pa.table(columns | {"timestamp": [1.7e9 + n for n in range(4)]})
    data = lightcf.read(log, min_rating=4, titles="titles.csv")
    lightcf.fit(data, "popularity", out=FILE)
    loaded = lightcf.load(FILE)
    assert loaded.data.fingerprint == data.fingerprint
    found = loaded.recommend(["é", "a b", "😀"]).select(["user", "item", "title"]).to_pydict()
    assert found == {"user": ["a b", "😀"], "item": ["007", "7"], "title": ["Café", None]}


@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_truncated_or_bit_flipped_file_is_refused(saved, place, bit):
    content = bytearray(FILE.read_bytes())
    place = int(place * len(content))
    content[place] ^= 1 << bit
    for damaged in (content[:place], content):
        Path("damaged").write_bytes(damaged)
        with pytest.raises(LightcfError, match="damaged"):
            lightcf.load("damaged")


@pytest.mark.parametrize(
    "write",
    [
        lambda: FILE.write_text("user,item\na,b\n"),
        lambda: FILE.write_bytes(pickle.dumps({"weights": [1.0]})),
        lambda: save_file({"weights": np.ones(3)}, FILE),
        lambda: save_file({"weights": np.ones(3)}, FILE, {"format": "pt"}),
    ],
    ids=["text", "pickle", "bare safetensors", "another program's safetensors"],
)
def test_a_foreign_file_is_refused(write):
    write()
    with pytest.raises(LightcfError, match="not a lightcf model"):
        lightcf.load(FILE)


def test_a_newer_format_asks_for_an_upgrade(saved, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(archive, "VERSION", archive.VERSION + 1)
        saved.save(FILE)
    with pytest.raises(LightcfError, match="Upgrade"):
        lightcf.load(FILE)


def test_a_newer_kind_of_model_asks_for_an_upgrade(saved):
    description, arrays = archive.read_archive(FILE, "model")
    archive.write_archive(FILE, "model", description | {"scorer": "oracle"}, arrays)
    with pytest.raises(LightcfError, match=r"'oracle'.*upgrade"):
        lightcf.load(FILE)


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError(errno.ENOSPC, "No space"), LightcfError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_behind(saved, monkeypatch, failure, raised):
    def write_half(arrays, path, metadata):
        path.write_bytes(b"half")
        raise failure

    before = FILE.read_bytes()
    monkeypatch.setattr(archive, "save_file", write_half)
    with pytest.raises(raised):
        saved.save(FILE)
    assert {path: path.read_bytes() for path in Path().iterdir()} == {FILE: before}


def test_using_a_model_does_not_import_pytorch(saved):
    Path("test.csv").write_text("user,item\n0,1\n")
    program = f"""
import sys, lightcf, lightcf.cli
assert len(lightcf.load("{FILE}").recommend(["0", "stranger"], k=3)) == 6
for command in ("recommend {FILE} --all --out lists.csv", "inspect {FILE}", "evaluate {FILE} test.csv"):
    assert lightcf.cli.run(command.split()) == 0
assert "torch" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
