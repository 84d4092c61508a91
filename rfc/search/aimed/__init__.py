"""Searches that choose who lies: `Aimed` for the most harm from a given number, and `fewest` for the fewest.

Both draw their lists from one ensemble of families of lies.
"""

import math
from collections.abc import Sequence

import numpy as np

from rfc._util.threads import limit_threads
from rfc.search.aimed.aiming import Lies, Weaknesses, at_random
from rfc.search.aimed.ensemble import Ensemble
from rfc.search.aimed.scene import Lead, Scene, further
from rfc.search.base import Feedback, Problem, Search

_REDRAWS = 10  # of a list that was tried before


class Aimed(Search):
    """Sees the clustering without lies, tries every family of lies, and goes on with those that do the most harm."""

    chooses_liars = only_groups = True

    def __init__(self, problem: Problem, batch_size: int | None = None) -> None:
        super().__init__(problem, batch_size)
        self._truth = problem.groups[problem.attackers]
        self._most = problem.max_liars or len(self._truth)
        self._best, self._value = at_random(problem, self.rng, 0), math.inf
        self._clean = math.inf
        self._ensemble: Ensemble | None = None  # until it has seen a clustering
        self._asked: list[tuple[str, Lies]] = []
        self._tried: set[bytes] = set()

    def ask(self, limit: int) -> list[np.ndarray]:
        if not self._asked and self.problem.budget > 1:
            self._asked = [("transfer", self._best)]
        else:
            self._asked = [self._next() for _ in range(min(limit, self.batch_size))]
        return [ranking.first(self._most).candidate(self._truth) for _, ranking in self._asked]

    def tell(self, feedback: Sequence[Feedback]) -> None:
        for (family, ranking), answer in zip(self._asked, feedback, strict=True):
            lies = ranking.first(self._most)
            # Even a lie that does nothing on this seed may on others, so it is preferred to none.
            if answer.value < self._value or (answer.value < math.inf and not self._best.size):
                self._best, self._value = lies, answer.value
            if answer.labels is None:
                continue
            if self._ensemble:
                self._ensemble.scene.note(Lead(family, ranking, lies.size, self._clean - answer.value, answer.labels))
                continue
            with limit_threads():
                seen = Weaknesses(self.problem, answer.labels, further)
            self._ensemble, self._clean = Ensemble(Scene(self.problem, [seen], self.rng)), answer.value

    def favourite(self) -> np.ndarray:
        return self._best.candidate(self._truth)

    def _next(self) -> tuple[str, Lies]:
        for _ in range(_REDRAWS):
            drawn = self._ensemble.draw(self._most) if self._ensemble else None
            if drawn and drawn[1].first(self._most).key not in self._tried:
                self._tried.add(drawn[1].first(self._most).key)
                return drawn
        return "transfer", at_random(self.problem, self.rng, int(self.rng.integers(self._most)) + 1)
