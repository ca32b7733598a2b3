"""The options that every command for lists takes."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lightcf
from lightcf.cli.display import note

WHERE = (
    "List only items that pass this test of the catalogue, such as category=a,b, price=10..50, brand!=x or "
    "category@ITEM; may repeat. A column alone means the same value as the item asked about."
)
BOOST = "Scale the scores of the items that pass a test; may repeat."
OPTIONS = {
    "only": Annotated[Path | None, Option(help="A file of item ids, one a line: list only these.")],
    "exclude": Annotated[Path | None, Option(help="A file of item ids, one a line: never list these.")],
    "where": Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help=WHERE)],
    "boost": Annotated[list[str] | None, Option(metavar="COLUMN=VALUE:FACTOR", help=BOOST)],
    "max_per": Annotated[
        list[str] | None, Option(metavar="COLUMN=N", help="At most N items of a list share a value; may repeat.")
    ],
    "diversity": Annotated[
        float | None, Option(metavar="0..1", help="How much to prefer items unlike those higher in the list.")
    ],
    "columns": Annotated[
        list[str] | None, Option("--column", metavar="NAME", help="A catalogue column to show too; may repeat.")
    ],
}


def takes_rules(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for rules. Those that were passed arrive as `rules`."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in OPTIONS}
        command(**arguments, rules={name: value for name, value in given.items() if value is not None})

    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "rules"]
    own += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in OPTIONS.items()
    ]
    wrapper.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    return wrapper


def rule_keywords(
    recommender: lightcf.Recommender, rules: dict[str, Any], about: list[str] | None = None
) -> dict[str, Any]:
    """The keywords for a question, which may be `about` items. Unknown ids and values are noted here, and not again."""
    keywords: dict[str, Any] = rules | {"warn": False}
    for name in ("only", "exclude"):
        if name in rules:
            keywords[name] = lightcf.read_ids(rules[name], "item", recommender.data.items)
            note_unknown(recommender, keywords[name], str(rules[name]))
    rows = recommender.data.items.rows(about or [])
    note(*recommender.rulebook.notes(rules.get("where"), rules.get("boost"), rows if (rows >= 0).any() else None))
    return keywords


def note_unknown(recommender: lightcf.Recommender, items: list[str], source: str) -> None:
    from lightcf.recommender.arguments import separated, unknown_items

    items = separated(items, recommender.data.items)
    if unknown := recommender.data.items.unknown(items):
        note(unknown_items(len(unknown), len(items), source, unknown[0]))
