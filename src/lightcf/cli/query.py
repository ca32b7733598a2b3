"""Commands that use a model and do not train, and so never import PyTorch."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lightcf
from lightcf.cli.display import note, print_result, print_tables
from lightcf.cli.evaluation import read_part, score
from lightcf.cli.options import Cutoffs, Json, ModelFile, check_output, one_source, reads_data
from lightcf.cli.rules import note_unknown, rule_keywords, takes_rules
from lightcf.errors import LightcfError

Length = Annotated[int, Option("-k", min=1, help="Length of each list.")]
History = Annotated[list[str] | None, Option(help="An item that the user liked lately, oldest first; may repeat.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace --out even if it is not an earlier output.")]


@reads_data
def evaluate(
    model: ModelFile,
    test: Annotated[list[str], Argument(help="Files of test pairs, or a folder or standard split that has one.")],
    *,
    k: Cutoffs = None,
    metric: Annotated[list[str] | None, Option(help="An installed metric to report too; may repeat.")] = None,
    repeats: Annotated[
        bool, Option("--repeats", help="Allow items that the user already has, and count them.")
    ] = False,
    as_json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Score a model on test data."""
    recommender = lightcf.load(model)
    held_out = read_part(one_source(test), recommender.data, "test", reading)
    print_result(score(recommender, held_out, k, metric or [], repeats), as_json)


@takes_rules
def recommend(
    model: ModelFile,
    user: Annotated[list[str] | None, Option(help="A user's id; may repeat.")] = None,
    history: History = None,
    everyone: Annotated[bool, Option("--all", help="Every user in the model.")] = False,
    k: Length = 10,
    exclude_pairs: Annotated[
        Path | None, Option(help="A file with a user and an item column: never give that user that item.")
    ] = None,
    repeats: Annotated[bool, Option("--repeats", help="Allow items that the user already has.")] = False,
    out: Annotated[Path | None, Option(help="Write to this .csv, .parquet or .jsonl file.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    *,
    rules: dict[str, Any],
) -> None:
    """List the best items for users."""
    if bool(user or history) == everyone:
        raise LightcfError("Say whom the lists are for: --user ID, --history ITEM, both, or --all.")
    if out is not None:
        # With --column only the model knows the names, so the check of an existing file is left to `write_tables`.
        columns, inputs = ["user", "item", "score", "rank", "fallback"], (rules.get("only"), rules.get("exclude"))
        _check_table(out, columns, overwrite or "columns" in rules, model, exclude_pairs, *inputs)
    recommender = lightcf.load(model)
    choice = rule_keywords(recommender, rules)
    choice.update(k=k, repeats=repeats, exclude_pairs=exclude_pairs)
    note_unknown(recommender, history or [], "the history")
    if user and (unknown := recommender.data.users.unknown(user)):
        note(f"Users who are not in the model get popular items: {len(unknown):,}, such as {unknown[0]!r}.")
        if least := recommender.data.report.min_count:
            note(f"The model was trained with --min-count {least}, which left out users with fewer liked pairs.")
    tables = (
        recommender.recommend_all(**choice)
        if everyone
        else [recommender.recommend(user or None, history=history or None, **choice)]
    )
    if out is None:
        print_tables(tables, as_json)
    else:
        print_result({"out": str(out), "rows": lightcf.write_tables(tables, out, overwrite=overwrite)}, as_json)


@takes_rules
def similar(
    model: ModelFile,
    item: Annotated[str, Option(help="The item's id.")],
    k: Length = 10,
    as_json: Json = False,
    *,
    rules: dict[str, Any],
) -> None:
    """List the items most like an item."""
    recommender = lightcf.load(model)
    print_tables([recommender.similar(item, k=k, **rule_keywords(recommender, rules, [item]))], as_json)


def explain(
    model: ModelFile,
    item: Annotated[str, Option(help="The recommended item's id.")],
    user: Annotated[str | None, Option(help="The user's id.")] = None,
    history: History = None,
    as_json: Json = False,
) -> None:
    """Name the history items behind a user's score for an item."""
    if user is None and not history:
        raise LightcfError("Say whose score to explain: --user ID, --history ITEM, or both.")
    recommender = lightcf.load(model)
    note_unknown(recommender, history or [], "the history")
    table = recommender.explain(user, item, history=history or None, warn=False)
    note(f"These parts add up to the score, {sum(table['contribution'].to_pylist()):.4f}. The last is the rest.")
    print_tables([table], as_json)


def export(
    model: ModelFile,
    out: Annotated[Path, Option(help="The .parquet or .jsonl file to write.")],
    users: Annotated[bool, Option("--users", help="The users' vectors, not the items'.")] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write vectors and their ids, for a vector database."""
    _check_table(out, ["user" if users else "item", "vector"], overwrite, model)
    rows = lightcf.write_tables(lightcf.load(model).vectors("users" if users else "items"), out, overwrite=overwrite)
    print_result({"out": str(out), "rows": rows}, as_json)


def _check_table(out: Path, columns: list[str], overwrite: bool, *inputs: Path | None) -> None:
    from lightcf.recommender.output import check_table_path

    check_output(out, *inputs)
    check_table_path(out, columns, overwrite)
