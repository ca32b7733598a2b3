"""The changes that an update makes to a model's data. Making one twice is the same as making it once."""

import logging
from dataclasses import replace

import numpy as np

from lightcf.data import merging
from lightcf.data.checks import check_shared_ids
from lightcf.data.events import Events
from lightcf.data.interactions import Interactions
from lightcf.data.ledger import Role
from lightcf.errors import LightcfError

log = logging.getLogger("lightcf")


def with_batch(data: Interactions, batch: Interactions) -> Interactions:
    """Add the events of `batch`, but none that `data` holds and none of a removed user or item."""
    ledger, source = data.ledger, batch.report.source or "the data"
    feedback = data.feedback.extended(batch.feedback)
    barred = ledger.barred("user", batch.users, data.users), ledger.barred("item", batch.items, data.items)
    events = batch.events.keeping(~barred[0], ~barred[1]).compact()
    if count := len(batch.events) - len(events):
        log.warning(
            "Left out events of erased users and retired items: %s. --restore-users and --restore-items "
            "(restore_users=, restore_items= in Python) let them back in.",
            f"{count:,}",
        )
    check_shared_ids(data.users, data.items, replace(batch, events=events), update=True)
    if events.times is None and events.baskets is None and len(events):
        if batch.fingerprint in (*ledger.batches, data.fingerprint):
            log.warning("Skipped %s: it has no times, and the same rows were applied before.", source)
            events = events[np.zeros(len(events), bool)]
        else:
            ledger = replace(ledger, batches=(*(ledger.batches or [data.fingerprint]), batch.fingerprint))
    new = merging.new_events(data.events, _after_merged(data, events)).compact()
    if count := len(events) - len(new):
        log.info("Left out events that the model already holds: %s.", f"{count:,}")
    if new.times is None and new.baskets is None and len(new) == len(events) and data.weighting == "amount":
        _warn_of_repeats(data, new, source)
    if len(new) or feedback != data.feedback:
        data = replace(data.extended(new, feedback), ledger=ledger)
    return data.retitled_like(batch)


def without_ids(data: Interactions, users: list[str], items: list[str]) -> Interactions:
    """Erase users and retire items, and keep later batches from bringing them back."""
    if not users and not items:
        return data
    _check_known(data, "user", users)
    _check_known(data, "item", items)
    ledger = replace(data.ledger, salt=data.ledger.salt or data.fingerprint[:16])
    if data.events.times is None and not ledger.batches:  # the first log, which the data will no longer equal
        ledger = replace(ledger, batches=(data.fingerprint,))
    return replace(data.without(users, items), ledger=ledger.removing("user", users).removing("item", items))


def with_restored(data: Interactions, users: list[str], items: list[str]) -> Interactions:
    """Let later batches bring these users and items back."""
    ledger = data.ledger.restoring("user", users).restoring("item", items)
    if (users or items) and ledger == data.ledger:
        log.warning("None of the ids to restore was removed. They look like %s.", [*users, *items][:3])
    return replace(data, ledger=ledger)


def _warn_of_repeats(data: Interactions, batch: Events, source: str) -> None:
    if count := np.isin(batch.aligned(data.users, data.items).pair_keys(), data.events.pair_keys()).sum():
        log.warning(
            "Rows of %s that add to the amount of a known pair: %s. With no times or orders, an export that partly "
            "overlaps an earlier one cannot be told from repeats.",
            source,
            f"{count:,}",
        )


def _after_merged(data: Interactions, batch: Events) -> Events:
    """Leave out the events that a model of format version 1 had merged into its pairs."""
    until, times = data.ledger.merged_until, data.events.times
    if until is None or times is None or batch.times is None:
        return batch
    merged = data.events[times <= until]
    if merged.times is None or not len(merged):
        return batch
    user_rows, item_rows = (own.rows_in(ids) for own, ids in zip(batch.labels(), (data.users, data.items), strict=True))
    keys, held = user_rows * np.int64(len(data.items)) + item_rows, merged.pair_keys()
    latest = held.searchsorted(keys, "right") - 1
    return batch[~((item_rows >= 0) & (held[latest] == keys) & (np.fmax(batch.times, -np.inf) <= merged.times[latest]))]


def _check_known(data: Interactions, role: Role, names: list[str]) -> None:
    """An erasure that silently did nothing would be worse than none."""
    ids = data.users if role == "user" else data.items
    unknown = [name for name in ids.unknown(names) if not data.ledger.was_removed(role, name)]
    if unknown and len(unknown) == len(names):
        raise LightcfError(
            f"None of the {role}s to remove is in the model. They look like {unknown[:3]}, and the model's like "
            f"{ids.text[:3].to_pylist()}."
        )
    if unknown:
        log.warning(
            "Not in the model, and kept out from now on: %d %s ids, such as %r.", len(unknown), role, unknown[0]
        )
