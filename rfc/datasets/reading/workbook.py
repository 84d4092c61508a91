"""Spreadsheets."""

from pathlib import Path

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook
from scipy import sparse

from rfc._util.errors import InputError
from rfc.datasets.reading.gaps import Book, Merge, without_gaps
from rfc.datasets.reading.grid import CellGrid
from rfc.datasets.reading.layout import check_span, find_table
from rfc.datasets.reading.typed import plain
from rfc.datasets.table import RawTable, fold, listing
from rfc.spec import DataSpec
from rfc.spec.values import one_of

_TOP = 50  # lines, among which a sheet's header is


def read_workbook(path: Path, how: DataSpec) -> RawTable:
    """Of several sheets, the one that has the columns that the user named, and is no summary of another."""
    closed = without_gaps(path)
    try:
        with CalamineWorkbook.from_object(closed.source) as book:
            names = book.sheet_names if how.sheet is None else [one_of(how.sheet, book.sheet_names, "sheet")]
            sheets = {name: _grid(book.get_sheet_by_name(name), closed) for name in names}
    except CalamineError as error:
        raise InputError(f"cannot read {path} as a spreadsheet: {error}") from None
    sheets = {name: grid for name, grid in sheets.items() if grid.filled.any()}
    if not sheets:
        raise InputError(f"{path} is empty")
    wanted = set(map(fold, how.named))
    fitting = [name for name, grid in sheets.items() if any(wanted <= row for row in _top(grid))]
    largest = max(fitting, key=lambda name: np.count_nonzero(sheets[name].filled), default="")
    fitting = [name for name in fitting if not _sums_up(sheets[name], sheets[largest])]
    if len(sheets) > 1 and len(fitting) != 1:
        raise InputError(f"{path} has the sheets {listing(list(sheets))}; choose one with --sheet")
    (sheet,) = fitting if fitting else sheets
    table = find_table(sheets[sheet], path.stem, how)
    table.decimal = None  # this matters only for numbers that were typed as text
    if len(sheets) > 1:
        table.notice.insert(0, f"read the sheet {sheet!r} (--sheet changes that)")
    return table


def _grid(sheet: CalamineSheet, book: Book) -> CellGrid:
    cells: list[object] = [None]
    down, across = [], []
    try:
        for at, row in enumerate(sheet.iter_rows() if sheet.start else []):
            if row.count("") == len(row):
                continue
            for column, value in enumerate(map(_tidy, row)):
                if value != "":
                    cells.append(value)
                    down.append(at)
                    across.append(column)
    except OverflowError:
        raise InputError(
            f"the sheet {sheet.name!r} has a number that is formatted as a duration, but is far too large for one; "
            "format its column as numbers"
        ) from None
    _, left = sheet.start or (0, 0)  # it gives the empty rows above its cells, but not the columns before them
    rows, columns = book.rows.original(np.array(down, int)), book.columns.original(np.array(across, int) + left)
    merges = sheet.merged_cell_ranges or book.merges.get(sheet.name, [])
    places = _places(rows, columns, merges, sheet.name)
    return CellGrid(np.array(cells, object), places, np.arange(places.shape[0]) + 1)


def _tidy(value: object) -> object:
    """A dash keeps its padding, which tells an accountant's 0 from a gap."""
    if isinstance(value, str):
        return value if value.strip() == "-" else value.strip()
    return plain(value)


def _places(rows: np.ndarray, columns: np.ndarray, merges: list[Merge], name: str) -> sparse.csr_array:
    """Those of a `CellGrid`. A cell that is merged over several rows holds for each of them that has anything else.

    Some writers overstate a merge, so a cell's own value comes first, and then the nearest above it.
    """
    filled = np.unique(rows)
    sources, targets, n_cells = [np.arange(len(rows))], [rows], len(rows)
    for (top, left), (bottom, _) in sorted(merges, reverse=True):
        start, end = np.searchsorted(rows, [top, top + 1])
        for source in start + np.flatnonzero(columns[start:end] == left):
            targets.append(filled[slice(*np.searchsorted(filled, [top + 1, bottom + 1]))])
            sources.append(np.full(len(targets[-1]), source))
            n_cells += len(targets[-1])
            check_span(n_cells, len(rows), f"the sheet {name!r}")
    source, row = np.concatenate(sources), np.concatenate(targets)
    shape = rows.max(initial=0) + 1, columns.max(initial=0) + 1
    _, kept = np.unique(row * shape[1] + columns[source], return_index=True)
    return sparse.csr_array((source[kept] + 1, (row[kept], columns[source[kept]])), shape)


def _top(grid: CellGrid) -> list[set[str]]:
    return [set(map(fold, row.values())) for row in grid.rows(np.flatnonzero(grid.filled)[:_TOP])]


def _sums_up(grid: CellGrid, largest: CellGrid) -> bool:
    """As a pivot table does, it has far fewer rows, and another header."""
    header = max(_top(largest), key=len)
    few = 2 * np.count_nonzero(grid.filled) < np.count_nonzero(largest.filled)
    return bool(few and not any(header <= row for row in _top(grid)))
