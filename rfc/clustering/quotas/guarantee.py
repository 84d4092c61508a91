"""Quotas under which the true balance keeps a floor, whichever few of the reported groups are false.

docs/certified.md has the proof.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from rfc.clustering.assignment.exact import Flow
from rfc.clustering.assignment.prices import Dual
from rfc.clustering.quotas import Quotas
from rfc.clustering.quotas.tables import CountTables, with_counts
from rfc.errors import Refusal, SolverError

_ROUNDING = 1e-9  # in rows


@dataclass(frozen=True, eq=False)
class Guarantee(Quotas):
    """For `k` clusters, none of them empty."""

    k: int
    liars: int
    floor: float

    def rules(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        m, f, total, unit = self.liars, self.floor, sizes.sum(), np.eye(len(sizes))
        if self.k == 1:  # one cluster has every group's true share
            return np.empty((0, len(sizes))), np.empty(0)
        fewer, more = (sizes - m) / total, (sizes + m) / total
        # The least and the most share of a cluster, if the lies are all inside it, and if they are all outside.
        bounds = [(f * fewer, more / f, m), (f * more, fewer / f, 0)] if m else [(f * more, more / f, 0)]
        rows, floors = list[np.ndarray](), list[float]()
        for low, high, spare in bounds:
            # With two groups, one's upper bound is the other's lower bound, and only the tighter is kept.
            own = [unit - np.maximum(low, 1 - high[::-1])[:, None]] if len(sizes) == 2 else []
            for part in own or [unit - low[:, None], high[:, None] - unit]:
                rows, floors = [*rows, *part], floors + [spare] * len(part)
        # Scored without the liars, a cell also rises when they leave its cluster. Other rules nearly always cover that.
        share = sizes / max(total - m, 1)
        for group in np.flatnonzero((f / (2 - f) < share) & (share < f / (1 + f)) & (m > 0)):
            rows, floors = [*rows, share[group] / f - unit[group]], [*floors, m * share[group] / f]
        return np.array(rows + [np.ones(len(sizes))] * (not m)), np.array(floors + [1] * (not m), float)

    def holds(self, table: np.ndarray) -> bool:
        """In exact arithmetic, for counts of shape (k, len(groups.names)), scored on everyone and on the others."""
        top, bottom = Fraction(str(self.floor)).as_integer_ratio()
        for attribute in self.groups.each:
            n, m = (table @ attribute.members).astype(object), self.liars
            if self.k == 1 or n.shape[1] == 1:
                continue
            s, g, total = n.sum(axis=1, keepdims=True), n.sum(axis=0), n.sum()
            # Each ratio is a cell's share of its cluster over its group's share, at its worst in one way.
            lowest = [((n - m) * total, s * (g - m)), (n * total, s * (g + m))]
            lowest += [((n - m) * (total - m), (s - m) * (g - m)), (n * (total - m), s * g)]
            highest = [((n + m) * total, s * (g + m)), (n * total, s * (g - m))]
            highest += [(n * (total - m), (s - m) * g), (n * (total - m), s * (g - m))]
            ratios = [*lowest, *((below, above) for above, below in highest)]
            if n.min() <= m or not all((above * bottom >= below * top).all() for above, below in ratios):
                return False
        return True

    @cached_property
    def tables(self) -> CountTables:
        return CountTables(self._counts, self.k, self.constraints, self.floors, self.holds)

    @cached_property
    def witness(self) -> np.ndarray | None:
        """Some counts that hold, or None if none are found."""
        # The rules are the same for every cluster, so if any counts keep them, their mean does.
        even = self.constraints @ self._counts / self.k - self.floors
        return None if (even < -_ROUNDING).any() else self.tables.even()

    @cached_property
    def most_liars(self) -> int | None:
        """That these groups, k and floor allow. None if they do not even allow none."""
        counts = range(min(self.sizes(each).min() for each in self.groups.each) + 1)
        allowed = bisect_left(counts, True, key=lambda liars: replace(self, liars=liars).witness is None)
        return allowed - 1 if allowed else None

    @cached_property
    def largest_k(self) -> int:
        """Below its own, that these groups, liars and floor allow."""
        return bisect_left(range(2, self.k), True, key=lambda k: replace(self, k=k).witness is None) + 1

    def require(self) -> None:
        if self.witness is not None:
            return
        most, largest = self.most_liars, self.largest_k
        sizes = {label: n for each in self.groups.each for label, n in zip(each.labels, self.sizes(each), strict=True)}
        smallest = min(sizes, key=sizes.__getitem__)
        allows = "cannot meet that floor even with no liar" if most is None else f"allows at most {most:,} liar(s)"
        raise Refusal(
            f"a balance of {self.floor:g} cannot be guaranteed against {self.liars:,} liar(s): k = {self.k} {allows}, "
            f"and the largest k that allows {self.liars:,} is {largest}. The smallest group, {smallest!r}, has "
            f"{sizes[smallest]:,} row(s)"
        )

    @property
    def could_be_refused(self) -> bool:
        """False only if no lies within the budget can make the request fail.

        A rule's slack in even clusters is linear in each group's size, and rounding takes less than `cost` of it.
        """
        for sizes in map(self.sizes, self.groups.each if self.liars and self.k > 1 else ()):
            for gains, loses in np.argwhere(~np.eye(len(sizes), dtype=bool)):
                shifted = sizes + self.liars * (np.arange(len(sizes)) == gains)
                shifted[loses] -= self.liars
                rows, floors = self.rules(shifted)
                # Even clusters have each size within a row, and each group within a row for each kind of row in it.
                common = np.median(rows, axis=1) if len(sizes) > 2 else rows.mean(axis=1)
                kinds = len(self._counts) - len(sizes) + 1
                cost = kinds * (np.abs(common) + np.abs(rows - common[:, None]).sum(axis=1))
                if (rows @ shifted / self.k - floors < cost).any():
                    return True
        return False

    def _settled(self, labels: np.ndarray, fractional: np.ndarray, flow: Flow, dual: Dual) -> np.ndarray:
        if not self.holds(self.table_of(labels, self.k)):
            table = self.tables.nearest(fractional, -flow.prices.T)
            wanted = self.witness if table is None else table
            assert wanted is not None
            labels = with_counts(dual.costs, dual.spread, dual.groups, wanted, labels, flow.prices)
        return self.verified(labels)

    def verified(self, labels: np.ndarray) -> np.ndarray:
        if not self.holds(self.table_of(labels, self.k)):
            raise SolverError("no labels were found that keep the guarantee")
        return labels
