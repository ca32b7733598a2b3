"""Asking each kind of question once, so that no request waits for a kernel or an index."""

from contextlib import suppress

from lightcf.errors import LightcfError
from lightcf.recommender import Recommender


def warm(recommender: Recommender, shop: bool) -> None:
    """Make the tables for lists and, with `shop`, those for baskets and audiences."""
    data = recommender.data
    user, item = data.users.cells[int(recommender.personal.argmax())], data.items.cells[int(recommender.liked.argmax())]
    recommender.recommend(user)
    recommender.recommend(history=[item])
    recommender.recommend(user, history={item: data.median_weight})
    recommender.recommend(history=[])
    with suppress(LightcfError):  # not every model answers these
        recommender.similar(item)
    with suppress(LightcfError):
        recommender.explain(user, item)
    if catalogue := data.attributes:
        for name in (name for name, kind in catalogue.kinds.items() if kind not in ("text", "label", "vector")):
            recommender.recommend(user, boost={"where": {name: {"same_as": item}}, "factor": 2})
        recommender.recommend(user, diversity=0.5, exclude_pairs={user: [item]})
    if shop:
        recommender.basket([item])
        recommender.audience([item])
