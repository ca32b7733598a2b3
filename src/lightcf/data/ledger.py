"""What updates must remember besides the events: the batches that were applied, and the ids that were removed."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pyarrow.compute as pc

from lightcf.data.ids import Ids, canonical

type Role = Literal["user", "item"]


@dataclass(frozen=True)
class Ledger:
    """`batches` are digests of the batches that had events with no time or basket, `removed` salted hashes of ids.

    `merged_until` is set in a model of format version 1. Its events up to then, or with no time, stand for whole pairs.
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
        """Mark those of `ids` that were removed from a model whose ids are now `known`.

        Only its exact spelling makes an id known, since `7.0` may stay when `7` is erased.
        """
        if not self.removed:
            return np.zeros(len(ids), bool)
        barred = ~np.from_dlpack(pc.is_in(ids.text, known.text).cast("uint8")).astype(bool)
        barred[barred] = [self.was_removed(role, name) for name in ids.where(barred)]
        return barred

    def _hash(self, role: Role, name: str) -> int:
        text = f"{self.salt} {role} {canonical(name)}".encode(errors="replace")
        return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)
