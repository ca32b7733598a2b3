"""Frames, Parquet, JSON Lines, workbooks and matrices."""

import pickle
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from lightcf.data import read, sample_shop
from lightcf.data.io.values import ids as id_column
from lightcf.errors import LightcfError
from lightcf.kernels.interning import Interner

LOG = {
    "customer": [10, 9, 10, 10],
    "sku": ["007", "7", "NA", "007"],
    "quantity": [1, 2, 3, 4],
    "date": [datetime(2024, 1, day, 12) for day in (1, 2, 3, 4)],
}
MATRIX = np.array([[0, 2, 0], [0, 0, 0], [1, 0, 3]])


def check_log(data):
    assert (data.users.text.to_pylist(), data.items.text.to_pylist()) == (["9", "10"], ["7", "NA", "007"])
    assert data.matrix.toarray().tolist() == [[2, 0, 0], [0, 3, 5]]
    assert (data.matrix.indices.dtype, data.matrix.dtype) == (np.int32, np.float32)
    assert data.times.tolist() == [1704196800, 1704283200, 1704369600]


@pytest.mark.parametrize(
    "frame",
    [
        pa.table(LOG),
        pl.DataFrame(LOG).reverse(),
        pl.DataFrame(LOG).cast({"sku": pl.Categorical}),
        pd.DataFrame(LOG).astype({"customer": float, "sku": "category"}),
        pd.DataFrame(LOG | {"sku": ["007", 7.0, "NA", "007"]}).set_index("customer"),
    ],
)
def test_frames(frame):
    check_log(read(frame))


@pytest.mark.parametrize(
    ("suffix", "writer"),
    [("csv", "csv"), ("parquet", "parquet"), ("jsonl", "ndjson"), ("json", "json"), ("xlsx", "excel")],
)
def test_files(tmp_path, suffix, writer):
    path = tmp_path / f"it's [1].{suffix}"
    for name, frame in ((path, pl.DataFrame(LOG)), (tmp_path / f"it's 1.{suffix}", pl.DataFrame(LOG).head(1))):
        getattr(frame, f"write_{writer}")(name)
    check_log(read(path))


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "xlsx", "pkl"])
def test_damaged_files(tmp_path, suffix):
    (tmp_path / f"log.{suffix}").write_text("user,item\nu,a\n")
    with pytest.raises(LightcfError, match="Cannot read"):
        read(tmp_path / f"log.{suffix}")


def test_json_ids_keep_their_digits(tmp_path):
    rows = ['{"user": 12345678901234567890123, "it\'s \\"x\\"": "a"}', '{"user": "007", "it\'s \\"x\\"": 7}']
    (tmp_path / "log.jsonl").write_text("\n".join(rows))
    data = read(tmp_path / "log.jsonl", item='it\'s "x"')
    assert data.users.text.to_pylist() == ["007", "12345678901234567890123"]
    assert data.items.text.to_pylist() == ["7", "a"]


def test_a_later_sheet_with_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        pd.DataFrame({"Read me": []}).to_excel(book, index=False)
        pd.DataFrame({"Orders of January": []}).to_excel(book, sheet_name="Orders", index=False)
        pd.DataFrame(LOG).to_excel(book, sheet_name="Orders", index=False, startrow=2)
    with pytest.raises(LightcfError, match="--sheet"):
        read(tmp_path / "log.xlsx")
    check_log(read(tmp_path / "log.xlsx", sheet="orders"))


def test_missing_and_inexact_float_ids():
    data = read(pd.DataFrame({"user": [17850.0, np.nan, 1.5], "item": ["a", "b", None]}))
    assert data.users.text.to_pylist() == ["17850"]
    with pytest.raises(LightcfError, match="too large"):
        read({"user": [1e19], "item": [1]})


def test_a_matrix_keeps_its_shape():
    data = read(sparse.csc_matrix(MATRIX))
    assert data.users.text.to_pylist() == ["0", "1", "2"]
    assert data.matrix.toarray().tolist() == MATRIX.tolist()
    assert read(data) is data
    with pytest.raises(LightcfError, match="SciPy sparse matrix"):
        read(MATRIX)


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("layout", [sparse.coo_matrix, sparse.csr_matrix, sparse.csc_array])
def test_pickled_matrices(tmp_path, layout, protocol):
    (tmp_path / "trnMat.pkl").write_bytes(pickle.dumps(layout(MATRIX), protocol))
    data = read(tmp_path)
    assert data.users.text.to_pylist() == ["0", "2"]
    assert data.matrix.toarray().tolist() == [[0, 2, 0], [1, 0, 3]]


def test_a_pickle_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "written"), "w")

    (tmp_path / "log.pkl").write_bytes(pickle.dumps(Payload()))
    with pytest.raises(LightcfError, match="not allowed"):
        read(tmp_path / "log.pkl")
    assert not (tmp_path / "written").exists()


NAMES = st.text("ab\0é", max_size=20)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(NAMES, min_size=1, max_size=30), min_size=1, max_size=4))
def test_interning_is_exact_in_a_crowded_table(batches):
    interner, strings = Interner(slots=2), []
    for batch in batches:
        encoded = [name.encode() for name in ["skipped", *batch]]
        numbers, firsts = interner.numbers(
            np.cumsum(list(map(len, encoded))), np.frombuffer(b"".join(encoded), np.uint8)
        )
        strings += [batch[first] for first in firsts]
        assert [strings[number] for number in numbers] == batch
    assert len(strings) == len(set(strings))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(NAMES, st.sampled_from(["a", "b", "x" * 99])), max_size=20), st.integers(1, 5))
def test_any_log_gives_its_distinct_pairs(monkeypatch, rows, batch_size):
    monkeypatch.setattr(id_column, "MANY_ROWS", 6)
    rows = [("u", "a"), *rows]
    table = pa.table(list(zip(*rows, strict=True)), names=["user", "item"])
    data = read(pa.Table.from_batches(table.to_batches(batch_size)))
    users, items = data.matrix.nonzero()
    pairs = zip(data.users.take(users).to_pylist(), data.items.take(items).to_pylist(), strict=True)
    assert sorted(pairs) == sorted({row for row in rows if row[0]})
    assert list(data.users) == sorted(data.users, key=lambda name: (len(name.encode()), name.encode()))
    assert data.fingerprint == read(table[::-1]).fingerprint


def test_the_sample_shop_has_tastes_to_learn():
    shop = sample_shop()
    assert shop.matrix.shape == (2000, 360)
    assert shop.fingerprint == sample_shop().fingerprint != sample_shop(1).fingerprint
    train, test = (part.matrix.toarray() for part in shop.split())

    def hits(scores):
        return np.take_along_axis(test, np.where(train, np.inf, -scores).argsort()[:, :10], 1).sum()

    assert hits(train @ (train.T @ train)) > 2 * hits(train.sum(0))
