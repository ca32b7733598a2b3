"""Finding the parts of a data set in a folder."""

import re
from pathlib import Path

from lightcf.data.io.formats import SUFFIXES
from lightcf.data.io.text import OPENERS
from lightcf.errors import LightcfError

# The usual ones go first, since a `train.json` beside a `train.txt` is seldom data.
USUAL = r"\.(txt|csv|tsv|dat|inter|parquet|jsonl|pkl)"
ENDINGS = rf"{USUAL}(\.gz)?", f"({'|'.join([USUAL, *map(re.escape, SUFFIXES)])})({'|'.join(map(re.escape, OPENERS))})?"
# LightGCN and SELFRec, RecBole (`name.train.inter`), SSLRec (`train_mat.pkl`), LightGCL and HCCF (`trnMat.pkl`).
PARTS = {"train": "train|trn|data1", "valid": "valid|validation|val", "test": "test|tst|test1"}
WHOLE_LOG = r"[^.].*\.inter|ratings"


def find_parts(folder: Path) -> dict[str, Path]:
    try:
        files = sorted(path for path in folder.iterdir() if path.is_file())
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
    held = ", ".join(path.name for path in files[:8]) or "no files"
    raise LightcfError(f"The folder {folder} has no train.txt; it holds {held}. Pass the file of interactions itself.")
