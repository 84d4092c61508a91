"""The exact fractional assignment, by column generation.

Every row starts in a home cluster. A linear program chooses among a few moves away from home, its duals price
all the other moves, and those that would help join it, until none would.
"""

from dataclasses import dataclass, field

import numpy as np

from rfc._util.compiled import kernel
from rfc._util.errors import SolverError
from rfc.clustering.assignment import highs
from rfc.clustering.assignment.prices import Dual, prices_of

TOLERANCE = 1e-6  # in rows
_PRICE_TOLERANCE = 1e-7  # in units of the cost spread
MANY_RULES = 200  # with fewer, starting a round afresh is as quick as going on from the last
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
        return total_cost(costs, self.home) + float(extra @ self.amounts)


def total_cost(costs: np.ndarray, labels: np.ndarray) -> float:
    """Expanded squares may come out a hair below 0."""
    return max(float(costs.ravel("F")[labels * len(labels) + np.arange(len(labels))].sum()), 0.0)


def least_cost(dual: Dual) -> Flow:
    """The optimum of a problem that is known to be feasible."""
    home, moves = _near_ties(dual.costs.T, dual.groups, dual.prices, 4 * dual.temperature)
    program = Program(dual.costs, dual.spread, dual.groups, None, dual.constraints, home, moves, dual.floors)
    return program.feasible(10 * (1 + dual.multipliers.max() / dual.spread), dual.prices / dual.spread)


class Program:
    """The assignment of `supplies`: how many rows each row stands for, by default one.

    A move is numbered ``row * k + target``, and it begins with these `moves`. Prices are in the `unit` of the costs.
    """

    def __init__(
        self,
        costs: np.ndarray,
        unit: float,
        groups: np.ndarray,
        supplies: np.ndarray | None,
        constraints: np.ndarray,
        home: np.ndarray,
        moves: np.ndarray | None = None,
        floors: np.ndarray | float = 0,
    ) -> None:
        self._costs, self._unit, self._groups, self._constraints = np.asfortranarray(costs), unit, groups, constraints
        self._supplies = np.broadcast_to(1.0, len(home)) if supplies is None else supplies
        self._home, self._moves = home, np.empty(0, np.intp) if moves is None else moves
        k, n_groups = costs.shape[1], constraints.shape[1]
        counts = np.bincount(home * n_groups + groups, supplies, k * n_groups).reshape(k, n_groups)
        self._shortfall = (floors - counts @ constraints.T).ravel()
        # A share's constraint has one coefficient for all groups but one. With many groups, that part is stated once,
        # on a variable for the cluster's growth.
        common = np.median(constraints, axis=1)
        sparser = np.count_nonzero(constraints - common[:, None]) + 2 * n_groups < np.count_nonzero(constraints) / 2
        self._common = common if sparser else None
        self._basis = highs.Basis() if len(self._shortfall) > MANY_RULES else None

    def feasible(self, penalty: float, prices: np.ndarray) -> Flow:
        """The optimum without violations, from a guess at the prices and at a `penalty` above the duals.

        Violations are allowed at a penalty, so that every round has duals. Above the true duals it changes nothing.
        """
        penalty = min(penalty, _MOST_FIRST_PENALTY)
        flow = self.optimise(penalty, prices)
        while flow.violation > TOLERANCE:
            penalty *= 30
            if penalty > 1e18:
                raise SolverError(f"no fair assignment was found: it still misses by {flow.violation:.3g} rows")
            flow = self.optimise(penalty, prices)
        return flow

    def optimise(self, penalty: float, guess: np.ndarray | None = None) -> Flow:
        """Minimise cost + penalty x violation over all moves. Those that a `guess` at the prices likes come first."""
        batch, k = 8 * len(self._shortfall), self._costs.shape[1]
        while True:
            flow = self._solve(penalty)
            moves = _better_moves(self._costs.T, self._unit, self._groups, flow.prices, self._home, self._moves)
            if not moves.size:
                return flow
            if guess is not None and moves.size > batch:
                rows, targets = np.divmod(moves, k)
                kinds = self._groups[rows]
                margins = self._extra(rows, targets) + guess[kinds, targets] - guess[kinds, self._home[rows]]
                moves, batch = moves[np.argpartition(margins, batch)[:batch]], 2 * batch
            self._moves = np.sort(np.concatenate([self._moves, moves]))

    def _extra(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (self._costs[rows, targets] - self._costs[rows, self._home[rows]]) / self._unit

    def _solve(self, penalty: float) -> Flow:
        k, per_cluster, n_fair = self._costs.shape[1], len(self._constraints), len(self._shortfall)
        rows, targets = np.divmod(self._moves, k)
        sources, n_moves, slack = self._home[rows], len(rows), np.arange(n_fair)
        # A bound keeps a lone move within its supply; a row with several moves needs a constraint.
        _, owner, counts = np.unique(rows, return_inverse=True, return_counts=True)
        shared = np.flatnonzero(counts[owner] > 1)
        shared_rows, line = np.unique(rows[shared], return_inverse=True)
        # A move adds its group's coefficients to the target's constraints, and takes them from the source's.
        own = self._constraints if self._common is None else self._constraints - self._common[:, None]
        moves, rules = np.nonzero(own.T[self._groups[rows]])
        effects = own[rules, self._groups[rows[moves]]]
        entries = [
            (effects, targets[moves] * per_cluster + rules, moves),
            (-effects, sources[moves] * per_cluster + rules, moves),
            (np.ones(len(shared)), n_fair + line, shared),
            (np.ones(n_fair), slack, n_moves + slack),
        ]
        n_growths = 0 if self._common is None else k
        if self._common is not None:
            first_line, first_column, every = n_fair + len(shared_rows), n_moves + n_fair, np.arange(n_moves)
            entries += [
                (np.ones(n_moves), first_line + targets, every),
                (-np.ones(n_moves), first_line + sources, every),
                (-np.ones(k), first_line + np.arange(k), first_column + np.arange(k)),
                (np.tile(self._common, k), slack, first_column + slack // per_cluster),
            ]
        values, lines, columns = map(np.concatenate, zip(*entries, strict=True))
        zeros, endless = np.zeros(n_growths), np.full(n_growths, np.inf)
        if self._basis:  # what every round has is numbered from -1 down
            self._basis.columns = [*self._moves.tolist(), *range(-1, -1 - n_fair - n_growths, -1)]
            self._basis.rows = [*range(-n_fair, 0), *shared_rows.tolist(), *range(-n_fair - n_growths, -n_fair)]
        amounts, duals = highs.solve(
            basis=self._basis,
            costs=np.concatenate([self._extra(rows, targets), np.full(n_fair, penalty), zeros]),
            lower=np.concatenate([np.zeros(n_moves + n_fair), -endless]),
            upper=np.concatenate([self._supplies[rows], np.full(n_fair, np.inf), endless]),
            entries=(values, lines, columns),
            row_lower=np.concatenate([self._shortfall, np.full(len(shared_rows), -np.inf), zeros]),
            row_upper=np.concatenate([np.full(n_fair, np.inf), self._supplies[shared_rows], zeros]),
        )
        multipliers = np.maximum(duals[:n_fair], 0).reshape(-1, per_cluster)
        prices, violation = prices_of(multipliers, self._constraints), amounts[n_moves : n_moves + n_fair].sum()
        used = np.flatnonzero(amounts[:n_moves] > 0)
        return Flow(self._home, rows[used], targets[used], amounts[used], prices, violation, multipliers)


@kernel()
def _near_ties(costs: np.ndarray, groups: np.ndarray, prices: np.ndarray, band: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cheapest cluster, and the moves that cost at most `band` more. `costs` has shape (k, n_rows)."""
    k, n = costs.shape
    home, moves = np.empty(n, np.intp), [np.intp(each) for each in range(0)]
    for i in range(n):
        own, best, least, second = prices[groups[i]], 0, np.inf, np.inf
        for c in range(k):
            priced = costs[c, i] + own[c]
            best = c if priced < least else best
            least, second = min(least, priced), min(second, max(least, priced))
        home[i] = best
        if second <= least + band:
            for c in range(k):
                if c != best and costs[c, i] + own[c] <= least + band:
                    moves.append(i * k + c)
    return home, np.array(moves)


@kernel()
def _better_moves(
    costs: np.ndarray, unit: float, groups: np.ndarray, prices: np.ndarray, home: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """For each row whose cheapest cluster at these prices is neither its home nor a `known` move, that move."""
    k, n = costs.shape
    moves, count, at, prices = np.empty(n, np.intp), 0, 0, prices * unit
    for i in range(n):
        own, least = prices[groups[i]], np.inf
        held = costs[home[i], i] + own[home[i]]
        while at < len(known) and known[at] < (i + 1) * k:
            held = min(held, costs[known[at] - i * k, i] + own[known[at] - i * k])
            at += 1
        for c in range(k):
            least = min(least, costs[c, i] + own[c])
        if least < held - _PRICE_TOLERANCE * unit:
            best = i % k  # ties go to a different cluster for each row
            while costs[best, i] + own[best] > least:
                best = (best + 1) % k
            moves[count] = i * k + best
            count += 1
    return moves[:count]
