"""Commands that use a model and do not train, and so never import PyTorch."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lightcf
from lightcf.cli.display import note, print_result, print_tables
from lightcf.cli.options import Cutoffs, Json, ModelFile, check_output, reads_data
from lightcf.cli.scoring import read_test, score
from lightcf.errors import LightcfError

Length = Annotated[int, Option("-k", min=1, help="Length of each list.")]
Only = Annotated[Path | None, Option(help="A file of item ids, one a line: list only these.")]
Exclude = Annotated[Path | None, Option(help="A file of item ids, one a line: never list these.")]


@reads_data
def inspect(
    source: Annotated[str, Argument(metavar="DATA|MODEL", help="Interaction data or a model file.")],
    *,
    as_json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Say what was read, merged and dropped, or what a model holds."""
    from lightcf.archive import is_archive

    if is_archive(Path(source)):
        recommender = lightcf.load(source)
        note(*recommender.about["warnings"])
        summary = recommender.data.summary()
        del summary["report"]
        print_result(summary | recommender.about, as_json)
        return
    dataset = lightcf.read_dataset(source, **reading)
    note(*dataset.notes())
    parts = {"valid": dataset.valid, "test": dataset.test}
    sizes = {f"{name}_interactions": part.seen.nnz for name, part in parts.items() if part is not None}
    print_result(dataset.train.summary() | sizes, as_json)


@reads_data
def evaluate(
    model: ModelFile,
    test: Annotated[str, Argument(help="A file of test pairs, or a folder or standard split that has one.")],
    *,
    k: Cutoffs = None,
    as_json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Score a model on test data."""
    recommender = lightcf.load(model)
    print_result(score(recommender, read_test(test, recommender.data, reading), k), as_json)


def recommend(
    model: ModelFile,
    user: Annotated[list[str] | None, Option(help="A user's id; may repeat.")] = None,
    everyone: Annotated[bool, Option("--all", help="Every user in the model.")] = False,
    k: Length = 10,
    only: Only = None,
    exclude: Exclude = None,
    repeats: Annotated[bool, Option("--repeats", help="Allow items that the user already has.")] = False,
    out: Annotated[Path | None, Option(help="Write to this .csv, .parquet or .jsonl file.")] = None,
    as_json: Json = False,
) -> None:
    """List the best items for users."""
    if bool(user) + everyone != 1:
        raise LightcfError("Say whom the lists are for: either --user ID or --all.")
    if out is not None:
        check_output(out, model, only, exclude)
    recommender = lightcf.load(model)
    choice: dict[str, Any] = {"k": k, "repeats": repeats} | item_lists(recommender, only=only, exclude=exclude)
    tables = recommender.recommend_all(**choice) if everyone else [recommender.recommend(user, **choice)]
    if out is None:
        print_tables(tables, as_json)
    else:
        print_result({"out": str(out), "rows": lightcf.write_tables(tables, out)}, as_json)


def item_lists(recommender: "lightcf.Recommender", **files: Path | None) -> dict[str, Any]:
    lists = {}
    for name, path in files.items():
        if path is not None:
            from lightcf.data import read_ids

            lists[name] = ids = read_ids(path)
            unknown = [each for each, row in zip(ids, recommender.data.items.rows(ids), strict=True) if row < 0]
            if unknown:
                note(
                    f"{len(unknown):,} of the {len(ids):,} ids in {path} are not in the model, such as {unknown[0]!r}."
                )
    return lists
