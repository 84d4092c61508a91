"""Rows that sum up the others, and so are nobody."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rfc.datasets.table import fold
from rfc.datasets.text import Text, as_pandas, matches
from rfc.datasets.values import Columns
from rfc.errors import InputError

_TOTAL = r"(.* )?(sub-?)?totals?( .*)?:?"
_SUMMARY = re.compile(rf"{_TOTAL}|(sum|average|avg|mean|median|all|overall):?")
_EDGE, _LEAST_TERMS = 5, 10  # rows


def is_summary(grid: Sequence[Text], row: Sequence[str], at: int) -> bool:
    """Whether that row of text has a word such as "Total" that no row well above it has in the same column.

    Any other such word could be somebody's name or rating, so it must come first, in a row that is unlike the rest.
    """
    cells = [(column, fold(cell)) for column, cell in enumerate(row) if cell]
    for place, (column, cell) in enumerate(cells):
        plain = cell.removesuffix(":") in ("total", "totals", "grand total")
        if not (plain or (not place and _SUMMARY.fullmatch(cell))):
            continue
        above = pd.DataFrame(dict(enumerate(as_pandas(each[: max(at - _EDGE, at // 2)]) for each in grid)))
        if not (above[column].str.lower() == cell).any():
            shorter = plain or len(cells) < (above[:1] != "").sum(axis=None)
            return shorter or _is_unlike(above, pd.Series(row).drop(column), column)
    return False


def _is_unlike(above: pd.DataFrame, row: pd.Series, first: object) -> bool:
    """It has a new value among a few categories, or a number far above all others."""
    return 2 * above[first].nunique() <= len(above) or any(
        pd.to_numeric(cell, errors="coerce") > 2 * pd.to_numeric(above[column], errors="coerce").abs().max()
        or (2 * above[column].nunique() <= len(above) and cell.isalpha() and not (above[column] == cell).any())
        for column, cell in row.items()
    )


def check_totals(columns: Columns, names: Iterable[str], groups: Sequence[str], clusters: str | None) -> None:
    """Refuse those that are left: in any language near either end, and anywhere if they pose as a group."""
    ends = [columns[groups[0]], columns[clusters]] if clusters else []
    if ends and len(ends[0].codes) > 2 * _LEAST_TERMS and all((e.codes == e.codes[-1]).sum() == 1 for e in ends):
        raise InputError(
            f"{ends[0].where(ends[0].codes[-1])} is the last row, and alone in both its group and its cluster; delete "
            "it if it is a row of totals, and otherwise move it up"
        )
    group = columns[groups[0]]
    posing = np.r_[matches(group.keys, _TOTAL), False][group.codes]  # but "Total" is also a degree of disability
    for column in (columns[name] for name in names):
        if (numbers := column.numbers(columns.decimal or ".", strict=False)) is None:
            continue
        sizes = np.abs(numbers)
        sizes[~np.isfinite(sizes)] = 0
        if posing.any() and np.median(sizes[posing]) > 2 * sizes[~posing].max(initial=0) > 0:
            value = group.codes[posing.argmax()]
            raise InputError(f"{group.where(value)} holds {group.values[value]!r}; delete the rows of totals")
        at = int(sizes.argmax())
        near_an_end = min(at, len(sizes) - 1 - at) < _EDGE and np.count_nonzero(sizes) > _LEAST_TERMS
        if near_an_end and np.isclose(np.nansum(numbers), 2 * numbers[at], rtol=1e-4, atol=0):
            raise InputError(
                f"{column.where(column.codes[at])} is the sum of the other rows; delete that row of totals, or if it "
                "is none, leave the column out with --drop"
            )
