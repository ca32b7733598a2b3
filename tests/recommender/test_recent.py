"""Posted events and typed histories mean what they mean to an update."""

import random
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

import lightcf
from lightcf.data.io.stores import read_store
from lightcf.data.options import ReadOptions
from lightcf.data.store import EventStore, Posted
from lightcf.data.updates import with_batch
from lightcf.recommender.arguments import history_events
from lightcf.recommender.recent import Recent

TYPES = [
    "view",
    "cart",
    "remove_from_cart",
    "purchase",
    "refund",
    "dislike",
    "like",
    "unlike",
    "rate",
    "skip",
    "impression",
]
ACTIONS = {"action": ["view", "purchase", "cart", "remove_from_cart"]}
STARS, QUANTITIES = {"stars": [5, 4, 5, 1]}, {"quantity": [1, 20, 30, 4]}


def log(columns):
    return lightcf.read(pa.table({"user": list("aabb"), "item": list("wxyz")} | columns))


def likes(recent, data):
    if recent is None:
        return {}
    weights = np.full(len(recent.rows), 10.0) if recent.weights is None else recent.weights
    row = data.likes_of(recent.rows, weights)
    return {data.items.cells[item]: weight for item, weight in zip(row.indices, row.data, strict=True)}


@pytest.mark.parametrize(
    ("columns", "types"),
    [(each, [None, *TYPES]) for each in ({}, STARS, QUANTITIES, ACTIONS, ACTIONS | STARS, ACTIONS | QUANTITIES)]
    + [(STARS, [None]), (ACTIONS, [None])],
)
def test_live_likes_are_those_after_an_update(tmp_path, columns, types):
    data, draw, users = log(columns), random.Random(0), [f"new {n}" for n in range(200)]
    weights = [None, None, None, 0, 1, 2, 5, -1]
    with closing(EventStore(tmp_path / "events.sqlite")) as store:
        store.add(
            Posted(user, draw.choice("wx"), 1e9 + draw.randrange(6), draw.choice(types), draw.choice(weights), False)
            for user in users
            for _ in range(draw.randint(1, 9))
        )
        posted = {user: store.of_user(user) for user in users}
    updated = with_batch(data, read_store(store.path, ReadOptions(), data.feedback))
    trained = {user: {} for user in users}
    for pair in updated.to_arrow().to_pylist():
        trained.get(pair["user"], {})[pair["item"]] = pair["weight"]
    for user, events in posted.items():
        if (
            data.events.types is None
            and any(types)
            and not any(each.event not in (None, "impression") for each in events)
        ):
            continue  # only the other users' events make the log a typed one
        live = likes(Recent.of(events, data, 0), data)
        assert live.keys() == trained[user].keys(), events
        if data.events.types is not None and any(
            each.event or each.weight for each in events if each.event != "impression"
        ):
            assert live == pytest.approx(trained[user]), events


@pytest.mark.parametrize(
    ("types", "expected"),
    [("view cart remove_from_cart", {}), ("cart remove_from_cart remove_from_cart view", {"w": 1})],
)
def test_a_history_undoes_its_own_events_and_posted_ones(types, expected):
    data, types = log(ACTIONS), types.split()
    for count in range(len(types)):
        posted = [Posted("new", "w", 1e9 + n, name, None, True) for n, name in enumerate(types[:count])]
        history = history_events([{"item": "w", "event": name} for name in types[count:]], data, False)
        assert likes(history.after(Recent.of(posted, data, 0) if posted else None, data), data) == expected
