"""Rows that sum up the others, and so are nobody."""

from collections.abc import Mapping

import numpy as np

from rfc._util.errors import InputError
from rfc.datasets.cells.amounts import Amounts
from rfc.datasets.cells.column import Column
from rfc.datasets.cells.text import matches

_TOTAL = r"(.* )?(sub-?)?totals?( .*)?:?"
_EDGE, _LEAST_TERMS = 5, 10  # rows


def check_totals(columns: Mapping[str, Amounts], group_name: str, clusters: str | None) -> None:
    """Refuse those that are left: in any language near either end, and anywhere if they pose as a group."""
    group = columns[group_name].column
    ends_alone = clusters and _ends_alone(group) and _ends_alone(columns[clusters].column)
    if ends_alone and len(group.codes) > 2 * _LEAST_TERMS:
        raise InputError(
            f"{group.where(group.codes[-1])} is the last row, and alone in both its group and its cluster; delete "
            "it if it is a row of totals, and otherwise move it up"
        )
    totals = matches(group.keys, _TOTAL)  # but "Total" is also a degree of disability
    posing = np.append(totals, False)[group.codes]
    for amounts in columns.values():
        column = amounts.column
        if not amounts.are_numbers:
            continue
        numbers = amounts.read(amounts.marks[0])
        sizes = np.nan_to_num(np.abs(numbers), posinf=0)
        if posing.any() and np.median(sizes[posing]) > 2 * sizes[~posing].max(initial=0) > 0:
            raise InputError(f"{group.quote(totals)}; delete the rows of totals")
        at = int(sizes.argmax())
        near_an_end = min(at, len(sizes) - 1 - at) < _EDGE and np.count_nonzero(sizes) > _LEAST_TERMS
        if near_an_end and np.isclose(np.nansum(numbers), 2 * numbers[at], rtol=1e-4, atol=0):
            raise InputError(
                f"{column.where(column.codes[at])} is the sum of the other rows; delete that row of totals, or if it "
                "is none, leave the column out with --drop"
            )


def _ends_alone(column: Column) -> bool:
    return np.count_nonzero(column.codes == column.codes[-1]) == 1
