"""From one person's timeline to candidate items and their features, and from scored candidates to a list."""

import numpy as np

from lightcf.kernels.compiling import kernel
from lightcf.kernels.heap import best_first, offer
from lightcf.kernels.simd import filled, load, maximum, store, total

# What a timeline adds up for an item, a column each.
EASE, NEAR, NEAR_LATELY, FOLLOWS_LATELY, FOLLOWS_LAST, NEXT_LATELY, NEXT_LAST = range(7)
OWN_FADED, OWN_COUNT, OWN_FIRST, OWN_LAST, ALIKE, ALIKE_LATELY, ALIKE_LAST, SUMS = range(7, 15)
SCALES = np.array([50, 300, 300, 10, 3, 200, 100], np.float32)  # bring the first seven to about 1
PAIR_FEATURES = (
    "ease",
    "near",
    "near_lately",
    "follows_lately",
    "follows_last",
    "follows_straight_lately",
    "follows_straight_last",
    "taste",
    "taste_lately",
    "taste_last",
    "own",
    "own_faded",
    "own_count",
    "own_share",
    "own_since",
    "own_overdue",
)
USER_FEATURES = "events", "visits", "idle", "tenure", "repeating", "last_visit", "mainstream"
CONTENT_FEATURES = "alike", "alike_lately", "alike_last", "borrowed", "borrowed_lately"
ALIKE_SCALE, BORROWED_SCALE, LENDERS = 100, 3000, 16  # the last: how many stand-ins an item borrows from
# What an event weighs in the long run, lately, and as part of the last visit.
LONG, LATELY, LAST = range(3)
DECAY = 0.7  # for each later event
LONG_HALF_LIFE, OWN_HALF_LIFE = 8, 4  # in horizons
LATEST_EVENTS = 256  # that reach out to their neighbours
MET, CLOSED = 1, 2  # an item's marks: it has sums; it is barred or already a candidate
LEVELS = 127  # that keys are told apart by, eight to a doubling
PERIODS = 16  # that the past is cut into, each a third longer than the next


@kernel
def _log(value: float) -> np.float32:
    """The logarithm, as straight lines between the powers of two. Features need no more, and it is far quicker."""
    return np.float32(np.float32(value).view(np.int32) - np.int32(127 << 23)) * np.float32(np.log(2) / 2**23)


@kernel
def periods(ages: np.ndarray) -> np.ndarray:
    """The period of each age in horizons, from 0 for the latest."""
    out = np.empty(len(ages), np.int8)
    for event, age in enumerate(ages):
        out[event] = min(3.6 * _log(1 + 4 * age), PERIODS - 1)
    return out


@kernel
def event_weights(starts: np.ndarray, ages: np.ndarray, strengths: np.ndarray, out: np.ndarray) -> None:
    """Each event's three weights, which add up to 1 over a timeline. Events with one age weigh alike."""
    for person in range(len(starts) - 1):
        first, end = starts[person], starts[person + 1]
        stop, sums, rank = end, np.full(3, 1e-30), 0.0
        while stop > first:
            start = stop - 1
            while start > first and ages[start - 1] == ages[start]:
                start -= 1
            size, long = stop - start, 0.5 ** ((ages[start] - ages[end - 1]) / LONG_HALF_LIFE)
            lately = DECAY**rank / size * (1 - DECAY ** np.sqrt(size))
            for event in range(start, stop):
                out[event, LONG], out[event, LATELY] = strengths[event] * (0.05 + long), strengths[event] * lately
                out[event, LAST] = strengths[event] * (stop == end)
                for kind in range(3):
                    sums[kind] += out[event, kind]
            stop, rank = start, rank + np.sqrt(size)
        for event in range(first, end):
            for kind in range(3):
                share = out[event, kind] / sums[kind]
                out[event, kind] = share if share > (1e-4 if kind == LATELY else 1e-12) else 0


@kernel
def tastes(starts: np.ndarray, items: np.ndarray, weights: np.ndarray, units: np.ndarray, out: np.ndarray) -> None:
    """For each person and each kind of weight, the direction of the weighted sum of their items' unit vectors."""
    for person in range(len(starts) - 1):
        for kind in range(3):
            taste = filled(units, 0)
            for event in range(starts[person], starts[person + 1]):
                if weights[event, kind] > 0:
                    taste += weights[event, kind] * load(units, items[event])
            store(out, 3 * person + kind, taste * (1 / np.sqrt(total(taste * taste) + np.float32(1e-20))))


@kernel
def _add_up(
    items: np.ndarray,
    ages: np.ndarray,
    weights: np.ndarray,
    tables: tuple,
    sums: np.ndarray,
    marks: np.ndarray,
    met: np.ndarray,
) -> tuple[int, int]:
    """Fill `sums` for one timeline, and list in `met` its own items and then all others that it reaches."""
    near_items, near_values, ease_rows, ease_items, ease_values = tables
    count, age, faded = 0, np.nan, 0.0
    for event in range(len(items) - 1, -1, -1):
        item = items[event]
        if ages[event] != age:
            age, faded = ages[event], np.exp2(-ages[event] / OWN_HALF_LIFE)
        if not marks[item]:
            marks[item], met[count], sums[item, OWN_LAST] = MET, item, age
            count += 1
        sums[item, OWN_FADED] += faded
        sums[item, OWN_COUNT] += 1
        sums[item, OWN_FIRST] = age
    owned = count
    for event in range(max(len(items) - LATEST_EVENTS, 0), len(items)):
        source = np.uint32(items[event])
        long, lately, last = weights[event, LONG], weights[event, LATELY], weights[event, LAST]
        for column in range(near_items.shape[1] if source < len(near_items) else 0):
            if near_items[source, column] < 0:
                break
            target, near = np.uint32(near_items[source, column]), near_values[source, column, 0]
            met[np.uint32(count)] = target
            count += not marks[target]
            marks[target] = MET
            sums[target, NEAR] += long * near
            if lately or last:
                follows, straight = near_values[source, column, 1], near_values[source, column, 2]
                sums[target, NEAR_LATELY] += lately * near
                sums[target, FOLLOWS_LATELY] += lately * follows
                sums[target, FOLLOWS_LAST] += last * follows
                sums[target, NEXT_LATELY] += lately * straight
                sums[target, NEXT_LAST] += last * straight
    for place in range(min(owned, 2 * LATEST_EVENTS)):
        if ease_rows[met[place]] >= 0:
            row = np.uint32(ease_rows[met[place]])
            strength = min(sums[met[place], OWN_FADED], np.float32(1)) + np.float32(0.05)
            for column in range(ease_items.shape[1]):
                target = np.uint32(ease_items[row, column])
                met[np.uint32(count)] = target
                count += not marks[target]
                marks[target] = MET
                sums[target, EASE] += strength * ease_values[row, column]
    return owned, count


@kernel
def _add_alike(
    items: np.ndarray,
    weights: np.ndarray,
    alike_items: np.ndarray,
    alike_values: np.ndarray,
    sums: np.ndarray,
    marks: np.ndarray,
    met: np.ndarray,
    count: int,
) -> int:
    """Go on from `_add_up` with a table of the items that are alike by their content. Here old events count in full."""
    even = np.float32(1 / max(min(len(items), LATEST_EVENTS), 1))
    for event in range(max(len(items) - LATEST_EVENTS, 0), len(items)):
        source, shares = np.uint32(items[event]), (even, weights[event, LATELY], weights[event, LAST])
        for column in range(alike_items.shape[1] if source < len(alike_items) else 0):
            if alike_items[source, column] >= 0:
                target = np.uint32(alike_items[source, column])
                met[np.uint32(count)] = target
                count += not marks[target]
                marks[target] = MET
                for kind in range(3):
                    sums[target, ALIKE + kind] += shares[kind] * alike_values[source, column]
    return count


@kernel
def _describe_content(item: int, sums: np.ndarray, lenders: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    """Fill in `CONTENT_FEATURES`. An item borrows the nearness to the person of the items that are like it."""
    for kind in range(3):
        out[kind] = _log(1 + ALIKE_SCALE * sums[item, ALIKE + kind])
    near = lately = np.float32(0)
    for column in range(LENDERS):
        lender = np.uint32(max(lenders[item, column], 0))
        near += shares[item, column] * sums[lender, NEAR]
        lately += shares[item, column] * sums[lender, NEAR_LATELY]
    out[3], out[4] = _log(1 + BORROWED_SCALE * near), _log(1 + BORROWED_SCALE * lately)


@kernel
def _pick(keys: np.ndarray, found: np.ndarray, quota: int, marks: np.ndarray, out: np.ndarray, stop: int) -> int:
    """Add to `out[:stop]` the new ones of the `quota` items whose keys are largest and above 0. Return its length.

    Keys are compared by their leading bits, which takes a count where a heap would take many branches.
    """
    bits, counts, top = keys.view(np.int32), np.zeros(LEVELS + 1, np.int32), np.int32(LEVELS << 20)
    for place in range(len(bits)):
        top = max(top, bits[place])
    for place in range(len(bits)):
        bits[place] = min((top - max(bits[place], 0)) >> 20, LEVELS)
    for level in bits:
        counts[np.uint32(level)] += 1
    cut = 0
    while cut < LEVELS - 1 and counts[cut] <= quota:
        cut, quota = cut + 1, quota - counts[cut]
    for place in range(len(bits)):
        if bits[place] < cut + (quota > 0):
            item, quota = found[place], quota - (bits[place] == cut)
            out[stop] = item
            stop += marks[item] != CLOSED
            marks[item] = CLOSED
    return stop


@kernel
def _describe_user(items: np.ndarray, ages: np.ndarray, owned: int, popularity: np.ndarray, out: np.ndarray) -> int:
    """Fill in `USER_FEATURES`, and return the number of visits."""
    out[:], visits, latest, mainstream = 0, 0, 0, 0.0
    for event in range(len(items)):
        visits += event == 0 or ages[event] != ages[event - 1]
        latest += ages[event] == ages[-1]
        mainstream += popularity[items[event]]
    if visits:
        out[0], out[1], out[2], out[3] = (
            np.log(len(items)),
            np.log(visits),
            np.log(ages[-1] + 0.01),
            np.log(ages[0] + 0.01),
        )
        out[4], out[5], out[6] = 1 - owned / len(items), np.log(latest), mainstream / len(items)
    return visits


@kernel
def _habit(sums: np.ndarray, item: int, visits: int) -> tuple[np.float32, ...]:
    """The features of the person's own past with an item."""
    times, since = sums[item, OWN_COUNT], sums[item, OWN_LAST]
    usual = (sums[item, OWN_FIRST] - since) / (times - 1) if times > 1 else since
    faded, overdue = _log(1 + 10 * sums[item, OWN_FADED]), _log((since + 0.5) / (usual + 0.5))
    return np.float32(1), faded, _log(times), np.float32(times / visits), _log(since + 0.05), overdue


@kernel
def describe(
    starts: np.ndarray,
    items: np.ndarray,
    ages: np.ndarray,
    weights: np.ndarray,
    tastes: np.ndarray,
    proposed: np.ndarray,
    trending: np.ndarray,
    spans: np.ndarray,
    seen: np.ndarray,
    allowed: np.ndarray,
    quotas: np.ndarray,
    tables: tuple,
    content: tuple,
    units: np.ndarray,
    item_features: np.ndarray,
    shares: np.ndarray,
    popularity: np.ndarray,
    lift: np.ndarray,
    sums: np.ndarray,
    marks: np.ndarray,
    met: np.ndarray,
    out_starts: np.ndarray,
    out_items: np.ndarray,
    out: np.ndarray,
) -> None:
    """List each person's candidates and their features: `PAIR_FEATURES`, `USER_FEATURES`, the item's, and exposure.

    Exposure is the item's mean share in the periods of the person's events, against its share now. It is high for
    what they have passed over, and low for what has come up since.

    Candidates are a person's row of `proposed` and, by `quotas`, their best own items, those by EASE, those by
    transitions, the first of `trending`, and the known and the new items that are like their own. If `content` has
    any rows, `CONTENT_FEATURES` follow. None is in `seen[spans[n, 0]:spans[n, 1]]` or not `allowed`. `tastes`,
    `units` and `shares` are viewed as vectors. `sums` and `marks` start and end as zeros. `out_items` needs a spare
    entry.
    """
    user, active = np.empty(len(USER_FEATURES), np.float32), np.empty(PERIODS, np.float32)
    activity = active.view(shares.dtype)
    keys, pairs, stop = np.empty((4, len(lift)), np.float32), len(PAIR_FEATURES), 0
    alike_items, alike_values, alike_shares, new_items, new_values = content
    exposure, known = pairs + len(USER_FEATURES) + item_features.shape[1], len(tables[0])
    for person in range(len(starts) - 1):
        own, first = slice(starts[person], starts[person + 1]), stop
        owned, count = _add_up(items[own], ages[own], weights[own], tables, sums, marks, met)
        reached = _add_alike(items[own], weights[own], alike_items, alike_values, sums, marks, met, count)
        reached = _add_alike(items[own], weights[own], new_items, new_values, sums, marks, met, reached)
        visits = _describe_user(items[own], ages[own], owned, popularity, user)
        active[:] = 0
        for period in periods(ages[own]):
            active[period] += 1 / (own.stop - own.start)
        barred = seen[spans[person, 0] : spans[person, 1]]
        for item in barred:
            marks[item] = CLOSED
        for place in range(count):
            item = np.uint32(met[place])
            factor = lift[item] * np.float32(allowed[item] & (marks[item] != CLOSED))
            near = np.float32(10) * (sums[item, NEAR_LATELY] + sums[item, NEAR])
            keys[0, place] = factor * sums[item, OWN_FADED if place < owned else EASE]
            keys[1, place] = factor * (sums[item, FOLLOWS_LATELY] + near)
        wanted = quotas[3]
        for item in trending:
            if not wanted:
                break
            if allowed[item] and marks[item] != CLOSED and not sums[item, OWN_COUNT]:
                out_items[stop], marks[item], stop, wanted = item, CLOSED, stop + 1, wanted - 1
        for item in proposed[person]:
            if item >= 0 and marks[item] != CLOSED:
                out_items[stop], marks[item], stop = item, CLOSED, stop + 1
        stop = _pick(keys[0, :owned], met[:owned], quotas[0], marks, out_items, stop)
        stop = _pick(keys[0, owned:count], met[owned:count], quotas[1], marks, out_items, stop)
        stop = _pick(keys[1, owned:count], met[owned:count], quotas[2], marks, out_items, stop)
        if len(alike_items):
            for place in range(owned, reached):
                item = np.uint32(met[place])
                key = (sums[item, ALIKE] + sums[item, ALIKE_LATELY]) * (allowed[item] & (marks[item] != CLOSED))
                keys[2, place], keys[3, place] = key * lift[item] * (item < known), key * (item >= known)
            stop = _pick(keys[2, owned:reached], met[owned:reached], quotas[4], marks, out_items, stop)
            # Where a rule leaves few known items, new ones take their room.
            room = max(quotas[5], quotas[1:].sum() // 2 - (stop - first - quotas[3]))
            stop = _pick(keys[3, owned:reached], met[owned:reached], room, marks, out_items, stop)
        out_starts[person + 1] = stop
        for place in range(first, stop):
            row, item = np.uint32(place), np.uint32(out_items[place])
            for k in range(len(SCALES)):
                out[row, k] = np.copysign(_log(np.float32(1) + SCALES[k] * abs(sums[item, k])), sums[item, k])
            for kind in range(3):
                out[row, len(SCALES) + kind] = total(load(units, item) * load(tastes, 3 * person + kind))
            for k in range(len(SCALES) + 3, pairs):
                out[row, k] = 0
            if sums[item, OWN_COUNT]:
                for k, value in enumerate(_habit(sums, item, visits)):
                    out[row, len(SCALES) + 3 + k] = value
            for k in range(len(USER_FEATURES)):
                out[row, pairs + k] = user[k]
            for k in range(item_features.shape[1]):
                out[row, pairs + len(USER_FEATURES) + k] = item_features[item, k]
            out[row, exposure] = _log(np.float32(0.1) + total(load(shares, item) * load(activity, 0)))
            if len(alike_items):
                _describe_content(item, sums, alike_items, alike_shares, out[row, exposure + 1 :])
        for group in (met[:reached], out_items[first:stop]):
            for item in group:
                marks[np.uint32(item)] = 0
                for k in range(SUMS):
                    sums[np.uint32(item), k] = 0
        for item in barred:
            marks[item] = 0


@kernel
def set_apart(
    items: np.ndarray, features: np.ndarray, known: int, trends: np.ndarray, weights: np.ndarray, personal: np.ndarray
) -> None:
    """Fill in the last three features. A new item's `personal` ones are summed by the `weights`, and then cleared."""
    for row, item in enumerate(items):
        features[row, -3], features[row, -2], features[row, -1] = trends[item], item >= known, 0
        if item >= known:
            for k in range(len(personal)):
                if personal[k]:
                    features[row, -1] += weights[k] * features[row, k]
                    features[row, k] = 0


@kernel
def rerank(
    features: np.ndarray, direct: np.ndarray, hidden: np.ndarray, bias: np.ndarray, output: np.ndarray, out: np.ndarray
) -> None:
    """Score each row by a linear term and one hidden layer, two rows at a time. The layer is viewed as vectors."""
    for first in range(0, len(features), 2):
        a, b = np.uint32(first), np.uint32(min(first + 1, len(features) - 1))
        units_a = units_b = load(bias, 0)
        sum_a = sum_b = np.float32(0)
        for k in range(len(direct)):
            units_a += features[a, k] * load(hidden, k)
            units_b += features[b, k] * load(hidden, k)
            sum_a += features[a, k] * direct[k]
            sum_b += features[b, k] * direct[k]
        out[a] = sum_a + total(maximum(0, units_a) * load(output, 0))
        out[b] = sum_b + total(maximum(0, units_b) * load(output, 0))


@kernel
def best_candidates(
    starts: np.ndarray, items: np.ndarray, scores: np.ndarray, out_items: np.ndarray, out: np.ndarray
) -> None:
    """Fill each person's row with their best candidates and their scores, best first and padded with -1."""
    out[:], out_items[:] = -np.inf, -1
    for person in range(len(starts) - 1):
        for place in range(starts[person], starts[person + 1]):
            offer(out[person], out_items[person], scores[place], items[place])
        best_first(out[person], out_items[person])
