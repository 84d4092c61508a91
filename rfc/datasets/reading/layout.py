"""Finding the table in a grid: past titles and blank lines, with or without a header, and without its notes."""

import numpy as np

from rfc._util.errors import InputError
from rfc._util.limits import CELLS, EMPTY_CELLS
from rfc.datasets.reading.grid import CellGrid, Row
from rfc.datasets.reading.people import Sample
from rfc.datasets.table import RawTable, fold, unique_names
from rfc.spec import DataSpec

_SAMPLE_ROWS, _SAMPLE_CELLS = 1_000, 10_000
_MOST_QUESTIONS, _EDGE, _LONGEST_NOTE = 3, 5, 200  # rows


def find_table(grid: CellGrid, name: str, how: DataSpec) -> RawTable:
    rows = np.flatnonzero(grid.filled)
    if not len(rows):
        raise InputError(f"{name} is empty")
    first, has_header = _start(grid, rows, name, how)
    notice = []
    if rows[0] < first:
        notice.append(f"skipped {np.count_nonzero(rows < first)} line(s) above the table")
    rows, header = rows[rows >= first], Row()
    if has_header:
        header, rows = _under_the_header(grid, first, rows[1:], how, notice)
    if not len(rows):
        raise InputError(f"{name} has a header but no rows")
    end = _end(grid, rows, len(header) if header else grid.filled[first], _group_columns(header, how))
    if end < len(rows):
        notice.append(f"skipped {len(rows) - end} line(s) of totals or notes, from line {grid.lines[rows[end]]}")
    rows = rows[:end]
    blank = np.count_nonzero(grid.filled[rows[0] : rows[-1]] == 0)
    if blank:
        notice.append(f"skipped {blank:,} blank line(s)")

    places, lines = grid.places[rows], grid.lines[rows]
    in_use = np.zeros(places.shape[1], bool)
    in_use[places.indices] = True
    used = np.flatnonzero(in_use)
    if not has_header:
        notice.append("no header, so the columns are named 1, 2, ... (--header LINE changes that)")
    elif used[-1] > max(header):  # a row's values have shifted
        line = lines[places[:, max(header) + 1 :].nonzero()[0][0]]
        raise InputError(
            f"line {line} of {name} has more cells than the header on line {grid.lines[first]} has names; "
            "quote the values that hold the delimiter, name the column, or use --delimiter or --header"
        )
    columns = np.union1d(used, list(header)) if has_header else np.arange(used[-1] + 1)
    check_span(len(rows) * len(columns), places.nnz, name)
    names = unique_names(header.get(column, "") for column in range(columns[-1] + 1))
    if len(columns) < places.shape[1]:
        places = places[:, columns]
    frame = grid.frame(places).set_axis(lines).set_axis([names[column] for column in columns], axis=1)
    index = frame.columns[0] if has_header and columns[0] not in header else None
    return RawTable(name, frame, "line", notice=notice, index=index)


def check_span(n_cells: int, n_filled: int, what: str) -> None:
    """A table takes room for its empty cells too."""
    if n_cells > 100 * n_filled:
        EMPTY_CELLS.check(n_cells - n_filled, what)
    CELLS.check(n_cells, what)


def _some(grid: CellGrid, rows: np.ndarray) -> list[Row]:
    """Enough of these rows to know their columns by."""
    most = min(len(rows), _SAMPLE_ROWS, max(30, _SAMPLE_CELLS // grid.filled.max()))
    return grid.rows(np.random.default_rng(0).choice(rows, most, replace=False))


def _start(grid: CellGrid, rows: np.ndarray, name: str, how: DataSpec) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    if isinstance(how.header, int):
        said = rows[grid.lines[rows] == how.header]
        if not len(said):
            raise InputError(f"line {how.header} of {name} is empty or absent, so it cannot be the header")
        return said[0], True
    filled = grid.filled
    wide = rows[filled[rows] > min(filled.max() - 1, 1)]  # a lone cell above rows of data is a title or a comment
    if how.header is None:
        wanted = {fold(column) for column in how.named if not column.isdigit()}
        top = wide[filled[wide] > np.median(filled[rows[:_SAMPLE_ROWS]]) / 2]
        for at in top[:50] if wanted else []:
            if wanted <= set(map(fold, grid.row(at).values())):  # the user's own words settle it
                return at, True
        line, first = grid.lines[top[0]], grid.row(top[0])
        is_header = Sample(row for row in _some(grid, top[1:]) if row != first).is_header(first)
        if is_header is None:
            raise InputError(f"line {line} of {name} could be a header or data; say --header {line} or --header none")
        if is_header:
            return top[0], True
    sample = Sample(_some(grid, wide))
    lone = rows[rows < wide[0]][-_EDGE:]
    return next((at for at in lone if sample.tally(grid.row(at)).known), wide[0]), False


def _under_the_header(
    grid: CellGrid, first: int, rows: np.ndarray, how: DataSpec, notice: list[str]
) -> tuple[Row, np.ndarray]:
    """The columns' names, and the rows that do not repeat the header or describe its columns."""
    header, repeats = grid.row(first), grid.repeats(first)
    rows = rows[~np.isin(rows, repeats)]
    top = rows[: min(_MOST_QUESTIONS, len(rows) // 2)]
    questions = []
    tops = np.searchsorted(rows, [first, *repeats])[:, None] + np.arange(len(top))  # exports may have been joined
    below = Sample(_some(grid, np.delete(rows, tops[tops < len(rows)])), how.missing)
    for at in top:
        if not below.is_questions(grid.row(at)):
            break
        questions += [at, *grid.repeats(at)]
        header = grid.row(at) | header  # the boxes of one question have their names here
    if repeats:
        notice.append(f"skipped {len(repeats):,} repeat(s) of the header")
    if questions:
        line = grid.lines[rows[0]]
        notice.append(f"skipped {len(questions)} line(s) of questions or units under the header, from line {line}")
    return header, rows[~np.isin(rows, questions)]


def _group_columns(header: Row, how: DataSpec) -> set[int]:
    wanted = {fold(part) for group in [*how.group, *(how.cut or ())] for part in [str(group), *str(group).split(",")]}
    numbered = {int(name) - 1 for name in wanted if name.isdecimal()}
    return numbered | {column for column, name in header.items() if fold(name) in wanted}


def _end(grid: CellGrid, rows: np.ndarray, width: int, groups: set[int]) -> int:
    """How many rows come before the totals and notes. A row below the first of those may look like anything else."""
    end = len(rows)
    above = rows[: max(end - _EDGE, end // 2, 1)]
    sample = Sample(_some(grid, above[grid.filled[above] > width / 2]) or _some(grid, above))
    for at in range(end - 1, max(end - _LONGEST_NOTE, 0), -1):
        row = grid.row(rows[at])
        apart = not grid.filled[rows[at] - 1] or rows[at] in grid.bare
        goes_on = at + 1 < end and len(row) == 1 and grid.row(rows[at + 1]) != row  # the row below fits nothing
        if sample.is_summary(row, width) or sample.is_note(row, width, groups, apart or goes_on):
            end = at
        elif sample.tally(row).fitting:
            break
    return end
