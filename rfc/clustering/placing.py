"""Placing new rows with a fitted clusterer."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rfc import checks
from rfc._util.errors import InputError
from rfc._util.threads import limit_threads
from rfc.checks import Attribute, Categories, Matrix, MatrixLike
from rfc.clustering.base import BuiltInClusterer
from rfc.clustering.geometry import squared_distances
from rfc.clustering.quotas import Quotas
from rfc.datasets.recognising import recognised
from rfc.spec.values import Count

_REACH = 1e4  # times the usual gap between a row's costs


@dataclass(kw_only=True, repr=False, eq=False)
class PlacingClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BuiltInClusterer):
    """One that can place new rows, and be saved."""

    init: Any = None
    n_init: Count = 10

    places_rows = takes_attributes = True

    if TYPE_CHECKING:  # so that they are no parameters
        cluster_centers_: np.ndarray = field(init=False)
        attributes_: tuple[Attribute, ...] = field(init=False)
        group_columns_: list[str] = field(init=False)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def fit(self, X: MatrixLike, y: object = None, *, sensitive_features: ArrayLike | Categories) -> Self:
        super().fit(X, sensitive_features=sensitive_features)
        names = list(sensitive_features.columns) if isinstance(sensitive_features, pd.DataFrame) else []
        self.group_columns_ = names if all(isinstance(name, str) for name in names) else []
        return self

    def transform(self, X: MatrixLike) -> np.ndarray:
        """Each row's distance from each centre, shape (n_rows, n_clusters)."""
        return np.sqrt(self._costs(X))

    def _query_input(self, groups: Categories) -> Any:
        return groups

    def _costs(self, X: MatrixLike) -> np.ndarray:
        if not self.places_rows:
            raise self.cannot_place(self.name)
        check_is_fitted(self, "cluster_centers_")
        return squared_distances(self._new_rows(X), self.cluster_centers_)

    def _new_rows(self, X: MatrixLike) -> np.ndarray:
        """X, if it has the columns of the fit."""
        try:
            if len(getattr(X, "shape", ())) == 2:
                validate_data(self, X, reset=False, skip_check_array=True)
        except ValueError as error:
            raise InputError(str(error)) from None
        features, expected = checks.features(X), self.n_features_in_
        if features.shape[1] != expected:
            raise InputError(f"X has {features.shape[1]:,} features, but the model was fitted on {expected:,}")
        return features


@dataclass(kw_only=True, repr=False, eq=False)
class PlacingKMeans(PlacingClusterer):
    """What `kmeans`, `fair-kmeans` and `certified-kmeans` share. Placing a person uses their reported group."""

    if TYPE_CHECKING:
        offsets_: np.ndarray = field(init=False)

    @property
    def groups_(self) -> np.ndarray:
        """The names of the columns of `offsets_`."""
        return np.array([label for each in self.attributes_ for label in each.labels])

    def recorded_params(self) -> dict[str, Any]:
        """Released runs have no `init`, and a trial's id is a hash of these."""
        return {name: value for name, value in super().recorded_params().items() if name != "init" or value is not None}

    def _check_features(self, X: MatrixLike) -> Matrix:
        X = checks.features(X)
        try:
            fits = self.init is None or checks.features(self.init).shape == (self.n_clusters, X.shape[1])
        except InputError:
            fits = False
        if not fits:
            raise InputError(f"init must be None, or hold {self.n_clusters} centres of {X.shape[1]} finite features")
        return X

    def _batch_quotas(self, groups: Categories) -> Quotas | None:
        """None for a clusterer that ignores the groups."""
        return None

    def predict(self, X: MatrixLike, *, sensitive_features: ArrayLike | Categories | None = None) -> np.ndarray:
        """Place each row by itself, where its squared distance plus its group's offset is least.

        Rows like the fitted ones then come out about as fair as those, but no quota or guarantee is enforced.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        sensitive_features : array-like of shape (n_rows,)
            Each row's reported group. Only `kmeans` does without.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._predict(X, self._costs(X), sensitive_features)

    def assign(self, X: MatrixLike, *, sensitive_features: ArrayLike | Categories | None = None) -> np.ndarray:
        """Place the rows as one batch, at the least cost that meets the quotas, or the guarantee, on that batch.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        sensitive_features : array-like of shape (n_rows,)
            Each row's reported group. Only `kmeans` does without.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        costs = self._costs(X)
        attributes = self._recognise(X, sensitive_features, len(costs))
        quotas = None
        if attributes:
            dropped = sensitive_features.dropped if isinstance(sensitive_features, Categories) else 0
            quotas = self._batch_quotas(replace(checks.combined(attributes), dropped=dropped))
        with limit_threads(self.n_threads):
            return quotas.assign(_within_reach(costs))[0] if quotas else costs.argmin(axis=1)

    def score(
        self, X: MatrixLike, y: object = None, *, sensitive_features: ArrayLike | Categories | None = None
    ) -> float:
        """Minus the summed squared distances to the centres that `predict` gives, or without groups to the nearest."""
        costs = self._costs(X)
        labels = costs.argmin(axis=1) if sensitive_features is None else self._predict(X, costs, sensitive_features)
        return -float(np.take_along_axis(costs, labels[:, None], 1).sum())

    def _predict(self, X: MatrixLike, costs: np.ndarray, groups: ArrayLike | Categories | None) -> np.ndarray:
        priced, start = costs.copy(), 0
        for each in self._recognise(X, groups, len(costs)):
            offsets, start = self.offsets_[:, start : start + len(each.names)], start + len(each.names)
            priced += np.vstack([offsets.T, np.zeros(len(offsets))])[each.levels]
        return priced.argmin(axis=1)

    def _recognise(self, X: MatrixLike, groups: ArrayLike | Categories | None, n_rows: int) -> list[Attribute]:
        if groups is None:
            raise InputError(f"{self.name} places a row by its reported group too, so it needs sensitive_features")
        checks.aligned(X=X, sensitive_features=groups)
        names = getattr(self, "group_columns_", [])
        if isinstance(groups, pd.DataFrame) and set(groups.columns) == set(names):
            groups = groups[names]  # or "0 & 1" would be taken for "1 & 0"
        return recognised(groups, self.attributes_, n_rows)


def _within_reach(costs: np.ndarray) -> np.ndarray:
    """Costs that a solver can hold side by side. A far outlier's grow only as their logarithm, and keep their order."""
    gaps = costs - costs.min(axis=1, keepdims=True)
    reach = _REACH * np.median(gaps[gaps > 0]) if gaps.any() else np.inf
    far = gaps > reach
    if not far.any():
        return costs
    gaps[far] = reach * (1 + np.log(gaps[far] / reach))
    return gaps
