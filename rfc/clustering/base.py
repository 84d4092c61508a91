"""The two halves of every clusterer: `prepare` sees only the features, `cluster` only the groups."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Annotated, Any, Protocol, Self, get_args, get_origin, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.utils import check_random_state

from rfc import checks
from rfc._util.errors import ClusteringWarning, InputError, Refusal
from rfc._util.limits import QUOTAS
from rfc._util.memory import require_memory
from rfc._util.threads import limit_threads
from rfc.checks import Categories, Matrix, MatrixLike
from rfc.spec.names import CLUSTERERS
from rfc.spec.values import Count, Seed, checked, lookup, one_of

_PLACING = "kmeans, fair-kmeans, certified-kmeans and blind-kmeans"
RandomState = int | np.random.RandomState | None


@dataclass(frozen=True)
class Clustering:
    """One query's answer. `fit` copies `attributes` onto the estimator; attacks record the notes.

    `further` gives more attributes, which are too slow to work out for every query.
    """

    labels: np.ndarray
    attributes: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    further: Callable[[], Mapping[str, Any]] = dict


# From group codes, shape (n_rows,), to a clustering. Every code from 0 to the largest occurs. A clusterer may ask for
# the groups in another form, with `_query_input`.
Query = Callable[[Any], Clustering]
# From a seed to the query function for that seed.
Seeder = Callable[[int], Query]


@runtime_checkable
class BatchQuery(Protocol):
    """A query function that can also do several at once, each with the query function of its own seed."""

    def together(self, asked: Sequence[tuple[Any, np.ndarray]]) -> list[Clustering | Refusal]: ...


class Clusterer(ClusterMixin, BaseEstimator, ABC):
    """A scikit-learn estimator that is cheap to refit when only the groups change.

    A subclass stores its parameters, the three below among them, and implements `name` and `_analyse`.
    """

    n_clusters: int
    random_state: RandomState
    n_threads: int
    labels_: np.ndarray
    places_rows = False  # that were not fitted
    takes_attributes = False  # several that count separately, or one that some rows lack
    uses_groups = True
    uses_torch = False  # and so gives other results on another device
    stacks = False  # the queries of several seeds into one fit, on a GPU

    @property
    @abstractmethod
    def name(self) -> str:
        """The name that `make` and the results know it by."""

    @property
    def resources(self) -> dict[str, float]:
        """What an actor that hosts it must reserve, in Ray's terms."""
        return {"CPU": self.n_threads}

    @property
    def gpu_optional(self) -> bool:
        """Whether it runs on CPUs where `resources` names a GPU and the cluster has none."""
        return False

    def device_in_use(self) -> Mapping[str, str]:
        """If it `uses_torch`: the `device` that this process would fit it on, and the version of `torch`."""
        return {}

    def job_size(self, on_gpu: bool) -> int:
        """Candidates that are sent to a worker together: fewer calls, yet a batch still spreads over the workers."""
        return 4

    def for_attack(self, X: Matrix, groups: np.ndarray) -> Self:
        """The victim that an attack meets. A published method may fix something from the true groups here."""
        return self

    def guaranteed_liars(self, groups: ArrayLike | Categories, floor: float) -> int | None:
        """The most liars under whom its balance provably stays at the floor, refit included. None promises nothing.

        Audits do not ask this, so a subclass gains nothing by saying otherwise.
        """
        return None

    def recorded_params(self) -> dict[str, Any]:
        """The parameters that a run records. The victim seeds take the place of `random_state`."""
        return {name: value for name, value in self.get_params().items() if name != "random_state"}

    def memory(self, X: Matrix, n_groups: int) -> int:
        """About the most bytes that one fit needs: a few copies of X, and arrays with a value per row and cluster."""
        n_rows, k = X.shape[0], self.n_clusters
        return 8 * (4 * X.size + n_rows * (8 * k + 16) + 4 * k**2 * n_groups + 200 * k * n_groups)

    def _check_params(self) -> None:
        """Raise `InputError` for a parameter of its own that is bad."""

    @abstractmethod
    def _analyse(self, X: Matrix) -> Seeder:
        """Do the work that needs neither seed nor groups. The result must pickle."""

    def _check_features(self, X: MatrixLike) -> Matrix:
        return checks.features(X)

    def _query_input(self, groups: Categories) -> Any:
        return groups.codes

    def check(self, X: MatrixLike) -> Matrix:
        """Raise `InputError` for bad parameters or features, and return the features as they will be used."""
        checked(Count, self.n_clusters, "n_clusters")
        checked(Count, self.n_threads, "n_threads")
        if not isinstance(self.random_state, np.random.RandomState | None):
            checked(Seed, self.random_state, "random_state")
        self._check_params()
        X = self._check_features(X)
        if self.n_clusters > X.shape[0]:
            raise InputError(f"k = {self.n_clusters:,} clusters is more than the {X.shape[0]:,} rows")
        return X

    def check_groups(self, groups: Categories) -> None:
        """Raise `Refusal` if these groups cannot be clustered."""
        checks.several_groups(groups, Refusal)
        if self.uses_groups:
            check_size(self.n_clusters, groups)
        if not (groups.plain or self.takes_attributes):
            raise Refusal(f"{self.name} takes neither separate attributes nor missing groups; {_PLACING} do")

    def prepare(self, X: MatrixLike) -> "Prepared":
        """Do all the work that ignores the groups.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        Prepared
            Its `cluster` does the rest, for any groups.
        """
        index, X = checks.aligned(X=X), self.check(X)
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        model = clone(self)  # a later set_params must not reach what was prepared
        with limit_threads(self.n_threads):
            return Prepared(model, X.shape[0], model._analyse(X), int(seed), index)

    def fit(self, X: MatrixLike, y: object = None, *, sensitive_features: ArrayLike | Categories) -> Self:
        """Cluster the rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : ignored
        sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
            Each row's reported group. Several columns make intersections, and `rfc.protected_groups` has other ways.

        Returns
        -------
        self

        Raises
        ------
        Refusal
            If it cannot work with these groups.
        """
        checks.aligned(X=X, sensitive_features=sensitive_features)
        names, X = list(getattr(X, "columns", ())), self.check(X)
        groups = checks.sensitive(sensitive_features, X.shape[0])
        self.check_groups(groups)
        need = self.memory(X, len(groups.names))
        require_memory(need, f"{self.name} on {X.shape[0]:,} rows", "use fewer rows, features or clusters")
        result = _announce(self.prepare(X).solve(groups))
        self.n_features_in_ = X.shape[1]
        self.labels_ = result.labels
        self.__dict__.pop("feature_names_in_", None)
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        with limit_threads(self.n_threads):
            for name, value in {**result.attributes, **result.further()}.items():
                setattr(self, name, value)
        return self

    def predict(self, X: MatrixLike, *, sensitive_features: ArrayLike | Categories | None = None) -> np.ndarray:
        """Place new rows, each by itself. Only some clusterers can."""
        raise self.cannot_place(self.name)

    def assign(self, X: MatrixLike, *, sensitive_features: ArrayLike | Categories | None = None) -> np.ndarray:
        """Place new rows as one batch. Only some clusterers can."""
        raise self.cannot_place(self.name)

    @staticmethod
    def cannot_place(name: str) -> InputError:
        return InputError(f"{name} cannot place new rows; {_PLACING} can")

    def fit_predict(self, X: MatrixLike, y: object = None, *, sensitive_features: ArrayLike | Categories) -> np.ndarray:
        """`fit`, and return `labels_`."""
        return self.fit(X, sensitive_features=sensitive_features).labels_


@dataclass(repr=False, eq=False)
class BuiltInClusterer(Clusterer):
    """Its parameters are its fields, and must be what their annotations say."""

    n_clusters: int = 8
    _: KW_ONLY
    random_state: RandomState = None
    n_threads: int = 1

    def _check_params(self) -> None:
        for each in fields(self):
            if any(get_origin(hint) is Annotated for hint in (each.type, *get_args(each.type))):
                checked(each.type, getattr(self, each.name), each.name)


class Prepared:
    """A clusterer that has seen the features. It keeps nothing between calls."""

    def __init__(self, model: Clusterer, n_rows: int, seeder: Seeder, seed: int, index: pd.Index | None = None) -> None:
        self.model = model
        self.n_rows = n_rows
        self._seeder, self._index = seeder, index
        with limit_threads(model.n_threads):
            self._query = seeder(seed)

    def reseed(self, random_state: int) -> "Prepared":
        """What `prepare` gives for another `random_state`, without redoing the work that ignores the seed."""
        return Prepared(self.model, self.n_rows, self._seeder, random_state, self._index)

    def cluster(self, groups: ArrayLike | Categories) -> np.ndarray:
        """Cluster the prepared rows with these groups. One call is one query.

        Parameters
        ----------
        groups : array-like of shape (n_rows,)

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from 0 to k - 1.
        """
        return _announce(self.solve(groups)).labels

    def cluster_batch(self, candidates: Iterable[ArrayLike | Categories]) -> list[Clustering | Refusal]:
        """Each candidate's clustering, or its refusal."""
        return cluster_together([(self, groups) for groups in candidates])

    def solve(self, groups: ArrayLike | Categories) -> Clustering:
        """`cluster` with all that it found, and with its warnings returned instead of raised."""
        admitted = self._admit(groups)
        with limit_threads(self.model.n_threads):
            return self._reviewed(self._query(admitted))

    def _admit(self, groups: ArrayLike | Categories) -> np.ndarray:
        groups = groups if self._index is None else checks.in_order(groups, self._index, "the groups")
        encoded = checks.sensitive(groups, self.n_rows)
        self.model.check_groups(encoded)
        return self.model._query_input(encoded)

    def _reviewed(self, result: Clustering) -> Clustering:
        occupied, k = np.count_nonzero(np.bincount(result.labels)), self.model.n_clusters
        if occupied < k:
            collapsed = f"only {occupied} of the {k} clusters are occupied, which makes fairness easier"
            return replace(result, warnings=(*result.warnings, collapsed))
        return result


def cluster_together(asked: Sequence[tuple[Prepared, ArrayLike | Categories]]) -> list[Clustering | Refusal]:
    """Each one's clustering, or its refusal. They are one clusterer on the same features, with any seeds."""
    outcomes: list[Any] = []
    for prepared, groups in asked:
        try:
            if isinstance(prepared._query, BatchQuery):
                outcomes.append(prepared._admit(groups))
            else:
                outcomes.append(prepared.solve(groups))
        except Refusal as refusal:
            outcomes.append(refusal)
    first = asked[0][0] if asked else None
    if first is not None and isinstance(first._query, BatchQuery):
        admitted = [place for place, each in enumerate(outcomes) if not isinstance(each, Refusal)]
        with limit_threads(first.model.n_threads):
            results = first._query.together([(asked[at][0]._query, outcomes[at]) for at in admitted])
        for place, result in zip(admitted, results, strict=True):
            outcomes[place] = result if isinstance(result, Refusal) else first._reviewed(result)
    return outcomes


def make(name: str, /, **params: Any) -> Clusterer:
    """The clusterer of that name, with the given parameters.

    Parameters
    ----------
    name : str
        One of `CLUSTERERS`.
    **params
        Those of its class.

    Returns
    -------
    Clusterer

    Examples
    --------
    >>> make("fair-kmeans", n_clusters=3, delta=0.2)
    FairKMeans(delta=0.2, n_clusters=3)
    """
    model = lookup(name, CLUSTERERS, "clusterer")()
    for param in params:
        one_of(param, model.get_params(), f"{name} parameter")
    return model.set_params(**params)


def check_size(k: int, groups: Categories) -> None:
    QUOTAS.check(k * len(groups.names), f"{k:,} clusters for {len(groups.names):,} groups")


def _announce(result: Clustering) -> Clustering:
    for message in result.warnings:
        warnings.warn(message, ClusteringWarning, stacklevel=3)
    return result
