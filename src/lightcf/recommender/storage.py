"""What the model file holds."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lightcf.archive import is_ours, nested, prefixed, read_archive, write_archive
from lightcf.data import Interactions
from lightcf.data.storage import data_arrays, data_description, restore_data, restore_version_1
from lightcf.errors import LightcfError
from lightcf.files import check_writable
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
        "data": data_arrays(data),
        "hidden": {} if hidden is None else {"starts": hidden.indptr, "items": hidden.indices},
    }
    arrays = {name: values for part in parts for name, values in prefixed(part, parts[part]).items()}
    write_archive(path, "model", {"scorer": scorer.kind, "data": data_description(data), "about": about}, arrays)


def read_model(path: Path) -> tuple[Interactions, Scorer, dict[str, Any], csr_array | None]:
    description, arrays = read_archive(path, "model")
    if "data" in description:
        data = restore_data(description["data"], nested("data", arrays))
    else:
        data = restore_version_1(description, arrays)
    hidden = None
    if part := nested("hidden", arrays):
        hidden = csr_array((np.ones(len(part["items"]), np.float32), part["items"], part["starts"]), data.matrix.shape)
    return data, _scorer(description["scorer"], nested("scorer", arrays), data, path), description["about"], hidden


def _scorer(kind: str, arrays: dict[str, np.ndarray], data: Interactions, path: Path) -> Scorer:
    if kind == Blend.kind:
        kinds = dict(name.split(".")[:2] for name in arrays if name[0].isdecimal())
        members = [_scorer(kinds[n], nested(f"{n}.{kinds[n]}", arrays), data, path) for n in sorted(kinds, key=int)]
        return Blend(data, members, Reranker(**nested("reranker", arrays)), arrays["sizes"])
    if kind not in SCORERS:
        raise LightcfError(f"{path} holds a newer kind of model, {kind!r}. Upgrade lightcf to open it.")
    return SCORERS[kind].restore(arrays, data)
