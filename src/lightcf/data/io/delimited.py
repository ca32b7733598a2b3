"""CSV and its relatives."""

import csv
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv as arrow_csv

from lightcf.data.io.header import named_row
from lightcf.data.io.lines import holds_lines, lines_table
from lightcf.data.io.table import HEAD_ROWS, Table, preview
from lightcf.data.io.text import blocks, open_text
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report, counted
from lightcf.errors import LightcfError

# On a tie the earlier one wins: where semicolons and commas are both regular, the commas are decimal marks.
SEPARATORS = ("\t", "::", ";", ",", "|")
SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
STAND_IN = "\x1f"  # The parsers take one ASCII character only.
MOST_DAMAGED_SHARE = 0.05
PARSERS = 3


def text_table(path: Path, options: ReadOptions, report: Report) -> Table:
    with open_text(path, options.encoding) as file:
        lines = list(islice((line for line in enumerate(file) if line[1].strip()), HEAD_ROWS))
    texts = [text for _, text in lines]
    separator = SPELLED.get(options.separator.lower(), options.separator) if options.separator else None
    separator = separator or _find_separator(texts, options)
    head, ends = _parse(texts, separator)
    may_be_lines = separator == " " and not (options.format or options.header) and named_row(head, options) is None
    if may_be_lines and head and holds_lines(path, options.encoding):
        return lines_table(path, options, report)
    first_lines = [lines[end][0] for end in [0, *ends] if end < len(lines)]
    load = partial(_load, path, options.encoding, separator, head, first_lines, report)
    return Table("delimited", head, load, separator=separator)


def _normalised(text: str, separator: str) -> str:
    if separator != " ":
        return text.replace(separator, _delimiter(separator))
    # Any run of blanks is one separator. A regular expression would take longer than the parsing.
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")


def _delimiter(separator: str) -> str:
    return separator if len(separator.encode()) == 1 and separator not in '"\r\n' else STAND_IN


def _parse(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and how many lines have been used by the end of each."""
    # Long cells are cut, for they would exceed the csv module's limit and say nothing about the layout.
    texts = (_normalised(line, separator)[: csv.field_size_limit()] for line in lines)
    delimiter = _delimiter(separator)
    reader = csv.reader(
        texts, delimiter=delimiter, quoting=csv.QUOTE_NONE if delimiter == STAND_IN else csv.QUOTE_MINIMAL
    )
    try:
        parsed = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    except csv.Error:
        parsed = [([line.strip()], number) for number, line in enumerate(lines, 1)]
    return [row for row, _ in parsed], [end for _, end in parsed]


def _find_separator(lines: list[str], options: ReadOptions) -> str:
    """The one that reveals column names; failing that, the one that cuts the most rows to one width."""

    def merit(separator: str) -> tuple[bool, int]:
        rows = _parse(lines, separator)[0]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        is_common = 2 * widths.total() > len(rows)
        return named_row(rows, options) is not None, max(widths.values()) if is_common else 0

    best = max(SEPARATORS, key=merit)
    return best if any(merit(best)) else " "


def _load(
    path: Path,
    encoding: str | None,
    separator: str,
    head: list[list[str]],
    first_lines: list[int],
    report: Report,
    columns: list[int],
    start: int,
) -> Iterator[pa.RecordBatch]:
    width = _width(head, start, columns, path)
    names = [str(column) for column in range(width)]
    wanted = [names[column] for column in columns]
    parse = partial(_parse_block, separator=separator, names=names, wanted=wanted)
    damaged: list[str] = []
    rows = quoted_lines = 0
    for table, bad_lines, run_on in _in_parallel(parse, blocks(path, encoding, first_lines[start])):
        damaged += bad_lines
        rows, quoted_lines = rows + len(table), quoted_lines + run_on
        yield from table.to_batches()
    _report_damage(damaged, quoted_lines, rows, width, report)


def _parse_block(block: str, separator: str, names: list[str], wanted: list[str]) -> tuple[pa.Table, list[str], int]:
    """The rows, the lines that are not rows, and how many further lines quoted cells take up."""
    data, delimiter, damaged = _normalised(block, separator).encode(), _delimiter(separator), []

    def skip(row: arrow_csv.InvalidRow) -> str:
        if row.text.replace(delimiter, "").strip():
            damaged.extend(row.text.splitlines())
        return "skip"

    has_quotes = b'"' in data
    table = arrow_csv.read_csv(
        pa.py_buffer(data or b"\n"),
        arrow_csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            quote_char=delimiter != STAND_IN and '"',
            newlines_in_values=has_quotes,
            invalid_row_handler=skip,
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
        ),
    )
    lines = 0
    if has_quotes and data.count(b"\n") > len(table):
        lines = sum(1 for line in data.splitlines() if line.replace(delimiter.encode(), b"").strip())
    return table, damaged, max(lines - len(table) - len(damaged), 0)


def _in_parallel(function: Callable[[str], Any], pieces: Iterable[str]) -> Iterator[Any]:
    """`map` on threads. An executor's own would first read every piece into memory."""
    with ThreadPoolExecutor(PARSERS) as pool:
        pending: deque[Future[Any]] = deque()
        for piece in pieces:
            pending.append(pool.submit(function, piece))
            if len(pending) > PARSERS:
                yield pending.popleft().result()
        yield from (result.result() for result in pending)


def _width(head: list[list[str]], start: int, columns: list[int], path: Path) -> int:
    """The usual number of cells in a row. Were it not the header's, names would sit above the wrong columns."""
    rows = [row for row in head[start:] if any(row)]
    widths = Counter(map(len, rows))
    above = head[start - 1] if start else []
    width = max(widths, key=lambda width: (widths[width], width == len(above), width))
    overflows = len(above) > max(columns) and all(any(row[len(above) :]) for row in rows)
    if overflows or width <= max(columns):
        raise LightcfError(
            f"The rows of {path} have {counted(width, 'cell')}, which does not fit its columns:"
            f"{preview([above, *rows])}\nGive every column a name and every row a cell, or pass {hint('separator')}."
        )
    return width


def _report_damage(damaged: list[str], quoted_lines: int, rows: int, width: int, report: Report) -> None:
    if len(damaged) > max(2, MOST_DAMAGED_SHARE * rows):
        raise LightcfError(
            f"{len(damaged):,} lines of {report.source} do not have its usual {width} cells:"
            f"{preview([[line] for line in damaged[:20]])}\nPut quotes around cells that hold the separator, close "
            f"open quotes, or pass {hint('separator')}. "
            f"If a line is a user and then items, pass {hint('format', 'lines')}."
        )
    report.rows += len(damaged)
    if damaged:
        report.drop(f"rows without the usual {width} cells, such as {damaged[0][:60]!r}", len(damaged))
    if quoted_lines:
        report.remarks.append(
            f"Quoted cells run on over {counted(quoted_lines, 'more line')}. "
            "If no cell holds a line break, a quote was left open and has swallowed those rows."
        )
