"""The least balance that clusters can truly have, when some reported groups are false and some rows gave none."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rfc.checks import Categories
from rfc.checks.merging import guarded
from rfc.metrics.counts import count_table

Ratios = list[tuple[np.ndarray, np.ndarray]]  # numerators and denominators, for each cluster and group


class Cells(NamedTuple):
    """One attribute's rows in each cluster and group, and the clusters' sizes, which count rows with no group too."""

    held: np.ndarray
    sizes: np.ndarray

    @property
    def gaps(self) -> np.ndarray:
        return self.sizes - self.held.sum(axis=1)

    def thinnest(self) -> tuple[np.ndarray, np.ndarray]:
        """A cell's count and its group's, if the rows with no group belong to it just where they are outside."""
        return self.held, self.held.sum(axis=0) + (self.gaps.sum() - self.gaps)[:, None]

    def thickest(self) -> tuple[np.ndarray, np.ndarray]:
        """The same, if they belong to it just where they are inside the cluster."""
        return self.held + self.gaps[:, None], self.held.sum(axis=0) + self.gaps[:, None]


def cells_of(labels: np.ndarray, groups: Categories, rows: np.ndarray | slice = slice(None)) -> list[Cells]:
    """For each attribute with two groups or more among these rows. The labels are codes from 0."""
    table = count_table(labels[rows], groups.codes[rows], len(groups.names))
    tables = [table @ each.members for each in groups.each]
    tables = [held[:, held.any(axis=0)] for held in tables]
    return [Cells(held, table.sum(axis=1)) for held in tables if held.shape[1] > 1]


def _without_the_liars(cells: Cells, m: int) -> Ratios:
    """For each cell one of four removals is the worst.

    A cell's ratio is r = n N / (s g). Taking a row from outside its cluster and group lowers r, and taking one from
    the rest of either raises it, so all the liars are used. In the cell's own count r has one peak, and in a split
    between the cluster and the group one trough. So they all come from one place: the cell or the outside to lower r,
    the rest of the cluster or the rest of the group to raise it.
    """
    s, left = cells.sizes[:, None], cells.sizes.sum() - m
    n, g = cells.thinnest()
    lowest = [((n - m) * left, (s - m) * (g - m)), (n * left, s * g)]
    n, g = cells.thickest()
    return [*lowest, ((s - m) * g, n * left), (s * (g - m), n * left)]


def _with_the_liars(cells: Cells, m: int) -> Ratios:
    """The liars stay in their clusters, and count with whichever groups are truly theirs.

    A cell's ratio falls when its own rows belong elsewhere, and when rows outside its cluster belong to its group. It
    rises in the two opposite ways. It is a ratio of linear functions of those two numbers, so the worst split of the
    liars has them all of one kind.
    """
    s, total = cells.sizes[:, None], cells.sizes.sum()
    n, g = cells.thinnest()
    lowest = [((n - m) * total, s * (g - m)), (n * total, s * (g + m))]
    n, g = cells.thickest()
    return [*lowest, (s * (g + m), (n + m) * total), (s * (g - m), n * total)]


# By who is scored. They apply where every cell holds more rows than there are liars.
WORST_RATIOS: dict[str, Callable[[Cells, int], Ratios]] = {"others": _without_the_liars, "everyone": _with_the_liars}


def least_in(cells: Cells, liars: int, scored: str = "everyone") -> float:
    if len(cells.sizes) == 1:
        return 1.0
    if liars >= cells.held.min():
        return 0.0
    return float(min((above / below).min() for above, below in WORST_RATIOS[scored](cells, liars)))


def least_balance(labels: np.ndarray, groups: Categories, liars: int, scored: str = "everyone") -> float:
    """Exact, unless the truth could change which groups are merged. It is then a lower bound."""
    return min(least_in(cells, liars, scored) for cells in cells_of(labels, guarded(groups, liars)))


def most_liars(labels: np.ndarray, groups: Categories, floor: float, scored: str) -> int | None:
    """`floor` is above 0. None if the balance could be below it with no liar."""
    counts = range(len(labels))
    survived = bisect_left(counts, True, key=lambda liars: least_balance(labels, groups, liars, scored) < floor)
    return survived - 1 if survived else None
