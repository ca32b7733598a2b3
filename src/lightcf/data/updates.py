"""The changes that an update makes to a model's data. Making one twice is the same as making it once."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lightcf.data import merging, version_1
from lightcf.data.checks import check_catalogue_ids, check_shared_ids
from lightcf.data.events import Events
from lightcf.data.feedback import Feedback
from lightcf.data.ids import Ids, text_array
from lightcf.data.interactions import Interactions
from lightcf.data.io.catalogue import read_catalogue
from lightcf.data.ledger import Ledger, Role
from lightcf.data.options import ReadOptions
from lightcf.errors import LightcfError

log = logging.getLogger("lightcf")


def with_batch(data: Interactions, batch: Interactions) -> Interactions:
    """Add the events of `batch`, but none that `data` holds and none of a removed user or item."""
    ledger, source = _remembering_first_log(data), batch.report.source or "the data"
    feedback = data.feedback.extended(batch.feedback).changed(batch.feedback.given)
    events = _allowed(batch.events, data)
    if count := len(batch.events) - len(events):
        log.warning(
            "Left out events of erased users and retired items: %s. --restore-users and --restore-items "
            "(restore_users=, restore_items= in Python) let them back in.",
            f"{count:,}",
        )
    doubtful = events if batch.logged is None else _allowed(batch.logged, data)  # a store's columns are certain
    check_shared_ids(data.users, data.items, replace(batch, events=doubtful), update=True)
    if (is_loose := merging.is_blank(events, "times", "baskets")).any():
        digest = merging.digest(batch.events)
        if digest in ledger.batches or batch.fingerprint in ledger.batches:
            is_repeat = is_loose & merging.has_pair(data.events, events)  # the others were erased, and are restored
            if is_repeat.all():
                log.warning("Skipped %s: it has no times, and the same rows were applied before.", source)
            events = events[~is_repeat]
        else:
            ledger = replace(ledger, batches=(*ledger.batches, digest))
    held, unmerged = data.events, events
    if ledger.merged_until is not None:
        held, unmerged, until = version_1.reconciled(held, events, ledger.merged_until, data.feedback.weighting)
        ledger = replace(ledger, merged_until=until)
    is_rated = feedback.weighting == "rating"
    new = merging.new_events(held, unmerged, ratings=is_rated).compact()
    if count := len(events) - len(new):
        log.info("Left out events that the model already holds: %s.", f"{count:,}")
    if new.times is None and new.baskets is None and len(new) == len(events) and data.weighting == "amount":
        _warn_of_repeats(held, new, source)
    if is_rated:
        _warn_of_untimed(held, new, source)
    if len(new) or feedback != data.feedback:
        held, new = _wanted(held, feedback), _wanted(new, feedback) if len(new) else _none_of(held)
        data = replace(replace(data, events=held).extended(new, feedback), ledger=ledger)
    if batch.catalogue is not None:
        data = with_catalogue(data, batch.catalogue)
    return replace(data.retitled_like(batch), report=data.report.settled_by(batch.report))


def with_catalogue(data: Interactions, source: Any, encoding: str | None = None) -> Interactions:
    """Add the rows of `source` to the catalogue, but none of a retired item. Its cells replace those of known items."""
    rows = read_catalogue(source, data, encoding=encoding)
    known = _known_items(data)
    if (barred := data.ledger.barred("item", rows.ids, known)).any():
        log.warning(
            "Left out catalogue rows of retired items: %s. --restore-items (restore_items= in Python) "
            "lets them back in.",
            f"{barred.sum():,}",
        )
    rows = rows.where(~barred)
    check_catalogue_ids(known, rows.ids, update=True)
    if data.catalogue is not None and (added := [name for name in rows.columns if name not in data.catalogue.columns]):
        log.warning("New columns in the catalogue: %s.", ", ".join(added))
    if data.catalogue is None and len(rows) and (known.rows(rows.ids) < 0).all():
        log.warning(
            "The catalogue has none of the model's items, so all its ids are new, such as %r.", rows.ids.text[0].as_py()
        )
    return data.listing(rows)


def change_of_rules(data: Interactions, options: Mapping[str, Any]) -> Interactions | None:
    """A batch with no events that carries the rules among the reading `options`, or None if they have none."""
    given = ReadOptions(min_rating=options.get("min_rating"), event_weights=options.get("event_weights") or None)
    if given == ReadOptions():
        return None
    return Interactions.of(_none_of(data.events), replace(data.feedback, given=given))


def without_ids(data: Interactions, users: list[str], items: list[str]) -> Interactions:
    """Erase users and retire items, and keep later batches from bringing them back."""
    if not users and not items:
        return data
    _check_known(data, "user", users)
    _check_known(data, "item", items)
    ledger = replace(_remembering_first_log(data), salt=data.ledger.salt or data.fingerprint[:16])
    rest = data.without(_not_yet_removed(data, "user", users), _not_yet_removed(data, "item", items))
    return replace(rest, ledger=ledger.removing("user", users).removing("item", items))


def with_restored(data: Interactions, users: list[str], items: list[str]) -> Interactions:
    """Let later batches bring these users and items back."""
    ledger = data.ledger.restoring("user", users).restoring("item", items)
    if (users or items) and ledger == data.ledger:
        log.warning("None of the ids to restore was removed. They look like %s.", [*users, *items][:3])
    return replace(data, ledger=ledger)


def _remembering_first_log(data: Interactions) -> Ledger:
    """The ledger, with the log of the first fit among its batches. Format version 1 kept only the pairs of that."""
    ledger = data.ledger
    if ledger.batches or not merging.is_blank(data.events, "times", "baskets").any():
        return ledger
    return replace(ledger, batches=(merging.digest(data.events) if ledger.merged_until is None else data.fingerprint,))


def _allowed(events: Events, data: Interactions) -> Events:
    """The events whose user and item were not removed from `data`."""
    users = data.ledger.barred("user", events.users, data.users)
    items = data.ledger.barred("item", events.items, data.items)
    return events.keeping(~users, ~items).compact()


def _known_items(data: Interactions) -> Ids:
    return data.items if data.catalogue is None else data.items.extended(data.catalogue.ids)


def _not_yet_removed(data: Interactions, role: Role, names: list[str]) -> list[str]:
    """Erasing `7` a second time must not erase `7.0`."""
    barred = data.ledger.barred(role, Ids(text_array(names)), data.users if role == "user" else _known_items(data))
    return [name for name, is_barred in zip(names, barred, strict=True) if not is_barred]


def _none_of(events: Events) -> Events:
    return events[np.zeros(len(events), bool)].compact()


def _wanted(events: Events, feedback: Feedback) -> Events:
    """The events of the types that the rules do not leave out."""
    if events.types is None:
        return events
    is_wanted = [feedback.event_weights[name] is not None for name in events.types.ids]
    return events[np.array([*is_wanted, True])[events.types.rows]]


def _warn_of_untimed(held: Events, batch: Events, source: str) -> None:
    if held.times is None or not len(untimed := batch[merging.untimed_ratings(batch)]):
        return
    timed = held[~merging.is_blank(held, "weights") & ~np.isnan(held.times)]
    if count := merging.has_pair(timed, untimed).sum():
        log.warning("Ratings of %s that have no time, so that the pair's timed one stands: %s.", source, f"{count:,}")


def _warn_of_repeats(held: Events, batch: Events, source: str) -> None:
    if count := merging.has_pair(held, batch).sum():
        log.warning(
            "Rows of %s that add to the amount of a known pair: %s. With no times or orders, an export that partly "
            "overlaps an earlier one cannot be told from repeats.",
            source,
            f"{count:,}",
        )


def _check_known(data: Interactions, role: Role, names: list[str]) -> None:
    """An erasure that silently did nothing would be worse than none."""
    ids = data.users if role == "user" else _known_items(data)
    unknown = [name for name in ids.unknown(names) if not data.ledger.was_removed(role, name)]
    if unknown and len(unknown) == len(names):
        remedy = " To erase someone who has only posted events, give the service's event store as a source."
        raise LightcfError(
            f"None of the {role}s to remove is in the model. They look like {unknown[:3]}, and the model's like "
            f"{ids.text[:3].to_pylist()}.{remedy if role == 'user' else ''}"
        )
    if unknown:
        log.warning(
            "Not in the model, and kept out from now on: %d %s ids, such as %r.", len(unknown), role, unknown[0]
        )
