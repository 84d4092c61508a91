"""Finding the table in a grid: past titles and blank lines, with or without a header, and without its notes."""

import numpy as np

from rfc.datasets.reading.grid import CellGrid, Row
from rfc.datasets.reading.people import Sample
from rfc.datasets.table import RawTable, fold, unique_names
from rfc.errors import InputError
from rfc.limits import CELLS, EMPTY_CELLS
from rfc.spec import DataSpec

_SAMPLE_ROWS, _SAMPLE_CELLS = 1_000, 20_000
_MOST_QUESTIONS, _EDGE, _LONGEST_NOTE = 3, 5, 200  # lines


def find_table(grid: CellGrid, name: str, how: DataSpec) -> RawTable:
    if not len(grid.cells):
        raise InputError(f"{name} is empty")
    first, has_header = _start(grid, name, how)
    lines = grid.filled.index.to_numpy()
    notice = []
    if lines[0] < first:
        notice.append(f"skipped {np.count_nonzero(lines < first)} line(s) above the table")
    lines, header = lines[lines >= first + has_header], Row()
    if has_header:
        header, lines = _under_the_header(grid, first, lines, how, notice)
    if not len(lines):
        raise InputError(f"{name} has a header but no rows")
    end = _end(grid, lines, len(header) or grid.filled[first], _group_columns(header, how))
    if end < len(lines):
        notice.append(f"skipped {len(lines) - end} line(s) of totals or notes, from line {lines[end]}")
    lines = lines[:end]
    gaps = grid.blank[lines[1:]].sum()
    if gaps:
        notice.append(f"skipped {gaps:,} blank line(s)")

    within = grid.within(lines)
    used = np.zeros(grid.columns.max() + 1, bool)
    used[grid.columns[within]] = True
    if has_header:
        _check_overflow(grid.lines[within & (grid.columns > max(header))], first, name)
        columns = np.union1d(np.flatnonzero(used), list(header))
    else:
        columns = np.arange(np.flatnonzero(used)[-1] + 1)  # an empty column keeps its number
        notice.append("no header, so the columns are named 1, 2, ... (--header LINE changes that)")
    check_span(len(lines) * len(columns), int(within.sum()), name)
    names = unique_names(header.get(column, "") for column in range(columns[-1] + 1))
    frame = grid.frame(lines, columns).set_axis([names[column] for column in columns], axis=1)
    index = frame.columns[0] if has_header and columns[0] not in header else None
    return RawTable(name, frame, "line", notice=notice, index=index)


def check_span(n_cells: int, n_filled: int, what: str) -> None:
    """A table takes room for its empty cells too."""
    if n_cells > 100 * n_filled:
        EMPTY_CELLS.check(n_cells - n_filled, what)
    CELLS.check(n_cells, what)


def _rows(grid: CellGrid, lines: np.ndarray) -> list[Row]:
    """Enough of these lines to know their columns by."""
    most = min(_SAMPLE_ROWS, max(30, _SAMPLE_CELLS // grid.filled.max()))
    return [grid.row(line) for line in np.random.default_rng(0).permutation(lines.copy())[:most]]


def _start(grid: CellGrid, name: str, how: DataSpec) -> tuple[int, bool]:
    """The table's first line, and whether that is a header."""
    filled = grid.filled
    if isinstance(how.header, int):
        if how.header not in filled:
            raise InputError(f"line {how.header} of {name} is empty or absent, so it cannot be the header")
        return how.header, True
    wide = filled.index[filled > min(filled.max() - 1, 1)]  # a lone cell above rows of data is a title or a comment
    if how.header is None:
        wanted = {fold(column) for column in how.named if not column.isdigit()}
        top = wide[filled[wide] > filled.iloc[:_SAMPLE_ROWS].median() / 2].to_numpy()
        for line in top[:50] if wanted else []:
            if wanted <= set(map(fold, grid.row(line).values())):  # the user's own words settle it
                return int(line), True
        line, first = int(top[0]), grid.row(top[0])
        is_header = Sample(row for row in _rows(grid, top[1:]) if row != first).is_header(first)
        if is_header is None:
            raise InputError(f"line {line} of {name} could be a header or data; say --header {line} or --header none")
        if is_header:
            return line, True
    sample = Sample(_rows(grid, wide.to_numpy()))
    lone = filled.index[filled.index < wide[0]][-_EDGE:]
    return int(next((line for line in lone if sample.recurs(grid.row(line))), wide[0])), False


def _under_the_header(
    grid: CellGrid, first: int, lines: np.ndarray, how: DataSpec, notice: list[str]
) -> tuple[Row, np.ndarray]:
    """The columns' names, and the lines that do not repeat the header or describe its columns."""
    header, repeats = grid.row(first), grid.repeats(first)
    lines = lines[~np.isin(lines, repeats)]
    top = lines[: min(_MOST_QUESTIONS, len(lines) // 2)]
    questions = []
    tops = np.searchsorted(lines, [first, *repeats])[:, None] + np.arange(len(top))  # exports may have been joined
    below = Sample(_rows(grid, np.delete(lines, tops[tops < len(lines)])), how.missing)
    for line in top:
        if not below.is_questions(grid.row(line)):
            break
        questions += [line, *grid.repeats(line)]
        header = grid.row(line) | header  # the boxes of one question have their names here
    if repeats:
        notice.append(f"skipped {len(repeats):,} repeat(s) of the header")
    if questions:
        notice.append(f"skipped {len(questions)} line(s) of questions or units under the header, from line {lines[0]}")
    return dict(sorted(header.items())), lines[~np.isin(lines, questions)]


def _group_columns(header: Row, how: DataSpec) -> set[int]:
    wanted = {fold(part) for group in [*how.group, *(how.cut or ())] for part in [str(group), *str(group).split(",")]}
    numbered = {int(name) - 1 for name in wanted if name.isdecimal()}
    return numbered | {column for column, name in header.items() if fold(name) in wanted}


def _end(grid: CellGrid, lines: np.ndarray, width: int, groups: set[int]) -> int:
    """How many lines come before the totals and notes. A line below the first of those may look like anything else."""
    end = len(lines)
    above = lines[: max(end - _EDGE, end // 2, 1)]
    sample = Sample(_rows(grid, above[grid.filled[above] > width / 2]) or _rows(grid, above))
    for at in range(end - 1, max(end - _LONGEST_NOTE, 0), -1):
        row = grid.row(lines[at])
        apart = grid.blank[lines[at]] > 0 or lines[at] in grid.bare
        goes_on = at + 1 < end and len(row) == 1 and grid.row(lines[at + 1]) != row  # the line below fits nothing
        if sample.is_summary(row, width) or sample.is_note(row, width, groups, apart or goes_on):
            end = at
        elif sample.fits(row):
            break
    return end


def _check_overflow(beyond: np.ndarray, header: int, name: str) -> None:
    """Cells to the right of the header mean that a row's values have shifted."""
    if len(beyond):
        raise InputError(
            f"line {beyond[0]} of {name} has more cells than the header on line {header} has names; "
            "quote the values that hold the delimiter, name the column, or use --delimiter or --header"
        )
