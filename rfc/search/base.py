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
    """What the attacker knows before the first query. Groups are codes from 0 to `n_groups` - 1.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
        The features.
    groups : ndarray of shape (n_rows,)
        The true groups.
    attackers : ndarray of shape (n_attackers,)
        The rows that may lie.
    n_groups, budget, seed : int
        The number of groups, the most queries, and the seed of all the search's randomness.
    scored : ndarray or None
        The rows that the objective is scored on. None means all but the attackers.
    max_liars : int or None
        If the search chooses who lies, how many attackers may differ from the truth.
    shared : dict
        A place for work on `X` that other trials on the same data can reuse.
    threat : Threat or None
        What the attackers can do. None means that each may report any group.
    """

    X: Matrix
    groups: np.ndarray
    attackers: np.ndarray
    n_groups: int
    budget: int
    seed: int
    scored: np.ndarray | None = None
    max_liars: int | None = None
    shared: dict[str, Any] = field(default_factory=dict)
    threat: Threat | None = None


@dataclass(frozen=True, eq=False)
class Feedback:
    """One query's answer.

    Attributes
    ----------
    value : float
        The objective. Lower is more harmful, and a query that the clusterer refused has infinity.
    labels : ndarray of shape (n_rows,) or None
        The clusters that the query gave, unless it was refused.
    """

    value: float
    labels: np.ndarray | None = None

    @property
    def finite_value(self) -> float:
        """The value for optimisers that do arithmetic on it."""
        return min(max(self.value, -_HUGE), _HUGE)


class Search(ABC):
    """A strategy that proposes lies, and learns from what they do.

    A candidate is the group that each attacker reports, shape (n_attackers,).
    Calls alternate: `ask` for a batch, then `tell` its feedback in the same order. All randomness comes from
    the problem's seed. A search that begins at random begins at `start`, so that none has a luckier draw.

    Parameters
    ----------
    problem : Problem
        What the attacker knows.
    batch_size : int, optional
        The candidates to propose at once. By default `default_batch_size`.

    Attributes
    ----------
    rng : numpy.random.Generator
        Seeded by the problem.
    start : ndarray of shape (n_attackers,)
        A random candidate, which is the same for every search with this seed.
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
    def tell(self, feedback: Sequence[Feedback]) -> None:
        """Take the answers to the last batch, in its order."""

    def favourite(self) -> np.ndarray | None:
        """Which of several equally harmful candidates to report as the attack. By default the first."""
        return None

    def random_candidate(self) -> np.ndarray:
        if self.problem.threat:
            return self.problem.threat.random(self.rng, len(self.problem.attackers))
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
