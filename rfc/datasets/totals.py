"""Rows that sum up the others, and so are nobody."""

from collections.abc import Iterable, Sequence

import numpy as np

from rfc.datasets.text import matches
from rfc.datasets.values import Columns
from rfc.errors import InputError

_TOTAL = r"(.* )?(sub-?)?totals?( .*)?:?"
_EDGE, _LEAST_TERMS = 5, 10  # rows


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
