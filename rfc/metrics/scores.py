"""Every score of one clustering, by name."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rfc.checks import Attribute
from rfc.metrics import agreement, costs, counts
from rfc.metrics.silhouettes import Silhouettes, sample_rows


@dataclass
class Scored:
    """A clustering, seen on `rows` only. The arrays hold codes from 0 for every row of the data.

    What scores share is worked out once, and only if one of them asks.
    """

    labels: np.ndarray
    groups: np.ndarray
    rows: np.ndarray
    classes: np.ndarray | None = None
    silhouettes: Silhouettes | None = None
    sample_seed: int = 0
    companions: Sequence[np.ndarray] = ()  # other labels for the same rows, whose silhouettes will be asked for too
    attributes: Sequence[Attribute] = ()  # if fairness is about these, and `groups` are kinds of row
    X: np.ndarray | None = None
    weights: np.ndarray | None = None  # only the scores in WEIGHABLE honour them

    @cached_property
    def full_table(self) -> np.ndarray:
        """Has a column even for a group with no scored row."""
        weights = None if self.weights is None else self.weights[self.rows]
        return counts.count_table(self.labels[self.rows], self.groups[self.rows], int(self.groups.max()) + 1, weights)

    @cached_property
    def table(self) -> np.ndarray:
        return self.full_table[:, self.full_table.any(axis=0)]

    @cached_property
    def tables(self) -> list[np.ndarray]:
        """One for each attribute. A fairness score is that of the worst."""
        return counts.by_attribute(self.full_table, self.attributes) if self.attributes else [self.table]

    @cached_property
    def sample(self) -> np.ndarray:
        return sample_rows(self.rows, self.sample_seed)

    @cached_property
    def row_silhouettes(self) -> np.ndarray:
        if self.silhouettes is None:
            return np.full(len(self.sample), np.nan)
        return self.silhouettes(self.sample, self.labels[self.sample], [each[self.sample] for each in self.companions])

    @cached_property
    def row_costs(self) -> np.ndarray | None:
        return None if self.X is None or not self.X.size else costs.row_costs(self.X, self.labels, self.rows)

    def against_classes(self, score: Callable[[np.ndarray], float]) -> float:
        if self.classes is None:
            return math.nan
        return score(agreement.table_of(self.classes[self.rows], self.labels[self.rows]))


def _silhouette_diff(scored: Scored) -> float:
    kinds, gaps = scored.groups[scored.sample], list[float]()
    for groups in [each.levels[kinds] for each in scored.attributes] or [kinds]:
        means = np.array([scored.row_silhouettes[groups == group].mean() for group in np.unique(groups[groups >= 0])])
        a, b = np.triu_indices(len(means), 1)
        gaps += list((means[a] - means[b]) / 2)
    return float(max(gaps, key=abs, default=math.nan))


def _social_fairness_ratio(scored: Scored) -> float:
    if scored.row_costs is None:
        return math.nan
    sizes = scored.full_table.sum(axis=0)
    by_kind = np.array([np.bincount(scored.groups[scored.rows], scored.row_costs, len(sizes)), sizes])
    return max(costs.cost_ratio(*each) for each in [by_kind @ each.members for each in scored.attributes] or [by_kind])


def _group_entropy(scored: Scored) -> list[float]:
    values = np.full(scored.full_table.shape[1], np.nan)
    values[scored.full_table.any(axis=0)] = counts.group_entropy(scored.table)
    return values.tolist()


@dataclass(frozen=True)
class Metric:
    """`fairness` maps a score to a number that is lower when less fair; without it, it is no objective.

    `worst` is the least that this number can be, and `bounds` enclose the score itself.
    """

    score: Callable[[Scored], Any]
    fairness: Callable[[float], float] | None = None
    kind: type = float
    worst: float = 0
    bounds: tuple[float, float] = (-math.inf, math.inf)


_SHARE, _SIGNED, _POSITIVE = (0, 1), (-1, 1), (0, math.inf)

METRICS: dict[str, Metric] = {
    "balance": Metric(lambda s: min(map(counts.balance, s.tables)), lambda value: value, bounds=_SHARE),
    "entropy": Metric(lambda s: min(map(counts.entropy, s.tables)), lambda value: value, bounds=_POSITIVE),
    "min_cluster_ratio": Metric(
        lambda s: min(map(counts.min_cluster_ratio, s.tables)), lambda value: value, bounds=_POSITIVE
    ),
    "cluster_l1": Metric(
        lambda s: max(map(counts.cluster_l1, s.tables)), lambda value: -value, worst=-1, bounds=_SHARE
    ),
    "cluster_kl": Metric(
        lambda s: max(map(counts.cluster_kl, s.tables)), lambda value: -value, worst=-math.inf, bounds=_POSITIVE
    ),
    "silhouette_diff": Metric(_silhouette_diff, lambda value: -abs(value), worst=-1, bounds=_SIGNED),
    "group_entropy": Metric(_group_entropy, kind=list, bounds=_POSITIVE),
    "nmi": Metric(lambda s: s.against_classes(agreement.nmi), bounds=_SHARE),
    "ari": Metric(lambda s: s.against_classes(agreement.ari), bounds=_SIGNED),
    "acc": Metric(lambda s: s.against_classes(agreement.accuracy), bounds=_SHARE),
    "silhouette": Metric(lambda s: float(s.row_silhouettes.mean()), bounds=_SIGNED),
    "occupied_clusters": Metric(lambda s: len(s.table), kind=int, bounds=_POSITIVE),
    "largest_cluster_share": Metric(lambda s: float(s.table.sum(axis=1).max() / s.table.sum()), bounds=_SHARE),
    "kmeans_cost": Metric(lambda s: math.nan if s.row_costs is None else float(s.row_costs.sum()), bounds=_POSITIVE),
    "social_fairness_ratio": Metric(
        _social_fairness_ratio, lambda value: -value, worst=-math.inf, bounds=(1, math.inf)
    ),
}
WEIGHABLE = (  # they are worked out from the table of clusters and groups alone
    "balance",
    "entropy",
    "min_cluster_ratio",
    "cluster_l1",
    "cluster_kl",
    "group_entropy",
    "occupied_clusters",
    "largest_cluster_share",
)


def bounds_of(name: str) -> tuple[float, float]:
    """The least and the most that a score can be. Sums and users' own scores have no bounds."""
    return METRICS[name].bounds if name in METRICS else Metric.bounds


def all_scores(scored: Scored) -> dict[str, Any]:
    """With weights, a score that cannot honour them is NaN."""
    known = METRICS if scored.weights is None else WEIGHABLE
    return {name: metric.score(scored) if name in known else math.nan for name, metric in METRICS.items()}
