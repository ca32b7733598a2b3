"""The command that describes data or a model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import lightcf
from lightcf.cli.display import note, print_result, print_rows
from lightcf.cli.options import Json, one_source, reads_data


@reads_data
def inspect(
    sources: Annotated[list[str], Argument(metavar="DATA...|MODEL", help="Interaction data or a model file.")],
    *,
    as_json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Say what was read, merged and dropped, or what a model holds."""
    from lightcf.util.archive import is_ours

    source = one_source(sources)
    if isinstance(source, str) and (Path(source).suffix == ".safetensors" or is_ours(Path(source))):
        recommender = lightcf.load(source)
        note(*recommender.record.warnings)
        summary = recommender.data.summary()
        del summary["report"]
        _print_summary(summary | recommender.about, as_json)
        return
    dataset = lightcf.read_dataset(source, **reading)
    parts = {"valid": dataset.valid, "test": dataset.test}
    sizes = {f"{name}_interactions": part.seen.nnz for name, part in parts.items() if part is not None}
    _print_summary(dataset.train.summary() | sizes, as_json)


def _print_summary(summary: dict[str, Any], as_json: bool) -> None:
    print_result(summary, as_json)
    if summary["event_weights"] and not as_json:
        print()
        weights = summary["event_weights"].items()
        print_rows([("event", "weight"), *((name, "left out" if w is None else f"{w:g}") for name, w in weights)])
    if (catalogue := summary["catalogue"]) and not as_json:
        print(
            f"\nThe catalogue lists {catalogue['items']:,} items, of which {catalogue['new_items']:,} are new: they "
            f"have no event. It lacks {catalogue['unlisted_items']:,} of the log's items.\n"
        )
        columns = (column | {"filled": f"{column['filled']:.1%}"} for column in catalogue["columns"])
        print_rows([("column", "kind", "filled", "distinct", "use"), *(column.values() for column in columns)])
