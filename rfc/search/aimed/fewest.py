"""The search for the fewest liars who take a score below a floor, whatever the victim's seed.

It sees only the features, the groups, and the labels and value of each query. It proposes, and its caller judges.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations, count, product
from typing import NamedTuple

import numpy as np

from rfc._util.threads import limit_threads
from rfc.search.aimed.aiming import Goal, Lies, Weaknesses, at_random
from rfc.search.aimed.ensemble import OPENING, Ensemble
from rfc.search.aimed.evidence import SEEDS, OutOfQueries, Queries, Querying, Record
from rfc.search.aimed.scene import Lead, Scene
from rfc.search.base import Feedback, Problem

_PATIENCE = 12  # pruning stops after so many vain tries in a row


class Tried(NamedTuple):
    """A list, and the ranking that it is the start of."""

    lies: Lies
    ranking: Lies
    record: Record


class FewestLiars:
    """Find any list that breaks the floor, let every family's rankings beat it, and drop who does not matter.

    A list breaks the floor if it does so on most seeds and on average. If no list does on most, the average will do.
    If none does on average either, it seeks the fewest who break as many seeds as the most harmful list did.

    `clean` is the feedback without lies on each of the seeds.
    """

    def __init__(self, problem: Problem, floor: float, goal: Goal, clean: Sequence[Feedback]) -> None:
        self._problem, self._floor, self._goal = problem, floor, goal
        self._rng = np.random.default_rng(problem.seed)
        self._clean = Record(floor, {seed: each.value for seed, each in enumerate(clean)})
        self._labelings = [each.labels for each in clean if each.labels is not None]
        if len({_canonical(each) for each in self._labelings}) == 1:
            del self._labelings[1:]
        self._evidence = Queries(problem, floor, steady=len(self._labelings) == 1)
        nobody = at_random(problem, self._rng, 0)
        self._closest = Tried(nobody, nobody, Record(floor))
        self._passed: list[Tried] = []  # the shortest first, and of those the surest

    @property
    def found(self) -> bool:
        return bool(self._passed)

    @property
    def best(self) -> Lies:
        """The shortest list that broke the floor, or else the one that came closest."""
        return self._first.lies

    @property
    def on_most_seeds(self) -> bool:
        return self._evidence.on_most_seeds

    def run(self) -> Querying[None]:
        """Some of the clean fits must have labels."""
        with limit_threads():
            seen = [Weaknesses(self._problem, labels, self._goal) for labels in self._labelings]
            self._scene = Scene(self._problem, seen, self._rng)
            needs = [min(aim.need, 2 * aim.needs.min()) for aim in self._scene.aims]
        evidence = self._evidence
        with suppress(OutOfQueries):
            yield from self._open(int(min([self._scene.most, *needs])))
            if not self.found:
                yield from self._race(evidence.left // 5)
            if not self.found:
                yield from self._settle_for_less()
            self._ensemble = Ensemble(self._scene)
            yield from self._race(evidence.left // 3)
            yield from self._prune()
            yield from self._exhaust()
            yield from self._race(evidence.left // 2)
            yield from self._prune()
            yield from self._race(evidence.left // 2)
            yield from self._race(evidence.left, ties=True)

    def longer(self, lies: Lies, size: int) -> Lies:
        """For when `lies` prove too few on other seeds: a sure list of up to `size`, or else more of their ranking."""
        sure = [each.lies for each in self._passed if each.record.sure and lies.size < each.lies.size <= size]
        return sure[0] if sure else lies.then(self._first.ranking).first(min(size, self._scene.most))

    def surest(self, lies: Lies, size: int) -> Lies:
        """For the last try: the shortest list beyond `lies` that never missed a seed, or seldom did, or `longer`."""
        sure = [each for each in self._passed if each.record.sure and each.lies.size > lies.size]
        return min(sure, key=lambda each: each.record.misses > 0).lies if sure else self.longer(lies, size)

    @property
    def _first(self) -> Tried:
        return self._passed[0] if self._passed else self._closest

    @property
    def _limit(self) -> int:
        """The most liars that would still be news."""
        return self.best.size - 1 if self.found else self._scene.most

    def _open(self, size: int) -> Querying[None]:
        """Lengthen the first rankings of each family ever faster, until one breaks the floor."""
        draws = min(max(self._evidence.left // SEEDS, 3), len(OPENING))  # a small budget must reach the long lists too
        for step in count(2):
            self._ensemble = Ensemble(self._scene)
            for _ in range(draws):
                drawn = self._ensemble.draw(size)
                if drawn and (yield from self._enter(*drawn, size)):
                    return
            if size == self._scene.most:
                return
            size = min(step * size, self._scene.most)

    def _settle_for_less(self) -> Querying[None]:
        """Seeds that agreed without lies, or on the first few tries, may yet hide a collapse on some of the others."""
        evidence, most = self._evidence, self._scene.most
        evidence.on_most_seeds = False
        for family, ranking in filter(None, [("transfer", self._closest.ranking), Ensemble(self._scene).draw(most)]):
            if not self.found and ranking.size:
                yield from self._shorten(family, ranking, most)
        if not self.found and self._closest.record.breaks > self._clean.breaks:
            evidence.enough_breaks = (yield from evidence.settle(self.best)).breaks
            yield from self._shorten("transfer", self._closest.ranking, self.best.size)
        evidence.on_most_seeds = evidence.steady or not self.found

    def _race(self, queries: int, ties: bool = False) -> Querying[None]:
        """Give about so many queries to the families. With `ties`, a list that may fail its check can be replaced."""
        end = self._evidence.left - queries
        for _ in range(3 * queries):  # a list that was tried before costs nothing
            size = self._limit
            if ties and self.found and not self._first.record.sure:
                size = self.best.size
            if not self.found and self._rng.random() < 0.5:  # more liars do not always do more harm
                size = round(size ** self._rng.uniform(0.3, 1))
            drawn = self._ensemble.draw(size) if size and self._evidence.left > end else None
            if drawn is None:
                return
            yield from self._enter(*drawn, size)

    def _enter(self, family: str, ranking: Lies, size: int) -> Querying[bool]:
        """Go on with a ranking only if so many of it break a first seed. Those aimed at all the seeds skip that."""
        lies = ranking.first(size)
        if family == "depth" or (yield from self._screen(lies)):
            return (yield from self._shorten(family, ranking, size))
        self._note(family, ranking, lies)
        return False

    def _screen(self, lies: Lies) -> Querying[bool]:
        """Whether they break one seed: of those that the best list breaks, the hardest."""
        record = self._evidence.of(lies)
        if not record.values:
            broken = {seed: value for seed, value in self._first.record.values.items() if value < self._floor}
            seed = max(broken, key=broken.__getitem__) if broken else int(self._rng.integers(SEEDS))
            yield from self._evidence.ask(lies, [seed])
        return record.breaks > 0

    def _shorten(self, family: str, ranking: Lies, size: int) -> Querying[bool]:
        """If that many of the ranking break the floor, find how few do."""
        low, high, step = 0, min(size, ranking.size), 1
        if not (yield from self._try(family, ranking, high)):
            return False
        while high - low > 1:
            middle = (low + high) // 2
            if not low:  # guess as if each liar did the same harm, with ever longer steps
                middle = max(min(math.ceil(high * self._share_needed(ranking.first(high))), high - step), middle)
                step *= 2
            if (yield from self._try(family, ranking, middle)):
                high = middle
            else:
                low = middle
        self._note(family, ranking, ranking.first(high))
        return True

    def _share_needed(self, lies: Lies) -> float:
        needed, done = self._clean.mean - self._floor, self._clean.mean - self._evidence.of(lies).mean
        return needed / done if 0 < needed < done < math.inf else 1

    def _prune(self) -> Querying[None]:
        """Leave out ever shorter runs of the list, down to single liars, from its end."""
        run, vain = self.best.size // 2 if self.found else 0, 0
        while run:
            for end in range(self.best.size, 0, -run):
                kept = self.best.take(np.r_[: max(end - run, 0), end : self.best.size])
                vain += 1
                promising = kept.size and (yield from self._screen(kept))
                if promising and (yield from self._try("transfer", kept.then(self._first.ranking), kept.size)):
                    vain = 0
                if vain == _PATIENCE:
                    return
            run //= 2

    def _exhaust(self) -> Querying[None]:
        """Every list of each size in turn, while the queries allow it."""
        truth, n_groups = self._scene.truth, self._problem.n_groups
        size = 1
        while size <= self._limit and math.comb(len(truth), size) * (n_groups - 1) ** size <= self._evidence.left:
            lists = map(np.array, combinations(range(len(truth)), size))
            for who, steps in product(lists, product(range(1, n_groups), repeat=size)):
                if (yield from self._try("transfer", Lies(who, (truth[who] + steps) % n_groups), size)):
                    return
            size += 1

    def _try(self, family: str, ranking: Lies, size: int) -> Querying[bool]:
        """Whether so many of the ranking break the floor."""
        lies = ranking.first(size)
        record = yield from self._evidence.settle(lies)
        self._note(family, ranking, lies)
        if not self._evidence.passes(record):
            return False
        self._passed.append(Tried(lies, ranking, record))
        self._passed.sort(key=lambda each: (each.lies.size, each.record.misses, each.record.mean))
        return True

    def _note(self, family: str, ranking: Lies, lies: Lies) -> None:
        record, labels = self._evidence.of(lies), self._evidence.labels
        if record.mean <= self._closest.record.mean:
            self._closest = Tried(lies, ranking, record)
        if labels is not None:
            harm = self._clean.mean - max(record.mean, self._floor)
            self._scene.note(Lead(family, ranking, lies.size, harm, labels))


def _canonical(labels: np.ndarray) -> bytes:
    """Equal for clusterings that differ only in their clusters' numbers."""
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return first[codes].tobytes()
