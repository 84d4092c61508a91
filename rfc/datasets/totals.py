"""Rows that sum up the others, and so are nobody."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rfc.datasets.table import fold
from rfc.datasets.values import Columns
from rfc.errors import InputError

_TOTAL = r"(.* )?(sub-?)?totals?( .*)?:?"
_SUMMARY = re.compile(rf"{_TOTAL}|(sum|average|avg|mean|median|all|overall):?")
_EDGE, _LEAST_TERMS = 5, 10  # rows


def is_summary(table: pd.DataFrame, at: int) -> bool:
    """Whether that row of text has a word such as "Total" that no row well above it has in the same column."""
    above = table[: max(at - _EDGE, at // 2)]
    cells = [(column, fold(cell)) for column, cell in table.iloc[at].items() if cell]
    # Only the first cell may say more than that word: elsewhere it could be a remark, or somebody's rating.
    named = [(column, cell) for column, cell in cells[1:] if cell in ("total", "grand total")]
    first = [(column, cell) for column, cell in cells[:1] if _SUMMARY.fullmatch(cell) and len(cell.split()) < 4]
    return any(not (above[column].str.lower() == cell).any() for column, cell in [*first, *named])


def check_totals(columns: Columns, names: Iterable[str], groups: Sequence[str], clusters: str | None) -> None:
    """Refuse those that are left: in any language near either end, and anywhere if they pose as a group."""
    for column in (columns[name] for name in groups):
        if (found := np.flatnonzero(column.keys.str.fullmatch(_TOTAL))).size and (column.codes == found[0]).any():
            raise InputError(f"{column.where(found[0])} holds {column.values[found[0]]!r}; delete the rows of totals")
    ends = [columns[name] for name in (groups[0], clusters) if name and clusters]
    if (
        ends
        and len(ends[0].codes) > 2 * _LEAST_TERMS
        and all((each.codes == each.codes[-1]).sum() == 1 for each in ends)
    ):
        raise InputError(
            f"{ends[0].where(ends[0].codes[-1])} is the last row, and alone in both its group and its cluster; delete "
            "it if it is a row of totals, and otherwise move it up"
        )
    for column in (columns[name] for name in names):
        numbers = column.numbers(columns.decimal or ".", strict=False)
        if (
            numbers is None
            or np.count_nonzero(sizes := np.abs(np.nan_to_num(numbers, posinf=0, neginf=0))) <= _LEAST_TERMS
        ):
            continue
        at = int(sizes.argmax())
        if min(at, len(sizes) - 1 - at) < _EDGE and np.isclose(np.nansum(numbers), 2 * numbers[at], rtol=1e-4, atol=0):
            raise InputError(
                f"{column.where(column.codes[at])} is the sum of the other rows; delete that row of totals, or if it "
                "is none, leave the column out with --drop"
            )
