"""Finding the parts of a data set in a folder."""

import re
from pathlib import Path

from lightcf.data.io.formats import SUFFIXES
from lightcf.data.io.formats.files import COMPRESSIONS, content_suffix
from lightcf.errors import LightcfError

# The usual ones go first, since a `train.json` beside a `train.txt` is seldom data.
USUAL = r"\.(txt|csv|tsv|dat|inter|parquet|jsonl|pkl)"
ANY = "|".join([USUAL, *map(re.escape, SUFFIXES)])
ENDINGS = rf"{USUAL}(\.gz)?", f"({ANY})({'|'.join(map(re.escape, [*COMPRESSIONS, '.zip']))})?"
# LightGCN and SELFRec, RecBole (`name.train.inter`), SSLRec (`train_mat.pkl`), LightGCL and HCCF (`trnMat.pkl`).
PARTS = {"train": "train|trn|data1", "valid": "valid|validation|val", "test": "test|tst|test1"}
WHOLE_LOG = r"[^.].*\.inter|ratings"


def find_parts(folder: Path) -> dict[str, Path]:
    """A folder's "train" part, and perhaps "valid" and "test". A folder of Parquet files is its own training part."""
    try:
        files = sorted(path for path in folder.iterdir() if path.is_file() or _is_parquet(path))
    except OSError as error:
        raise LightcfError(f"Cannot list {folder}: {error.strerror}. Check its permissions.") from None

    def only(stem: str) -> Path | None:
        usual, others = ([path for path in files if re.fullmatch(stem + end, path.name, re.I)] for end in ENDINGS)
        matches = usual or others
        if len(matches) > 1:
            raise LightcfError(
                f"{folder} holds both {matches[0].name} and {matches[1].name}. Pass one file, or move one."
            )
        return matches[0] if matches else None

    parts = {part: only(rf"([^.]+\.)?({names})(_?mat)?") for part, names in PARTS.items()}
    if parts["train"]:
        return {part: path for part, path in parts.items() if path}
    if not any(parts.values()) and (log := only(WHOLE_LOG)):
        return {"train": log}
    if not any(parts.values()) and _parquet_files(folder):
        return {"train": folder}
    held = ", ".join(path.name for path in files[:8]) or "no files"
    raise LightcfError(f"The folder {folder} has no train.txt; it holds {held}. Pass the file of interactions itself.")


def parquet_parts(folder: Path) -> list[Path]:
    """The files of a folder that holds one table as Parquet, at any depth."""
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise LightcfError(
            f"{folder} is a Delta or Iceberg table, whose files also hold deleted rows. Export it, or read it with "
            "Polars or DuckDB and pass the result in Python."
        )
    if not (files := _parquet_files(folder)):
        raise LightcfError(f"The folder {folder} holds no Parquet files. Name the files to read, or pass it alone.")
    return files


def _parquet_files(folder: Path) -> list[Path]:
    """Writers keep what is unfinished or not data under names that start with a dot or an underscore."""
    files = (path for path in folder.rglob("*") if _is_parquet(path) and path.is_file())
    hidden = r"\.|_[^=]*$"
    return sorted(path for path in files if not any(re.match(hidden, name) for name in path.relative_to(folder).parts))


def _is_parquet(path: Path) -> bool:
    return SUFFIXES.get(content_suffix(path)) == "parquet"
