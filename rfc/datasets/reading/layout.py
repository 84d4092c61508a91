"""Finding the table in a grid of text: past titles and blank rows, with or without a header."""

import re

import numpy as np
import pandas as pd

from rfc.datasets.kinds import DATE
from rfc.datasets.table import RawTable, fold, unique_names
from rfc.datasets.totals import is_summary
from rfc.datasets.values import MISSING
from rfc.errors import InputError
from rfc.spec import DataSpec

_SAMPLE_ROWS, _SAMPLE_CELLS = 2_000, 50_000
_FIGURE = re.compile(rf"[^\w]*\d[\d\s.,']*(?:e[+-]?\d+)?[^\w]*|{DATE}")


def find_table(grid: pd.DataFrame, name: str, how: DataSpec) -> RawTable:
    """`grid` has one row per line of the file, and empty text in its empty cells."""
    grid = grid.fillna("").apply(_trimmed).set_axis(range(1, len(grid) + 1))
    filled = (grid != "").sum(axis=1)
    if not filled.any():
        raise InputError(f"{name} is empty")
    blank = filled.index[filled == 0]
    grid, filled = grid.drop(blank), filled.drop(blank)
    first, has_header = _start(grid, filled, name, how)
    notice = [f"skipped {above} line(s) above the table"] if (above := int((grid.index < first).sum())) else []
    body = grid.loc[first + has_header :]
    if has_header:
        header = grid.loc[first]
        suspects = body[body[header.ne("").idxmax()] == header[header != ""].iloc[0]]
        if len(repeats := suspects.index[(suspects == header).all(axis=1)]):
            body = body.drop(repeats)
            notice.append(f"skipped {len(repeats):,} repeat(s) of the header")
    end = len(body)
    while end > 1 and (is_summary(body, end - 1) or _is_remark(body.iloc[end - 1], filled[first])):
        end -= 1
    if end < len(body):
        notice.append(f"skipped {len(body) - end} line(s) of totals or notes, from line {body.index[end]}")
        body = body.iloc[:end]
    if body.empty:
        raise InputError(f"{name} has a header but no rows")
    if gaps := int(((blank > body.index[0]) & (blank < body.index[-1])).sum()):
        notice.append(f"skipped {gaps:,} blank line(s)")

    used = (body != "").any()
    if has_header:
        _check_overflow(body, header, name)
        used |= header != ""
    else:
        used[: np.flatnonzero(used)[-1]] = True  # an empty column keeps its number
        notice.append("no header, so the columns are named 1, 2, ... (--header LINE changes that)")
    names = pd.Series(unique_names(header if has_header else [""] * grid.shape[1]), grid.columns)
    frame = body.loc[:, used].set_axis(names[used].tolist(), axis=1)
    index = frame.columns[0] if has_header and not header[used.idxmax()] else None
    return RawTable(name, frame, "line", notice=notice, index=index)


def _trimmed(cells: pd.Series) -> pd.Series:
    """A dash keeps its padding, which tells an accountant's 0 from a gap."""
    trimmed = cells.str.strip()
    return trimmed.mask(dashes, cells) if (dashes := trimmed.array == "-").any() else trimmed


def _start(grid: pd.DataFrame, filled: pd.Series, name: str, how: DataSpec) -> tuple[int, bool]:
    """The table's first line, and whether that is a header."""
    if isinstance(how.header, int):
        if how.header not in grid.index:
            raise InputError(f"line {how.header} of {name} is empty or absent, so it cannot be the header")
        return how.header, True
    if how.header is None:
        wanted = {fold(column) for column in how.named if not column.isdigit()}
        wide = filled > max(filled[:_SAMPLE_ROWS].median() / 2, min(filled.max() - 1, 1))
        top = grid[wide][:_SAMPLE_ROWS]
        for line, cells in zip(top.index, top[:50].to_numpy(), strict=False):
            if wanted and wanted <= set(map(fold, cells)):  # the user's own words settle it
                return line, True
        if _is_header(top[: max(50, _SAMPLE_CELLS // top.shape[1])].map(fold), name):
            return top.index[0], True
    # A lone cell above rows of data is a title or a comment.
    return (filled > min(filled.max() - 1, 1)).idxmax(), False


def _is_header(top: pd.DataFrame, name: str) -> bool:
    """Does the first row differ in kind from those below it?"""
    first = top.iloc[0]
    below = top[(top != first).any(axis=1)]
    words = figures = unseen = recurs = 0
    for column, cell in first[~first.isin(MISSING)].items():
        values = below[column][~below[column].isin(MISSING)]
        if len(values) and np.mean([bool(_FIGURE.fullmatch(value)) for value in values]) > 0.8:
            figures += bool(_FIGURE.fullmatch(cell))
            words += not _FIGURE.fullmatch(cell)
        elif (values == cell).any():
            recurs += 1
        elif 2 * values.nunique() <= len(values):
            unseen += 1
    if words:  # columns may be named by years, and a first row of data may have one bad cell
        return not recurs or words + unseen > figures + recurs
    numbered = [cell for cell in first if cell]  # pandas names unnamed columns 0, 1, 2 and so on
    counts_up = len(numbered) > 2 and numbered == list(map(str, range(len(numbered))))
    if counts_up or (figures and unseen and not recurs):
        raise InputError(
            f"line {top.index[0]} of {name} could be a header or data; say --header {top.index[0]} or --header none"
        )
    return not (figures or recurs)


def _is_remark(row: pd.Series, width: int) -> bool:
    """A lone remark below a table that is wide enough to tell it from a row with gaps."""
    cells = [fold(cell) for cell in row if cell]
    return len(cells) == 1 and width > 2 and not _FIGURE.fullmatch(cells[0])


def _check_overflow(body: pd.DataFrame, header: pd.Series, name: str) -> None:
    """Cells to the right of the header mean that a row's values have shifted."""
    beyond = (body.iloc[:, np.flatnonzero(header != "")[-1] + 1 :] != "").any(axis=1)
    if beyond.any():
        raise InputError(
            f"line {beyond.idxmax()} of {name} has more cells than the header on line {header.name} has names; "
            "quote the values that hold the delimiter, name the column, or use --delimiter or --header"
        )
