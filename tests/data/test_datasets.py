"""Folders, the standard splits, and checks between parts."""

import bz2
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from lightcf.data import check_shared_ids, read, read_dataset
from lightcf.data.io import standard
from lightcf.errors import LightcfError

TRAIN = "0 1 2 3\n1 2\n"


def write(folder, **parts):
    folder.mkdir(exist_ok=True)
    for name, content in parts.items():
        (folder / f"{name}.txt").write_text(content)
    return folder


def test_parts_have_their_own_ids_and_overlap_is_reported(tmp_path):
    alone = read(write(tmp_path, train=TRAIN))
    dataset = read_dataset(write(tmp_path, valid="1 1\n", test="0 3 9\n5 1 2\n"))
    assert dataset.train.fingerprint == alone.fingerprint
    assert (len(dataset.valid), len(dataset.test)) == (1, 4)
    assert dataset.test.users.text.to_pylist() == ["0", "5"]
    assert [note for note in dataset.notes() if "shares" in note] == [
        "The test part shares 1 pair with the train part."
    ]


def test_test_ratings_use_the_training_scale(tmp_path):
    dataset = read_dataset(write(tmp_path, train="a x 5\na y 4\nb x 1\n", test="a z 2\nb y 3\n"))
    assert dataset.test.matrix.data.tolist() == [3]


def test_recbole_folders(tmp_path):
    (tmp_path / "shop.inter").write_text("user_id:token\titem_id:token\nu\ta\n")
    assert read_dataset(tmp_path).test is None
    for part in ("train", "test"):
        (tmp_path / f"shop.{part}.inter").write_text(f"user_id:token\titem_id:token\nu\t{part}\n")
    assert read_dataset(tmp_path).test.items.text.to_pylist() == ["test"]


def test_a_folders_parts_may_have_any_format(tmp_path):
    (tmp_path / "train.json").write_text('[{"user": "u", "item": "from json"}]')
    (tmp_path / "test.csv.bz2").write_bytes(bz2.compress(b"user,item\nu,packed\n"))
    dataset = read_dataset(tmp_path)
    assert (dataset.train.items.text.to_pylist(), dataset.test.items.text.to_pylist()) == (["from json"], ["packed"])
    (tmp_path / "train.csv").write_text("user,item\nu,plain\n")
    assert read(tmp_path).items.text.to_pylist() == ["plain"]


def test_a_folder_without_training_data(tmp_path):
    with pytest.raises(LightcfError, match=r"no train\.txt; it holds test\.txt"):
        read(write(tmp_path, test=TRAIN))


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder on a local server, registered as a standard split."""
    folder = write(tmp_path / "served", train=TRAIN)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    digest = hashlib.sha256((folder / "train.txt").read_bytes()).hexdigest()
    split = standard.StandardSplit(f"http://127.0.0.1:{server.server_port}", {"train.txt": digest})
    monkeypatch.setitem(standard.STANDARD_SPLITS, "local-split", split)
    monkeypatch.setenv("LIGHTCF_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_a_standard_split_is_downloaded_once(served):
    assert len(read("local-split")) == 4
    (served / "train.txt").unlink()
    assert len(read("Local-Split")) == 4


def test_a_changed_or_missing_download_is_refused(served, tmp_path):
    write(served, train=TRAIN + "2 3\n")
    with pytest.raises(LightcfError, match="checksum"):
        read("local-split")
    assert not list((tmp_path / "cache").rglob("*.txt"))
    (served / "train.txt").unlink()
    with pytest.raises(LightcfError, match="Cannot download"):
        read("local-split")


def test_data_that_shares_no_ids_is_refused():
    known = read({"user": ["17850", "13047"], "item": ["a", "b"]})
    check = partial(check_shared_ids, known.users, known.items)
    newcomers = read({"user": ["new"], "item": ["a"]})
    check(known)
    check(newcomers, update=True)
    with pytest.raises(LightcfError, match="user ids"):
        check(newcomers)
    with pytest.raises(LightcfError, match=r"'017850'.*'17850'"):
        check(read({"user": ["017850"], "item": ["a"]}), update=True)
    with pytest.raises(LightcfError, match="0 of the 1 user ids"):
        check(read({"user": ["a"], "item": ["17850"]}), update=True)
