"""The column names that are recognised."""

import re
from collections.abc import Sequence
from functools import lru_cache


def _with_suffixes(stems: str, suffixes: str) -> set[str]:
    return {stem + suffix for stem in stems.split() for suffix in suffixes.split()}


_USERS = "user customer client member visitor reviewer buyer shopper subscriber listener reader player"
_ITEMS = "item product movie film book song track artist article video business game app stock venue anime recipe"
_KEYS = "id idx key no number code uuid"

RATINGS = {"rating", "ratings", "stars", "score", "overall"} | _with_suffixes("book movie user star review", "rating")
RATINGS |= _with_suffixes("rating stars score", "value 05 15 010 110")  # as in "Rating (1-5)"
AMOUNTS = {"weight", "quantity", "qty", "count", "plays", "playcount", "clicks", "views", "purchases", "label"}

# Each role's names, from the most telling to the least: `user_id` is the id, although `user_name` is there too.
USUAL: dict[str, list[set[str]]] = {
    "user": [
        _with_suffixes(_USERS, _KEYS) | {"uid", "custid"},
        set(_USERS.split()),
        _with_suffixes(_USERS, "name email") | _with_suffixes("account person session", "id"),
    ],
    "item": [
        _with_suffixes(_ITEMS, _KEYS) | {"iid", "sku", "skuid", "asin", "isbn"},
        set(_ITEMS.split()) - {"stock"},
        _with_suffixes(_ITEMS, "name title"),
    ],
    "weight": [RATINGS | AMOUNTS],
    "time": [
        {"timestamp", "datetime", "ts", "unixreviewtime"}
        | _with_suffixes("event invoice order purchase transaction", "timestamp datetime date time"),
        {"date", "createdat", "purchasedat", "ratedat"},
        {"time"},
    ],
    "event": [{"event", "eventtype", "action", "behavior"}],
    "basket": [{"invoice", "orderid"}],
    "title": [{"title"} | _with_suffixes(_ITEMS, "title name"), {"name"}, {"description"}],
}


@lru_cache(1024)
def plain(name: str) -> str:
    """A name without its letter case, its punctuation and RecBole's `:type` suffix."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.casefold())


def named(names: Sequence[str], wanted: str) -> list[int]:
    """The columns called `wanted`: exactly so if there are any, else in another spelling."""
    exact = [column for column, name in enumerate(names) if name == wanted]
    return exact or [column for column, name in enumerate(names) if plain(name) == plain(wanted) != ""]


def recognised(names: Sequence[str], role: str) -> list[int]:
    """The columns with the most telling names for a role."""
    spellings = [plain(name) for name in names]
    matches = ([column for column, name in enumerate(spellings) if name in usual] for usual in USUAL[role])
    return next(filter(None, matches), [])
