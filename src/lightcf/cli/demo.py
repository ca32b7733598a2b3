"""The demo."""

import lightcf
from lightcf.cli.display import note, print_result, print_rows
from lightcf.cli.options import Json


def demo(as_json: Json = False) -> None:
    """Learn from a sample shop's past, score on what its customers bought next, and show some lists."""
    shop = lightcf.sample_shop(dated=True)
    train, test = shop.split(test=0.1, by="time")
    note(
        f"A synthetic shop, made up for this demo: {len(shop.users):,} customers, {len(shop.items):,} products and "
        f"{len(shop):,} purchases.",
        "Training on the first 90% of them. The first run also compiles the kernels, which takes some seconds.",
    )
    recommenders = {name or "default": lightcf.fit(train, name) for name in (None, "lightgcn", "popularity")}
    metrics = {name: recommender.evaluate(test) for name, recommender in recommenders.items()}
    customers = shop.users.text[:3].to_pylist()
    lists = {name: recommenders["default"].recommend(name, k=5) for name in customers}
    if as_json:
        rows = [row for table in lists.values() for row in table.to_pylist()]
        print_result({"synthetic": True, "metrics": metrics, "recommendations": rows}, as_json)
        return
    print("\nOn the last 10% of the synthetic purchases:")
    shown = ["recall@20", "ndcg@20"]
    print_rows([["model", *shown], *([name, *(values[key] for key in shown)] for name, values in metrics.items())])
    for row, (name, table) in enumerate(lists.items()):
        bought = train.items.take(train.matrix[[row]].indices[:6]).to_pylist()
        print(f"\n{name} bought: {', '.join(bought)}\n  recommended: {', '.join(table['item'].to_pylist())}")
    print("\nOn your own log: lightcf fit orders.csv")
