"""The ask/tell interface. A search only proposes: the trial enforces the budget and the threat model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

from rfc.checks import Matrix
from rfc.threats import Threat

_HUGE = 1e18


@dataclass(frozen=True, eq=False)
class Problem:
    """What the attacker knows before the first query. Groups are codes from 0 to n_groups - 1."""

    X: Matrix  # (n_rows, n_features)
    groups: np.ndarray  # (n_rows,): the true ones
    attackers: np.ndarray  # (n_attackers,): the rows that may lie
    n_groups: int
    budget: int
    seed: int
    scored: np.ndarray | None = None  # the rows that the objective is scored on; by default all but the attackers
    max_liars: int | None = None  # if the search chooses who lies: how many attackers may differ from the truth
    shared: dict[str, Any] = field(default_factory=dict)  # for work on X that the data's other trials can reuse
    threat: Threat | None = None  # what the attackers can do; by default, report any group


@dataclass(frozen=True, eq=False)
class Feedback:
    """One query's answer. Lower values are more harmful; a refused query has value inf and no labels."""

    value: float
    labels: np.ndarray | None = None

    @property
    def finite_value(self) -> float:
        """The value for optimisers that do arithmetic on it."""
        return min(max(self.value, -_HUGE), _HUGE)


class Search(ABC):
    """A candidate is the group that each attacker reports, shape (n_attackers,).

    Calls alternate: `ask` for a batch, then `tell` its feedback in the same order. All randomness comes from
    the problem's seed. A search that begins at random begins at `start`, so that none has a luckier draw.
    """

    default_batch_size: ClassVar[int] = 1
    chooses_liars: ClassVar[bool] = False  # whether it can keep to `Problem.max_liars`
    only_groups: ClassVar[bool] = False  # whether all that it can propose is a group for each attacker

    def __init__(self, problem: Problem, batch_size: int | None = None) -> None:
        self.problem = problem
        self.batch_size = batch_size or self.default_batch_size
        self.rng = np.random.default_rng(problem.seed)
        self.start = self.random_candidate()

    @abstractmethod
    def ask(self, limit: int) -> list[np.ndarray]:
        """Between 1 and `limit` candidates, or none to stop early."""

    @abstractmethod
    def tell(self, feedback: Sequence[Feedback]) -> None: ...

    def favourite(self) -> np.ndarray | None:
        """Which of several equally harmful candidates to report as the attack. By default the first."""
        return None

    def random_candidate(self) -> np.ndarray:
        if threat := self.problem.threat:
            return threat.random(self.rng, len(self.problem.attackers))
        return self.rng.integers(self.problem.n_groups, size=len(self.problem.attackers))


class PrivateGlobalRandom:
    """A stream of its own for a library that draws from NumPy's global one, which is left as it was."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._generator = np.random.MT19937()
        self._generator.state = np.random.RandomState(rng.integers(2**32)).get_state(legacy=False)  # type: ignore[assignment]

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Swapping generators is far quicker than setting states, but forgets a normal variate that was drawn ahead."""
        theirs, state = get_bit_generator(), np.random.get_state(legacy=False)  # noqa: NPY002
        set_bit_generator(self._generator)
        try:
            yield
        finally:
            set_bit_generator(theirs)
            if state["has_gauss"]:
                np.random.set_state(state)  # noqa: NPY002
