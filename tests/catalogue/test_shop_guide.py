"""The commands of docs/shop.md, as they are written."""

import re
import shlex
from collections import Counter
from pathlib import Path

import pandas as pd

GUIDE = (Path(__file__).parents[2] / "docs" / "shop.md").read_text(encoding="utf-8")


def test_the_guide(cli, short_training):
    Path("arrivals.csv").write_text(re.search(r"```csv\n(.*?)```", GUIDE, re.DOTALL)[1])
    outcomes = []
    for line in "".join(re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)).splitlines():
        outcomes.append(cli(*shlex.split(line)[1:], "--json"))
        assert outcomes[-1].status == 0, (line, outcomes[-1].stderr)

    _, _, _, home, visitor, product, cart, _, _, _, _, arrival = (each.json for each in outcomes)
    products = pd.read_csv("products.csv", index_col=0)
    assert len(home) == len(visitor) == 10 and max(Counter(row["category"] for row in home).values()) <= 2
    assert {products.in_stock[row["item"]] for row in home + visitor + cart} == {"yes"}
    assert all(products.category[row["item"]] == "Coffee" and row["price"] <= 60 for row in product) and product
    assert Counter(products.category[row["item"]] for row in cart).most_common(1)[0][0] == "Camping"
    assert {row["category"] for row in arrival} == {"Coffee"}
    first, second, launch, orders = map(pd.read_csv, ["mail.csv", "next-mail.csv", "launch.csv", "orders.csv"])
    assert len(first) == len(second) == 4 * 2000 and first.merge(second, on=["user", "item"]).empty
    drinkers = orders.customer[products.category[orders["product"]].to_numpy() == "Coffee"]
    assert len(launch) == 200 and launch.user.isin(drinkers).mean() > 0.9

    assert "will not be replaced" in cli("demo", "--export", ".").stderr
