"""Examples for the re-ranker: candidates from the past of a moment, and what their users took next."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from lightcf.data import Interactions
from lightcf.evaluation.holdout import Holdout, K, NamedMetric
from lightcf.fitting.reranking import Examples
from lightcf.fitting.temporal.cases import Cases
from lightcf.scorers import Filter, Query
from lightcf.scorers.base import by_blocks
from lightcf.scorers.query import row_spans
from lightcf.scorers.reranker import Reranker
from lightcf.scorers.temporal.signals import BY_TASTE, FEATURES, Signals

USER_POWER = 0.7  # a wanted item weighs 1 / (their number for that user) to this power, much as in the metrics


@dataclass
class Window:
    """Some users' candidates, a row a user and padded with -1, and what they went on to take.

    `holdouts` and `tasks` have an entry for the lists without repeats and, if anything was repeated, one with them.
    A task says which candidates take part, and what a hit on each weighs.
    """

    items: np.ndarray
    features: np.ndarray
    holdouts: list[Holdout]
    tasks: list[tuple[np.ndarray, np.ndarray]]

    @classmethod
    def of(cls, past: Interactions, signals: Signals, cases: Cases, metric: NamedMetric) -> Self:
        """Describe the candidates of these `cases`, by the `signals` of the `past`."""
        people, wanted, users = cases.people, cases.wanted, np.arange(len(cases))
        had = people.matrix(len(past.items))
        seen, repeats = had + cases.disliked, bool(wanted.multiply(had).nnz)
        barred = cases.disliked if repeats else seen
        width = min(BY_TASTE + int(signals.quotas[0 if repeats else 1 :].sum()), len(past.items))
        items, features = (
            np.full((len(users), width), -1, np.int32),
            np.zeros((len(users), width, len(signals.names)), np.float16),
        )
        spans, allowed = row_spans(barred.indptr), past.item_degrees > 0
        allowed[len(signals.near_items) :] = True  # the new items

        def fill(rows: slice, block: Query) -> None:
            found = signals.candidates(people.take(block.users), Filter(spans[block.users], barred.indices, allowed))
            listed = np.arange(width) < np.diff(found.starts)[:, None]
            items[rows][listed], features[rows][listed] = found.items, found.features

        by_blocks(Query(past, users), fill)
        used = (items >= 0).sum(1).max()
        items, features = items[:, :used], features[:, :used]
        is_own, holdouts, tasks = features[..., FEATURES.index("own")] > 0, [], []
        for own_too, part in ((False, wanted > seen), (True, wanted))[: 1 + repeats]:
            sizes, present = np.diff(part.indptr), (items >= 0) & (own_too | ~is_own)
            hits = part[users[:, None], np.maximum(items, 0)].toarray() & present
            tasks.append((present, (hits / np.maximum(sizes, 1)[:, None] ** USER_POWER).astype(np.float32)))
            holdouts.append(Holdout(past, users, part, sizes, metric))
        return cls(items, features, holdouts, tasks)

    def useful(self) -> np.ndarray:
        """Return the rows that have a hit, and so something to teach."""
        return np.flatnonzero(np.any([hits.any(1) for _, hits in self.tasks], 0))

    def examples(self, rows: np.ndarray) -> Examples:
        return self.features[rows], [(present[rows], hits[rows]) for present, hits in self.tasks]

    def scores(self, reranker: Reranker, rows: np.ndarray) -> dict[str, float]:
        """Return the mean metrics of these rows, for each task in which any of them wants something."""
        tasks = self._lists(reranker, rows)
        return {name + suffix: value for suffix, part, lists in tasks for name, value in part.means(lists).items()}

    def gains(self, reranker: Reranker, rival: Reranker, rows: np.ndarray) -> np.ndarray:
        """Return by how much each of these rows' lists is better than the rival's, for all tasks."""
        ours, theirs = (
            np.concatenate([[], *(part.per_user(lists)[part.criterion] for _, part, lists in self._lists(each, rows))])
            for each in (reranker, rival)
        )
        return ours - theirs

    def _lists(self, reranker: Reranker, rows: np.ndarray) -> Iterator[tuple[str, Holdout, np.ndarray]]:
        blocks = np.array_split(rows, len(rows) // 512 + 1)
        merits = np.concatenate([reranker(self.features[block].astype(np.float32)) for block in blocks])
        for holdout, (present, _), suffix in zip(self.holdouts, self.tasks, ("", " with repeats"), strict=False):
            order = np.argsort(np.where(present[rows], -merits, np.inf), 1)[:, :K]
            lists = np.take_along_axis(np.where(present, self.items, -1)[rows], order, 1)
            if (wants := holdout.sizes[rows] > 0).any():
                yield suffix, holdout[rows[wants]], lists[wants]
