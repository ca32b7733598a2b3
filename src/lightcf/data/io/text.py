"""Text files, compressed or not."""

from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zlib, zstd
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

from lightcf.data.options import hint
from lightcf.errors import LightcfError

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open}
BLOCK_CHARACTERS = 1 << 20
LONGEST_QUOTED_CELL_LINES = 1000


def existing_file(name: str | PathLike[str]) -> Path:
    path = Path(name).expanduser()
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise LightcfError(f"{path} {problem}. Pass the path of a saved file.")
    return path


@contextmanager
def open_text(path: Path, encoding: str | None, *, encoding_option: bool = True) -> Iterator[TextIO]:
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding or "utf-8-sig") as file:
            yield file
    except UnicodeError:
        if not encoding_option:
            raise LightcfError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        raise LightcfError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding: "
            f"{hint('encoding', 'latin-1')} for most Western files, utf-16 for a spreadsheet's 'Unicode text'."
        ) from None
    except (OSError, EOFError, LookupError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise LightcfError(f"Cannot read {path}: {error}. Check the file and the options given for it.") from None


def blocks(path: Path, encoding: str | None, skip_lines: int = 0) -> Iterator[str]:
    """The text in large pieces, which end between rows."""
    with open_text(path, encoding) as file:
        for _ in range(skip_lines):
            file.readline()
        while block := file.read(BLOCK_CHARACTERS):
            pieces = [block, file.readline()]
            if (('"' in block and block.count('"')) + pieces[1].count('"')) % 2:
                for line in islice(file, LONGEST_QUOTED_CELL_LINES):
                    pieces.append(line)
                    if line.count('"') % 2:
                        break
            yield "".join(pieces)
