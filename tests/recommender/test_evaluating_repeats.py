"""`evaluate` with repeats, against sets and loops."""

import json

import numpy as np
import pandas as pd
import pytest

import lightcf
from lightcf.cli import run


def test_repeated_pairs_can_be_hits(tmp_path, capsys):
    rng = np.random.default_rng(0)
    past, future = (
        pd.DataFrame({"user": rng.integers(30, size=size), "item": rng.integers(items, size=size)}).astype(str)
        for size, items in ((600, 50), (150, 55))
    )
    model = lightcf.fit(past, "itemknn", out=tmp_path / "model")
    discount, scores = 1 / np.log2(np.arange(2, 22)), []
    for user, wanted in future.groupby("user").item.agg(set).items():
        hits = np.array([item in wanted for item in model.recommend(user, k=20, repeats=True)["item"].to_pylist()])
        scores.append((hits.sum() / len(wanted), hits @ discount / discount[: len(wanted)].sum()))

    found = model.evaluate(future, repeats=True)
    assert [found["recall@20"], found["ndcg@20"]] == pytest.approx(np.mean(scores, 0))
    assert found.counts["seen_pairs"] == 0 < model.evaluate(future).counts["seen_pairs"]

    future.to_csv(tmp_path / "test.csv", index=False)
    assert run(["evaluate", str(tmp_path / "model"), str(tmp_path / "test.csv"), "--repeats", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["metrics"] == pytest.approx(found)
