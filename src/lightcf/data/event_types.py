"""The types of event that are recognised, and their weights."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from lightcf.data.options import hint
from lightcf.errors import LightcfError

PURCHASE = 10.0  # also the weight of an event with no type, in a log where others have one
DISLIKE = -100.0
RATING_TYPES = "rate", "rated", "rating", "review"

# A weight, the types that have it, and the types that undo those. None leaves the events out.
USUAL: list[tuple[float | None, str, str]] = [
    (None, "impression search login logout signup page_exit session_start", ""),
    (0, "skip skipped seen", ""),
    (1, "view viewed pv page_view product_view view_item item_view detail detail_view product_viewed visit browse", ""),
    (1, "click clicked select_item product_click product_clicked open read", ""),
    (2, "play played listen watch watched stream download install checkin share comment", ""),
    (3, "cart add_to_cart added_to_cart add_cart cart_add basket add_to_basket add_to_bag atc product_added",
        "remove_from_cart removed_from_cart cart_remove remove_from_basket remove product_removed"),
    (3, "wishlist add_to_wishlist wish save saved bookmark collect", "remove_from_wishlist unsave"),
    (4, "checkout begin_checkout", ""),
    (5, "like liked love fav favorite favourite follow upvote thumbs_up rate rated rating review",
        "unlike unfavorite unfavourite unfollow"),
    (PURCHASE, "purchase purchased buy bought order ordered transaction sale paid booking subscribe order_completed",
        "refund refunded return returned cancel cancelled canceled cancellation unsubscribe order_refunded"),
    (DISLIKE, "dislike disliked downvote thumbs_down not_interested hide block", ""),
]  # fmt: skip


@lru_cache(256)
def type_name(text: str) -> str:
    """The one spelling of a type: `Add to Cart` and `addToCart` are both `add_to_cart`."""
    key = _key(text)
    usual = (name for _, *groups in USUAL for name in " ".join(groups).split() if _key(name) == key)
    return next(usual, " ".join(text.casefold().split()))


def type_weights(
    found: list[str], known: Mapping[str, float | None], given: Mapping[str, float | None], source: str
) -> dict[str, float | None]:
    """The `known` weights, changed by the `given` ones, and the usual weight of each other type that was `found`."""
    given = {type_name(name): weight for name, weight in given.items()}
    weights = {**known, **given}
    for usual, doing, undoing in USUAL:
        weights |= {name: usual for name in doing.split() if name in found and name not in weights}
        if undoing:  # it follows a changed weight, or it would undo too little or too much
            done = max((weights[name] or 0 for name in doing.split() if name in weights), default=usual or 0)
            is_changed = not given.keys().isdisjoint(doing.split())
            for name in (name for name in undoing.split() if name in {*found, *known} - given.keys()):
                weights[name] = -abs(done) if is_changed else weights.get(name, -abs(done))
    unknown = [name for name in found if name not in weights]
    if len(found) == 1 and not weights:  # with nothing to compare it to, any weight is as good
        return {found[0]: PURCHASE}
    if unknown:
        raise LightcfError(
            f"{source} has event types with no known weight: {_listed(unknown)}. Its types are {_listed(found)}. Give "
            f"each a weight, as in --event {unknown[0]!r}=1 (event_weights={{{unknown[0]!r}: 1}} in Python), where a "
            f"view is 1, a purchase 10, and 'none' leaves the rows out. Or pass {hint('event', 'none')}."
        )
    return dict(sorted(weights.items(), key=lambda entry: (entry[1] or 0, entry[0])))


def is_usual(name: str) -> bool:
    return any(name in " ".join(groups).split() for _, *groups in USUAL)


def with_new_types(known: dict[str, float | None], names: Iterable[str | None]) -> dict[str, float | None]:
    """The `known` weights, and those that an update would give the other types. An unusual one weighs as a purchase."""
    new = frozenset(name for name in names if name is not None and name not in known)
    return _with_new_types(tuple(known.items()), new) if new else known


@lru_cache(256)
def _with_new_types(known: tuple[tuple[str, float | None], ...], new: frozenset[str]) -> dict[str, float | None]:
    return type_weights(list(new), dict(known) | {name: PURCHASE for name in new if not is_usual(name)}, {}, "")


def undoing_rules(weights: Mapping[str, float | None]) -> dict[str, tuple[int, float]]:
    """Each type's family, whose events net off, and the weight below which a negative one clears other events.

    A negative type that undoes no type by name joins the lightest family that weighs as much as it does.
    """
    sizes = {name: abs(weight or 0) for name, weight in weights.items()}
    rows = {name: row for row, (_, *groups) in enumerate(USUAL) for name in " ".join(groups).split()}
    families = {name: rows.get(name, len(USUAL) + place) for place, name in enumerate(weights)}
    liked = [name for name, weight in weights.items() if (weight or 0) > 0]
    rules = {}
    for name, weight in weights.items():
        family, bar = families[name], sizes[name]
        if name in rows and USUAL[family][2]:  # whatever its weight, leaving the cart never clears a purchase
            usual = USUAL[family][0] or 0
            peers = (each for each in liked if each in rows and (USUAL[rows[each]][0] or 0) >= usual)
            bar = min([bar, *(sizes[each] for each in peers)])
        elif (weight or 0) < 0 and (heavier := [each for each in liked if sizes[each] >= bar]):
            family = families[min(heavier, key=lambda each: (sizes[each], each in rows))]
        rules[name] = family, bar
    return rules


def _key(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold()).removesuffix("s")


def _listed(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:20]) + f" and {len(names) - 20:,} more" * (len(names) > 20)
