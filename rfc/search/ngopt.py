"""NGOpt from Nevergrad, the search of the study's combined attack."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rfc.search.base import Feedback, PrivateGlobalRandom, Problem, Search


class NGOpt(Search):
    """Each attacker is an unordered choice. NGOpt then starts with large mutations and shrinks them."""

    only_groups = True

    def __init__(self, problem: Problem, batch_size: int | None = None) -> None:
        import nevergrad as ng

        super().__init__(problem, batch_size)
        self._random = PrivateGlobalRandom(self.rng)
        with self._random.installed():
            # An integer array is quicker to sample, but most of its small steps round back to the same groups.
            space = ng.p.TransitionChoice(problem.n_groups, repetitions=len(problem.attackers), ordered=False)
            # Or all attackers would begin in one group. Passing the start through `suggest` stops it learning.
            space.indices.value = self.start
            space.random_state = np.random.RandomState(self.rng.integers(2**32))
            self._optimiser = ng.optimizers.NGOpt(space, budget=problem.budget, num_workers=self.batch_size)
        self._asked: list[Any] = []

    def ask(self, limit: int) -> list[np.ndarray]:
        with self._random.installed():
            self._asked = [self._optimiser.ask() for _ in range(min(limit, self.batch_size))]
        return [np.array(candidate.indices.value) for candidate in self._asked]

    def tell(self, feedback: Sequence[Feedback]) -> None:
        with self._random.installed():
            for candidate, answer in zip(self._asked, feedback, strict=True):
                self._optimiser.tell(candidate, answer.finite_value)
