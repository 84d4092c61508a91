"""Whether a list of liars breaks a floor on most victim seeds, found out in as few queries as will do."""

import math
from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from rfc.search.aimed.aiming import Lies
from rfc.search.base import Feedback, Problem

T = TypeVar("T")
# Yields a candidate and the numbers of the victim seeds to try it on, and is sent the feedback for each.
Querying = Generator[tuple[np.ndarray, Sequence[int]], list[Feedback], T]

SEEDS = 12  # the victim seeds that may be queried, numbered from 0
_MOST, _SURE = 0.58, 0.83  # the share of them that a list should break, and that leaves little doubt
_AHEAD, _BEHIND = 6, 3  # a list is settled early once its breaks outnumber its misses by this, or trail them by this
_BATCH = 3
_STEADY_SEEDS, _TRUSTED = 4, 9  # while seeds have always agreed it asks so many, and two after so many agreements


class OutOfQueries(Exception):
    pass


@dataclass(eq=False)
class Record:
    """How one list did on the seeds that it has met. A refusal's value is infinite."""

    floor: float
    values: dict[int, float] = field(default_factory=dict)

    @property
    def breaks(self) -> int:
        return sum(value < self.floor for value in self.values.values())

    @property
    def misses(self) -> int:
        return len(self.values) - self.breaks

    @property
    def mean(self) -> float:
        answered = [value for value in self.values.values() if value < math.inf]
        return sum(answered) / len(answered) if answered else math.inf

    @property
    def sure(self) -> bool:
        return self.mean < self.floor and self.breaks >= _SURE * len(self.values)


class Queries:
    """Every query goes through it, so that none is repeated and the budget is kept.

    A list passes if it breaks the floor on most seeds and on average. The search may settle for less: for the average
    alone, and then for `enough_breaks` seeds.
    """

    def __init__(self, problem: Problem, floor: float, steady: bool) -> None:
        self._floor = floor
        self._truth = problem.groups[problem.attackers]
        self._records: defaultdict[bytes, Record] = defaultdict(lambda: Record(floor))
        self._agreements = 0
        self.left = problem.budget
        self.steady = steady  # whether all seeds have always agreed
        self.on_most_seeds, self.enough_breaks = True, SEEDS + 1
        self.labels: np.ndarray | None = None  # of the last query

    def of(self, lies: Lies) -> Record:
        return self._records[lies.key]

    def passes(self, record: Record) -> bool:
        on_most = record.breaks >= _MOST * len(record.values) or not self.on_most_seeds
        return (record.mean < self._floor and on_most) or record.breaks >= self.enough_breaks

    def settle(self, lies: Lies) -> Querying[Record]:
        """Ask further seeds until it is clear whether the list passes."""
        record = self.of(lies)
        while len(record.values) < SEEDS and not self._clear(record):
            waiting = [seed for seed in range(SEEDS) if seed not in record.values]
            yield from self.ask(lies, waiting[: 1 if self.steady else _BATCH - len(record.values) % _BATCH])
        return record

    def ask(self, lies: Lies, seeds: Sequence[int]) -> Querying[None]:
        if len(seeds) > self.left:
            raise OutOfQueries
        self.left -= len(seeds)
        answers = yield lies.candidate(self._truth), seeds
        record = self.of(lies)
        for seed, answer in zip(seeds, answers, strict=True):
            self._agreements += answer.value in record.values.values()
            record.values[seed], self.labels = answer.value, answer.labels
        if record.breaks and record.misses:
            self.steady = False

    def _clear(self, record: Record) -> bool:
        if not self.on_most_seeds:
            return False
        if self.steady:
            return record.misses > 0 or record.breaks >= (_STEADY_SEEDS if self._agreements < _TRUSTED else 2)
        lead = record.breaks - record.misses
        answered = [value for value in record.values.values() if math.isfinite(value)]
        if lead < 0 and len(answered) >= _BATCH and record.mean - np.std(answered) / 2 > self._floor:
            return True
        return lead >= _AHEAD or -lead >= _BEHIND or record.misses > (1 - _MOST) * SEEDS
