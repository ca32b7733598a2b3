"""How close fold-in and `update` come to training from scratch, with default settings.

Fold-in: a tenth of the users are left out of training and served from their histories.
Update: a model that lacks the latest tenth of the pairs, or without times a tenth of the users, is brought up to date.
"""

import argparse

import numpy as np
from harness import duration, print_machine, print_table, timed

import lightcf
from lightcf.evaluation.metrics import Ranking, recall

K = 20


def parts(source: str, validation: bool) -> tuple[lightcf.Interactions, lightcf.Interactions]:
    dataset = lightcf.read_dataset(source)
    train, test = (dataset.train, dataset.test) if dataset.test else dataset.train.split(0.2)
    train, test = train.split(0.2, seed=1) if validation else (train, test)
    return train.compact(), test


def split_users(train: lightcf.Interactions) -> tuple[lightcf.Interactions, lightcf.Interactions]:
    names = np.random.default_rng(0).permutation(train.users.text.to_pylist())
    return train.without(names[: len(names) // 10]), train.without(names[len(names) // 10 :])


def fold_in_recalls(full: lightcf.Recommender, stale: lightcf.Recommender, late, test) -> list[float]:
    """Recall of the users in `late`: trained on, and folded in."""
    relevant = test.aligned(late.users, test.items).matrix
    users = np.flatnonzero(np.diff(relevant.indptr))
    lists = np.full((2, len(users), K), -1)
    for place, user in enumerate(users):
        history = late.items.take(late.matrix[[user]].indices)
        tables = full.recommend(late.users.text[user].as_py(), k=K), stale.recommend(history=history, k=K)
        for way, table in enumerate(tables):
            lists[way, place, : len(table)] = test.items.rows(table["item"])
    sizes = np.diff(relevant.indptr)[users]
    return [recall(Ranking.of(each, relevant[users], sizes, K, full.data)).mean() for each in lists]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", help="benchmark folders, or logs of which a fifth is held out")
    parser.add_argument("--validation", action="store_true", help="score on a part of the training pairs, for tuning")
    arguments = parser.parse_args()
    print_machine("torch")
    lightcf.update(lightcf.fit(lightcf.sample_shop(), max_epochs=1), remove_users="c1")  # loads the kernels
    folded, updated = [], []
    for source in arguments.sources:
        train, test = parts(source, arguments.validation)
        early, late = split_users(train) if train.times is None else train.split(0.1, by="time")
        full, stale = timed(lightcf.fit, train, "lightgcn"), lightcf.fit(early, "lightgcn")
        fresh = timed(lightcf.update, stale, late)
        before, after, best = (model.evaluate(test)[f"recall@{K}"] for model in (stale, fresh.result, full.result))
        scores = [f"{before:.4f}", f"{after:.4f}", f"{best:.4f}", f"{(after - before) / (best - before):.0%}"]
        updated.append(
            [source, *scores, duration(fresh.seconds), duration(full.seconds), f"{fresh.seconds / full.seconds:.0%}"]
        )
        if train.times is None:
            trained, served = fold_in_recalls(full.result, stale, late, test)
            folded.append([source, f"{trained:.4f}", f"{served:.4f}", f"{served / trained:.0%}"])
    print_table(f"Fold-in, Recall@{K}", ["Data", "Trained on", "Folded in", "Share"], folded)
    header = ["Data", "Stale", "Updated", "Retrained", "Gap closed", "Update", "Retraining", "Share"]
    print_table(f"Update, Recall@{K}", header, updated)


if __name__ == "__main__":
    main()
