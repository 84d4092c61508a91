"""The exact fractional assignment, by column generation.

Every row starts in a home cluster. A linear program chooses among a few moves away from home, its duals price
all the other moves, and those that would help join it, until none would.
"""

from dataclasses import dataclass, field

import numpy as np

from rfc.clustering.assignment import highs
from rfc.clustering.assignment.prices import Dual, prices_of
from rfc.clustering.compiled import kernel
from rfc.errors import SolverError

TOLERANCE = 1e-6  # in rows
_PRICE_TOLERANCE = 1e-7  # in units of the cost spread
_MOST_FIRST_PENALTY = 1e8  # approximate prices can be far too high, and HiGHS would lose the costs beside them


@dataclass(frozen=True)
class Flow:
    """Each row's supply sits at `home`, except that `amounts[m]` of row `rows[m]` moved to `targets[m]`."""

    home: np.ndarray
    rows: np.ndarray
    targets: np.ndarray
    amounts: np.ndarray
    prices: np.ndarray
    violation: float  # summed over the constraints
    multipliers: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # that the prices come from

    def cost(self, costs: np.ndarray) -> float:
        extra = costs[self.rows, self.targets] - costs[self.rows, self.home[self.rows]]
        return float(np.take_along_axis(costs, self.home[:, None], 1).sum() + extra @ self.amounts)


def least_cost(dual: Dual) -> Flow:
    """The optimum of a problem that is known to be feasible."""
    costs = dual.costs / dual.spread
    margins = costs + (dual.prices / dual.spread)[dual.groups]
    home = margins.argmin(axis=1)
    margins -= np.take_along_axis(margins, home[:, None], 1)
    allowed = margins <= 4 * dual.temperature / dual.spread
    program = Program(costs, dual.groups, np.ones(len(costs)), dual.constraints, home, allowed, dual.floors)
    return program.feasible(10 * (1 + dual.multipliers.max() / dual.spread), margins)


class Program:
    """The assignment of `supplies` (how many rows each row stands for) over the `allowed` moves."""

    def __init__(
        self,
        costs: np.ndarray,
        groups: np.ndarray,
        supplies: np.ndarray,
        constraints: np.ndarray,
        home: np.ndarray,
        allowed: np.ndarray,
        floors: np.ndarray | float = 0,
    ) -> None:
        self._costs, self._groups, self._supplies, self._constraints = costs, groups, supplies, constraints
        self._home, self._allowed = home, allowed
        allowed[np.arange(len(home)), home] = True
        k, n_groups = costs.shape[1], constraints.shape[1]
        counts = np.bincount(home * n_groups + groups, supplies, k * n_groups).reshape(k, n_groups)
        self._shortfall = (floors - counts @ constraints.T).ravel()

    def feasible(self, penalty: float, margins: np.ndarray) -> Flow:
        """The optimum without violations, from a guess at a `penalty` above the duals.

        Violations are allowed at a penalty, so that every round has duals. Above the true duals it changes nothing.
        """
        penalty = min(penalty, _MOST_FIRST_PENALTY)
        while (flow := self.optimise(penalty, margins)).violation > TOLERANCE:
            penalty *= 30
            if penalty > 1e18:
                raise SolverError(f"no fair assignment was found: it still misses by {flow.violation:.3g} rows")
        return flow

    def optimise(self, penalty: float, margins: np.ndarray | None = None) -> Flow:
        """Minimise cost + penalty x violation over all moves. Moves with low `margins` are tried first."""
        batch = 8 * len(self._shortfall)
        while True:
            flow = self._solve(penalty)
            rows, targets = _better_moves(self._costs, self._groups, flow.prices, self._allowed)
            if not rows.size:
                return flow
            if margins is not None and rows.size > batch:
                first = np.argpartition(margins[rows, targets], batch)[:batch]
                rows, targets, batch = rows[first], targets[first], 2 * batch
            self._allowed[rows, targets] = True

    def _solve(self, penalty: float) -> Flow:
        rows, targets = np.nonzero(self._allowed)
        away = targets != self._home[rows]
        rows, targets = rows[away], targets[away]
        sources, n_moves = self._home[rows], len(rows)
        per_cluster, n_fair = len(self._constraints), len(self._shortfall)

        # A move adds its group's coefficients to the target's constraints, and takes them from the source's.
        effects = self._constraints.T[self._groups[rows]].ravel()
        into, out_of = ((c[:, None] * per_cluster + np.arange(per_cluster)).ravel() for c in (targets, sources))
        moves = np.repeat(np.arange(n_moves), per_cluster)
        # A bound keeps a lone move within its supply; a row with several moves needs a constraint.
        shared = np.flatnonzero(np.bincount(rows)[rows] > 1)
        shared_rows, line = np.unique(rows[shared], return_inverse=True)
        slack = np.arange(n_fair)

        amounts, duals = highs.solve(
            costs=np.r_[self._costs[rows, targets] - self._costs[rows, sources], np.full(n_fair, penalty)],
            upper=np.r_[self._supplies[rows], np.full(n_fair, np.inf)],
            entries=(
                np.r_[effects, -effects, np.ones(len(shared) + n_fair)],
                np.r_[into, out_of, n_fair + line, slack],
                np.r_[moves, moves, shared, n_moves + slack],
            ),
            row_lower=np.r_[self._shortfall, np.full(len(shared_rows), -np.inf)],
            row_upper=np.r_[np.full(n_fair, np.inf), self._supplies[shared_rows]],
        )
        multipliers = np.maximum(duals[:n_fair], 0).reshape(-1, per_cluster)
        prices = prices_of(multipliers, self._constraints)
        used = np.flatnonzero(amounts[:n_moves] > 0)
        return Flow(self._home, rows[used], targets[used], amounts[used], prices, amounts[n_moves:].sum(), multipliers)


@kernel()
def _better_moves(
    costs: np.ndarray, groups: np.ndarray, prices: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose cheapest cluster at these prices is not yet allowed, and that cluster."""
    n, k = costs.shape
    rows, targets, count = np.empty(n, np.int64), np.empty(n, np.int64), 0
    for i in range(n):
        best, least, least_allowed = 0, np.inf, np.inf
        for step in range(k):
            c = step + i % k  # ties go to a different cluster for each row
            c -= k * (c >= k)
            priced = costs[i, c] + prices[groups[i], c]
            if allowed[i, c]:
                least_allowed = min(least_allowed, priced)
            elif priced < least:
                best, least = c, priced
        if least < least_allowed - _PRICE_TOLERANCE:
            rows[count], targets[count] = i, best
            count += 1
    return rows[:count], targets[:count]
