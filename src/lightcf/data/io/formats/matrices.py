"""SciPy matrices, in memory or pickled."""

import pickle
from typing import Any

import numpy as np
from scipy import sparse

from lightcf.data.arrays import numbered_ids
from lightcf.data.events import Events, Labels
from lightcf.data.io.formats.files import File
from lightcf.data.options import ReadOptions
from lightcf.data.report import Report
from lightcf.errors import LightcfError

MATRIX_CLASSES = {f"{layout}_{kind}" for layout in ("coo", "csr", "csc") for kind in ("matrix", "array")}
ARRAY_PARTS = {"dtype", "ndarray", "_reconstruct", "_frombuffer", "scalar"}
OLD_PROTOCOL_PARTS = {("_codecs", "encode"), ("__builtin__", "bytes")}


def matrix_events(matrix: Any, options: ReadOptions, report: Report) -> Events:
    """Row and column numbers become the ids. A stored zero is as absent as any other."""
    entries = sparse.coo_array(matrix)
    if entries.ndim != 2 or entries.dtype.kind not in "biuf" or not np.isfinite(entries.data).all():
        raise LightcfError(f"Cannot use {report.source}. Pass a users × items matrix of finite real numbers.")
    is_stored = entries.data != 0
    sides = zip(entries.shape, entries.coords, strict=True)
    users, items = (Labels(numbered_ids(np.arange(size)), rows[is_stored].astype(np.int32)) for size, rows in sides)
    weights, report.rows = entries.data[is_stored], len(users.rows)
    is_unweighted = options.declines("weight") or (options.min_rating is None and np.all(weights == 1))
    return Events.of(users, items, weights=None if is_unweighted else weights)


def unpickle_matrix(file: File) -> sparse.coo_array:
    try:
        with file.path.open("rb") as content:
            return _matrix(_Unpickler(content, encoding="latin-1").load())
    except Exception as error:  # A damaged pickle can raise anything.
        raise LightcfError(
            f"Cannot read {file.name} as a pickled SciPy matrix ({error}). Save the pairs as CSV or Parquet."
        ) from None


class _Record:
    """Stands in for every class and function that a pickle names, and only notes what it is given."""

    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        is_matrix = module.startswith("scipy.sparse") and name in MATRIX_CLASSES
        is_array = module.split(".")[0] == "numpy" and name in ARRAY_PARTS
        if not (is_matrix or is_array or (module, name) in OLD_PROTOCOL_PARTS):
            raise pickle.UnpicklingError(f"it holds {module}.{name}, which is not allowed")
        return type(name, (_Record,), {"name": name})


def _matrix(record: Any) -> sparse.coo_array:
    if not isinstance(record, _Record) or record.name not in MATRIX_CLASSES:
        raise pickle.UnpicklingError("it holds something else")
    state = record.state
    shape = tuple(
        size if isinstance(size, int) else _array(size).item() for size in state.get("_shape") or state["shape"]
    )
    if record.name.startswith("coo"):
        rows, columns = map(_array, state.get("coords") or (state["row"], state["col"]))
        return sparse.coo_array((_array(state["data"]), (rows, columns)), shape=shape)
    layout = sparse.csr_array if record.name.startswith("csr") else sparse.csc_array
    matrix = layout((_array(state["data"]), _array(state["indices"]), _array(state["indptr"])), shape=shape)
    matrix.check_format()
    return matrix.tocoo()


def _array(record: _Record) -> np.ndarray:
    if record.name == "_reconstruct":
        kind, content = record.state[2], record.state[4]
    else:
        kind, content = record.arguments[:2] if record.name == "scalar" else record.arguments[1::-1]
    if isinstance(content, _Record):
        content = content.arguments[0] if content.arguments else b""
    dtype = np.dtype(kind.state[1] + kind.arguments[0])
    values = np.frombuffer(content.encode("latin-1") if isinstance(content, str) else content, dtype)
    return values.astype(dtype.newbyteorder("="))
