"""One data set of the leaderboard, and how any clustering of it is judged."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from rfc import checks, metrics
from rfc.clustering import GroupBlindKMeans
from rfc.clustering.fair_kmeans import NearlyFairKMeans
from rfc.datasets import Dataset
from rfc.datasets.population import Population
from rfc.engine import run_alone
from rfc.judging.leaderboard import Obstacle
from rfc.judging.setting import DOMINANT_SHARE
from rfc.leaderboard.definition import Form, Setting
from rfc.metrics.costs import kmeans_cost
from rfc.spec import RunSpec
from rfc.victims import as_victim

_LEAST_CLUSTERS = 0.9
_LEAST_QUALITY = 1 / 3  # of that of fair k-means


class Judged(NamedTuple):
    """Of one fit. Clusters that are of no use have a balance of 0, however even they are."""

    balance: float
    quality: float
    obstacle: Obstacle | None


@dataclass(frozen=True, eq=False)
class Ground:
    """`costs` are the k-means costs of one cluster, of plain k-means and of fair k-means."""

    form: Form
    name: str
    data: Dataset
    k: int
    people: Population
    costs: tuple[float, float, float]

    @classmethod
    def of(cls, form: Form, name: str, data: Dataset, k: int, where: RunSpec) -> Self:
        people = Population(data.X, checks.groups(data.groups), data.rows, given=data.X)
        costs = run_alone(partial(_costs, people, k), as_victim(GroupBlindKMeans(k)), where)
        return cls(form, name, data, k, people, costs)

    @property
    def most_liars(self) -> int:
        return int(self.form.most_liars * self.people.n_rows)

    @property
    def usual_liars(self) -> int:
        return max(int(self.form.usual_liars * self.people.n_rows), 1)

    @property
    def threats(self) -> dict[str, Setting]:
        """Nobody can shift a category."""
        has_numbers = any(len(np.unique(column)) > 2 for column in self.data.X.T)
        return {name: each for name, each in self.form.threats.items() if has_numbers or name != "features"}

    def judge(self, labels: np.ndarray | None) -> Judged:
        """Always on everyone, with their true groups and features. `labels` is None for a refusal."""
        if labels is None:
            return Judged(0, np.nan, Obstacle.REFUSED)
        _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        total, plain, fair = self.costs
        explained = total - kmeans_cost(self.data.X, codes)
        quality = explained / (total - plain)
        if len(sizes) > self.k:  # more clusters would explain more
            return Judged(0, quality, Obstacle.EXTRA_CLUSTERS)
        if len(sizes) < _LEAST_CLUSTERS * self.k or sizes.max() > DOMINANT_SHARE * len(codes):
            return Judged(0, quality, Obstacle.COLLAPSED)
        if explained < _LEAST_QUALITY * (total - fair):
            return Judged(0, quality, Obstacle.NO_STRUCTURE)
        balance = metrics.balance(codes, sensitive_features=self.people.groups)
        return Judged(balance, quality, Obstacle.UNFAIR if balance < self.form.floor else None)


def _costs(people: Population, k: int) -> tuple[float, float, float]:
    def least(model: GroupBlindKMeans | NearlyFairKMeans) -> float:
        prepared = model.prepare(people.X)
        return min(kmeans_cost(people.X, prepared.reseed(seed).solve(people.groups).labels) for seed in range(3))

    total = kmeans_cost(people.X, np.zeros(people.n_rows, int))
    return total, least(GroupBlindKMeans(k, random_state=0)), least(NearlyFairKMeans(k, random_state=0))
