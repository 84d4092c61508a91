"""Fair k-means with a guarantee against liars."""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rfc import checks
from rfc._util.errors import Refusal
from rfc.checks import Categories, Matrix
from rfc.checks.intersections import NOT_GIVEN
from rfc.checks.merging import OTHERS
from rfc.clustering.base import Clustering
from rfc.clustering.fair_kmeans import QuotaKMeans
from rfc.clustering.geometry import matched
from rfc.clustering.kmeans import Points, Start
from rfc.clustering.placing import PlacingClusterer
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.datasets.recognising import unreported
from rfc.spec import FLOOR
from rfc.spec.values import BalanceFloor, Liars, count_of

_PROVEN = ("rfc.clustering.certified:CertifiedKMeans", "rfc.clustering.blind:BlindKMeans")


@dataclass(kw_only=True, repr=False, eq=False)
class Guaranteed(PlacingClusterer):
    """Every fit checks its labels against the guarantee. `promise_of` says which classes are trusted to."""

    liars: Liars = 0.005
    floor: BalanceFloor = FLOOR

    if TYPE_CHECKING:  # so that they are no parameters
        liars_: int = field(init=False)
        extra_cost_: float = field(init=False)
        moved_: dict[Any, int] = field(init=False)

    def guaranteed_liars(self, groups: ArrayLike | Categories, floor: float) -> int | None:
        return proven_liars(self, checks.sensitive(groups), floor)

    def require_its_groups(self, groups: Categories) -> None:
        """Refuse new rows that lack a group of the fit, if its members could be hiding among them."""
        self._require(unreported(groups, self.attributes_), groups)

    def _require(self, absent: list[Any], groups: Categories) -> None:
        if absent and (self.liars or groups.has_gaps):
            raise Refusal(f"nobody in this batch reports the group {absent[0]!r}, so nothing can be guaranteed for it")

    def check_groups(self, groups: Categories) -> None:
        super().check_groups(groups)
        derived = [name for name in map(str, groups.names.tolist()) if OTHERS in name or NOT_GIVEN in name]
        if derived and not groups.attributes:
            raise Refusal(
                f"a guarantee needs what people reported, and the group {derived[0]!r} hides that; give the original "
                "column, or in Python data.sensitive_features instead of data.groups"
            )
        self._quotas(groups).require()

    def _quotas(self, groups: Categories) -> Guarantee:
        return Guarantee(groups, int(self.n_clusters), count_of(self.liars, groups.table_rows), float(self.floor))

    @staticmethod
    def _cautions(promise: Guarantee) -> tuple[str, ...]:
        if not promise.could_be_refused:
            return ()
        return (
            f"{promise.liars:,} liar(s) are so near the limit for k = {promise.k} that their lies could make a refit "
            "refuse; ask for fewer liars or clusters to be safe from that",
        )


@dataclass(kw_only=True, repr=False, eq=False)
class CertifiedKMeans(Guaranteed, QuotaKMeans):
    """k-means whose true balance is at least `floor` whoever lies and whatever they report, if at most `liars` do.

    That covers the refit, because every fit checks it exactly on the labels that it returns. It infers nobody's group.
    A request that cannot be met raises `Refusal`.

    Parameters
    ----------
    n_clusters, random_state, n_threads : int
        The number of clusters, the seed, and the threads for BLAS and OpenMP.
    liars : int or float, default=0.005
        A count, or below 1 a share of the rows, which is rounded down, but not to 0. With 0 nothing is promised.
    floor : float, default=0.8
        The least balance.
    init, n_init, max_iter, tol : see `FairKMeans`

    Attributes
    ----------
    liars_ : int
        The count that it survives.
    extra_cost_ : float
        Its k-means cost over that of group-blind k-means, as a share: 0.03 is 3% more.
    moved_ : dict
        For each group, the people whom group-blind k-means puts in another cluster.
    labels_, n_features_in_, cluster_centers_, inertia_, groups_, offsets_, attributes_ : see `FairKMeans`
    n_iter_, fractional_cost_, fractional_counts_ : see `FairKMeans`
    group_columns_ : list of str
        The names of the protected columns, if it was given a DataFrame.

    Examples
    --------
    >>> X, sex = np.arange(200.0)[:, None], ["f"] * 100 + ["m"] * 100
    >>> CertifiedKMeans(2, liars=5, random_state=0).fit(X, sensitive_features=sex).liars_
    5
    """

    name = "certified-kmeans"

    def memory(self, X: Matrix, n_groups: int) -> int:
        return super().memory(X, 2 * n_groups)

    def _batch_quotas(self, groups: Categories) -> Guarantee:
        for ours, theirs in zip(self.attributes_, groups.each, strict=True):
            self._require([name for name in ours.labels if name not in theirs.labels], groups)
        quotas = self._quotas(groups)
        quotas.require()
        return quotas

    def _cluster(self, points: Points, start: Start, groups: Categories) -> Clustering:
        found, quotas = super()._cluster(points, start, groups), self._quotas(groups)
        return replace(
            found,
            attributes={**found.attributes, "liars_": quotas.liars},
            warnings=self._cautions(quotas),
            further=partial(_price, points, start, groups, found),
        )


def promise_of(model: object, groups: Categories) -> Guarantee | None:
    """What every fit of this model must keep, on these reports. It asks the model nothing but its parameters.

    The proof is about rfc's own code. So a subclass has none, nor has an instance with a method of its own.
    """
    if not (isinstance(model, Guaranteed) and type(model) in map(resolve_name, _PROVEN)):
        return None
    added = set(vars(model)) - {each.name for each in fields(model)}
    if any(hasattr(type(model), name) for name in added):
        return None
    promise = Guaranteed._quotas(model, groups)
    return promise if promise.liars else None


def proven_liars(model: object, groups: Categories, floor: float) -> int | None:
    """The most liars under whom the balance provably stays at the floor, refit included. None promises nothing."""
    promise = promise_of(model, groups)
    return promise.liars if promise and floor <= promise.floor and promise.witness is not None else None


def relative_cost(cost: float, before: float, moved: np.ndarray) -> float:
    if before:
        return cost / before - 1
    return np.inf if moved.any() else 0.0


def moved_by_group(moved: np.ndarray, groups: Categories) -> dict[Any, int]:
    by_kind = np.bincount(groups.codes[moved], minlength=len(groups.names))
    return {
        name: int(count)
        for each in groups.each
        for name, count in zip(each.labels, by_kind @ each.members, strict=True)
    }


def _price(points: Points, start: Start, groups: Categories, fair: Clustering) -> dict[str, Any]:
    blind, _, cost = points.blind_clusters(start)
    moved = np.not_equal(*matched(blind, fair.labels))
    extra = relative_cost(fair.attributes["inertia_"], cost, moved)
    return {"extra_cost_": extra, "moved_": moved_by_group(moved, groups)}
