"""Pipes, compressed files and archives become plain files, so that every format can be read from any of them."""

import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zlib, zstd
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, Any, TextIO

from lightcf.data.io.formats.table import UnchosenTable, reading
from lightcf.data.options import hint
from lightcf.errors import LightcfError

STANDARD_INPUT = "-"
COMPRESSIONS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    ".gz": (rb"\x1f\x8b", gzip.open),
    ".bz2": (rb"BZh\d(1AY&SY|\x17rE8P)", bz2.open),
    ".xz": (rb"\xfd7zXZ", lzma.open),
    ".zst": (rb"\x28\xb5\x2f\xfd", zstd.open),
}
ZIP = rb"PK(\x03\x04|\x05\x06)"
DAMAGE = EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, RuntimeError
WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
NOT_TABLES = r"(^|/)(\.|__MACOSX/|(readme|licen[cs]e)[^/]*$)|/$|\.(md|pdf|html?)$"
BLOCK_CHARACTERS = 1 << 20


class Scratch(ExitStack):
    """Holds the temporary files and the connections of one read."""

    def new_path(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="lightcf-", ignore_cleanup_errors=True))) / "data"

    def copy(self, content: IO[bytes]) -> Path:
        with (path := self.new_path()).open("wb") as file:
            shutil.copyfileobj(content, file)
        return path


@dataclass(frozen=True)
class File:
    """A plain file at `path`. `name` is what the user calls it, and `suffix` that of its content."""

    name: str
    path: Path
    suffix: str
    scratch: Scratch
    is_member: bool = False  # of a zip archive

    def start(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(64)

    @contextmanager
    def text(self, encoding: str | None, remedy: str = "") -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=encoding or "utf-8-sig") as file:
                yield file
        except UnicodeError:
            remedy = remedy or (
                f"Save it as UTF-8, or name its encoding: {hint('encoding', 'utf-8' if encoding else 'latin-1')} for "
                f"most {'other' if encoding else 'Western'} files, utf-16 for a spreadsheet's 'Unicode text'."
            )
            raise LightcfError(f"{self.name} is not {encoding or 'UTF-8'} text. {remedy}") from None
        except LookupError as error:
            if type(error) is not LookupError:  # a bad index or key is no unknown encoding
                raise
            raise LightcfError(f"Cannot read {self.name}: {error}. Correct {hint('encoding')}.") from None

    def blocks(self, encoding: str | None) -> Iterator[str]:
        """The text in large pieces of whole lines."""
        with self.text(encoding) as file:
            while block := file.read(BLOCK_CHARACTERS):
                yield block + file.readline()


def plain_file(source: str | PathLike[str], scratch: Scratch, member: str | None = None) -> File:
    """The content of a file, a pipe or standard input, unpacked. `member` chooses among the tables of a zip."""
    path = Path(source).expanduser()
    name = "standard input" if source == STANDARD_INPUT else str(path)
    with reading(name, *DAMAGE, remedy="Check that the file is whole and may be read."):
        file = File(name, _regular(source, path, scratch), content_suffix(path), scratch)
        file = _decompressed(file)
        return _decompressed(_unzipped(file, member)) if re.match(ZIP, file.start()) else file


def content_suffix(path: PurePath) -> str:
    """`.csv` for both `log.csv` and `log.CSV.gz`."""
    return (PurePath(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def _regular(source: str | PathLike[str], path: Path, scratch: Scratch) -> Path:
    """A pipe can be read only once, so it is copied."""
    if source == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise LightcfError("Nothing is piped to standard input. Pipe a log to it, or pass a file in place of '-'.")
        return scratch.copy(sys.stdin.buffer)
    if path.is_file():
        return path
    if path.is_dir() or not path.exists():
        raise LightcfError(f"{path} {'is a folder' if path.exists() else 'does not exist'}. Pass the path of a file.")
    with path.open("rb") as pipe:
        return scratch.copy(pipe)


def _decompressed(file: File) -> File:
    for signature, opener in COMPRESSIONS.values():
        if re.match(signature, file.start()):
            with opener(file.path) as content:
                return replace(file, path=file.scratch.copy(content))
    return file


def _unzipped(file: File, member: str | None) -> File:
    with zipfile.ZipFile(file.path) as archive:
        if WORKBOOK_PARTS & set(archive.namelist()):
            return replace(file, suffix=".xlsx")
        tables = [name for name in archive.namelist() if not re.search(NOT_TABLES, name, re.I)]
        chosen = [name for name in tables if member in (name, PurePath(name).name, PurePath(name).stem)] or tables
        if len(chosen) != 1:
            held = ", ".join(tables[:20]) or "no tables"
            raise UnchosenTable(f"{file.name} holds {held}. Choose one with {hint('table')}, or unzip it.", tables)
        suffix = content_suffix(PurePath(chosen[0]))
        with archive.open(chosen[0]) as content:
            return File(f"{chosen[0]} in {file.name}", file.scratch.copy(content), suffix, file.scratch, True)
