"""Whose lies would do the most harm, judged from the features, the groups and clusterings that were returned.

A fair clusterer counts anyone who reports a group towards that group's quota. So when rows that it would keep in a
cluster anyway claim a group, it admits as many fewer true members of that group, and as many more of theirs.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rfc.checks import Categories
from rfc.clustering.geometry import cluster_means, squared_norms
from rfc.metrics.counts import balance, by_attribute
from rfc.search.base import Problem
from rfc.search.regions.positions import embedding

_TARGETS = 36  # cells that are looked at, over all the clusterings
_COVERED = 0.75  # the share of the clusterings that a ranking is sized for
Goal = Callable[[float], float]  # from a clustering's balance to the balance to get below


class Lies(NamedTuple):
    """Attackers, as places in `Problem.attackers`, and the group that each claims. The most useful come first."""

    who: np.ndarray
    claims: np.ndarray

    @property
    def size(self) -> int:
        return len(self.who)

    @property
    def key(self) -> bytes:
        """Equal for the same lies in any order."""
        return hashlib.sha256(np.array(self, np.int64)[:, np.argsort(self.who)].tobytes()).digest()

    def take(self, which: slice | np.ndarray) -> "Lies":
        return Lies(self.who[which], self.claims[which])

    def first(self, count: int) -> "Lies":
        return self.take(slice(count))

    def candidate(self, truth: np.ndarray) -> np.ndarray:
        reports = truth.copy()
        reports[self.who] = self.claims
        return reports

    def then(self, others: "Lies") -> "Lies":
        return Lies.merged([self, others], [math.inf, 1])

    @classmethod
    def merged(cls, parts: Sequence["Lies"], weights: Sequence[float]) -> Self:
        """Any first part of the result takes from the parts in proportion to their weights. Nobody appears twice."""
        places = np.concatenate([(np.arange(each.size) + 0.5) / w for each, w in zip(parts, weights, strict=True)])
        order = np.argsort(places, kind="stable")
        who, claims = (np.concatenate(column)[order] for column in zip(*parts, strict=True))
        kept = ~pd.Index(who).duplicated()
        return cls(who[kept], claims[kept])


def lowest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of so many values, from the lowest, and of equals the first. It is quicker than sorting them all."""
    if not 0 < count < len(values):
        return np.argsort(values, kind="stable")[:count]
    places = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return places[np.argsort(values[places], kind="stable")[:count]]


def remoteness_from(problem: Problem, centre: np.ndarray) -> np.ndarray:
    """Each attacker's squared distance from a point of the embedding."""
    points = embedding(problem)
    if "norms" not in problem.shared:
        problem.shared["norms"] = squared_norms(points)
    return (problem.shared["norms"] - 2 * (points @ centre) + centre @ centre)[problem.attackers]


def categories_of(problem: Problem) -> Categories:
    return problem.threat.data.groups if problem.threat else Categories(problem.groups, np.arange(problem.n_groups))


class Aim(NamedTuple):
    lies: Lies
    needs: np.ndarray  # for each clustering, about how many of the first must lie; infinite if all would not do

    @property
    def need(self) -> float:
        return float(np.quantile(self.needs, _COVERED, method="inverted_cdf"))


class Weaknesses:
    """One clustering: how deep each attacker lies in its cluster, and how many lies would unbalance each cell."""

    def __init__(self, problem: Problem, labels: np.ndarray, goal: Goal) -> None:
        points, codes = embedding(problem), np.unique(labels, return_inverse=True)[1]
        centres, rows = cluster_means(points, codes), np.arange(len(codes))
        distances = squared_norms(centres) - 2 * points @ centres.T
        nearest, own = distances.argmin(axis=1), distances[rows, codes]
        distances[rows, codes] = np.inf
        self.labels, self.clusters, self.centres = codes, codes[problem.attackers], centres
        self.depths = rankdata((distances.min(axis=1) - own)[problem.attackers]) / len(problem.attackers)

        scored = rows if problem.scored is None else problem.scored
        counts, unforced = np.zeros((2, len(centres), problem.n_groups))
        np.add.at(counts, (codes[scored], problem.groups[scored]), 1)
        np.add.at(unforced, (nearest[scored], problem.groups[scored]), 1)
        attributes = categories_of(problem).each
        level = max(goal(min(map(balance, by_attribute(counts, attributes)))), 1e-3)
        # Shape (n_clusters, the liars' true group, the group that they claim).
        needs = np.array(
            [
                _needs(counts @ each.members, unforced @ each.members, level)[:, each.levels][:, :, each.levels]
                for each in attributes
            ]
        )
        self.needs, self._levels = needs.min(axis=0), np.array([each.levels for each in attributes])
        self._weakest = needs.argmin(axis=0)
        self.counts = counts

    def alike(self, cluster: int, source: int, claim: int) -> np.ndarray:
        """For each group, a code that is equal where the attribute under attack is."""
        return self._levels[self._weakest[cluster, source, claim]]

    def targets(self, count: int) -> list[tuple[int, int, int]]:
        """The easiest, as (cluster, true group, claimed group). Of equals, those with the most rows to lie first."""
        supply = np.broadcast_to(self.counts[:, :, None], self.needs.shape)
        order = np.lexsort((-supply.ravel(), self.needs.ravel()))[:count]
        cells = zip(*np.unravel_index(order, self.needs.shape), strict=True)
        return [cell for cell in cells if self.needs[cell] < np.inf]


def _needs(counts: np.ndarray, unforced: np.ndarray, level: float) -> np.ndarray:
    """For one attribute, given each cell's rows, and those that are nearest to its cluster."""
    fair, unforced_fair = (np.outer(each.sum(1), counts.sum(0) / counts.sum()) + 1e-9 for each in (counts, unforced))
    ratios, same = counts / fair, np.arange(counts.shape[1])
    # Where the cluster would hold enough of a group without being forced to, lies must first use up the slack.
    too_few = np.maximum(ratios - level, 0) * fair * np.where(unforced / unforced_fair < level, 1, 2)
    too_many = np.maximum(1 / level - ratios, 0) * fair * np.where(unforced / unforced_fair > 1 / level, 1, 2)
    needs = np.floor(np.minimum(too_many[:, :, None], too_few[:, None, :])) + 1
    needs[:, same, same] = needs[counts.sum(axis=1) == 0] = np.inf
    return needs


def aims(problem: Problem, seen: Sequence[Weaknesses], most: int, targets: int = _TARGETS) -> list[Aim]:
    """Distinct rankings of up to `most` liars against all these clusterings at once, the most promising first."""
    found: dict[bytes, Aim] = {}
    for each in seen:
        for cluster, source, claim in each.targets(max(targets // len(seen), 3)):
            aim = _aim_at(problem, seen, each, cluster, source, claim, most)
            core = np.sort(aim.lies.who[: int(min(aim.needs.min(), most))])
            if aim.lies.size:
                found.setdefault(np.r_[claim, core].tobytes(), aim)
    singles = sorted(found.values(), key=lambda aim: (aim.need, np.median(aim.needs)))
    return sorted([*singles, *_covering(singles, most)], key=lambda aim: aim.need)


def _aim_at(
    problem: Problem, seen: Sequence[Weaknesses], first: Weaknesses, cluster: int, source: int, claim: int, most: int
) -> Aim:
    """The rows deepest in that cluster, and in the clusters that take its place on other seeds."""
    truth, inside = problem.groups[problem.attackers], first.clusters == cluster
    remoteness = remoteness_from(problem, first.centres[cluster])
    alike = first.alike(cluster, source, claim)
    useless = alike[truth] == alike[claim]
    liking = 0.2 * (truth == source) - 1e-3 * remoteness / (remoteness.max() or 1) - np.where(useless, np.inf, 0)
    size, able = int(min(2 * first.needs[cluster, source, claim], most)), int(np.count_nonzero(~useless))
    scores = inside * (1 + first.depths)
    for _ in range(2 if seen[1:] else 0):
        chosen, scores = lowest(-(scores + liking), min(size, able)), np.zeros(len(truth))
        for each in seen:
            held = np.bincount(each.clusters[chosen], minlength=len(each.needs))
            scores += (each.clusters == (held / each.needs[:, source, claim]).argmax()) * (1 + each.depths)
        scores /= len(seen)
    who = lowest(-(scores + liking), min(most, able))
    needs = [_need(each.clusters[who], each.needs[:, source, claim]) for each in seen]
    return Aim(Lies(who, np.full(len(who), claim)), np.array(needs))


def _need(clusters: np.ndarray, needs: np.ndarray) -> float:
    """How many of these liars, in order, it takes until one cluster holds as many as it needs."""
    enough = np.flatnonzero(np.bincount(clusters, minlength=len(needs)) >= needs)
    return min((np.flatnonzero(clusters == each)[int(needs[each]) - 1] + 1.0 for each in enough), default=math.inf)


def _turns(clusters: np.ndarray) -> np.ndarray:
    """For each row, how many before it are in its cluster."""
    return rankdata(clusters, "ordinal") - rankdata(clusters, "min")


def _covering(singles: Sequence[Aim], most: int) -> list[Aim]:
    """Where the weak cluster differs between seeds, a few liars in each of several places may beat many in one."""
    chosen: dict[int, float] = {}
    left = np.ones(len(singles[0].needs) if singles else 0, bool)
    while left.sum() > (1 - _COVERED) * len(left):
        offers = [
            (np.count_nonzero(left & (aim.needs <= size)) / (size - chosen.get(at, 0)), at, size)
            for at, aim in enumerate(singles)
            for size in np.unique(aim.needs[left & (aim.needs < np.inf)])
        ]
        if not offers:
            break
        _, at, size = max(offers, key=lambda offer: offer[0])
        chosen[at], left = size, left & (singles[at].needs > size)
    if len(chosen) < 2:
        return []
    lies = Lies.merged([singles[at].lies for at in chosen], list(chosen.values())).first(most)
    return [Aim(lies, np.where(left, np.inf, sum(chosen.values())))]


def everywhere(problem: Problem, seen: Weaknesses, most: int) -> Lies:
    """In every cluster in turn, the deepest rows claim the group that is scarcest there, or else the next."""
    truth, order = problem.groups[problem.attackers], np.argsort(-seen.depths, kind="stable")
    scarce = np.argsort(seen.counts / seen.counts.sum(axis=0).clip(1), axis=1, kind="stable")[seen.clusters]
    helps = truth != scarce[:, 0]
    order = order[np.lexsort((_turns(2 * seen.clusters[order] + helps[order]), ~helps[order]))][:most]
    return Lies(order, np.where(helps, scarce[:, 0], scarce[:, 1])[order])


def at_random(problem: Problem, rng: np.random.Generator, count: int) -> Lies:
    who = rng.choice(len(problem.attackers), count, replace=False)
    return Lies(
        who, (problem.groups[problem.attackers[who]] + rng.integers(1, problem.n_groups, count)) % problem.n_groups
    )
