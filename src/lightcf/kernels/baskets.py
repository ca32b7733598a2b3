"""From a cart to candidate items and their features, by reading the latest orders that hold its items.

Where orders are small or those items are out of season, that says little, so their customers' histories are read too.
"""

from typing import NamedTuple

import numpy as np

from lightcf.kernels.candidates import CLOSED, MET, _log, _pick
from lightcf.kernels.compiling import kernel
from lightcf.kernels.orders import ORDER_COST, Lines, around, fade, fill_up, latest_lines, order_size
from lightcf.kernels.simd import filled, load, maximum, store

# The ways in which an order is weighed, a lane each: by its age; by its size; by how much of the cart it holds, or
# its customer has bought.
VIEWS = "lately", "recent", "long", "ever", "large", "small", "order", "customer"
LANES = len(VIEWS)
# What is added up for an item, a vector each: its weight beside one of the cart's items; the mean and the most of its
# chance beside each; and its weight beside any.
CURRENT, MEAN, MOST, POOLED, SUMS = range(5)
PARTS = "mean", "most", "pooled"
LINES = 90_000  # that are read for a cart
MOST_EVIDENCE = 12.0
# What the customers' histories say of an item: its share of them, and how far that exceeds its share of all.
HISTORY_FEATURES = "history_share", "history_lift"
HISTORY_LINES, HISTORY_REACH = 12_000, 32  # that are read for a cart, and on either side of one of its lines


class Scratch(NamedTuple):
    """Working memory. Apart from `met`, it starts and ends as zeros."""

    sums: np.ndarray  # items × SUMS × LANES
    marks: np.ndarray
    met: np.ndarray
    orders: np.ndarray
    users: np.ndarray  # users × 2
    histories: np.ndarray  # items × 2


class Histories(NamedTuple):
    """User n has the lines from `starts[n]` to `starts[n + 1]`.

    Attributes:
        shares: Each item's share of all lines.
        momentum: How much more each item sells now than it used to.
    """

    starts: np.ndarray
    shares: np.ndarray
    momentum: np.ndarray


@kernel
def _match(lines: list, shares: np.ndarray, orders: Lines, sizes: np.ndarray, scratch: Scratch) -> None:
    """Add up the evidence that an order, or a customer, is like the cart. A rare item among few others says most."""
    for place, own in enumerate(lines):
        for line in own:
            scratch.orders[orders.numbers[line]] += _log(1 + 1 / (shares[place] * (order_size(orders, line) + 5)))
            scratch.users[orders.users[line], 1] += fade(orders.ages[line], 8)
        for line in own:
            user = orders.users[line]
            scratch.users[user, 0] += _log(1 + 3 * scratch.users[user, 1] / (shares[place] * (sizes[user] + 10)))
            scratch.users[user, 1] = 0


@kernel
def _weigh(orders: Lines, line: int, scratch: Scratch, out: np.ndarray) -> None:
    """What a line's order weighs in each of the `VIEWS`."""
    age, part = orders.ages[line], orders.strengths[line] / np.float32(order_size(orders, line))
    long, recent = fade(age, 8), fade(age, 2)
    out[0], out[1], out[2] = part * fade(age, 0.6), part * recent, part * long
    out[3], out[4], out[5] = np.sqrt(part), recent, long * part * part * 4
    out[6] = long * part * np.exp(min(scratch.orders[orders.numbers[line]], MOST_EVIDENCE))
    out[7] = long * part * np.exp(min(scratch.users[orders.users[line], 0], MOST_EVIDENCE))


@kernel
def _add_up(
    cart: np.ndarray,
    lines: list,
    weights: np.ndarray,
    orders: Lines,
    scratch: Scratch,
    sums: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Fill in the `sums` and the `totals` of all orders, list the items that are met, and return their number."""
    marks, met, lane, count = scratch.marks, scratch.met, np.empty(LANES, np.float32), 0
    vector = lane.view(sums.dtype)
    for place, own in enumerate(lines):
        whole = filled(sums, 0)
        for line in own:
            _weigh(orders, line, scratch, lane)
            weight = load(vector, 0)
            whole += weight
            for other in around(orders, line):
                item = np.uint32(other)
                met[np.uint32(count)] = item
                count += not marks[item]
                marks[item] = MET
                store(sums, SUMS * item, load(sums, SUMS * item) + weight)
        # An item that stands in for a new one may be listed, but not for being in its own orders.
        store(sums, SUMS * np.int64(cart[place]), filled(sums, 0))
        store(vector, 0, whole)
        for k in range(LANES):
            totals[k] += weights[place] * lane[k]
            lane[k] = weights[place] / (lane[k] + np.float32(0.1))
        for other in met[:count]:
            row = SUMS * np.int64(other)
            current = load(sums, row)
            chance = current * load(vector, 0)
            store(sums, row + MEAN, load(sums, row + MEAN) + chance)
            store(sums, row + MOST, maximum(load(sums, row + MOST), chance))
            store(sums, row + POOLED, load(sums, row + POOLED) + current * weights[place])
            store(sums, row, filled(sums, 0))
    return count


@kernel
def _add_histories(
    cart: np.ndarray, lines: list, weights: np.ndarray, orders: Lines, starts: np.ndarray, scratch: Scratch, count: int
) -> tuple[int, float]:
    """Add up each item's share of, and weight in, what the customers behind these lines took at any time.

    Return the new number of items met, and the weight of all.
    """
    marks, met, sums, total = scratch.marks, scratch.met, scratch.histories, 0.0
    for place, own in enumerate(lines):
        spans, budget, whole = [], HISTORY_LINES // len(cart), 0.0
        for line in own[::-1]:
            user = orders.users[line]
            first, stop = max(starts[user], line - HISTORY_REACH), min(starts[user + 1], line + HISTORY_REACH + 1)
            weight = 1 / np.sqrt(starts[user + 1] - starts[user])
            spans.append((first, stop, weight))
            whole += weight * (stop - first)
            budget -= stop - first + ORDER_COST
            if budget <= 0:
                break
        total += weights[place] * whole
        for first, stop, weight in spans:
            part, share = np.float32(weights[place] * weight), np.float32(weights[place] * weight / (whole + 3))
            for other in orders.items[first:stop]:
                if other != cart[place]:
                    item = np.uint32(other)
                    met[np.uint32(count)] = item
                    count += not marks[item]
                    marks[item] = MET
                    sums[item, 0] += share
                    sums[item, 1] += part
    return count, total


@kernel
def describe_cart(
    cart: np.ndarray,
    weights: np.ndarray,
    barred: np.ndarray,
    allowed: np.ndarray,
    extra: np.ndarray,
    orders: Lines,
    histories: Histories,
    item_features: np.ndarray,
    shares: np.ndarray,
    lift: np.ndarray,
    trending: np.ndarray,
    user_sizes: np.ndarray,
    scratch: Scratch,
    vectors: np.ndarray,
    out_items: np.ndarray,
    out: np.ndarray,
) -> int:
    """List candidates that are `allowed` and not `barred`, then the `extra` items, and return their number.

    Their features are each of the `PARTS` in each of the `VIEWS`; the item's own; the cart's: its orders' weight in
    each view, its items' mean features and its size; and the `HISTORY_FEATURES`. The rows of `out` limit the list.
    `vectors` views the scratch's sums. `out_items` needs a spare entry.
    """
    sums, marks, met = scratch.sums, scratch.marks, scratch.met
    lines = [latest_lines(orders, item, LINES // len(cart)) for item in cart]
    _match(lines, shares[cart], orders, user_sizes, scratch)
    totals, size, width = np.zeros(LANES, np.float32), weights.sum(), item_features.shape[1]
    count = _add_up(cart, lines, weights, orders, scratch, vectors, totals)
    ordered, room = count, len(out) - len(extra)
    count, total = _add_histories(cart, lines, weights, orders, histories.starts, scratch, count)
    marks[barred] = CLOSED
    keys = np.empty(count, np.float32)
    for place, item in enumerate(met[:ordered]):
        key = sums[item, MEAN, 1] + sums[item, MEAN, 2] + sums[item, MEAN, 3] + sums[item, MEAN, 7]
        keys[place] = key * lift[item] * np.float32(allowed[item] & (marks[item] != CLOSED))
    stop = _pick(keys[:ordered], met[:ordered], room * 11 // 16, marks, out_items, 0)
    for place, item in enumerate(met[:count]):
        key = scratch.histories[item, 0] * histories.momentum[item]
        keys[place] = key * np.float32(allowed[item] & (marks[item] != CLOSED))
    stop = _pick(keys, met[:count], room * 7 // 8 - stop, marks, out_items, stop)
    stop = fill_up(trending, allowed, marks, out_items, stop, room)
    out_items[stop : stop + len(extra)] = extra
    stop += len(extra)
    common = np.zeros(LANES + width + 1, np.float32)
    for k in range(LANES):
        common[k] = _log(totals[k] + 0.05)
    for place, item in enumerate(cart):
        for k in range(width):
            common[LANES + k] += item_features[item, k] * weights[place] / size
    common[-1] = _log(min(size, 8))
    for row, item in enumerate(out_items[:stop]):
        for k in range(LANES):
            out[row, k] = _log(0.003 + sums[item, MEAN, k] / size)
            out[row, LANES + k] = _log(0.003 + sums[item, MOST, k])
            out[row, 2 * LANES + k] = _log(0.003 + sums[item, POOLED, k] / (totals[k] + 0.2))
        for k in range(width):
            out[row, 3 * LANES + k] = item_features[item, k]
        for k in range(len(common)):
            out[row, 3 * LANES + width + k] = common[k]
        out[row, -2] = _log(0.0005 + scratch.histories[item, 0] / size)
        out[row, -1] = _log((0.3 + scratch.histories[item, 1]) / (0.3 + total * histories.shares[item]))
    for item in met[:count]:
        marks[item] = scratch.histories[item, 0] = scratch.histories[item, 1] = 0
    for item in met[:ordered]:
        for part in range(MEAN, SUMS):
            store(vectors, SUMS * np.int64(item) + part, filled(vectors, 0))
    marks[out_items[:stop]] = marks[barred] = 0
    for own in lines:
        for line in own:
            scratch.orders[orders.numbers[line]] = scratch.users[orders.users[line], 0] = 0
    return stop


@kernel
def add_likeness(
    cart: np.ndarray, weights: np.ndarray, items: np.ndarray, values: np.ndarray, barred: np.ndarray, scratch: Scratch
) -> tuple[np.ndarray, np.ndarray]:
    """The items in the cart's rows of a table, apart from the `barred`, and the weighted sum of each one's values."""
    marks, met, sums, count = scratch.marks, scratch.met, scratch.histories[:, 0], 0
    marks[barred] = CLOSED
    for place, row in enumerate(cart):
        for k, item in enumerate(items[row]):
            if values[row, k] > 0 and marks[item] != CLOSED:
                met[count] = item
                count += not marks[item]
                marks[item] = MET
                sums[item] += weights[place] * values[row, k]
    found = met[:count].copy()
    totals = sums[found]
    sums[found] = marks[found] = marks[barred] = 0
    return found, totals
