"""A catalogue's columns as weighted terms: words, pairs of words, categories, tags and ranges of numbers."""

import zlib
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack, vstack

from lightcf.data.arrays import as_floats, as_mask, as_numpy, take_or_null
from lightcf.data.catalogue import Catalogue, Kind
from lightcf.data.ids import Ids, as_arrow, text_array
from lightcf.kernels import terms as kernels
from lightcf.kernels.dense import unit_rows
from lightcf.kernels.threads import parallel_for

CONTENT = "text", "category", "tags", "number", "vector"
MOST_TERMS = 20_000  # of a column
MOST_CHARACTERS = 600  # of a cell
RANGES = 16  # that a column of numbers is cut into
VECTOR_LENGTH = 6  # against a term's weight; it counts about as much as a title
BLOCK = 1 << 14


class Vocabulary(NamedTuple):
    """One column's terms.

    Attributes:
        terms: Their sorted hashes, or a vector's places.
        weights: The weight of each, which is higher for a rarer one.
        levels: The edges between the ranges of numbers, or the mean vector.
    """

    terms: np.ndarray
    weights: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, cells: pa.Array, kind: Kind) -> Self:
        """The terms that at least two of the cells share."""
        if kind == "vector":
            vectors, places = _vectors(cells)[1], np.arange(cells.type.list_size)
            return cls(places, np.full(len(places), VECTOR_LENGTH, np.float32), vectors.sum(0) / max(len(vectors), 1))
        levels = np.empty(0)
        if kind == "number" and cells.null_count < len(cells):
            levels = np.unique(np.nanquantile(as_floats(cells), np.arange(1, RANGES) / RANGES, method="nearest"))
        terms, counts = np.unique(_hashes(cells, kind, levels)[1], return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_TERMS, np.count_nonzero(counts > 1))])
        weights = np.log(np.maximum(len(cells) / counts[kept], 1)) + 1
        # A column's say grows only with the root of its length, so that a description does not drown the rest.
        length = np.sqrt(max(counts[kept] @ weights**2 / len(cells), 1))
        return cls(terms[kept], (weights / np.sqrt(length)).astype(np.float32), levels)

    def encode(self, cells: pa.Array, kind: Kind) -> csr_array:
        """Return a row for each cell, with the weight of each term that it has."""
        if kind == "vector":
            is_filled, vectors = _vectors(cells)
            starts, values = np.append(0, is_filled.cumsum() * len(self.terms)), unit_rows(vectors - self.levels)
            places = np.tile(self.terms.astype(np.int32), len(vectors))
            return csr_array(((values * self.weights).ravel(), places, starts), (len(cells), len(self.terms)))
        starts, hashes = _hashes(cells, kind, self.levels)
        places = pc.index_in(as_arrow(hashes), as_arrow(self.terms))
        starts = np.append(0, as_mask(places.is_valid()).cumsum())[starts].astype(np.int32)
        places = as_numpy(places.drop_null()).copy()
        rows = csr_array((np.empty(len(places), np.float32), places, starts), (len(cells), len(self.terms)))
        rows.sum_duplicates()
        rows.data = self.weights[rows.indices]
        return rows


def column_keys(catalogue: Catalogue) -> dict[str, str]:
    """The names of the columns that are content, by a key that stands for their name, kind and type."""
    return {
        f"{zlib.crc32(f'{name} {kind} {getattr(catalogue.columns[name].type, "list_size", 0)}'.encode()):08x}": name
        for name, kind in catalogue.kinds.items()
        if kind in CONTENT
    }


def term_rows(catalogue: Catalogue, items: Ids, vocabularies: dict[str, Vocabulary]) -> csr_array:
    """Return a row of unit length for each item, over the terms of all these columns."""
    names, places, blocks = column_keys(catalogue), catalogue.ids.rows(items), dict[int, csr_array]()

    def encode(first: int, last: int) -> None:
        for block in range(first, last):
            size = len(own := places[block * BLOCK : (block + 1) * BLOCK])
            parts = [
                each.encode(take_or_null(catalogue.columns[names[key]], own), catalogue.kinds[names[key]])
                if key in names
                else csr_array((size, len(each.terms)), dtype=np.float32)
                for key, each in sorted(vocabularies.items())
            ]
            rows = blocks[block] = hstack([*parts, csr_array((size, 1), dtype=np.float32)], "csr", np.float32)
            rows.data /= np.maximum(np.sqrt(rows.power(2).sum(1)), 1e-12).repeat(np.diff(rows.indptr))

    parallel_for(encode, count := -(-len(items) // BLOCK), work=100 * len(items))
    return vstack([blocks.pop(block) for block in range(count)], "csr")


def cosines(rows: csr_array, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the cosine between each source's row and those of its `targets`."""
    out = np.empty(targets.shape, np.float32)
    arguments = rows.indptr, rows.indices, rows.data, rows.shape[1], sources, targets, out
    parallel_for(kernels.pair_dots, len(sources), *arguments, work=targets.size * rows.nnz // rows.shape[0])
    return out


def _hashes(cells: pa.Array, kind: Kind, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell's terms start, and their hashes."""
    if kind == "text":
        return kernels.hash_words(*_folded(pc.utf8_slice_codeunits(cells, 0, MOST_CHARACTERS)))
    if kind == "tags":
        sizes = np.nan_to_num(as_floats(pc.list_value_length(cells))).astype(np.int64)
        return np.append(0, sizes.cumsum()), kernels.hash_cells(*_folded(cells.flatten()))
    starts, cells = np.append(0, as_mask(cells.is_valid()).cumsum()), cells.drop_null()
    if kind == "category":
        return starts, kernels.hash_cells(*_folded(cells))
    # Wider ranges too, so that near numbers share terms.
    ranges = (levels.searchsorted(as_floats(cells))[:, None] + [0, 1, 2]) // [1, 2, 4]
    return 3 * starts, (3 * ranges + [0, 1, 2]).ravel()


def _folded(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bounds and the bytes of the text in lower case, with its accents decomposed."""
    text = pa.concat_arrays([text_array([]), pc.utf8_lower(pc.utf8_normalize(text, "NFKD"))])
    _, bounds, utf8 = text.buffers()
    return np.frombuffer(bounds, np.int64, len(text) + 1).copy(), np.frombuffer(utf8 or b"", np.uint8).copy()


def _vectors(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Which cells are filled, and their vectors at unit length."""
    values = np.nan_to_num(as_floats(cells.flatten()), posinf=0, neginf=0).reshape(-1, cells.type.list_size)
    return as_mask(cells.is_valid()), unit_rows(values).astype(np.float32)
