"""Fair, certified k-means whose rule needs nobody's group to place them."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rfc import checks
from rfc.checks import Categories, Matrix, MatrixLike
from rfc.clustering.base import Clustering, Query, Seeder
from rfc.clustering.blind.losses import Cost, Departures, Loss
from rfc.clustering.blind.problem import JudgedRule, RuleProblem
from rfc.clustering.blind.refusal import refusal
from rfc.clustering.blind.rule import Rule
from rfc.clustering.blind.search import best_rule
from rfc.clustering.blind.segments import Segments, check_init
from rfc.clustering.blind.space import TuningRows
from rfc.clustering.certified import Guaranteed, moved_by_group, relative_cost
from rfc.clustering.geometry import cluster_means, matched
from rfc.clustering.kmeans import Points
from rfc.metrics.costs import kmeans_cost

__all__ = ["BlindKMeans", "Rule"]


@dataclass(kw_only=True, repr=False, eq=False)
class BlindKMeans(Guaranteed):
    """Fair clusters from one linear score each. The groups are used to fit the scores, and never to place anybody.

    On the fitted rows the true balance is at least `floor`, whoever lies and whatever they report, if at most `liars`
    do. Every fit checks that exactly, and raises `Refusal` if it finds no rule that passes. It also leaves room for
    chance, so that new people come out fair too.

    Parameters
    ----------
    n_clusters : int, default=8
    liars : int or float, default=0.005
        A count, or below 1 a share of the rows, which is rounded down, but not to 0. With 0 nothing is promised.
    floor : float, default=0.8
        The least balance.
    init : array-like of shape (n_rows,) or (n_clusters, n_features), or Rule, default=None
        Segments that exist: each row's segment, or their centres, or an earlier fit's `rule_`. The fit then moves as
        few people as it can, instead of lowering the k-means cost, and the segments keep their names.
    n_init : int, default=10
        Without `init`, the group-blind k-means runs whose best gives a start.
    random_state : int, RandomState or None, default=None
    n_threads : int, default=1
        For BLAS and OpenMP.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster, which is ``predict(X)``.
    rule_ : Rule
        The scores' `weights` and `intercepts`, and the clusters' `names`. It is all that places a person.
    future_balance_ : float
        A 95% lower bound on the balance of people yet to come from the same population. It comes from the half of
        the rows whose groups do not shape the scores, and allows for the liars.
    rows_needed_ : int or None
        If that is below the floor for want of rows, about how many it would take. Otherwise None.
    liars_ : int
        The count that it survives.
    extra_cost_ : float
        Its k-means cost over that of `init`, or else of group-blind k-means: 0.03 is 3% more.
    moved_ : dict
        For each group, the people whom those put in another cluster.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The clusters' means. They place nobody.
    inertia_ : float
        The summed squared distances from those means.
    attributes_, group_columns_ : sequence
        The protected attributes that it was fitted on, and their columns' names if it was given a DataFrame.
    n_features_in_ : int

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> sex = rng.choice(["f", "m"], 5000)
    >>> X = rng.normal(size=(5000, 3)) + np.outer(sex == "f", [2, 0, 0])
    >>> model = BlindKMeans(3, liars=10, random_state=0).fit(X, sensitive_features=sex)
    >>> bool((model.predict(X) == model.labels_).all()), model.future_balance_ >= 0.8
    (True, True)
    """

    name = "blind-kmeans"

    if TYPE_CHECKING:  # so that they are no parameters
        rule_: Rule = field(init=False)
        future_balance_: float = field(init=False)
        rows_needed_: int | None = field(init=False)

    def predict(self, X: MatrixLike, *, sensitive_features: ArrayLike | Categories | None = None) -> np.ndarray:
        """Give each row the cluster with its highest score.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        sensitive_features : ignored

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        best = self.decision_function(X).argmax(axis=1)
        return self.rule_.names[best]

    def assign(self, X: MatrixLike, *, sensitive_features: ArrayLike | Categories | None = None) -> np.ndarray:
        """The same as `predict`: nobody's cluster depends on who else is in the batch."""
        return self.predict(X)

    def decision_function(self, X: MatrixLike) -> np.ndarray:
        """Each row's score for each cluster, shape (n_rows, n_clusters)."""
        check_is_fitted(self, "rule_")
        return self.rule_.scores(self._new_rows(X))

    def score(self, X: MatrixLike, y: object = None, *, sensitive_features: object = None) -> float:
        """Minus the k-means cost of the clusters that `predict` gives."""
        return -kmeans_cost(checks.features(X), self.decision_function(X).argmax(axis=1))

    def recorded_params(self) -> dict[str, Any]:
        """`init` may hold every person's segment, so only its hash is recorded."""
        params = super().recorded_params()
        return params | {"init": None if self.init is None else joblib.hash(self.init)}

    def _check_features(self, X: MatrixLike) -> Matrix:
        features = checks.features(X)
        check_init(self.init, X, features, self.n_clusters)
        return features

    def _analyse(self, X: np.ndarray) -> Seeder:
        X = np.ascontiguousarray(X)
        sample = TuningRows(X, self.n_clusters, refit=isinstance(self.init, Rule))
        if self.init is None:
            return partial(self._seed, X, sample, Points(X, self.n_clusters))
        return partial(self._seed_segments, X, sample, Segments.of(self.init, X, sample))

    def _seed(self, X: np.ndarray, sample: TuningRows, points: Points, seed: int) -> Query:
        labels, centres, _ = points.blind_clusters(points.start(None, self.n_clusters, self.n_init, seed))
        loss = Cost(sample.X, self.n_clusters, labels[sample.rows])
        return partial(self._cluster, X, sample, Segments(labels, Rule.nearest(centres)), loss, seed)

    def _seed_segments(self, X: np.ndarray, sample: TuningRows, segments: Segments, seed: int) -> Query:
        loss = Departures(segments.codes[sample.rows], segments.rule.weights)
        return partial(self._cluster, X, sample, segments, loss, seed)

    def _cluster(
        self, X: np.ndarray, sample: TuningRows, start: Segments, loss: Loss, seed: int, groups: Categories
    ) -> Clustering:
        promise = self._quotas(groups)
        problem = RuleProblem(X, sample, loss, promise, start.rule.names)
        found = best_rule(problem, start.rule, np.random.default_rng(seed), other_starts=self.init is None)
        labels = found.rule.place(X)
        if not promise.kept_by(labels):
            raise refusal(promise, labels, found.rule.names)
        fitted = {"rule_": found.rule, "liars_": promise.liars, "attributes_": promise.kinds.each}
        further = partial(self._described, problem, start.codes, labels, groups, found)
        return Clustering(labels, fitted, warnings=self._cautions(promise), further=further)

    def _described(
        self, problem: RuleProblem, before: np.ndarray, labels: np.ndarray, groups: Categories, found: JudgedRule
    ) -> dict[str, Any]:
        X, liars_grow = problem.X, 0 < self.liars < 1
        moved = np.not_equal(*matched(before, labels)) if self.init is None else before != labels
        cost = kmeans_cost(X, labels)
        return {
            "labels_": found.rule.names[labels],
            "cluster_centers_": cluster_means(X, labels),
            "inertia_": cost,
            "extra_cost_": relative_cost(cost, kmeans_cost(X, before), moved),
            "moved_": moved_by_group(moved, groups),
            "future_balance_": found.bound,
            "rows_needed_": None if found.bound >= self.floor else problem.outlook.rows_needed(liars_grow),
        }
