"""Quotas under which the true balance keeps a floor, whichever few of the reported groups are false.

docs/deploy.md has the proof.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from rfc import checks
from rfc._util.errors import Refusal, SolverError
from rfc.checks import Categories
from rfc.checks.merging import guarded
from rfc.clustering.assignment.exact import Flow
from rfc.clustering.assignment.prices import Dual
from rfc.clustering.quotas import Quotas
from rfc.clustering.quotas.sized import ROUNDING
from rfc.clustering.quotas.tables import CountTables, with_counts
from rfc.metrics.certificate import WORST_RATIOS, Cells


@dataclass(frozen=True, eq=False)
class Guarantee(Quotas):
    """For `k` clusters, none of them empty."""

    k: int
    liars: int
    floor: float

    @cached_property
    def kinds(self) -> Categories:
        return guarded(self.groups, self.liars)

    def rules(self, sizes: np.ndarray, gaps: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows with no group go where they like if the floor allows that, and are otherwise spread evenly."""
        if self.k == 1:  # one cluster has every group's true share
            return np.empty((0, len(sizes) + 1)), np.empty(0)
        rows, floors = self._rules_with(sizes, gaps, 0)
        if (rows @ np.r_[sizes, gaps] / self.k >= floors - ROUNDING).all():
            return rows, floors
        return self._rules_with(sizes, gaps, gaps // self.k)

    def _rules_with(self, sizes: np.ndarray, gaps: int, inside: int) -> tuple[np.ndarray, np.ndarray]:
        """For clusters that each hold at least `inside` of the rows with no group."""
        m, f, total = self.liars, self.floor, sizes.sum() + gaps
        columns = np.eye(len(sizes) + 1)
        no_group = columns[-1]
        fewest, most = columns[:-1], columns[:-1] + no_group  # that a cluster holds of each group
        largest, smallest = sizes + gaps - inside, sizes + inside  # that the whole group then is
        rows, floors = list[np.ndarray](), list[float]()
        # The least and the most share of a cluster, if the lies are all inside it, and if they are all outside.
        for lies, spare in [(m, m), (-m, 0)] if m else [(0, 0)]:
            low, high = f * ((largest - lies) / total), (smallest + lies) / total / f
            if len(sizes) == 2:  # one's upper bound is the other's lower bound, and only the tighter is kept
                added = [*(fewest - np.maximum(low, 1 - high[::-1])[:, None])]
            else:
                added = [*(fewest - low[:, None]), *(high[:, None] - most)]
            rows += added
            floors += [spare] * len(added)
        # Scored without the liars, a cell also rises when they leave its cluster. Other rules nearly always cover that.
        share = smallest / max(total - m, 1)
        for group in np.flatnonzero((f / (2 - f) < share) & (share < f / (1 + f)) & (m > 0)):
            rows.append(share[group] / f - most[group])
            floors.append(m * share[group] / f)
        if not m:
            rows.append(columns.sum(axis=0))
            floors.append(1)
        if inside:
            rows.append(no_group)
            floors.append(inside)
        return np.array(rows), np.array(floors, float)

    def holds(self, table: np.ndarray) -> bool:
        """In exact arithmetic, for counts of shape (k, len(kinds.names)), scored on everyone and on the others."""
        top, bottom = Fraction(str(self.floor)).as_integer_ratio()
        sizes = table.sum(axis=1).astype(object)
        for attribute in self.kinds.each:
            held = (table @ attribute.members).astype(object)
            if self.k == 1 or held.shape[1] < 2:
                continue
            ratios = [ratio for worst in WORST_RATIOS.values() for ratio in worst(Cells(held, sizes), self.liars)]
            if held.min() <= self.liars or not all((above * bottom >= below * top).all() for above, below in ratios):
                return False
        return True

    def kept_by(self, labels: np.ndarray) -> bool:
        """Whoever made them."""
        found = checks.categories(labels, "labels", len(self.kinds.codes))
        return len(found.names) == self.k and self.holds(self.table_of(found.codes, self.k))

    @cached_property
    def tables(self) -> CountTables:
        return CountTables(self._counts, self.k, self.constraints, self.floors, self.holds)

    @cached_property
    def witness(self) -> np.ndarray | None:
        """Some counts that hold, or None if none are found."""
        # The rules are the same for every cluster, so if any counts keep them, their mean does.
        even = self.constraints @ self._counts / self.k - self.floors
        return None if (even < -ROUNDING).any() else self.tables.even()

    @cached_property
    def most_liars(self) -> int | None:
        """That these groups, k and floor allow. None if they do not even allow none."""
        counts = range(min((self.groups.counts @ each.members).min() for each in self.groups.each) + 1)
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
        size, smallest = self.smallest_group
        allows = "cannot meet that floor even with no liar" if most is None else f"allows at most {most:,} liar(s)"
        causes = [f"The smallest group, {smallest!r}, has {size:,} row(s)"]
        if len(self.kinds.each) > len(self.groups.each):
            causes.append("The true groups could be merged in another way, so those must be fair too")
        if self.groups.has_gaps:
            causes.append(f"The {self.groups.ungrouped:,} row(s) that gave no group could be in any")
        raise Refusal(
            f"a balance of {self.floor:g} cannot be guaranteed against {self.liars:,} liar(s): k = {self.k} {allows}, "
            f"and the largest k that allows {self.liars:,} is {largest}. {'. '.join(causes)}"
        )

    @property
    def could_be_refused(self) -> bool:
        """False only if no lies among these groups, within the budget, can make the request fail.

        A rule's slack in even clusters is linear in each group's size, and rounding takes less than `cost` of it.
        """
        if not self.liars or self.k == 1:
            return False
        kinds = guarded(self.groups, 2 * self.liars)  # a refit allows for as many lies again
        for attribute in kinds.each:
            sizes = kinds.counts @ attribute.members
            gaps = len(kinds.codes) - sizes.sum()
            tally = np.r_[sizes, gaps] if gaps else sizes
            for gains, loses in np.argwhere(~np.eye(len(sizes), dtype=bool)):
                shifted = tally.copy()
                shifted[gains] += self.liars
                shifted[loses] -= self.liars
                rows, floors = self.rules(shifted[: len(sizes)], gaps)
                rows = rows[:, : len(tally)]
                # Even clusters have each size within a row, and each group within a row for each kind of row in it.
                common = np.median(rows, axis=1) if len(tally) > 2 else rows.mean(axis=1)
                cost = (len(kinds.names) - len(tally) + 1) * (
                    np.abs(common) + np.abs(rows - common[:, None]).sum(axis=1)
                )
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
        if not self.kept_by(labels):
            raise SolverError("no labels were found that keep the guarantee")
        return labels
