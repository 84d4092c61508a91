"""Whole counts that keep some quotas exactly, and the least-cost labels that have them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint

from rfc.clustering.assignment import highs
from rfc.clustering.assignment.exact import Program
from rfc.clustering.assignment.rounding import round_counts
from rfc.clustering.quotas.sized import tables_near

_FEW_CELLS = 100  # with more, the clusters' sizes are fixed before the search
_NODES, _MANY_NODES = 200, 20_000  # of a search. Unlike a time limit, that gives the same result on every run
_MARGINS = (0, 1e-4)  # in rows: the solver may miss a rule by its tolerance, which the exact check then finds
_CURVATURE = 0.2  # about what moving a further row costs beyond its price, in units of the costs' spread


@dataclass(frozen=True, eq=False)
class CountTables:
    """Those of shape (k, len(sizes)) whose columns sum to `sizes`, and that `holds` accepts."""

    sizes: np.ndarray
    k: int
    constraints: np.ndarray
    floors: np.ndarray
    holds: Callable[[np.ndarray], bool]

    @property
    def dealt(self) -> np.ndarray:
        """The rows dealt out in turn, whether or not that holds."""
        return np.diff((np.r_[0, self.sizes.cumsum()] + np.arange(self.k)[:, None]) // self.k, axis=1)

    def even(self) -> np.ndarray | None:
        """One near that."""
        dealt = self.dealt
        return dealt if self.holds(dealt) else self._near(np.tile(self.sizes / self.k, (self.k, 1)), 0, gap=np.inf)

    def nearest(self, wanted: np.ndarray, prices: np.ndarray) -> np.ndarray | None:
        """A cheap one near these fractional counts. `prices` is what each further row in a cell costs."""
        return self._near(wanted, prices / _CURVATURE, gap=0.5)

    def _near(self, wanted: np.ndarray, prices: np.ndarray | float, gap: float) -> np.ndarray | None:
        if wanted.size <= _FEW_CELLS:
            return self._search(wanted, prices, gap)[0]
        return next(filter(self.holds, tables_near(wanted, prices, self.constraints, self.floors)), None)

    def fewest_moves(self, before: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray | None, bool]:
        """One that the fewest moves from `before` reach, and whether that is proven. Of those, one near `wanted`."""
        table, proven = self._search(before, 0, gap=0, nodes=_MANY_NODES)
        if table is None:
            return None, False
        nearer = self._search(wanted, 0, gap=0.1, within=(before, np.abs(table - before).sum()))[0]
        return table if nearer is None else nearer, proven

    def _search(
        self,
        centre: np.ndarray,
        prices: np.ndarray | float,
        gap: float,
        nodes: int = _NODES,
        within: tuple[np.ndarray, int] | None = None,
    ) -> tuple[np.ndarray | None, bool]:
        """The least summed distance from `centre`, plus the prices. `within` bounds the distance from another table.

        The variables are each cell's whole change from the rounded centre, and then its distance from each table.
        """
        base, cells = centre.round().astype(np.int64), centre.size
        targets = [centre] if within is None else [centre, within[0]]
        unit, blank, endless = sparse.eye_array(cells), [None] * len(targets), np.full(cells, np.inf)
        short, missing = (self.floors - base @ self.constraints.T).ravel(), self.sizes - base.sum(axis=0)
        blocks = [
            [sparse.kron(sparse.eye_array(self.k), self.constraints), *blank],
            [sparse.kron(np.ones((1, self.k)), sparse.eye_array(len(self.sizes))), *blank],
        ]
        lower, upper = [missing], [np.full(len(short), np.inf), missing]
        for at, target in enumerate(targets):
            for sign in (1, -1):
                blocks.append([sign * unit, *blank[:at], unit, *blank[at + 1 :]])
                lower.append(sign * (target - base).ravel())
                upper.append(endless)
        linear = np.broadcast_to(prices, centre.shape).ravel()
        costs = np.r_[linear, np.ones(cells)]
        if within is not None:
            blocks.append([None, None, sparse.csr_array(np.ones((1, cells)))])
            lower.append(np.zeros(1))
            upper.append(np.array([within[1]]))
            costs = np.r_[costs, np.zeros(cells)]
        constant, least = float(linear @ (base - centre).ravel()), np.r_[-base.ravel(), np.zeros(cells * len(targets))]
        A = sparse.block_array(blocks, format="csc")
        for margin in _MARGINS:
            rules = LinearConstraint(A, np.concatenate([short + margin, *lower]), np.concatenate(upper))
            change, proven = highs.solve_whole(costs, constant, least, rules, cells, gap, nodes)
            if change is None:
                break
            table = base + change[:cells].round().astype(np.int64).reshape(base.shape)
            if self.holds(table):
                return table, proven and not margin
        return None, False


def with_counts(
    costs: np.ndarray, unit: float, groups: np.ndarray, table: np.ndarray, start: np.ndarray, prices: np.ndarray
) -> np.ndarray:
    """The least-cost labels with exactly these counts, from labels and prices that are nearly right.

    It is a transport problem, so the solution is whole. The prices are in the `unit` of the costs.
    """
    program = Program(costs, unit, groups, None, np.eye(table.shape[1]), start, floors=table)
    return round_counts(program.feasible(10 * (1 + np.abs(prices).max()), prices), costs, groups)[0]
