"""Reading the latest orders that hold an item, in a bounded time."""

from typing import NamedTuple

import numpy as np

from lightcf.kernels.candidates import CLOSED
from lightcf.kernels.compiling import kernel

REACH = 96  # lines on either side of one that count as its order, which bounds the work for a huge one
ORDER_COST = 40  # of finding an order, in lines


class Lines(NamedTuple):
    """Order n has the lines from `starts[n]` to `starts[n + 1]`, and `by_item` lists each item's, oldest first."""

    starts: np.ndarray
    item_starts: np.ndarray
    by_item: np.ndarray
    users: np.ndarray
    numbers: np.ndarray
    items: np.ndarray
    ages: np.ndarray
    strengths: np.ndarray


@kernel
def latest_lines(orders: Lines, item: int, budget: int) -> np.ndarray:
    """An item's latest lines, as many as have `budget` lines around them."""
    first = stop = orders.item_starts[item + 1]
    while first > orders.item_starts[item] and budget > 0:
        first -= 1
        budget -= min(order_size(orders, orders.by_item[first]), 2 * REACH) + ORDER_COST
    return orders.by_item[first:stop]


@kernel
def order_size(orders: Lines, line: int) -> int:
    return orders.starts[orders.numbers[line] + 1] - orders.starts[orders.numbers[line]]


@kernel
def around(orders: Lines, line: int) -> np.ndarray:
    """The items of a line's order."""
    order = orders.numbers[line]
    return orders.items[max(orders.starts[order], line - REACH) : min(orders.starts[order + 1], line + REACH + 1)]


@kernel
def fade(age: float, span: float) -> np.float32:
    """What something of this age still weighs. It falls to a quarter over the `span`, and ever more slowly."""
    return np.float32(1) / (np.float32(1) + np.float32(age) / np.float32(span)) ** 2


@kernel
def fill_up(best: np.ndarray, allowed: np.ndarray, marks: np.ndarray, out: np.ndarray, stop: int, size: int) -> int:
    """Add to `out[:stop]` the first of `best` that are allowed and not closed, up to `size`. Return its length."""
    for row in best:
        if stop >= size:
            break
        if allowed[row] and marks[row] != CLOSED:
            out[stop], marks[row], stop = row, CLOSED, stop + 1
    return stop
