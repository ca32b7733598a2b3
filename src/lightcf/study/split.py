"""The one split that every run of a study shares, and scores on its parts."""

from typing import Any

import numpy as np

from lightcf.data import Dataset, check_shared_ids, read_dataset, read_later
from lightcf.errors import LightcfError
from lightcf.fitting import beside_validation
from lightcf.recommender.scorer import Scorer
from lightcf.study.plan import Plan
from lightcf.training.validation import CRITERION, Probe, carve

TEST_SHARE, VALIDATION_SHARE = 0.2, 0.1
GROUPS = 4


class Groups:
    """Users or items by their number of training pairs, in groups that hold about equal shares of the pairs."""

    def __init__(self, degrees: np.ndarray) -> None:
        tops = np.unique(
            np.quantile(degrees, np.arange(1, GROUPS + 1) / GROUPS, weights=degrees, method="inverted_cdf")
        )
        self.of = np.searchsorted(tops, degrees)
        self.names = [f"{low}–{top}" if low < top else f"{top}" for low, top in zip([0, *tops + 1], tops, strict=False)]

    def sums(self, rows: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """Totals by group. Row -1, an unknown user, has no pairs."""
        return np.bincount(np.append(self.of, 0)[rows], values, len(self.names))


class Split:
    """Parts that the data lacks are held out of it. Validation pairs are never trained on, and masked at test time."""

    def __init__(self, data: Any, plan: Plan, test: Any = None, *, tested: bool = True) -> None:
        if data is None and plan.data is None:
            raise LightcfError("Give the data to study: a file, a benchmark folder or the name of a standard split.")
        if not isinstance(data, Dataset):
            data = read_dataset(plan.data if data is None else data, **plan.read)
        train, valid, seed = data.train.compact(), data.valid, plan.split_seed
        test = data.test if test is None else read_later(test, train, "test", **plan.read)
        if test is None and tested:
            train, test = (part.compact() for part in carve(train, TEST_SHARE, seed))
        if valid is None:
            train, valid = carve(train, VALIDATION_SHARE, seed)
        held_out = {"valid": valid} | ({"test": test} if tested else {})
        for name, part in held_out.items():
            if not len(part):
                raise LightcfError(f"The {name} part has no pairs. A study needs more pairs for each user.")
            check_shared_ids(train.users, train.items, part)
        self.train = train = beside_validation(train, valid)
        self.valid = valid
        self.parts: dict[str, dict[str, Any]] = {
            name: {"pairs": len(part), "fingerprint": part.fingerprint}
            for name, part in ({"train": train} | held_out).items()
        }
        self.user_groups, self.item_groups = Groups(np.diff(train.matrix.indptr)), Groups(train.item_degrees)
        probes = {"train": Probe.of(train, train), "valid": Probe.of(valid, train)}
        if tested:
            self.test = probes["test"] = Probe.of(test, train, valid.aligned(train.users, train.items).seen)
        self.samples = {name: probe.sample(plan.scored_users, seed) for name, probe in probes.items()}

    def examine(self, scorer: Scorer) -> tuple[dict[str, Any], np.ndarray]:
        """Scores over all test users, overall and by group, and each user's value of the criterion."""
        test, users, items = self.test, self.user_groups, self.item_groups
        lists = test.lists(scorer)
        values = test.per_user(lists)
        hits = test.relevant[np.nonzero(lists >= 0)[0], lists[lists >= 0]] != 0
        scores = {
            "metrics": {name: float(each.mean()) for name, each in values.items()},
            "by_activity": _ratios(users.sums(test.rows, values[CRITERION]), users.sums(test.rows)),
            "by_popularity": _ratios(items.sums(lists[lists >= 0], hits), items.sums(test.relevant.indices)),
        }
        return scores, values[CRITERION].astype(np.float32)


def _ratios(totals: np.ndarray, counts: np.ndarray) -> list[float | None]:
    return [float(total / count) if count else None for total, count in zip(totals, counts, strict=True)]
