"""The least balance that a count table can be left with when some of its rows' groups are false."""

from bisect import bisect_left

import numpy as np


def least_balance(table: np.ndarray, liars: int) -> float:
    """Exact, because for each cell one of four removals is the worst.

    A cell's ratio is r = n[c,g] N / (n[c,:] n[:,g]). Taking a row from outside its cluster and group lowers r, and
    taking one from the rest of either raises it, so all the liars are used. In the cell's own count r has one peak,
    and in a split between the cluster and the group one trough. So they all come from one place: the cell or the
    outside to lower r, the rest of the cluster or the rest of the group to raise it.
    """
    if len(table) == 1:
        return 1.0
    if liars >= table.min():
        return 0.0
    cells = table.astype(float)
    clusters, groups, left = cells.sum(axis=1, keepdims=True), cells.sum(axis=0), cells.sum() - liars
    removals = [
        (cells - liars) * left / ((clusters - liars) * (groups - liars)),
        cells * left / (clusters * groups),
        (clusters - liars) * groups / (cells * left),
        clusters * (groups - liars) / (cells * left),
    ]
    return float(np.min(removals))


def least_true_balance(table: np.ndarray, liars: int) -> float:
    """The liars stay in their clusters, and count with whichever groups are truly theirs.

    A cell's ratio falls when its own rows belong elsewhere, and when rows outside its cluster belong to its group. It
    rises in the two opposite ways. It is a ratio of linear functions of those two numbers, so the worst split of the
    liars has them all of one kind.
    """
    if len(table) == 1:
        return 1.0
    if liars >= table.min():
        return 0.0
    cells = table.astype(float)
    scale, groups = cells.sum() / cells.sum(axis=1, keepdims=True), cells.sum(axis=0)
    # No cell can be emptied, so each kind has more rows than there are liars.
    lowest = np.minimum((cells - liars) / (groups - liars), cells / (groups + liars)) * scale
    highest = np.maximum((cells + liars) / (groups + liars), cells / (groups - liars)) * scale
    return float(min(lowest.min(), 1 / highest.max()))


LEAST = {"others": least_balance, "everyone": least_true_balance}


def most_liars(table: np.ndarray, floor: float, scored: str = "others") -> int | None:
    """`floor` is above 0. None if the table is below it as it stands."""
    survived = bisect_left(range(int(table.sum())), True, key=lambda liars: LEAST[scored](table, liars) < floor)
    return survived - 1 if survived else None
