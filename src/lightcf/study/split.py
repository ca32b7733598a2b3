"""The one split that every run of a study shares, and scores on its parts."""

from typing import Any

import numpy as np

from lightcf.data import Dataset, Interactions, check_shared_ids, read_dataset, read_later
from lightcf.errors import LightcfError
from lightcf.evaluation.groups import Groups
from lightcf.evaluation.holdout import Holdout, K, hold_out
from lightcf.evaluation.metrics import named_metric
from lightcf.fitting.build import with_validation_users
from lightcf.scorers import Scorer
from lightcf.study.plan import SCORED_USERS, Plan

TEST_SHARE, VALIDATION_SHARE = 0.2, 0.1


class Split:
    """The parts that all runs share. `valid` is None where each run holds out its own, as `fit` does."""

    def __init__(self, data: Any, plan: Plan, test: Any = None, *, tested: bool = True) -> None:
        if data is None and plan.data is None:
            raise LightcfError("Give the data to study: a file, a benchmark folder or the name of a standard split.")
        if not isinstance(data, Dataset):
            data = read_dataset(plan.data if data is None else data, **plan.read)
        if data.train.catalogue is not None:
            raise LightcfError(
                "A study measures what models learn from the log alone, so it takes no catalogue. Leave out --items "
                "(items= in Python). To measure models with one, use backtest, or fit and evaluate."
            )
        train, valid, seed = data.train.compact(), data.valid, plan.split_seed
        test = data.test if test is None else read_later(test, train, "test", **plan.read)
        if test is None and tested:
            train, test = (part.compact() for part in hold_out(train, TEST_SHARE, seed))
        if valid is None and (plan.shared_validation or not tested):
            train, valid = hold_out(train, VALIDATION_SHARE, seed)
        held_out = {
            name: part for name, part in (("valid", valid), ("test", test if tested else None)) if part is not None
        }
        for name, part in held_out.items():
            if not len(part):
                raise LightcfError(f"The {name} part has no pairs. A study needs more pairs for each user.")
            check_shared_ids(train.users, train.items, part)
        self.train = train = train if valid is None else with_validation_users(train, valid)
        self.valid, self.metric = valid, named_metric(plan.metric)
        self.parts: dict[str, dict[str, Any]] = {
            name: {"pairs": len(part), "fingerprint": part.fingerprint}
            for name, part in ({"train": train} | held_out).items()
        }
        self.user_groups, self.item_groups = Groups(np.diff(train.matrix.indptr)), Groups(train.item_degrees)
        self._sampling = plan.scored_users or SCORED_USERS, seed
        if tested:
            hidden = None if valid is None else valid.aligned(train.users, train.items).seen
            self.test = Holdout.of(test, train, self.metric, hidden)

    @property
    def criterion(self) -> str:
        """The name of the deciding metric, such as `ndcg@20`."""
        return f"{self.metric[0]}@{K}"

    def for_tuning(self) -> tuple[Interactions, Interactions]:
        """Return the training and the validation part that all trials share."""
        return (
            hold_out(self.train, VALIDATION_SHARE, self._sampling[1])
            if self.valid is None
            else (self.train, self.valid)
        )

    def samples(self, trained_on: Interactions, validation: Holdout | None) -> dict[str, Holdout]:
        """Return the users behind the learning curves of a run, by part. `validation` is any that the run has."""
        if validation is None and self.valid is not None:
            validation = Holdout.for_validation(self.valid, self.train, self.metric).sample(*self._sampling)
        train, test = (
            each.sample(*self._sampling) for each in (Holdout.of(trained_on, trained_on, self.metric), self.test)
        )
        return {"train": train} | ({"valid": validation} if validation else {}) | {"test": test}

    def examine(self, scorer: Scorer) -> tuple[dict[str, Any], np.ndarray]:
        """Scores over all test users, overall and by group, and each user's value of the criterion."""
        test, users, items = self.test, self.user_groups, self.item_groups
        lists = test.lists(scorer)
        values = test.per_user(lists)
        hits = test.wanted[np.nonzero(lists >= 0)[0], lists[lists >= 0]] != 0
        scores = {
            "metrics": {name: float(each.mean()) for name, each in values.items()},
            "by_activity": _ratios(users.sums(test.rows, values[self.criterion]), users.sums(test.rows)),
            "by_popularity": _ratios(items.sums(lists[lists >= 0], hits), items.sums(test.wanted.indices)),
        }
        return scores, values[self.criterion].astype(np.float32)


def _ratios(totals: np.ndarray, counts: np.ndarray) -> list[float | None]:
    return [float(total / count) if count else None for total, count in zip(totals, counts, strict=True)]
