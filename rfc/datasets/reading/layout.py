"""Finding the table in a grid of text: past titles and blank rows, with or without a header."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rfc.datasets.kinds import DATE
from rfc.datasets.table import RawTable, fold, unique_names
from rfc.datasets.text import Text, as_numpy, as_pandas, lengths, may_have_spaces
from rfc.datasets.totals import is_summary
from rfc.datasets.values import MISSING
from rfc.errors import InputError
from rfc.spec import DataSpec

_SAMPLE_ROWS, _SAMPLE_CELLS = 2_000, 50_000
_DASH = pa.scalar("-", pa.large_string())
_FIGURE = re.compile(rf"[^\w]*\d[\d\s.,']*(?:e[+-]?\d+)?[^\w]*|{DATE}")


def find_table(grid: list[Text], name: str, how: DataSpec) -> RawTable:
    """`grid` is columns of text, with one row per line of the file, and empty text in their empty cells."""
    grid = list(map(_trimmed, grid))
    stated = np.array([lengths(cells) > 0 for cells in grid], ndmin=2)  # by column, then row
    filled = stated.sum(axis=0)
    if not filled.any():
        raise InputError(f"{name} is empty")
    blank, rows = np.flatnonzero(filled == 0), np.flatnonzero(filled)
    first, has_header = _start(grid, rows, filled[rows], name, how)
    notice = [f"skipped {above} line(s) above the table"] if (above := np.count_nonzero(rows < first)) else []
    rows = rows[above + has_header :]
    header = _row(grid, first) if has_header else [""] * len(grid)
    if has_header and len(repeats := _repeats(grid, first)):
        rows = np.setdiff1d(rows, repeats, assume_unique=True)
        notice.append(f"skipped {len(repeats):,} repeat(s) of the header")
    if not len(rows):
        raise InputError(f"{name} has a header but no rows")
    grid, end = _at(grid, rows), len(rows)
    while end > 1 and (is_summary(grid, last := _row(grid, end - 1), end - 1) or _is_remark(last, filled[first])):
        end -= 1
    if end < len(rows):
        notice.append(f"skipped {len(rows) - end} line(s) of totals or notes, from line {rows[end] + 1}")
        rows = rows[:end]
    if gaps := int(((blank > rows[0]) & (blank < rows[-1])).sum()):
        notice.append(f"skipped {gaps:,} blank line(s)")

    in_body = np.zeros(len(filled), bool)
    in_body[rows] = True
    named, stated = stated[:, first], stated & in_body
    used = stated.any(axis=1)
    if has_header:
        _check_overflow(stated[np.flatnonzero(named)[-1] + 1 :].any(axis=0), first, name)
        used |= named
    else:
        used[: np.flatnonzero(used)[-1]] = True  # an empty column keeps its number
        notice.append("no header, so the columns are named 1, 2, ... (--header LINE changes that)")
    names = unique_names(header)
    frame = pd.DataFrame({at: as_pandas(grid[at][:end]) for at in np.flatnonzero(used)}, rows + 1, copy=False)
    frame.columns = [names[at] for at in frame.columns]
    index = frame.columns[0] if has_header and not header[used.argmax()] else None
    return RawTable(name, frame, "line", notice=notice, index=index)


def _trimmed(cells: Text) -> Text:
    """A dash keeps its padding, which tells an accountant's 0 from a gap."""
    trimmed = pc.utf8_trim_whitespace(cells) if may_have_spaces(cells) else cells
    if trimmed is cells or trimmed.equals(cells):
        return cells
    return pc.if_else(pc.equal(trimmed, _DASH), cells, trimmed)


def _row(grid: list[Text], at: int) -> list[str]:
    return [cells[at].as_py() for cells in grid]


def _at(grid: list[Text], rows: np.ndarray) -> list[Text]:
    """Those rows, which ascend. Without a break between them, nothing is copied."""
    if rows[-1] - rows[0] + 1 == len(rows):
        return [cells.slice(rows[0], len(rows)) for cells in grid]
    wanted = np.zeros(len(grid[0]), bool)
    wanted[rows] = True
    mask = pa.array(wanted)
    return [cells.filter(mask) for cells in grid]


def _repeats(grid: list[Text], row: int) -> np.ndarray:
    """The later rows that equal this one."""
    same = np.arange(len(grid[0])) > row
    for cells in grid:
        if same.any():
            same &= as_numpy(pc.equal(cells, cells[row]))
    return np.flatnonzero(same)


def _start(grid: list[Text], rows: np.ndarray, filled: np.ndarray, name: str, how: DataSpec) -> tuple[int, bool]:
    """The table's first row, and whether that is a header. `rows` are not blank, and have `filled` cells."""
    if isinstance(how.header, int):
        if how.header - 1 not in rows:
            raise InputError(f"line {how.header} of {name} is empty or absent, so it cannot be the header")
        return how.header - 1, True
    lone = min(filled.max() - 1, 1)
    if how.header is None:
        wanted = {fold(column) for column in how.named if not column.isdigit()}
        top = rows[filled > max(np.median(filled[:_SAMPLE_ROWS]) / 2, lone)][:_SAMPLE_ROWS].tolist()
        for row in top[:50] if wanted else []:
            if wanted <= set(map(fold, _row(grid, row))):  # the user's own words settle it
                return row, True
        sample = _at(grid, np.array(top[: max(50, _SAMPLE_CELLS // len(grid))]))
        if _is_header(np.array([list(map(fold, cells.to_pylist())) for cells in sample], object).T, top[0] + 1, name):
            return top[0], True
    # A lone cell above rows of data is a title or a comment.
    return int(rows[(filled > lone).argmax()]), False


def _is_header(top: np.ndarray, line: int, name: str) -> bool:
    """Does the first row differ in kind from those below it?"""
    first = top[0]
    words = figures = unseen = recurs = 0
    for cell, below in zip(first, top[(top != first).any(axis=1)].T, strict=True):
        if cell in MISSING:
            continue
        values = [value for value in below if value not in MISSING]
        if values and np.mean([bool(_FIGURE.fullmatch(value)) for value in values]) > 0.8:
            figures += bool(_FIGURE.fullmatch(cell))
            words += not _FIGURE.fullmatch(cell)
        elif cell in values:
            recurs += 1
        elif 2 * len(set(values)) <= len(values):
            unseen += 1
    if words:  # columns may be named by years, and a first row of data may have one bad cell
        return not recurs or words + unseen > figures + recurs
    numbered = [cell for cell in first if cell]  # pandas names unnamed columns 0, 1, 2 and so on
    counts_up = len(numbered) > 2 and numbered == list(map(str, range(len(numbered))))
    if counts_up or (figures and unseen and not recurs):
        raise InputError(f"line {line} of {name} could be a header or data; say --header {line} or --header none")
    return not (figures or recurs)


def _is_remark(row: list[str], width: int) -> bool:
    """A lone remark below a table that is wide enough to tell it from a row with gaps."""
    cells = [fold(cell) for cell in row if cell]
    return len(cells) == 1 and width > 2 and not _FIGURE.fullmatch(cells[0])


def _check_overflow(beyond: np.ndarray, header: int, name: str) -> None:
    """Cells to the right of the header mean that a row's values have shifted."""
    if beyond.any():
        raise InputError(
            f"line {beyond.argmax() + 1} of {name} has more cells than the header on line {header + 1} has names; "
            "quote the values that hold the delimiter, name the column, or use --delimiter or --header"
        )
