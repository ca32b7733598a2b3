"""A sheet of a workbook."""

from dataclasses import replace

import pyarrow as pa

from lightcf.data.io.formats.files import File
from lightcf.data.io.formats.table import Table, UnchosenTable, loaded_table, reading
from lightcf.data.io.names import named
from lightcf.data.options import ReadOptions, hint
from lightcf.data.report import Report


def workbook_table(file: File, options: ReadOptions, report: Report) -> Table:
    import fastexcel

    with reading(f"{file.name} as a workbook", fastexcel.FastExcelError):
        book = fastexcel.read_excel(file.path.read_bytes())
        sheets, choice = book.sheet_names, options.sheet
        if choice is not None:
            report.conventions["sheet"] = choice
        elif len(sheets) > 1:
            choice = report.conventions.get("sheet")
        if (index := _position(sheets, 1 if choice is None else choice)) is None:
            raise UnchosenTable(
                f"{file.name} has no sheet {str(choice)!r}. Give {hint('sheet')} one of {sheets}.", sheets
            )
        cells = book.load_sheet(index, header_row=None, dtypes="string").to_arrow()
    chosen = f", sheet {sheets[index]!r} of {len(sheets)} (choose with --sheet)" * (len(sheets) > 1)
    table = loaded_table(file.name + chosen, "excel", pa.Table.from_batches([cells]), has_names=False)
    return replace(table, sheets=sheets)


def _position(sheets: list[str], choice: str | int) -> int | None:
    if isinstance(choice, str) and (matches := named(sheets, choice)):
        return matches[0]
    return int(choice) - 1 if str(choice).isdecimal() and 1 <= int(choice) <= len(sheets) else None
