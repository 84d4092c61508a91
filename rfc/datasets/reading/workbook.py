"""Spreadsheets."""

from pathlib import Path

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from rfc.datasets.reading.gaps import Book, Merge, without_gaps
from rfc.datasets.reading.grid import CellGrid
from rfc.datasets.reading.layout import check_span, find_table
from rfc.datasets.reading.typed import plain
from rfc.datasets.table import RawTable, fold, listing
from rfc.errors import InputError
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
    sheets = {name: grid for name, grid in sheets.items() if len(grid.cells)}
    if not sheets:
        raise InputError(f"{path} is empty")
    wanted = set(map(fold, how.named))
    fitting = [name for name, grid in sheets.items() if any(wanted <= row for row in _top(grid))]
    largest = max(fitting, key=lambda name: len(sheets[name].filled), default="")
    fitting = [name for name in fitting if not _sums_up(sheets[name], sheets[largest])]
    if len(sheets) > 1 and len(fitting) != 1:
        raise InputError(f"{path} has the sheets {listing(list(sheets))}; choose one with --sheet")
    (sheet,) = fitting or sheets
    table = find_table(sheets[sheet], path.stem, how)
    table.decimal = None  # this matters only for numbers that were typed as text
    if len(sheets) > 1:
        table.notice.insert(0, f"read the sheet {sheet!r} (--sheet changes that)")
    return table


def _grid(sheet: CalamineSheet, book: Book) -> CellGrid:
    cells, down, across = [], [], []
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
    lines = book.rows.original(np.array(down, int)) + 1
    grid = CellGrid(np.array(cells, object), lines, book.columns.original(np.array(across, int) + left))
    return _unmerged(grid, sheet.merged_cell_ranges or book.merges.get(sheet.name, []), sheet.name)


def _tidy(value: object) -> object:
    """A dash keeps its padding, which tells an accountant's 0 from a gap."""
    if isinstance(value, str):
        return value if value.strip() == "-" else value.strip()
    return plain(value)


def _unmerged(grid: CellGrid, merges: list[Merge], name: str) -> CellGrid:
    """A cell that is merged over several rows holds for each of them that has anything else.

    Some writers overstate a merge, so a cell's own value comes first, and then the nearest above it.
    """
    if not len(grid.cells) or not merges:
        return grid
    filled = grid.filled.index.to_numpy()
    sources, lines = [np.arange(len(grid.cells))], [grid.lines]
    n_cells = len(grid.cells)
    for (top, left), (bottom, _) in sorted(merges, reverse=True):
        start, end = np.searchsorted(grid.lines, [top + 1, top + 2])
        for source in start + np.flatnonzero(grid.columns[start:end] == left):
            lines.append(filled[slice(*np.searchsorted(filled, [top + 2, bottom + 2]))])
            sources.append(np.full(len(lines[-1]), source))
            n_cells += len(lines[-1])
            check_span(n_cells, len(grid.cells), f"the sheet {name!r}")
    source, line = np.concatenate(sources), np.concatenate(lines)
    _, kept = np.unique(line * (grid.columns.max() + 1) + grid.columns[source], return_index=True)
    return CellGrid(grid.cells[source[kept]], line[kept], grid.columns[source[kept]])


def _top(grid: CellGrid) -> list[set[str]]:
    return [set(map(fold, grid.row(line).values())) for line in grid.filled.index[:_TOP]]


def _sums_up(grid: CellGrid, largest: CellGrid) -> bool:
    """As a pivot table does, it has far fewer rows, and another header."""
    header = max(_top(largest), key=len)
    return 2 * len(grid.filled) < len(largest.filled) and not any(header <= row for row in _top(grid))
