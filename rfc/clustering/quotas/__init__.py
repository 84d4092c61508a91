"""Quotas: linear rules on how many rows of each group a cluster holds, and the least-cost labels that keep them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from rfc.checks import Attribute, Categories
from rfc.clustering.assignment.exact import Flow, least_cost, total_cost
from rfc.clustering.assignment.prices import Dual, sample_by_group, share_constraints
from rfc.clustering.assignment.rounding import round_counts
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
        """Rounding may miss a rule by a row or so. Quotas that promise more mend that here."""
        return labels


@dataclass(frozen=True, eq=False)
class Shares(Quotas):
    """A group with overall share r makes up r (1 - delta) to r / (1 - delta) of every cluster."""

    delta: float

    def rules(self, sizes: np.ndarray, gaps: int) -> tuple[np.ndarray, np.ndarray]:
        rows = share_constraints(sizes, self.delta)
        return np.c_[rows, np.zeros(len(rows))], np.zeros(len(rows))


@dataclass(frozen=True, eq=False)
class WholeShares(Shares):
    """The same, kept by the labels themselves where whole rows allow it. In a cluster of ten, one row is a lot."""

    def _settled(self, labels: np.ndarray, fractional: np.ndarray, flow: Flow, dual: Dual) -> np.ndarray:
        tables = CountTables(self._counts, len(fractional), self.constraints, self.floors, self._holds)
        # With too few rows for even clusters to keep the shares, they could be kept only by emptying clusters.
        if self._holds(self.table_of(labels, tables.k)) or not (
            tables.dealt.any(axis=1).all() and self._holds(tables.dealt)
        ):
            return labels
        table = tables.nearest(fractional, -flow.prices.T)
        return (
            labels if table is None else with_counts(dual.costs, dual.spread, dual.groups, table, labels, flow.prices)
        )

    def _holds(self, table: np.ndarray) -> bool:
        return bool((table @ self.constraints.T >= -1e-9).all())
