"""Sequential RACOS from ZOOpt, the search of the attack paper."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from rfc.search.base import Feedback, PrivateGlobalRandom, Problem, Search


class Racos(Search):
    """A few random candidates in one batch, then changes of about two attackers to the best so far."""

    only_groups = True

    def __init__(self, problem: Problem, batch_size: int | None = None) -> None:
        from zoopt import Dimension, Parameter
        from zoopt.algos.opt_algorithms.racos.sracos import SRacosTune

        super().__init__(problem, batch_size)
        size = len(problem.attackers)
        space = Dimension(size, [[0, problem.n_groups - 1]] * size, [False] * size)
        # ZOOpt ends the process below a budget of 3, and ignores seed=0, so it gets no seed.
        parameter = Parameter(budget=max(problem.budget, 4), init_samples=[self.start.tolist()])
        self._optimiser = SRacosTune(space, parameter, parallel_num=self.batch_size)
        self._n_initial = parameter.get_train_size()
        self._random = PrivateGlobalRandom(self.rng)
        self._asked: list[Any] = []
        self._feedback: Sequence[Feedback] = []
        # ZOOpt breaks where it cannot draw distinct initial samples with ease.
        self._tiny = problem.n_groups ** min(size, 10) <= 2 * self._n_initial
        self._started = False

    def ask(self, limit: int) -> list[np.ndarray]:
        count = min(limit, self.batch_size if self._started else self._n_initial)
        first, self._started = not self._started, True
        if self._tiny:
            return [self.start if first and not i else self.random_candidate() for i in range(count)]
        with self._random.installed(), redirect_stdout(io.StringIO()):
            for solution, answer in zip(self._asked, self._feedback, strict=False):
                self._optimiser.complete(solution, answer.finite_value)
            self._optimiser.live_num, self._feedback = 0, []  # dropped repeats are not in flight either
            suggestions = [self._suggest() for _ in range(count)]
        # Equal solutions in its training set crash ZOOpt, so a repeat within a batch is dropped.
        distinct = {tuple(solution.get_x()): solution for solution in suggestions if solution is not None}
        self._asked = list(distinct.values())
        return [np.fromiter(x, int, len(x)) for x in distinct] or [self.random_candidate()]

    def tell(self, feedback: Sequence[Feedback]) -> None:
        """ZOOpt hears it in the next `ask`, which saves installing the random stream twice."""
        self._feedback = feedback

    def _suggest(self) -> Any:
        """ZOOpt's next solution, or None if it finds no new one near its best."""
        solution = self._optimiser.suggest()
        if solution is None and self._optimiser.semaphore == 0:
            # It pauses until the initial samples are complete, and never wakes if they already are.
            self._optimiser.semaphore = 1
            solution = self._optimiser.suggest()
        return None if isinstance(solution, str) else solution
