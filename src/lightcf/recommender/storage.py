"""What the model file holds."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from lightcf.data import Interactions
from lightcf.data.storage import data_arrays, data_description, restore_data, restore_version_1
from lightcf.errors import LightcfError
from lightcf.recommender.record import FitRecord
from lightcf.scorers import Scorer
from lightcf.scorers.base import KINDS, find_scorer
from lightcf.util.archive import is_ours, nested, prefixed, read_archive, write_archive
from lightcf.util.files import check_writable
from lightcf.util.registry import Registry


def check_model_path(path: Path) -> None:
    check_writable(path)
    if path.exists() and path.stat().st_size and not is_ours(path):
        raise LightcfError(
            f"{path} exists and is not a lightcf model, so it will not be replaced. Choose another name."
        )


def write_model(path: Path, data: Interactions, scorer: Scorer, record: FitRecord, hidden: csr_array | None) -> None:
    check_model_path(path)
    parts = {
        "scorer": scorer.arrays(),
        "data": data_arrays(data),
        "hidden": {} if hidden is None else {"starts": hidden.indptr, "items": hidden.indices},
    }
    arrays = {name: values for part in parts for name, values in prefixed(part, parts[part]).items()}
    write_archive(
        path, "model", {"scorer": scorer.kind, "data": data_description(data), "about": record.as_dict()}, arrays
    )


def read_model(path: Path) -> tuple[Interactions, Scorer, FitRecord, csr_array | None]:
    description, arrays = read_archive(path, "model")
    if "data" in description:
        data = restore_data(description["data"], nested("data", arrays))
    else:
        data = restore_version_1(description, arrays)
    hidden = None
    if part := nested("hidden", arrays):
        hidden = csr_array((np.ones(len(part["items"]), np.float32), part["items"], part["starts"]), data.matrix.shape)
    record = FitRecord.from_dict(description["about"])
    if description["scorer"] not in KINDS:
        with suppress(LightcfError):  # the installed package that offers the model defines its scorer too
            Registry[object]("model", "lightcf.models", {}).find(record.model)
    return data, find_scorer(description["scorer"]).restore(nested("scorer", arrays), data), record, hidden
