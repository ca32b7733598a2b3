"""What updates must remember besides the events: the batches that were applied, and the ids that were removed."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from lightcf.data.ids import Ids, canonical

type Role = Literal["user", "item"]


@dataclass(frozen=True)
class Ledger:
    """`batches` are the fingerprints of the batches that had no times, and `removed` salted hashes of ids.

    In a model of format version 1, each event up to `merged_until` stands for all of its pair's earlier ones too.
    """

    batches: tuple[str, ...] = ()
    removed: frozenset[int] = frozenset()
    salt: str = ""
    merged_until: float | None = None

    def removing(self, role: Role, names: Iterable[str]) -> Self:
        return replace(self, removed=self.removed | {self._hash(role, name) for name in names})

    def restoring(self, role: Role, names: Iterable[str]) -> Self:
        return replace(self, removed=self.removed - {self._hash(role, name) for name in names})

    def was_removed(self, role: Role, name: str) -> bool:
        return self._hash(role, name) in self.removed

    def barred(self, role: Role, ids: Ids, known: Ids) -> np.ndarray:
        """Mark those of `ids` that were removed from a model whose ids are now `known`."""
        barred = (known.rows(ids) < 0) & bool(self.removed)
        barred[barred] = [self.was_removed(role, name) for name in ids.where(barred)]
        return barred

    def _hash(self, role: Role, name: str) -> int:
        text = f"{self.salt} {role} {canonical(name)}".encode(errors="replace")
        return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)
