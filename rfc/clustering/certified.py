"""Fair k-means with a guarantee against liars."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rfc import checks
from rfc.checks import Categories, Matrix
from rfc.clustering.base import Clustering
from rfc.clustering.fair_kmeans import QuotaKMeans
from rfc.clustering.geometry import matched
from rfc.clustering.kmeans import Points, Start
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.errors import Refusal
from rfc.spec import FLOOR
from rfc.spec.values import BalanceFloor, Liars, count_of


@dataclass(kw_only=True, repr=False, eq=False)
class CertifiedKMeans(QuotaKMeans):
    """k-means whose true balance is at least `floor` whoever lies and whatever they report, if at most `liars` do.

    That covers the refit, because every fit checks it exactly on the labels that it returns. It infers nobody's group.
    A request that cannot be met raises `Refusal`.

    >>> X, sex = np.arange(200.0)[:, None], ["f"] * 100 + ["m"] * 100
    >>> CertifiedKMeans(2, liars=5, random_state=0).fit(X, sensitive_features=sex).liars_
    5

    Args:
        n_clusters, random_state, n_threads: The number of clusters, the seed, and the threads for BLAS and OpenMP.
        liars: A count, or below 1 a share of the rows, which is rounded down.
        floor: The least balance.
        init, n_init, max_iter, tol: As in `FairKMeans`.

    Attributes:
        liars_: The count that it survives.
        extra_cost_: Its k-means cost over that of group-blind k-means, as a share: 0.03 is 3% more.
        moved_: For each group, the people whom group-blind k-means puts in another cluster.
        labels_, n_features_in_, cluster_centers_, inertia_, groups_, offsets_, attributes_: As in `FairKMeans`.
        n_iter_, fractional_cost_, fractional_counts_: As there.
    """

    liars: Liars = 0.005
    floor: BalanceFloor = FLOOR

    name = "certified-kmeans"

    if TYPE_CHECKING:  # so that they are no parameters
        extra_cost_: float = field(init=False)
        moved_: dict[Any, int] = field(init=False)

    def guaranteed_liars(self, groups: ArrayLike | Categories, floor: float) -> int | None:
        quotas = self._quotas(checks.sensitive(groups))
        return quotas.liars if floor <= self.floor and quotas.witness is not None else None

    def memory(self, X: Matrix, n_groups: int) -> int:
        return super().memory(X, 2 * n_groups)

    def check_groups(self, groups: Categories) -> None:
        super().check_groups(groups)
        self._quotas(groups).require()

    def _quotas(self, groups: Categories) -> Guarantee:
        return Guarantee(groups, int(self.n_clusters), count_of(self.liars, len(groups.codes)), float(self.floor))

    def _batch_quotas(self, groups: Categories) -> Guarantee:
        quotas = self._quotas(groups)
        absent = [
            name
            for ours, theirs in zip(self.attributes_, groups.each, strict=True)
            for name in ours.labels
            if name not in theirs.labels
        ]
        if absent and quotas.liars:  # its members could be the liars
            raise Refusal(f"nobody in this batch reports the group {absent[0]!r}, so nothing can be guaranteed for it")
        quotas.require()
        return quotas

    def _cluster(self, points: Points, start: Start, groups: Categories) -> Clustering:
        found, quotas = super()._cluster(points, start, groups), self._quotas(groups)
        edge = (
            f"{quotas.liars:,} liar(s) are so near the limit for k = {quotas.k} that their lies could make a refit "
            "refuse; ask for fewer liars or clusters to be safe from that"
        )
        return replace(
            found,
            attributes={**found.attributes, "liars_": quotas.liars},
            warnings=(edge,) * quotas.could_be_refused,
            further=partial(_price, points, start, groups, found),
        )


def _price(points: Points, start: Start, groups: Categories, fair: Clustering) -> dict[str, Any]:
    blind, _, cost = points.blind_clusters(start)
    moved = np.not_equal(*matched(blind, fair.labels))
    by_kind = np.bincount(groups.codes[moved], minlength=len(groups.names))
    return {
        "extra_cost_": fair.attributes["inertia_"] / cost - 1 if cost else np.inf if moved.any() else 0.0,
        "moved_": {
            name: int(count)
            for each in groups.each
            for name, count in zip(each.labels, by_kind @ each.members, strict=True)
        },
    }
