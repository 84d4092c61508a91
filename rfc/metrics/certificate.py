"""The least balance that clusters can truly have, when some reported groups are false and some rows gave none."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rfc.checks import Categories
from rfc.checks.merging import guarded
from rfc.metrics.counts import count_table
from rfc.metrics.probable import Probable

Ratios = list[tuple[np.ndarray, np.ndarray]]  # numerators and denominators, for each cluster and group


class Cells(NamedTuple):
    """One attribute's rows in each cluster and group, and the clusters' sizes, which count rows with no group too.

    With weights, they are sums of those. For probable groups, `held` is an estimate within its `limits`.
    """

    held: np.ndarray
    sizes: np.ndarray
    limits: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def gaps(self) -> np.ndarray:
        return self.sizes - self.held.sum(axis=1)

    def thinnest(self) -> tuple[np.ndarray, np.ndarray]:
        """A cell's count and its group's, if the rows with no group belong to it just where they are outside."""
        fewest = self.limits[0] if self.limits else self.held
        return fewest, self.held.sum(axis=0) + (self.gaps.sum() - self.gaps)[:, None]

    def thickest(self) -> tuple[np.ndarray, np.ndarray]:
        """The same, if they belong to it just where they are inside the cluster."""
        most = self.limits[1] if self.limits else self.held
        return most + self.gaps[:, None], self.held.sum(axis=0) + self.gaps[:, None]


def cells_of(
    labels: np.ndarray,
    groups: Categories | Probable,
    rows: np.ndarray | slice = slice(None),
    weights: np.ndarray | None = None,
) -> list[Cells]:
    """For each attribute with two groups or more among these rows. The labels are codes from 0."""
    if isinstance(groups, Probable):
        mass = np.ones(len(labels)) if weights is None else weights
        sizes, (fewest, most) = np.bincount(labels, mass), groups.limits(labels, mass)
        occupied = sizes > 0
        return [Cells(groups.expected(labels, mass)[occupied], sizes[occupied], (fewest[occupied], most[occupied]))]
    weights = None if weights is None else weights[rows]
    table = count_table(labels[rows], groups.codes[rows], len(groups.names), weights)
    tables = [table @ each.members for each in groups.each]
    tables = [held[:, held.any(axis=0)] for held in tables]
    return [Cells(held, table.sum(axis=1)) for held in tables if held.shape[1] > 1]


def _without_the_liars(cells: Cells, m: float) -> Ratios:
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


def _with_the_liars(cells: Cells, m: float) -> Ratios:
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
WORST_RATIOS: dict[str, Callable[[Cells, float], Ratios]] = {"others": _without_the_liars, "everyone": _with_the_liars}


def _least_by_group(cells: Cells, liars: float, scored: str) -> np.ndarray:
    if len(cells.sizes) == 1:
        return np.ones(cells.held.shape[1])
    with np.errstate(divide="ignore", invalid="ignore"):  # in the cells that the liars could empty
        ratios = np.min([(above / below).min(axis=0) for above, below in WORST_RATIOS[scored](cells, liars)], axis=0)
    return np.where(liars >= cells.thinnest()[0].min(axis=0), 0, ratios)


def least_in(cells: Cells, liars: float, scored: str = "everyone") -> float:
    return float(_least_by_group(cells, liars, scored).min())


def least_balance(
    labels: np.ndarray,
    groups: Categories | Probable,
    liars: int,
    scored: str = "everyone",
    weights: np.ndarray | None = None,
) -> float:
    """Exact for plain counts. It is a lower bound with weights, and if the truth could change which groups are merged.

    With weights, the false records are taken to be as heavy as any are.
    """
    if isinstance(groups, Categories):
        groups = guarded(groups, liars)
    false = liars if weights is None else float(np.sort(weights)[::-1][:liars].sum())
    return min(least_in(cells, false, scored) for cells in cells_of(labels, groups, weights=weights))


def most_liars(
    labels: np.ndarray, groups: Categories | Probable, floor: float, scored: str, weights: np.ndarray | None = None
) -> int | None:
    """`floor` is above 0. None if the balance could be below it with no liar."""
    return _most(lambda liars: least_balance(labels, groups, liars, scored, weights) >= floor, len(labels))


def most_liars_by_group(cells: Cells, floor: float, weights: np.ndarray) -> list[int | None]:
    """The same for each group by itself: its share of every cluster keeps the floor, whatever the others' do."""
    heaviest = np.r_[0, np.sort(weights)[::-1].cumsum()]

    def most(group: int) -> int | None:
        return _most(lambda liars: _least_by_group(cells, heaviest[liars], "everyone")[group] >= floor, len(weights))

    return [most(group) for group in range(cells.held.shape[1])]


def _most(survives: Callable[[int], bool], n_rows: int) -> int | None:
    survived = bisect_left(range(n_rows), True, key=lambda liars: not survives(liars))
    return survived - 1 if survived else None
