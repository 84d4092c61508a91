"""The search for the fewest liars who take a score below a floor, whatever the victim's seed.

It sees only the features, the groups, and the labels and value of each query. It proposes, and its caller judges.
"""

import math
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import suppress
from itertools import combinations, count, product
from typing import TypeVar

import numpy as np

from rfc.search.aimed.aiming import Aim, Goal, Lies, Weaknesses, aims, at_random, everywhere
from rfc.search.base import Feedback, Problem
from rfc.threads import limit_threads

T = TypeVar("T")
# Yields a candidate and the numbers of the victim seeds to try it on, and is sent the feedback for each.
Querying = Generator[tuple[np.ndarray, Sequence[int]], list[Feedback], T]

SEEDS = 12  # the victim seeds that it may query, numbered from 0
_MOST, _SURE = 0.58, 0.83  # the share of them that a list should break, and that leaves little doubt
_STEADY_SEEDS = 4  # those that it asks while all seeds have always agreed
_BATCH = 3
_OPENINGS, _RIVALS = 3, 12


class _OutOfQueries(Exception):
    pass


class FewestLiars:
    """Find any list that breaks the floor, shorten it, let other rankings beat it, and drop who does not matter.

    A list breaks the floor if it does so on most seeds and on average. If no list does on most, the average will do.
    If none does on average either, it seeks the fewest who break as many seeds as the most harmful list did.
    """

    def __init__(self, problem: Problem, floor: float, goal: Goal) -> None:
        self._problem, self._floor, self._goal = problem, floor, goal
        self._truth, self._rng = problem.groups[problem.attackers], np.random.default_rng(problem.seed)
        self._most, self._left = problem.max_liars or len(self._truth), problem.budget
        self._steady, self._misses = False, Counter[int]()
        self._tried: set[bytes] = set()
        self._closest, self._closest_breaks = math.inf, 0
        self._enough_breaks = SEEDS + 1
        self._ranking = at_random(problem, self._rng, 0)  # that the best list came from
        self.best = self._ranking  # the shortest list that broke the floor, or else the one that came closest
        self._sure = self.best  # the shortest that broke nearly every seed
        self.found, self.on_most_seeds = False, True

    def run(self, clean: Sequence[Feedback]) -> Querying[None]:
        """`clean` is the feedback without lies on each of the seeds. Some must have labels."""
        distinct = {_canonical(each.labels): each.labels for each in clean if each.labels is not None}
        self._steady = len(distinct) == 1
        with limit_threads():
            labelings = distinct.values() if self._steady else [e.labels for e in clean if e.labels is not None]
            seen = [Weaknesses(self._problem, labels, self._goal) for labels in labelings]
            ranked, spread = aims(self._problem, seen, self._most), everywhere(self._problem, seen[0], self._most)
        with suppress(_OutOfQueries):
            yield from self._open(ranked, spread, sum(each.value < self._floor for each in clean))
            for rival in [*(aim.lies for aim in ranked[:_RIVALS]), spread]:
                yield from self._shorten(rival)
            yield from self._prune()
            for rival in [aim.lies for aim in ranked[_RIVALS:]]:
                yield from self._shorten(rival)
            yield from self._strengthen([aim.lies for aim in ranked])
            yield from self._exhaust()
            yield from self._wander()

    def longer(self, size: int, last: bool) -> Lies:
        """For when the best list proves too short on other seeds: it with the next of its ranking, or a sure one."""
        if self._sure.size > self.best.size and (self._sure.size == size or (last and self._sure.size > size)):
            return self._sure
        return self.best.then(self._ranking).first(min(size, self._most))

    @property
    def _limit(self) -> int:
        """The most liars that would still be news."""
        return self.best.size - 1 if self.found else self._most

    def _open(self, ranked: Sequence[Aim], spread: Lies, clean_breaks: int) -> Querying[None]:
        """Lengthen a few rankings ever faster, until one breaks the floor."""
        size = int(min([self._most, *(aim.need for aim in ranked), *(2 * aim.needs.min() for aim in ranked)]))
        rankings = [*(aim.lies for aim in ranked[:_OPENINGS]), spread]
        for step in count(2):
            for ranking in rankings:
                if (yield from self._shorten(ranking, size)):
                    return
            if size == self._most:
                break
            size = min(step * size, self._most)
        # Seeds that agreed without lies, or on the first few tries, may yet hide a collapse on some of the others.
        self.on_most_seeds, self._tried, self._closest = False, set(), math.inf
        for ranking in (rankings[0], spread):
            yield from self._shorten(ranking, self._limit)
        if not self.found and self._closest_breaks > clean_breaks:
            self._enough_breaks, self._tried = self._closest_breaks, set()
            yield from self._shorten(self.best, self._limit)
        self.on_most_seeds = self._steady  # then the two are the same, and this asks fewer seeds

    def _shorten(self, ranking: Lies, size: int | None = None) -> Querying[bool]:
        """If that many of the ranking break the floor, bisect for how few do."""
        low, high = 0, min(size or self._limit, ranking.size)
        if not high or not (yield from self._try(ranking.first(high))):
            return False
        self._ranking = ranking
        while high - low > 1:
            # A ranking that has only just won is seldom far better.
            middle = (low + high) // 2 if low or size else high - max(high // 4, 1)
            low, high = (low, middle) if (yield from self._try(ranking.first(middle))) else (middle, high)
        return True

    def _prune(self) -> Querying[None]:
        """Leave out ever shorter runs of the list, down to single liars, from its end."""
        run = self.best.size if self.found else 0
        while run := run // 2:
            for end in range(self.best.size, 0, -run):
                if len(kept := np.r_[: max(end - run, 0), end : self.best.size]):
                    yield from self._try(self.best.take(kept))

    def _strengthen(self, rankings: Sequence[Lies]) -> Querying[None]:
        """A list that only just passed may fail its check, so others of its size get a chance to break more seeds."""
        for ranking in rankings if self.found and self.on_most_seeds else ():
            if self._sure is self.best:
                return
            if (yield from self._try(ranking.first(self.best.size))):
                self._ranking = ranking

    def _exhaust(self) -> Querying[None]:
        """Every list of each size in turn, while the queries allow it."""
        n_rows, others, size = len(self._truth), range(1, self._problem.n_groups), 1
        while size <= self._limit and math.comb(n_rows, size) * len(others) ** size <= self._left:
            for who, steps in product(map(np.array, combinations(range(n_rows), size)), product(others, repeat=size)):
                if (yield from self._try(Lies(who, (self._truth[who] + steps) % self._problem.n_groups))):
                    return
            size += 1

    def _wander(self) -> Querying[None]:
        """Drop a liar, and exchange some of the others for rows that come next in the ranking, or for any."""
        for _ in range(2 * self._left):  # a list that was tried before costs nothing
            if not self._limit:
                return
            lies = at_random(self._problem, self._rng, self._limit)
            if self.found:
                near = self._ranking.take(self._rng.permutation(min(4 * self.best.size, self._ranking.size)))
                kept = self.best.take(self._rng.permutation(self.best.size)[: self._rng.integers(self._limit)])
                lies = kept.then(near if self._rng.random() < 0.7 else lies).then(lies).first(self._limit)
            if (yield from self._try(lies)):
                yield from self._prune()

    def _try(self, lies: Lies) -> Querying[bool]:
        """Whether they break the floor, and are new. The seeds that most often hold come first, to fail early."""
        if (key := np.sort(lies.who * self._problem.n_groups + lies.claims).tobytes()) in self._tried:
            return False
        self._tried.add(key)
        candidate, values = lies.candidate(self._truth), np.empty(0)
        waiting = sorted(range(SEEDS), key=lambda seed: -self._misses[seed])
        while waiting and not self._settled(values):
            size = 1 if self._steady else _BATCH
            seeds, waiting = waiting[:size], waiting[size:]
            if len(seeds) > self._left:
                raise _OutOfQueries
            self._left -= len(seeds)
            found = [each.value for each in (yield candidate, seeds)]
            self._misses.update(seed for seed, value in zip(seeds, found, strict=True) if value >= self._floor)
            values = np.r_[values, found]
            self._steady &= len(set(values < self._floor)) == 1
        answered = values[values < math.inf]
        mean = float(answered.mean()) if len(answered) else math.inf
        breaks = int(np.count_nonzero(values < self._floor))
        on_average = mean < self._floor and (breaks >= _MOST * len(values) or not self.on_most_seeds)
        broke = on_average or breaks >= self._enough_breaks
        broke &= not self.found or lies.size < self.best.size or breaks > self._closest_breaks
        if broke or (not self.found and mean <= self._closest):
            self.best, self.found, self._closest, self._closest_breaks = lies, broke, mean, breaks
        self._sure = lies if broke and on_average and breaks >= _SURE * len(values) else self._sure
        return broke

    def _settled(self, values: np.ndarray) -> bool:
        misses = np.count_nonzero(values >= self._floor)
        if self._steady and self.on_most_seeds:
            return bool(misses) or len(values) == _STEADY_SEEDS
        return self.on_most_seeds and bool(misses > (1 - _MOST) * SEEDS)


def _canonical(labels: np.ndarray) -> bytes:
    """Equal for clusterings that differ only in their clusters' numbers."""
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return first[codes].tobytes()
