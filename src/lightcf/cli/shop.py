"""The commands for a cart page and a marketing mail."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lightcf
from lightcf.cli.display import print_result, print_tables
from lightcf.cli.options import Json, ModelFile, check_output
from lightcf.cli.query import Length, Overwrite
from lightcf.cli.rules import note_unknown, rule_keywords, takes_rules
from lightcf.errors import LightcfError

Out = Annotated[Path | None, Option(help="Write to this .csv, .parquet or .jsonl file.")]


@takes_rules
def basket(
    model: ModelFile,
    item: Annotated[list[str] | None, Option(help="An item in the cart; may repeat.")] = None,
    baskets: Annotated[Path | None, Option(help="A file of carts, with a basket and an item column.")] = None,
    k: Length = 10,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    *,
    rules: dict[str, Any],
) -> None:
    """List what goes with the items in a cart."""
    if bool(item) == (baskets is not None):
        raise LightcfError("Say what is in the cart: either --item ID, which may repeat, or --baskets FILE.")
    if out is not None:
        check_output(out, model, baskets, rules.get("only"), rules.get("exclude"))
    recommender = lightcf.load(model)
    if item:
        note_unknown(recommender, item, "the cart")
        _deliver([recommender.basket(item, k=k, **rule_keywords(recommender, rules))], out, overwrite, as_json)
    else:
        _deliver(recommender.shop.baskets(baskets, k, **rules), out, overwrite, as_json)


def audience(
    model: ModelFile,
    item: Annotated[list[str] | None, Option(help="An item's id; may repeat.")] = None,
    items: Annotated[Path | None, Option(help="A file of item ids, one a line.")] = None,
    k: Length = 100,
    repeats: Annotated[
        bool,
        Option(help="Whether to list those who already have the item, if the log shows that people take things again."),
    ] = True,
    only_users: Annotated[Path | None, Option(help="A file of user ids, one a line: list only these.")] = None,
    exclude_users: Annotated[Path | None, Option(help="A file of user ids, one a line: never list these.")] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """List the users most likely to take an item."""
    if bool(item) == (items is not None):
        raise LightcfError("Say which items the audience is for: either --item ID, which may repeat, or --items FILE.")
    if out is not None:
        check_output(out, model, items, only_users, exclude_users)
    tables = lightcf.load(model).shop.audiences(item or items, k, repeats, only_users, exclude_users, True)
    _deliver(tables, out, overwrite, as_json)


def _deliver(tables: Iterable[Any], out: Path | None, overwrite: bool, as_json: bool) -> None:
    if out is None:
        print_tables(tables, as_json)
    else:
        print_result({"out": str(out), "rows": lightcf.write_tables(tables, out, overwrite=overwrite)}, as_json)
