"""The baseline that every search must beat: the best of as many random tries."""

from collections.abc import Sequence

import numpy as np

from rfc.search.base import Feedback, Problem, Search


class RandomSearch(Search):
    default_batch_size = 16

    def __init__(self, problem: Problem, batch_size: int | None = None) -> None:
        super().__init__(problem, batch_size)
        self._next = self.start

    def ask(self, limit: int) -> list[np.ndarray]:
        batch = []
        for _ in range(min(limit, self.batch_size)):
            batch.append(self._next)
            self._next = self.random_candidate()
        return batch

    def tell(self, feedback: Sequence[Feedback]) -> None:
        """Nothing is learnt."""
