"""Checks of one part of the data against another."""

import logging

import numpy as np

from lightcf.data.ids import Ids
from lightcf.data.interactions import Interactions
from lightcf.errors import LightcfError

FEWEST_SHARED = 0.05
FEW_IDS = 20  # a quiet day's users and items may all be new


def check_shared_ids(known_users: Ids, known_items: Ids, other: Interactions, *, update: bool = False) -> None:
    """Refuse test or update data that shares almost no ids with the model.

    In an `update` all the users may be new, or all the items, unless they are known ones in another spelling.
    So may both, if they are few and would not be known with their columns swapped.
    """
    all_new = 0
    for role, known, ids in (("item", known_items, other.items), ("user", known_users, other.users)):
        enough = FEWEST_SHARED * min(len(ids), len(known))
        shared = np.count_nonzero(known.rows(ids) >= 0)
        if shared >= enough:  # an empty batch too
            continue
        twins = _twins(ids, known)
        if len(twins) >= enough:
            theirs, ours = ([twin[side] for twin in twins[:3]] for side in (0, 1))
        elif update and (not all_new or _is_quiet_day(known_users, known_items, other)):
            all_new += 1
            continue
        else:
            theirs, ours = ids.text[:3].to_pylist(), known.text[:3].to_pylist()
        raise LightcfError(
            f"Only {shared:,} of the {len(ids):,} {role} ids in {other.report.source or 'the data'} are known from "
            f"training. They look like {theirs}, and the known ones like {ours}. "
            "Spell the ids alike, and check that the user and item columns are not swapped."
        )


def check_catalogue_ids(items: Ids, listed: Ids, *, update: bool = False) -> None:
    """Refuse a catalogue that spells its ids unlike the log's `items`. In an `update`, all may be new."""
    new, unlisted = listed.where(items.rows(listed) < 0), items.where(listed.rows(items) < 0)
    shared, twins = len(listed) - len(new), _twins(new, unlisted) if len(new) and len(unlisted) else []
    theirs, ours = (
        [twin[side] for twin in twins[:3]] or ids.text[:3].to_pylist() for side, ids in enumerate((listed, items))
    )
    if len(twins) > shared or not (shared or update):
        raise LightcfError(
            f"{f'Only {shared:,}' if shared else 'None'} of the catalogue's {len(listed):,} ids are in the log. They "
            f"look like {theirs}, and the log's like {ours}. Spell them alike, in a column named as in the log."
        )
    if twins:
        logging.getLogger("lightcf").warning(
            "Catalogue ids that differ from the log's only in letter case or leading zeros, and count as other items: "
            "%s, such as %r and %r.",
            f"{len(twins):,}",
            *twins[0],
        )


def check_test(train: Interactions, test: Interactions) -> None:
    if not len(test):
        raise LightcfError(
            f"There are no liked pairs to test on in {test.report.source}. Check its ratings, or the split."
        )
    check_shared_ids(train.users, train.items, test)


def _is_quiet_day(known_users: Ids, known_items: Ids, batch: Interactions) -> bool:
    is_swapped = (known_items.rows(batch.users) >= 0).any() and (known_users.rows(batch.items) >= 0).any()
    return min(len(batch.users), len(batch.items)) < FEW_IDS and not is_swapped


def _twins(ids: Ids, known: Ids) -> list[tuple[str, str]]:
    """Each of the `ids` that is a `known` one in another spelling, with that one."""
    spellings = {_loose(name): name for name in known}
    return [(name, spellings[_loose(name)]) for name in ids if _loose(name) in spellings]


def _loose(name: str) -> str:
    """An id without what exports add or lose: letter case, leading zeros and a float's `.0`."""
    return name.casefold().removesuffix(".0").lstrip("0")


def shared_pairs(first: Interactions, second: Interactions) -> int:
    """How many liked pairs are in both."""
    return int(first.matrix.astype(bool).multiply(second.aligned(first.users, first.items).matrix).count_nonzero())
