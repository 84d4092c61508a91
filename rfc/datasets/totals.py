"""Rows that sum up the others or name their columns, and so are nobody."""

from collections.abc import Mapping

import numpy as np

from rfc._util.errors import InputError
from rfc.datasets.cells.amounts import Amounts
from rfc.datasets.cells.column import TableColumn

_TOTAL = r"(.* )?(sub-?)?totals?( .*)?:?"
_EDGE, _LEAST_TERMS = 5, 10  # rows


def check_totals(columns: Mapping[str, Amounts], group_name: str | None, clusters: str | None) -> None:
    """Refuse those that are left: in any language near either end, and anywhere if they pose as a group."""
    group = None if group_name is None else columns[group_name].column
    if group is not None and clusters:
        _check_last_row(group, columns[clusters].column)
    # But "Total" is also a degree of disability.
    posing = np.zeros(0, bool) if group is None else group.keys.like(_TOTAL) & group.present
    for amounts in columns.values():
        column = amounts.column
        if not amounts.are_numbers:
            continue
        numbers = amounts.read(amounts.marks[0])
        sizes = np.abs(numbers)
        sizes[~np.isfinite(sizes)] = 0
        if group and posing.any() and np.median(sizes[posing]) > 2 * sizes[~posing].max(initial=0) > 0:
            raise InputError(f"{group.quote(posing)}; delete the rows of totals")
        at = int(sizes.argmax())
        near_an_end = min(at, len(sizes) - 1 - at) < _EDGE and np.count_nonzero(sizes) > _LEAST_TERMS
        if near_an_end and np.isclose(np.nansum(numbers), 2 * numbers[at], rtol=1e-4, atol=0):
            raise InputError(
                f"{column.where(at)} is the sum of the other rows; delete that row of totals, or if it "
                "is none, leave the column out with --drop"
            )


def _check_last_row(group: TableColumn, clusters: TableColumn) -> None:
    last = len(group.present) - 1
    if last >= 2 * _LEAST_TERMS and _is_alone(group, last) and _is_alone(clusters, last):
        raise InputError(
            f"{group.where(last)} is the last row, and alone in both its group and its cluster; delete "
            "it if it is a row of totals, and otherwise move it up"
        )


def check_second_header(columns: Mapping[str, Amounts], first: str) -> None:
    """Over columns of words, a row of short names shows only in that hardly another row shares anything with it.

    The `first` column is the protected one, if the table has any.
    """
    group = columns[first].column
    n_rows = len(group.present)
    if n_rows <= 2 * _LEAST_TERMS or not _is_alone(group, 0):
        return
    unusual = usual = 0
    for amounts in columns.values():
        column = amounts.column
        if not column.present[0]:
            continue
        if amounts.are_numbers or not _is_alone(column, 0):
            usual += 1
        elif _LEAST_TERMS * np.count_nonzero(column.distinct.counts == 1) <= n_rows:
            unusual += 1
    if unusual > max(1, 2 * usual):
        raise InputError(
            f"{group.quote(group.present)}, and no other row is anything like that one; delete it if it is a second "
            "header, and otherwise move it down"
        )


def _is_alone(column: TableColumn, row: int) -> bool:
    values = column.distinct
    return bool(column.present[row] and values.counts[values.codes[row]] == 1)
