"""Ids that stand for everyone who was not signed in."""

import re

import numpy as np
import pyarrow.compute as pc

from lightcf.data.arrays import as_mask
from lightcf.data.events import Events
from lightcf.data.ids import Ids, canonical, id_list
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report

ZERO = r"0[-0]*(\.0+)?"
PLACEHOLDER = (
    rf"(?i)^({ZERO}|-(1|9+)(\.0+)?|[-?.]+|\\N|#?n/?a|<na>|nan|nil|\(?(null|none|not set|unknown)\)?|undefined|missing"
    r"|(guest|anon|anonymous)([ _-]?(user|customer))?|walk[ _-]?in)$"
)
FEWEST_EVENTS, FEWEST_EVENTS_OF_ZERO = 5, 20


def without_guests(events: Events, options: ReadOptions, report: Report, known: Ids | None) -> Events:
    """Leave out the events of guest ids. Later data has its training data's, and none among the `known` users."""
    if options.guests is not None:
        listed = options.guests.split(",") if isinstance(options.guests, str) else id_list(options.guests)
        report.conventions["guests"] = [] if listed == ["none"] else [canonical(name) for name in listed]
        report.conventions["guests_given"] = True
    counts, guests = np.diff(events.starts), report.conventions.get("guests", [])
    if not report.conventions.get("guests_given"):
        found = _outsized(events.users, counts)
        guests = [*guests, *(found if known is None else known.unknown([*found, *_newcomers(events.users, known)]))]
    if not guests:
        return events
    report.conventions["guests"] = sorted(set(guests))
    is_guest = events.users.matching(guests)
    for name, count in zip(events.users.where(is_guest), counts[is_guest], strict=True):
        report.drop(f"rows of the guest id {name!r} (kept by {hint('guests', 'none')})", count)
    return events[~events.per_user(is_guest)]


def _newcomers(users: Ids, known: Ids) -> list[str]:
    """The placeholders of later data, however few their events: small batches would add up to a busy user."""
    names = list(users.where(as_mask(pc.match_substring_regex(users.text, PLACEHOLDER))))
    return [name for name in names if not (re.fullmatch(ZERO, name) and _are_numbered(known))]


def _are_numbered(users: Ids) -> bool:
    """Among users who are numbered 1, 2 and so on, 0 may be one more."""
    return bool(as_mask(pc.match_substring_regex(users.text, "^0*[1-3]$")).any())


def _outsized(users: Ids, counts: np.ndarray) -> list[str]:
    """The placeholders that have too many events to be one person's."""
    is_placeholder = as_mask(pc.match_substring_regex(users.text, PLACEHOLDER))
    if not is_placeholder.any():
        return []
    others = counts[~is_placeholder & (counts > 0)]
    busiest, mean = (others.max(), others.mean()) if len(others) else (0, 0)
    bar = max(FEWEST_EVENTS, min(2 * busiest, 10 * mean, counts.sum() // 2 + 1))
    zero_bar = max(FEWEST_EVENTS_OF_ZERO, 5 * busiest if _are_numbered(users) else bar) if len(others) >= 3 else np.inf
    found = zip(users.where(is_placeholder), counts[is_placeholder], strict=True)
    return [name for name, count in found if count >= (zero_bar if re.fullmatch(ZERO, name) else bar)]
