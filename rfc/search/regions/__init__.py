"""The default search: attackers who are near each other lie together."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rfc._util.threads import limit_threads
from rfc.search.base import Feedback, Problem, Search
from rfc.search.regions.moves import Lie, Moves
from rfc.search.regions.positions import ObservedClustering, Positions

_PRIORS = {"crowd_out": 3.0, "add_front": 2.0, "reinforce": 1.0, "withdraw": 1.0, "patch": 1.5}
_FORGETTING = 0.9
_MAX_REDRAWS = 20
_COARSE_QUERIES = 20  # no budget is so small that it should hurry to single rows


@dataclass(frozen=True, eq=False)
class _Point:
    reports: np.ndarray
    seen: ObservedClustering | None
    score: tuple[float, float]  # the objective, then the smooth score that breaks its ties


class Regions(Search):
    """A few lies that all attackers share, then changes to the best lie so far, aimed by the labels that it got.

    The kinds of change compete, and those that have lately worked are tried more. Regions shrink as the budget is
    spent. Where the objective is flat, as balance is at 0, the search goes on making more and larger cells unfair,
    which is also what makes a lie work on victim seeds that it never saw.
    """

    chooses_liars = only_groups = True

    def __init__(self, problem: Problem, batch_size: int | None = None) -> None:
        super().__init__(problem, batch_size)
        with limit_threads():
            self._positions = Positions(problem, self.rng)
            self._moves = Moves(self._positions, self.rng)
            self._openings = self._moves.openings()
        self._openings.append(lambda seen: Lie(self.start, self.rng.random(len(self.start))))
        self._best = _Point(self._positions.truth, None, (math.inf, math.inf))
        self._wins, self._tries = np.zeros(len(_PRIORS)), np.zeros(len(_PRIORS))
        self._asked: list[tuple[int | None, np.ndarray]] = []
        self._known: set[int] = set()
        self._spent = 0
        # For each group: the fewest reports that were accepted, and the most below that which were refused.
        self._accepted, self._refused = self._positions.sizes.copy(), np.full(problem.n_groups, -1)

    def ask(self, limit: int) -> list[np.ndarray]:
        with limit_threads():
            self._asked = [self._propose() for _ in range(min(limit, self.batch_size))]
        return [reports for _, reports in self._asked]

    def tell(self, feedback: Sequence[Feedback]) -> None:
        for (move, reports), answer in zip(self._asked, feedback, strict=True):
            seen = None if answer.labels is None else ObservedClustering(self._positions, answer.labels)
            point = _Point(reports, seen, (answer.value, seen.fairness if seen else math.inf))
            if move is not None:
                self._wins *= _FORGETTING
                self._tries *= _FORGETTING
                self._wins[move] += point.score < self._best.score
                self._tries[move] += 1
            if answer.value < math.inf and point.score <= self._best.score:
                self._best = point
            self._learn_limits(self._reported_sizes(reports), refused=answer.value == math.inf)

    def favourite(self) -> np.ndarray:
        return self._best.reports

    def _propose(self) -> tuple[int | None, np.ndarray]:
        """A candidate that has not been tried, if one can be found, and the move that made it."""
        fewest = np.where(self._refused < 0, 0, (self._refused + self._accepted + 1) // 2)
        for attempt in range(_MAX_REDRAWS):
            move, lie = self._draw()
            if attempt == _MAX_REDRAWS // 2:  # the sizes leave nothing new, so the refusals may have another cause
                fewest = np.zeros_like(fewest)
            reports = self._within_limits(lie, fewest)
            key = zlib.crc32(reports.astype(np.int32).data)
            if key not in self._known:
                break
        self._known.add(key)
        self._spent += 1
        return move, reports

    def _draw(self) -> tuple[int | None, Lie]:
        best = self._best
        # A very small budget is better spent on aimed lies than on the less likely openings.
        if self._openings and (not best.seen or self._spent < max(self.problem.budget // 3, 3)):
            return None, self._openings.pop(0)(best.seen)
        progress = self._spent / max(self.problem.budget, _COARSE_QUERIES)
        if not best.seen:
            return None, self._moves.patch(None, best.reports, progress)
        weights = np.array(list(_PRIORS.values())) * (self._wins + 0.5) / (self._tries + 1)
        move = int(self.rng.choice(len(weights), p=weights / weights.sum()))
        lie = getattr(self._moves, list(_PRIORS)[move])(best.seen, best.reports, progress)
        return move, self._moves.keep_best_placed(lie, best.reports)

    def _within_limits(self, lie: Lie, fewest: np.ndarray) -> np.ndarray:
        """Give up the least important lies, until few enough lie and each group has its `fewest` reports."""
        reports, truth = lie.reports.copy(), self._positions.truth
        if self.problem.max_liars is None and (self._reported_sizes(reports) >= fewest).all():
            return reports
        order = np.argsort(lie.rank, kind="stable")
        if self.problem.max_liars is not None:
            surplus = order[(reports != truth)[order]][self.problem.max_liars :]
            reports[surplus] = truth[surplus]
        for group in range(self.problem.n_groups):
            lacking = fewest[group] - self._reported_sizes(reports)[group]
            deserters = order[((truth == group) & (reports != group))[order]]
            reports[deserters[::-1][: max(lacking, 0)]] = group
        return reports

    def _reported_sizes(self, reports: np.ndarray) -> np.ndarray:
        positions, n_groups = self._positions, self.problem.n_groups
        return (
            positions.sizes
            + np.bincount(reports, minlength=n_groups)
            - np.bincount(positions.truth, minlength=n_groups)
        )

    def _learn_limits(self, sizes: np.ndarray, refused: bool) -> None:
        """Clusterers refuse lopsided groups, so bisect between the sizes that were refused and accepted."""
        if refused:
            self._refused = np.where(sizes < self._accepted, np.maximum(self._refused, sizes), self._refused)
        else:
            self._accepted = np.minimum(self._accepted, sizes)
            self._refused[self._refused >= self._accepted] = -1
