"""CSV and its relatives. The first rows show the dialect, and Arrow streams the rest."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv as arrow_csv

from lightcf.data.io.formats.files import File
from lightcf.data.io.formats.lines import holds_lines, lines_table
from lightcf.data.io.formats.table import HEAD_ROWS, Table, preview, reading
from lightcf.data.io.layout.header import named_row, names_items
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report, counted
from lightcf.errors import LightcfError

# On a tie the earlier one wins: where semicolons and commas are both regular, the commas are decimal marks.
SEPARATORS = ("\t", "::", ";", ",", "|")
SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
STAND_IN = "\x1f"  # The parsers take one ASCII character only.
MOST_DAMAGED_SHARE = 0.05
BLOCK_BYTES = 1 << 21


def text_table(file: File, options: ReadOptions, report: Report) -> Table:
    encoding, chosen = report.convention("encoding", options), report.convention("separator", options)
    with file.text(encoding) as text:
        lines = list(islice((line for line in enumerate(text) if line[1].strip()), HEAD_ROWS))
    texts, chosen = [text for _, text in lines], chosen and SPELLED.get(chosen.lower(), chosen)
    separator = chosen if options.separator else _find_separator(texts, chosen, options, report)
    head, ends = _parse(texts, separator)
    may_be_lines = not (options.format or options.header) and head and named_row(head, options, report) is None
    if may_be_lines and separator == " " and holds_lines(file, encoding, report.format):
        return lines_table(file, options, report)
    if may_be_lines and separator == chosen and report.format == "lines":
        return lines_table(file, options, report)
    first_lines = [lines[end][0] for end in [0, *ends] if end < len(lines)]

    def load(columns: list[int], start: int) -> Iterator[list[pa.Array]]:
        width = _width(head, start, columns, file.name)
        return _rows(file, encoding, separator, first_lines[start], width, columns, report)

    return Table(file.name, "delimited", head, load, separator=separator)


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


def _find_separator(lines: list[str], usual: str | None, options: ReadOptions, report: Report) -> str:
    """The one that reveals column names; failing that, the one that cuts the most rows to one width."""

    def merit(separator: str) -> tuple[bool, int]:
        rows = _parse(lines, separator)[0]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        is_common = 2 * widths.total() > len(rows)
        has_names = named_row(rows, options, report) is not None or bool(options.header and names_items(rows))
        return has_names, max(widths.values()) if is_common else 0

    best = max((usual, *SEPARATORS) if usual else SEPARATORS, key=merit)
    return best if any(merit(best)) else " "


def _rows(
    file: File, encoding: str | None, separator: str, skipped: int, width: int, columns: list[int], report: Report
) -> Iterator[list[pa.Array]]:
    delimiter, names = _delimiter(separator), [str(column) for column in range(width)]
    wanted, damaged, rows = [names[column] for column in columns], list[str](), 0
    path = file.path if not encoding and delimiter == separator != " " else _rewritten(file, encoding, separator)
    # This pass also proves that the text is UTF-8.
    has_quotes = delimiter != STAND_IN and sum('"' in block for block in file.blocks(encoding)) > 0

    def skip(row: arrow_csv.InvalidRow) -> str:
        if row.text.replace(delimiter, "").strip():
            damaged.extend(row.text.splitlines())
        return "skip"

    remedy = f"Close its quotes: no row may take more than {BLOCK_BYTES >> 20} MB."
    with reading(file.name, remedy=remedy), pa.OSFile(str(path)) as content:
        for batch in arrow_csv.open_csv(
            content,
            arrow_csv.ReadOptions(column_names=names, skip_rows=skipped, block_size=BLOCK_BYTES, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                invalid_row_handler=skip,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
            ),
        ):
            rows += len(batch)
            yield batch.columns
    quoted_lines = _further_lines(file, encoding, separator, skipped, rows + len(damaged)) if has_quotes else 0
    _report_damage(damaged, quoted_lines, rows, width, file.name, report)


def _rewritten(file: File, encoding: str | None, separator: str) -> Path:
    """A copy that Arrow can parse: UTF-8, with one character between cells."""
    with (path := file.scratch.new_path()).open("w", encoding="utf-8") as copy:
        copy.writelines(_normalised(block, separator) for block in file.blocks(encoding))
    return path


def _further_lines(file: File, encoding: str | None, separator: str, skipped: int, rows: int) -> int:
    """How many more lines than `rows` hold text. Quoted cells take those up."""
    if sum(block.count("\n") for block in file.blocks(encoding)) <= skipped + rows:
        return 0
    with file.text(encoding) as text:
        filled = sum(1 for line in islice(text, skipped, None) if line.replace(separator, "").strip())
    return max(filled - rows, 0)


def _width(head: list[list[str]], start: int, columns: list[int], source: str) -> int:
    """The usual number of cells in a row. Were it not the header's, names would sit above the wrong columns."""
    rows = [row for row in head[start:] if any(row)]
    widths = Counter(map(len, rows))
    above = head[start - 1] if start else []
    width = max(widths, key=lambda width: (widths[width], width == len(above), width))
    overflows = len(above) > max(columns) and all(any(row[len(above) :]) for row in rows)
    if overflows or width <= max(columns):
        raise LightcfError(
            f"The rows of {source} have {counted(width, 'cell')}, which does not fit its columns:"
            f"{preview([above, *rows])}\nGive every column a name and every row a cell, or pass {hint('separator')}."
        )
    return width


def _report_damage(damaged: list[str], quoted_lines: int, rows: int, width: int, source: str, report: Report) -> None:
    if len(damaged) > max(2, MOST_DAMAGED_SHARE * rows):
        raise LightcfError(
            f"{len(damaged):,} lines of {source} do not have its usual {width} cells:"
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
