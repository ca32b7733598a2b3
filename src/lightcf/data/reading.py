"""From any source to `Interactions`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lightcf.data.arrays import numbered_ids
from lightcf.data.interactions import Interactions
from lightcf.data.pairs import Pairs


@dataclass(frozen=True)
class Dataset:
    train: Interactions
    valid: Interactions | None = None
    test: Interactions | None = None


def read(source: Any, **options: Any) -> Interactions:
    if isinstance(source, Interactions):
        return source
    path = Path(source)
    text = (path / "train.txt" if path.is_dir() else path).read_text()
    lines = [np.array(line.split(), np.int32) for line in text.splitlines() if line.strip()]
    users, user_rows = np.unique(np.concatenate([np.full(len(x) - 1, x[0]) for x in lines]), return_inverse=True)
    items, item_rows = np.unique(np.concatenate([line[1:] for line in lines]), return_inverse=True)
    pairs = Pairs(user_rows, item_rows).merged("none")
    return Interactions.from_pairs(numbered_ids(users), numbered_ids(items), pairs, pairs[np.arange(0)])


def read_dataset(source: Any, **options: Any) -> Dataset:
    if isinstance(source, Interactions) or not Path(source).is_dir():
        return Dataset(read(source))
    paths = [Path(source) / f"{part}.txt" for part in ("valid", "test")]
    return Dataset(read(source), *(read(path) if path.exists() else None for path in paths))
