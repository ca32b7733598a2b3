"""What the model file holds."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from lightcf.archive import is_ours, nested, prefixed, read_archive, write_archive
from lightcf.data import Interactions
from lightcf.data.report import Report
from lightcf.errors import LightcfError
from lightcf.files import check_writable
from lightcf.ids import Ids, as_arrow, text_array
from lightcf.recommender.blend import Blend, Reranker
from lightcf.recommender.item_matrices import ItemMatrix, Neighbours
from lightcf.recommender.popularity import Counts
from lightcf.recommender.scorer import Scorer
from lightcf.recommender.spectral import Spectral
from lightcf.recommender.vectors import Vectors

SCORERS: dict[str, type[Scorer]] = {kind.kind: kind for kind in (Vectors, Counts, Spectral, Neighbours, ItemMatrix)}


def check_model_path(path: Path) -> None:
    check_writable(path)
    if path.exists() and path.stat().st_size and not is_ours(path):
        raise LightcfError(
            f"{path} exists and is not a lightcf model, so it will not be replaced. Choose another name."
        )


def write_model(
    path: Path, data: Interactions, scorer: Scorer, about: dict[str, Any], hidden: csr_array | None
) -> None:
    check_model_path(path)
    parts = {
        "scorer": scorer.arrays(),
        "users": _text_parts(data.users.text),
        "items": _text_parts(data.items.text),
        "titles": {} if data.titles is None else _text_parts(data.titles),
        "liked": _matrix_parts(data.matrix) | {"weights": data.matrix.data, "times": data.times},
        "disliked": _matrix_parts(data.disliked) | {"weights": data.disliked_weights, "times": data.disliked_times},
        "hidden": {} if hidden is None else _matrix_parts(hidden),
    }
    arrays = {name: values for part in parts for name, values in prefixed(part, parts[part]).items()}
    description = {
        "scorer": scorer.kind,
        "weighting": data.weighting,
        "reading": {name: getattr(data.report, name) for name in ("format", "choices", "min_rating", "min_count")},
        "about": about,
    }
    write_archive(path, "model", description, arrays)


def read_model(path: Path) -> tuple[Interactions, Scorer, dict[str, Any], csr_array | None]:
    description, arrays = read_archive(path, "model")
    parts = {part: nested(part, arrays) for part in {name.split(".")[0] for name in arrays}}
    users, items = Ids(_text(**parts["users"])), Ids(_text(**parts["items"]))

    def matrix(part: dict[str, np.ndarray], values: np.ndarray | None = None) -> csr_array:
        values = np.ones(len(part["items"]), np.float32) if values is None else values
        return csr_array((values, part["items"], part["starts"]), (len(users), len(items)))

    data = Interactions(
        users,
        items,
        matrix(parts["liked"], parts["liked"]["weights"]),
        matrix(parts["disliked"]),
        times=parts["liked"].get("times"),
        titles=_text(**parts["titles"]) if "titles" in parts else None,
        weighting=description["weighting"],
        disliked_weights=parts["disliked"].get("weights"),
        disliked_times=parts["disliked"].get("times"),
        report=Report(**description["reading"]),
    )
    scorer = _scorer(description["scorer"], nested("scorer", arrays), data, path)
    return data, scorer, description["about"], matrix(parts["hidden"]) if "hidden" in parts else None


def _scorer(kind: str, arrays: dict[str, np.ndarray], data: Interactions, path: Path) -> Scorer:
    if kind == Blend.kind:
        kinds = dict(name.split(".")[:2] for name in arrays if name[0].isdecimal())
        members = [_scorer(kinds[n], nested(f"{n}.{kinds[n]}", arrays), data, path) for n in sorted(kinds, key=int)]
        return Blend(data, members, Reranker(**nested("reranker", arrays)), arrays["sizes"])
    if kind not in SCORERS:
        raise LightcfError(f"{path} holds a newer kind of model, {kind!r}. Upgrade lightcf to open it.")
    return SCORERS[kind].restore(arrays, data)


def _matrix_parts(matrix: csr_array) -> dict[str, Any]:
    return {"starts": matrix.indptr, "items": matrix.indices}


def _text_parts(text: pa.Array) -> dict[str, Any]:
    values = text.to_pylist()
    _, offsets, utf8 = text_array([value or "" for value in values]).buffers()
    known = np.array([value is not None for value in values]) if text.null_count else None
    return {"offsets": np.frombuffer(offsets, np.int64), "utf8": np.frombuffer(utf8, np.uint8), "known": known}


def _text(offsets: np.ndarray, utf8: np.ndarray, known: np.ndarray | None = None) -> pa.Array:
    validity = None if known is None else as_arrow(known).buffers()[1]
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(utf8), validity)
