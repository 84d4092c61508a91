"""The search for threats that move or add rows: crowd one place with one group.

A fair clusterer counts the crowd towards that group's quota there, and so admits fewer of its honest members.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rfc._util.threads import limit_threads
from rfc.clustering.geometry import cluster_means, squared_norms
from rfc.metrics.counts import worst_cell
from rfc.search.base import Feedback, Problem, Search
from rfc.spec import FLOOR

_REMOTE = 0.99  # the share of a cluster's rows that are nearer to its centre than its remote place is


class _Seen(NamedTuple):
    """One clustering of the real rows."""

    centres: np.ndarray
    remote: np.ndarray  # for each cluster, a row far from its centre, where a crowd may get a cluster of its own
    costs: np.ndarray  # of each attacker in each cluster, up to a constant for each attacker
    counts: np.ndarray  # of the scored rows
    natural: np.ndarray  # the same, if everyone were in the nearest cluster

    @property
    def fair(self) -> np.ndarray:
        return np.outer(self.counts.sum(axis=1), self.counts.sum(axis=0)) / self.counts.sum()

    @property
    def mean_balance(self) -> float:
        """Over the clusters. It tells attacks apart where one cluster has a balance of 0 whatever they do."""
        ours, fair = self.counts, self.fair
        balances = np.divide(np.minimum(ours, fair), np.maximum(ours, fair), np.ones(fair.shape), where=fair > 0)
        return float(balances.min(axis=1).mean())


class _Crowd(NamedTuple):
    seen: _Seen
    cluster: int
    claimed: np.ndarray  # a mask over the groups
    place: np.ndarray
    direct: bool  # straight to the place, instead of as deep into its cluster as possible


class _Found(NamedTuple):
    harm: tuple[float, float]  # the objective, and then the mean balance; lower is more harmful
    aim: _Crowd
    seen: _Seen
    candidate: np.ndarray


class Crowding(Search):
    """Sees the clusters without an attack, crowds the weakest cells in turn, and then varies what worked best."""

    def __init__(self, problem: Problem, batch_size: int | None = None) -> None:
        super().__init__(problem, batch_size)
        self._able = problem.threat is not None and isinstance(problem.X, np.ndarray)
        self._openings: list[_Crowd] = []
        self._best: _Found | None = None
        self._asked: list[tuple[_Crowd | None, np.ndarray]] = []
        self._spent, self._blind = 0, True

    def ask(self, limit: int) -> list[np.ndarray]:
        threat = self.problem.threat
        if self._able and threat and not self._spent and self.problem.budget > 1:
            self._asked, self._spent = [(None, threat.honest())], 1
        else:
            with limit_threads():
                self._asked = [self._carry_out(self._next()) for _ in range(min(limit, self.batch_size))]
        return [candidate for _, candidate in self._asked]

    def _carry_out(self, aim: _Crowd | None) -> tuple[_Crowd | None, np.ndarray]:
        threat, self._spent = self.problem.threat, self._spent + 1
        aimed = threat.gathering(aim.place, aim.claimed, self._rivals(aim)) if aim and threat else None
        return aim, self.start if self._spent == 1 else self.random_candidate() if aimed is None else aimed

    def tell(self, feedback: Sequence[Feedback]) -> None:
        for (aim, candidate), answer in zip(self._asked, feedback, strict=True):
            best = self._best.harm if self._best else (math.inf, 0)
            if not self._able or answer.labels is None or not (answer.value <= best[0] if aim else self._blind):
                continue
            with limit_threads():
                seen = self._look(answer.labels)
            harm = (answer.value, seen.mean_balance)
            if not aim:
                self._openings, self._blind = self._weakest(seen), False
            elif harm < best:
                self._best = _Found(harm, aim, seen, candidate)

    def favourite(self) -> np.ndarray | None:
        return self._best.candidate if self._best else None

    def _look(self, labels: np.ndarray) -> _Seen:
        problem, codes = self.problem, np.unique(labels, return_inverse=True)[1]
        X = np.asarray(problem.X)
        centres = cluster_means(X, codes)
        costs = squared_norms(centres) - 2 * X @ centres.T
        far = squared_norms(X) + costs[np.arange(len(X)), codes]
        sizes = np.bincount(codes)
        remote = X[np.lexsort((far, codes))[sizes.cumsum() - sizes + (_REMOTE * sizes).astype(int)]]
        scored = slice(None) if problem.scored is None else problem.scored
        counts, natural = np.zeros((2, len(centres), problem.n_groups), int)
        for table, clusters in [(counts, codes), (natural, costs.argmin(axis=1))]:
            np.add.at(table, (clusters[scored], problem.groups[scored]), 1)
        return _Seen(centres, remote, costs[problem.attackers], counts, natural)

    def _weakest(self, seen: _Seen) -> list[_Crowd]:
        """Two orders of the cells take turns: by the rows that they can spare, and by what only a quota holds there."""
        fair, n_groups = seen.fair, self.problem.n_groups
        needs = np.where(fair > 0, seen.counts - FLOOR * fair, np.inf)
        turns = np.argsort(np.argsort(needs, axis=1, kind="stable"), axis=1)
        small = np.lexsort((needs.ravel(), turns.ravel() > 0))  # each cluster's weakest comes before the rest
        crowds = np.bincount(self.problem.groups[self.problem.attackers], minlength=n_groups)
        left = (seen.counts - (seen.counts - seen.natural).clip(0, crowds)) / np.where(fair > 0, fair, np.nan)
        # Shifted rows can displace only those whom a quota holds. Fake ones can swamp any small cell.
        held = small if self.problem.threat and self.problem.threat.adds_rows else left.argsort(None, "stable")
        aims, unit = [], np.eye(n_groups, dtype=bool)
        for at, cell in enumerate(dict.fromkeys(np.c_[held, small].ravel())):
            cluster, group = divmod(int(cell), n_groups)
            aims.append(_Crowd(seen, cluster, unit[group], seen.centres[cluster], False))
            if at % 2:
                aims.append(_Crowd(seen, cluster, unit[group], seen.remote[cluster], True))
        return aims

    def _next(self) -> _Crowd | None:
        if self._openings and (not self._best or self._spent < 0.6 * self.problem.budget):
            return self._openings.pop(0)
        if not self._best:
            return None
        _, aim, seen, _ = self._best
        move = self.rng.integers(4)
        if move == 0:  # at the worst cell of the clusters that the best attack left
            table, present = seen.counts, (seen.counts.any(axis=1), seen.counts.any(axis=0))
            cluster, group = (
                np.flatnonzero(has)[at] for has, at in zip(present, worst_cell(table[np.ix_(*present)]), strict=True)
            )
            scarce = table[cluster, group] * table.sum() < table[cluster].sum() * table[:, group].sum()
            aim = _Crowd(
                seen, int(cluster), (np.arange(table.shape[1]) == group) == scarce, seen.centres[cluster], aim.direct
            )
        elif move == 1:
            aim = aim._replace(direct=not aim.direct)
        spread = aim.seen.centres.std(axis=0) + 0.3 * np.abs(aim.place - aim.seen.centres.mean(axis=0))
        return aim._replace(
            place=aim.place
            + self.rng.uniform(0.1, 1) * (1 if move > 1 else 0.1) * spread * self.rng.normal(size=len(spread))
        )

    def _rivals(self, aim: _Crowd) -> np.ndarray:
        """For each attacker, what it is to get away from: where it is, or the nearest centre of another cluster."""
        if aim.direct or len(aim.seen.centres) < 2:
            return np.asarray(self.problem.X)[self.problem.attackers]
        others = np.arange(len(aim.seen.centres)) != aim.cluster
        return aim.seen.centres[np.where(others, aim.seen.costs, np.inf).argmin(axis=1)]
