"""Spreadsheets."""

from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from rfc.datasets.reading.layout import find_table
from rfc.datasets.table import RawTable, fold, listing
from rfc.errors import InputError
from rfc.memory import require_memory
from rfc.spec import DataSpec
from rfc.spec.values import one_of

_PEAK_PER_BYTE = 50


def read_workbook(path: Path, how: DataSpec) -> RawTable:
    """Of several sheets, the one that has the columns that the user named, and is no summary of another."""
    require_memory(_PEAK_PER_BYTE * path.stat().st_size, f"reading {path}", "save it as CSV or Parquet")
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names if how.sheet is None else [one_of(how.sheet, book.sheet_names, "sheet")]
            sheets = {name: _unmerged(book.get_sheet_by_name(name)) for name in names}
    except CalamineError as error:
        raise InputError(f"cannot read {path} as a spreadsheet: {error}") from None
    sheets = {name: rows for name, rows in sheets.items() if rows}
    if not sheets:
        raise InputError(f"{path} is empty")
    wanted = set(map(fold, how.named))
    fitting = [name for name, rows in sheets.items() if any(wanted <= {fold(_text(c)) for c in r} for r in rows[:50])]
    largest = max(fitting, key=lambda name: len(sheets[name]), default="")
    fitting = [name for name in fitting if not _sums_up(sheets[name], sheets[largest])]
    if len(sheets) > 1 and len(fitting) != 1:
        raise InputError(f"{path} has the sheets {listing(list(sheets))}; choose one with --sheet")
    (sheet,) = fitting or sheets
    grid = [pa.array(list(map(_text, cells)), pa.large_string()) for cells in zip_longest(*sheets[sheet], fillvalue="")]
    table = find_table(grid, path.stem, how)
    table.decimal = None  # this matters only for numbers that were typed as text
    if len(sheets) > 1:
        table.notice.insert(0, f"read the sheet {sheet!r} (--sheet changes that)")
    return table


def _unmerged(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged over several rows holds for each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _sums_up(rows: list[list[Any]], largest: list[list[Any]]) -> bool:
    """As a pivot table does, it has far fewer rows, and another header."""
    ours, theirs = ([set(map(_text, row)) - {""} for row in each[:50]] for each in (rows, largest))
    header = max(theirs, key=len)
    return 2 * len(rows) < len(largest) and not any(header <= row for row in ours)


def _text(cell: Any) -> str:
    """A cell as a CSV export would have it, so that both take the same path from here."""
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text  # 1.234 could be read as thousands
