"""The demo."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lightcf
from lightcf.cli.display import note, print_result, print_rows
from lightcf.cli.options import Json

SHOWN = ["recall@20", "ndcg@20"]


def demo(
    export: Annotated[
        Path | None, Option(help="Only write the shop's orders.csv and products.csv to this folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn from a sample shop's past, score on what its customers bought next, and show some lists."""
    shop = lightcf.sample_shop(orders=True, catalogue=True)
    note(
        f"A synthetic shop, made up for this demo: {len(shop.users):,} customers, {len(shop.items):,} products and "
        f"{len(shop):,} purchases."
    )
    if export is not None:
        print_result(_exported(shop, export), as_json)
        return
    note("Training on the first 90% of them. The first run also compiles the kernels, which takes some seconds.")
    train, test = shop.split(test=0.1, by="time")
    model = lightcf.fit(train)
    rivals = {name: lightcf.fit(replace(train, catalogue=None), name) for name in ("lightgcn", "popularity")}
    metrics = {name: each.evaluate(test) for name, each in ({"default": model} | rivals).items()}
    lists = {name: model.recommend(name, k=5, where="in_stock=yes") for name in shop.users.text[:3].to_pylist()}
    if as_json:
        rows = [row for table in lists.values() for row in table.to_pylist()]
        print_result({"synthetic": True, "metrics": metrics, "recommendations": rows}, as_json)
        return
    print("\nOn the last 10% of the synthetic purchases:")
    print_rows([["model", *SHOWN], *([name, *(values[key] for key in SHOWN)] for name, values in metrics.items())])
    for row, (name, table) in enumerate(lists.items()):
        bought = train.items.take(train.matrix[[row]].indices[:6]).to_pylist()
        print(f"\n{name} bought: {', '.join(bought)}\n  recommended, in stock: {_joined(table)}")
    new, cart = model.data.items.text[-1].as_py(), bought[:2]
    print(f"\nNobody has bought the new {new} yet.\n  it is like: {_joined(model.similar(new, k=3))}")
    print(f"  tell these customers: {_joined(model.audience(new, k=5), 'user')}")
    print(f"\nA cart with {' and '.join(cart)}\n  also needs: {_joined(model.basket(cart, k=3))}")
    print("\nOn your own data: lightcf fit orders.csv --items products.csv")


def _joined(table: Any, column: str = "item") -> str:
    return ", ".join(table[column].to_pylist())


def _exported(shop: lightcf.Interactions, folder: Path) -> dict[str, str]:
    import pyarrow as pa

    assert shop.catalogue is not None
    orders = shop.events.to_arrow().rename_columns(["customer", "product", "time", "order_id"])
    orders = orders.set_column(2, "time", orders["time"].cast(pa.int64()).cast(pa.timestamp("s")).cast(pa.string()))
    tables = {"orders": orders.sort_by("time"), "products": shop.catalogue.to_arrow()}
    paths = {name: folder / f"{name}.csv" for name in tables}
    if taken := [path for path in paths.values() if path.exists()]:
        raise lightcf.LightcfError(f"{taken[0]} exists, and will not be replaced. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        lightcf.write_tables(table, paths[name])
    return {name: str(path) for name, path in paths.items()}
