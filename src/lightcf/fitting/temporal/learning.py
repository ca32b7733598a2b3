"""Learning the re-ranker from windows, and checking it against the obvious lists."""

from typing import NamedTuple

import numpy as np

from lightcf.fitting.reranking import Examples, train_reranker, untrained
from lightcf.fitting.temporal.windows import Window
from lightcf.kernels.candidates import CONTENT_FEATURES
from lightcf.scorers.reranker import Reranker
from lightcf.scorers.temporal.signals import FEATURES, NEW_ITEMS_LAST, TRENDS

UNITS, USERS_PER_STEP, STEPS, RATE, PENALTY = 32, 96, 600, 0.02, 10.0
OURS = "the time-aware model"
FEWEST_USERS = 50  # with a hit among their candidates; fewer teach nothing

# For a log with too little to learn from, and where learning starts.
USUAL = {
    "taste": 1.5,
    "taste_lately": 1.5,
    "near_lately": 0.2,
    "follows_lately": 0.4,
    "ease": 0.3,
    "trend_1/4": 1.5,
    "trend_1": 0.4,
    "popularity": -1.2,
    "own_faded": 0.5,
    "alike": 0.1,
    "alike_lately": 0.1,
    "new": -3,
}
BUY_AGAIN = {"own_faded": 10.0, "own": 20.0}

BY_CONTENT = *CONTENT_FEATURES, "alike_trend"
SURE, WARINESS = 2, 2  # standard errors by which content must win; log-odds that new items lose otherwise
FIXED = 1e4  # a spread so wide that learning leaves a feature's weight as it is

type Names = tuple[str, ...]
type Rows = list[tuple[Window, np.ndarray]]


class Learned(NamedTuple):
    """What the earlier windows taught.

    Attributes:
        rerankers: The best for known users, and the best for fresh clicks.
        trend: The half-life that serves best alone.
        scores: Each contender's validation scores.
        winner: The contender that was chosen for known users.
    """

    rerankers: tuple[Reranker, Reranker]
    trend: int
    scores: dict[str, dict[str, float]]
    winner: str


def usual(names: Names) -> Learned:
    """What serves where there is nothing to learn from."""
    fixed = by_weights(USUAL, names)
    return Learned((fixed, fixed), TRENDS.index("trend_1"), {}, OURS)


def by_weights(weights: dict[str, float], names: Names = FEATURES, seed: int = 0) -> Reranker:
    """A re-ranker that scores by these weights of the features. Unless they say otherwise, new items come last."""
    direct = [(NEW_ITEMS_LAST | weights).get(name, 0) for name in names]
    return untrained(np.array(direct), UNITS, np.random.default_rng(seed))


def learn(windows: list[Window], visits: list[Window], names: Names, seed: int) -> Learned:
    """Train on the earlier windows and score on the last, beside the rivals. Unless one of those wins, train on all.

    `visits` are the same moments' windows of people with fresh clicks, who get a winner of their own.
    """
    if not windows:
        fixed = usual(names)
        clicks = learn(visits, [], names, seed) if visits else fixed
        return fixed._replace(rerankers=(fixed.rerankers[0], clicks.rerankers[0]))
    rng, parts, fresh = np.random.default_rng(seed), _parts(windows), [_whole(each) for each in visits]
    earlier, (window, rows) = parts[:-1], parts[-1]
    sample = np.concatenate([each.features[own[:200]][each.items[own[:200]] >= 0] for each, own in parts + fresh])
    mean, spread = sample.mean(0, np.float32), sample.std(0, np.float32) + np.float32(0.05)

    def trained(start: Reranker, parts: Rows, fresh: Rows, steps: int, rate: float, fixed: Names) -> Reranker:
        useful = [(each, np.intersect1d(own, each.useful())) for each, own in parts + fresh]
        sizes = np.array([len(own) for _, own in useful])
        if sizes.sum() < FEWEST_USERS:
            return start
        # Later windows are more like the future.
        chances = sizes * np.append(0.8 ** np.arange(len(parts))[::-1], 0.5 * 0.8 ** np.arange(len(fresh))[::-1])

        def draw() -> Examples:
            each, own = useful[rng.choice(len(useful), p=chances / chances.sum())]
            return each.examples(rng.choice(own, min(USERS_PER_STEP, len(own)), replace=False))

        scale = mean, np.where(np.isin(names, [*fixed, "fit"]), np.float32(FIXED), spread)
        return train_reranker(start, draw, steps, rate, PENALTY / sizes.sum(), scale)

    def first(fixed: Names) -> Reranker:
        start = by_weights(USUAL | dict.fromkeys(fixed, 0), names, seed)
        return trained(start, earlier, fresh[:-1], STEPS, RATE, fixed)

    # Content must earn its place beyond doubt, or it would only add noise.
    ignored: Names = ()
    ours = first(ignored)
    if names != FEATURES:
        plain = first(BY_CONTENT)
        gains = window.gains(ours, _wary(plain, names), rows)
        if gains.sum() <= SURE * np.linalg.norm(gains):
            ours, ignored = plain, BY_CONTENT
    trends = {name: by_weights({name: 1}, names) for name in TRENDS[:-1]}
    trend = _best(trends, earlier[-1][0], earlier[-1][1][:1024])[0]
    contenders = {OURS: ours, "best sellers": by_weights({"popularity": 1}, names), "trending": trends[trend]}
    if len(window.tasks) > 1:
        contenders["buy again"] = by_weights(BUY_AGAIN | {trend: 0.01}, names)
    winner, scores = _best(contenders, window, rows)
    clicked = _best(contenders, *fresh[-1])[0] if fresh else winner
    if OURS in (winner, clicked):
        ours = trained(ours, parts, fresh, STEPS // 2, RATE / 2, ignored)
        contenders[OURS] = _wary(ours, names) if ignored else ours
    return Learned((contenders[winner], contenders[clicked]), TRENDS.index(trend), scores, winner)


def _best(contenders: dict[str, Reranker], window: Window, rows: np.ndarray) -> tuple[str, dict[str, dict[str, float]]]:
    """The contender that does best over the tasks, and the scores of all."""
    scores, criterion = (
        {name: window.scores(each, rows) for name, each in contenders.items()},
        window.holdouts[0].criterion,
    )
    return max(scores, key=lambda name: sum(v for key, v in scores[name].items() if key.startswith(criterion))), scores


def _wary(reranker: Reranker, names: Names) -> Reranker:
    """Where content does not help, new items are placed badly too, so they get less than their learned share."""
    return reranker._replace(direct=reranker.direct - WARINESS * np.isin(names, "new").astype(np.float32))


def _parts(windows: list[Window]) -> Rows:
    """The last part is for validation: the latest window or, if there is only one, a third of its users."""
    if len(windows) > 1:
        return [_whole(window) for window in windows]
    window, rows = _whole(windows[0])
    return [(window, rows[len(rows) // 3 :]), (window, rows[: len(rows) // 3])]


def _whole(window: Window) -> tuple[Window, np.ndarray]:
    return window, np.arange(len(window.items))
