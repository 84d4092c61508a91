"""Rows that sum up the others or name their columns, and so are nobody."""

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
        sizes = np.where(np.isfinite(numbers), np.abs(numbers), 0)
        if posing.any() and np.median(sizes[posing]) > 2 * sizes[~posing].max(initial=0) > 0:
            raise InputError(f"{group.quote(totals)}; delete the rows of totals")
        at = int(sizes.argmax())
        near_an_end = min(at, len(sizes) - 1 - at) < _EDGE and np.count_nonzero(sizes) > _LEAST_TERMS
        if near_an_end and np.isclose(np.nansum(numbers), 2 * numbers[at], rtol=1e-4, atol=0):
            raise InputError(
                f"{column.where(column.codes[at])} is the sum of the other rows; delete that row of totals, or if it "
                "is none, leave the column out with --drop"
            )


def check_second_header(columns: Mapping[str, Amounts], group_name: str) -> None:
    """Over columns of words, a row of short names shows only in that no other row shares anything with it."""
    group = columns[group_name].column
    alone, rare = [], 0
    for amounts in columns.values():
        column = amounts.column
        if len(column.codes) <= 2 * _LEAST_TERMS or (column.codes[0] >= 0 and amounts.are_numbers):
            return
        if column.codes[0] >= 0:
            alone.append(column.counts[column.codes[0]] == 1)
            rare += _LEAST_TERMS * np.count_nonzero(column.counts == 1) <= len(column.codes)
    if all(alone) and rare > 1 and group.codes[0] >= 0:
        raise InputError(
            f"{group.quote(np.arange(len(group.counts)) == group.codes[0])}, and no other row has any value of that "
            "row; delete it if it is a second header, and otherwise move it down"
        )


def _ends_alone(column: Column) -> bool:
    return np.count_nonzero(column.codes == column.codes[-1]) == 1
