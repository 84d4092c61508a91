"""Searches that choose who lies: `Aimed` for the most harm from a given number, and `fewest` for the fewest."""

import math
from collections.abc import Sequence

import numpy as np

from rfc.search.aimed.aiming import Lies, Weaknesses, aims, at_random, everywhere
from rfc.search.base import Feedback, Problem, Search
from rfc.threads import limit_threads

_DEPTH = 0.7  # it aims where balance would first fall to this share of what it is
_SPLITS = (2, 3, 5)


class Aimed(Search):
    """Sees the clustering without lies, tries its weakest cells alone and together, then aims again from the best."""

    chooses_liars = only_groups = True

    def __init__(self, problem: Problem, batch_size: int | None = None) -> None:
        super().__init__(problem, batch_size)
        self._truth = problem.groups[problem.attackers]
        self._most = problem.max_liars or len(self._truth)
        self._best, self._value = at_random(problem, self.rng, 0), math.inf
        self._rankings: list[Lies] = []  # for the labels of the best so far
        self._waiting = [self._best] * (problem.budget > 1)
        self._asked: list[Lies] = []

    def ask(self, limit: int) -> list[np.ndarray]:
        count = min(limit, self.batch_size)
        self._asked = [self._waiting.pop(0) if self._waiting else self._variation() for _ in range(count)]
        return [lies.candidate(self._truth) for lies in self._asked]

    def tell(self, feedback: Sequence[Feedback]) -> None:
        for lies, answer in zip(self._asked, feedback, strict=True):
            # Even a lie that does nothing on this seed may on others, so it is preferred to none.
            if answer.value < self._value or (answer.value < math.inf and not self._best.size):
                self._best, self._value = lies, answer.value
                if answer.labels is not None:
                    self._aim(answer.labels)

    def favourite(self) -> np.ndarray:
        return self._best.candidate(self._truth)

    def _aim(self, labels: np.ndarray) -> None:
        problem, first = self.problem, not self._rankings
        with limit_threads():
            seen = Weaknesses(problem, labels, lambda balance: _DEPTH * balance)
            singles = [aim.lies for aim in aims(problem, [seen], self._most)]
        self._rankings = [*singles, everywhere(problem, seen, self._most)]
        if first:
            splits = [Lies.merged(singles[:n], [1] * n).first(self._most) for n in _SPLITS if n <= len(singles)]
            self._waiting = [*singles[:3], *splits, self._rankings[-1], *singles[3 : problem.budget // 3]]

    def _variation(self) -> Lies:
        """Some of the best list stay, and the others are replaced from a ranking, or at random without one."""
        kept = self._best.take(self.rng.random(self._best.size) < self.rng.random())
        if not self._rankings:
            return kept.then(at_random(self.problem, self.rng, int(self.rng.integers(self._most)) + 1)).first(
                self._most
            )
        ranking = self._rankings[min(self.rng.geometric(0.4), len(self._rankings)) - 1]
        return kept.then(ranking.take(self.rng.random(ranking.size) < 0.9)).then(self._best).first(self._most)
