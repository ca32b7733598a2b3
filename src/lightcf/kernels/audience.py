"""From an item to candidate users and their features: its own buyers, those of items like it, and the most active."""

from typing import NamedTuple

import numpy as np

from lightcf.kernels.candidates import CLOSED, MET, _log, _pick
from lightcf.kernels.compiling import kernel
from lightcf.kernels.orders import Lines, around, fade, fill_up, latest_lines, order_size

# What is added up for a user, a column each.
NEAR, NEAR_LATELY, OWN, OWN_LATELY, COUNT, FIRST, LAST, SUMS = range(8)
PAIR_FEATURES = (
    "near",
    "near_lately",
    "near_share",
    "own",
    "own_faded",
    "own_lately",
    "own_share",
    "own_count",
    "own_since",
    "own_overdue",
)
LINES = 30_000  # that are read to find an item's neighbours
NEIGHBOURS, BUYERS = 48, 1000  # and the latest lines that are read of each


class Scratch(NamedTuple):
    """Working memory. Apart from `met`, it starts and ends as zeros."""

    sums: np.ndarray  # users × SUMS
    together: np.ndarray  # for each item
    marks: np.ndarray  # for each item or user
    met: np.ndarray


@kernel
def _neighbours(
    item: int, sources: np.ndarray, weights: np.ndarray, orders: Lines, norms: np.ndarray, scratch: Scratch
) -> tuple[np.ndarray, np.ndarray]:
    """The other items that most often share an order with the `sources`, for how common they are, and their weights."""
    together, marks, met, count = scratch.together, scratch.marks, scratch.met, 0
    for place, source in enumerate(sources):
        for line in latest_lines(orders, source, LINES // len(sources)):
            weight = weights[place] * fade(orders.ages[line], 16) / np.float32(order_size(orders, line) + 3)
            for other in around(orders, line):
                met[count] = other
                count += not marks[other]
                marks[other] = MET
                together[other] += weight
    # No comprehension here: with one, the compiled kernel has failed to clear the scratch below.
    keys, found = np.empty(count, np.float32), np.empty(NEIGHBOURS + 1, np.int32)
    for place, other in enumerate(met[:count]):
        keys[place] = together[other] / norms[other] * (other != item)
    found = found[: _pick(keys, met[:count], NEIGHBOURS, marks, found, 0)]
    nearness = np.square(together[found] / norms[found])
    for other in met[:count]:
        together[other] = marks[other] = 0
    return found, nearness / nearness.sum()


@kernel
def _add_up(item: int, near: np.ndarray, nearness: np.ndarray, orders: Lines, scratch: Scratch) -> tuple[int, int]:
    """Fill in the sums, and list in `met` the item's buyers and then all other users that its neighbours reach."""
    sums, marks, met, count = scratch.sums, scratch.marks, scratch.met, 0
    for line in orders.by_item[orders.item_starts[item] : orders.item_starts[item + 1]]:
        user, age, strength = orders.users[line], orders.ages[line], orders.strengths[line]
        if not marks[user]:
            marks[user], met[count], sums[user, FIRST] = MET, user, age
            count += 1
        sums[user, OWN] += strength * fade(age, 8)
        sums[user, OWN_LATELY] += strength * fade(age, 1)
        sums[user, COUNT] += 1
        sums[user, LAST] = age
    buyers = count
    for place, other in enumerate(near):
        stop = orders.item_starts[other + 1]
        for line in orders.by_item[max(orders.item_starts[other], stop - BUYERS) : stop]:
            user, weight = orders.users[line], nearness[place] * orders.strengths[line]
            met[count] = user
            count += not marks[user]
            marks[user] = MET
            sums[user, NEAR] += weight * fade(orders.ages[line], 8)
            sums[user, NEAR_LATELY] += weight * fade(orders.ages[line], 1)
    return buyers, count


@kernel
def describe_audience(
    item: int,
    sources: np.ndarray,
    weights: np.ndarray,
    barred: np.ndarray,
    repeats: bool,
    allowed: np.ndarray,
    orders: Lines,
    norms: np.ndarray,
    habits: np.ndarray,
    active: np.ndarray,
    scratch: Scratch,
    out_users: np.ndarray,
    out: np.ndarray,
) -> int:
    """List candidates that are `allowed` and not `barred`, as many as `out` has rows, and return their number.

    The first columns of `out` get their `PAIR_FEATURES`. The item is like the `sources`, and its own buyers are left
    out unless `repeats`. `habits` has each user's faded orders and lines, and how much more active they are than they
    used to be. `out_users` needs a spare entry.
    """
    sums, marks, met = scratch.sums, scratch.marks, scratch.met
    buyers, count = _add_up(item, *_neighbours(item, sources, weights, orders, norms, scratch), orders, scratch)
    marks[barred] = marks[met[: 0 if repeats else buyers]] = CLOSED
    keys = np.empty(count, np.float32)
    for place, user in enumerate(met[:count]):
        key = sums[user, OWN if place < buyers else NEAR] * habits[user, 2]
        keys[place] = key * np.float32(allowed[user] & (marks[user] != CLOSED))
    stop = _pick(keys[:buyers], met[:buyers], len(out) // 2, marks, out_users, 0)
    stop = _pick(keys[buyers:], met[buyers:count], (len(out) - stop) * 2 // 3, marks, out_users, stop)
    stop = fill_up(active, allowed, marks, out_users, stop, len(out))
    for row, user in enumerate(out_users[:stop]):
        near, times, since = sums[user, NEAR], sums[user, COUNT], sums[user, LAST]
        out[row, 0], out[row, 1] = _log(1 + 100 * near), _log(1 + 100 * sums[user, NEAR_LATELY])
        out[row, 2] = _log(1 + 1000 * near / (habits[user, 1] + 3))
        out[row, 3 : len(PAIR_FEATURES)] = 0
        if times:
            usual = (sums[user, FIRST] - since) / (times - 1) if times > 1 else since
            out[row, 3], out[row, 4] = 1, _log(1 + 10 * sums[user, OWN])
            out[row, 5], out[row, 6] = _log(1 + 10 * sums[user, OWN_LATELY]), sums[user, OWN] / (habits[user, 0] + 0.5)
            out[row, 7], out[row, 8], out[row, 9] = _log(times), _log(since + 0.1), _log((since + 0.5) / (usual + 0.5))
    for user in met[:count]:
        marks[user] = 0
        for k in range(SUMS):
            sums[user, k] = 0
    marks[out_users[:stop]] = marks[barred] = 0
    return stop
