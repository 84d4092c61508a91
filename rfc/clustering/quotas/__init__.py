"""Quotas: linear rules on how many rows of each group a cluster holds, and the least-cost labels that keep them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from rfc._util.errors import Refusal
from rfc.checks import Attribute, Categories
from rfc.clustering.assignment.exact import Flow, least_cost, total_cost
from rfc.clustering.assignment.prices import Dual, sample_by_group, share_constraints
from rfc.clustering.assignment.rounding import round_counts
from rfc.clustering.quotas.mending import mended
from rfc.clustering.quotas.sized import ROUNDING
from rfc.clustering.quotas.tables import CountTables, with_counts


@dataclass(frozen=True, eq=False)
class Quotas:
    """Every cluster must have ``constraints @ its counts >= floors``. The counts are by `kinds.names`."""

    groups: Categories

    def rules(self, sizes: np.ndarray, gaps: int) -> tuple[np.ndarray, np.ndarray]:
        """For one attribute whose groups have these sizes: a row of coefficients for each rule, and its floor.

        The last coefficient is for the rows that gave no group, of which there are `gaps`.
        """
        raise NotImplementedError

    @cached_property
    def kinds(self) -> Categories:
        """The rows as the rules tell them apart."""
        return self.groups

    def sizes(self, attribute: Attribute) -> np.ndarray:
        return self._counts @ attribute.members

    @property
    def smallest_group(self) -> tuple[int, Any]:
        """Its size and its name."""
        pairs = [pair for each in self.kinds.each for pair in zip(self.sizes(each), each.labels, strict=True)]
        return min(pairs, key=lambda pair: pair[0])

    @cached_property
    def _counts(self) -> np.ndarray:
        return self.kinds.counts

    @cached_property
    def _rules(self) -> tuple[np.ndarray, np.ndarray]:
        """With a column for each group of each attribute, and for its gaps. An attribute with one group has no rule."""
        n_rows, rules = len(self.kinds.codes), []
        for sizes in map(self.sizes, self.kinds.each):
            none = np.empty((0, len(sizes) + 1)), np.empty(0)
            rules.append(self.rules(sizes, n_rows - sizes.sum()) if len(sizes) > 1 else none)
        return block_diag(*(rows for rows, _ in rules)), np.concatenate([floors for _, floors in rules])

    @cached_property
    def constraints(self) -> np.ndarray:
        return self._rules[0] @ np.hstack([np.c_[each.members, each.levels < 0] for each in self.kinds.each]).T

    @property
    def floors(self) -> np.ndarray:
        return self._rules[1]

    def assign(self, costs: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """For fixed centres. `costs` has shape (n_rows, k)."""
        codes, (rows, weights) = self.kinds.codes, sample_by_group(self.kinds.codes)
        if not len(self.floors):
            return costs.argmin(axis=1), {}
        dual = Dual(costs[rows], codes[rows], weights, self.constraints, self.floors)
        if len(dual.costs) < len(costs):
            dual.use_rows(costs, codes, np.ones_like(weights))
        return self.finish(dual)

    def finish(self, dual: Dual) -> tuple[np.ndarray, dict[str, Any]]:
        """From warm prices to the labels, and the fitted attributes that go with them."""
        dual.sharpen()
        flow = least_cost(dual)
        labels, counts = round_counts(flow, dual.costs, dual.groups)
        labels = self._settled(labels, counts, flow, dual)
        gap_columns = np.cumsum([len(each.names) + 1 for each in self.kinds.each]) - 1
        return labels, {
            "fractional_counts_": counts,
            "fractional_cost_": flow.cost(dual.costs),
            "offsets_": -dual.spread * flow.multipliers @ np.delete(self._rules[0], gap_columns, axis=1),
            "inertia_": total_cost(dual.costs, labels),
        }

    def table_of(self, labels: np.ndarray, k: int) -> np.ndarray:
        """The rows of each cluster and kind."""
        n_kinds = len(self._counts)
        return np.bincount(labels * n_kinds + self.kinds.codes, minlength=k * n_kinds).reshape(k, n_kinds)

    def _settled(self, labels: np.ndarray, fractional: np.ndarray, flow: Flow, dual: Dual) -> np.ndarray:
        """Rounding may miss a rule by a row or so. These are labels that keep them all."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Shares(Quotas):
    """A group with overall share r makes up r (1 - delta) to r / (1 - delta) of every cluster, in whole rows.

    Where whole rows do not allow that, it refuses if it is `strict`, and otherwise misses by under one row a cell.
    """

    delta: float
    strict: bool = True

    def rules(self, sizes: np.ndarray, gaps: int) -> tuple[np.ndarray, np.ndarray]:
        rows = share_constraints(sizes, self.delta)
        return np.c_[rows, np.zeros(len(rows))], np.zeros(len(rows))

    def _settled(self, labels: np.ndarray, fractional: np.ndarray, flow: Flow, dual: Dual) -> np.ndarray:
        table = self.table_of(labels, len(fractional))
        if self._holds(table):
            return labels
        quickly = mended(dual, flow.prices, labels, table, self.constraints)
        if quickly is not None:
            return quickly
        occupied = table.any(axis=1)
        tables = self._tables(int(occupied.sum()))
        wanted = tables.nearest(fractional[occupied], -flow.prices.T[occupied])
        if wanted is None:
            wanted = tables.even()
        if wanted is not None:
            table[occupied] = wanted
            return with_counts(dual.costs, dual.spread, dual.groups, table, labels, flow.prices)
        if self.strict:
            size, name = self.smallest_group
            raise Refusal(
                f"no way was found to keep every group's share within delta = {self.delta:g} in {tables.k} clusters of "
                f"whole people. The smallest group, {name!r}, has {size:,} row(s); use a lower k or a larger delta, "
                "or merge the small groups"
            )
        return labels

    def _tables(self, k: int) -> CountTables:
        """No cluster is empty, because emptying them would keep any shares."""
        constraints, floors = np.vstack([self.constraints, np.ones(len(self._counts))]), np.r_[self.floors, 1]
        return CountTables(
            self._counts, k, constraints, floors, lambda table: self._holds(table) and bool(table.any(axis=1).all())
        )

    def _holds(self, table: np.ndarray) -> bool:
        return bool((table @ self.constraints.T >= -ROUNDING).all())
