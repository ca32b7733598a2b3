"""The column names that are recognised."""

import re
from collections.abc import Sequence
from functools import lru_cache


def _with_suffixes(stems: str, suffixes: str) -> set[str]:
    return {stem + suffix for stem in stems.split() for suffix in suffixes.split()}


_USERS = "user customer client member visitor reviewer buyer shopper subscriber listener reader player"
_ITEMS = "item product movie film book song track artist article video business game app stock venue anime recipe"
_KEYS = "id ids idx key no number code uuid"

RATINGS = {"rating", "ratings", "stars", "score", "overall"} | _with_suffixes("book movie user star review", "rating")
RATINGS |= _with_suffixes("rating stars score", "value 05 15 010 110")  # as in "Rating (1-5)"
_PLAIN_AMOUNTS = {"weight", "quantity", "qty", "count", "plays", "playcount", "clicks", "views", "purchases", "label"}
_DEEDS = "purchase order buy play listen click view visit watch download event interaction"
_COUNTS = {"cnt", "counts", "units", "unitssold", "quantities", "freq", "frequency", "listens", "visits", "strength"}
_COUNTS |= _with_suffixes(_DEEDS, "count counts cnt qty quantity") | _with_suffixes("item product", "qty quantity")
_COUNTS |= _with_suffixes("quantity qty units", "ordered purchased bought sold")
_COUNTS |= {f"{prefix}{deed}s" for prefix in ("n", "num", "numberof", "total") for deed in [*_DEEDS.split(), "unit"]}
AMOUNTS = _PLAIN_AMOUNTS | _COUNTS

_MOMENTS = {"tdat", "dt", "created", "unixtime", "unixtimestamp", "epochtime", "timestampms", "timestamputc"}
_MOMENTS |= _with_suffixes("ordered viewed clicked played listened watched occurred event", "at on")
_MOMENTS |= _with_suffixes("event order purchase transaction", "ts dt")
_MOMENTS |= _with_suffixes("sale sales rating review click view visit interaction action", "timestamp datetime date")
_BEHAVIOURS = "event action behavior behaviour interaction activity"

# Each role's names, from the most telling to the least: `user_id` is the id, although `user_name` is there too.
USUAL: dict[str, list[set[str]]] = {
    "user": [
        _with_suffixes(_USERS, _KEYS) | {"uid", "custid"},
        set(_USERS.split()),
        _with_suffixes(_USERS, "name email") | _with_suffixes("account person", "id"),
        {"sessionid"},
    ],
    "item": [
        _with_suffixes(_ITEMS, _KEYS) | {"iid", "sku", "skuid", "asin", "isbn"},
        set(_ITEMS.split()) - {"stock"},
        _with_suffixes(_ITEMS, "name title"),
    ],
    "weight": [RATINGS | _PLAIN_AMOUNTS, _COUNTS],
    "time": [
        {"timestamp", "datetime", "ts", "unixreviewtime"}
        | _with_suffixes("event invoice order purchase transaction", "timestamp datetime date time"),
        {"date", "createdat", "purchasedat", "ratedat"},
        {"time"},
        _MOMENTS,
    ],
    "event": [_with_suffixes(_BEHAVIOURS, "type kind"), {"eventname", "actionname", *_BEHAVIOURS.split()}, {"type"}],
    "basket": [
        {"basket", "invoice", "receipt"} | _with_suffixes("basket invoice order receipt", "id no key code uuid"),
        _with_suffixes("basket invoice order receipt", "number num"),
        {"session", "usersession"} | _with_suffixes("session visit", "id key uuid"),
        _with_suffixes("transaction cart", "id no number"),
    ],
    "title": [{"title"} | _with_suffixes(_ITEMS, "title name"), {"name"}, {"description"}],
}
# Names that often stand for something else, as `units` does for kg and pcs. Their cells must bear them out.
DOUBTFUL = {"weight": _COUNTS, "time": _MOMENTS}


@lru_cache(1024)
def plain(name: str) -> str:
    """A name without its letter case, its punctuation and RecBole's `:type` suffix."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.casefold())


def named(names: Sequence[str], wanted: str) -> list[int]:
    """The columns called `wanted`: exactly so if there are any, else in another spelling."""
    exact = [column for column, name in enumerate(names) if name == wanted != ""]
    return exact or [column for column, name in enumerate(names) if plain(name) == plain(wanted) != ""]


def recognised(names: Sequence[str], role: str) -> list[int]:
    """The columns with the most telling names for a role."""
    spellings = [plain(name) for name in names]
    matches = ([column for column, name in enumerate(spellings) if name in usual] for usual in USUAL[role])
    return next(filter(None, matches), [])
