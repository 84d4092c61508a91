"""A user's own estimator or function, made to behave as a `Clusterer` and a `Victim`."""

import inspect
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.pipeline import Pipeline

from rfc import checks
from rfc._util import plugins
from rfc._util.deadline import time_limit
from rfc._util.errors import InputError
from rfc._util.plugins import LazyPickle
from rfc.checks import Categories, MatrixLike
from rfc.clustering.base import Clusterer, Clustering, Prepared, Query, RandomState, Seeder
from rfc.spec.values import Positive, checked
from rfc.victims.base import Victim
from rfc.victims.tabular import GroupColumns

_SEED_NAMES = ("random_state", "seed")
_COUNT_NAMES = ("n_clusters", "num_clusters", "k")
_FORMS = (
    "an estimator with fit_predict(X), which may take sensitive_features, or a function (X, groups, seed) -> labels"
)


def adopt(model: Any, label: str | None = None) -> Clusterer:
    """One of rfc's clusterers as it is. Otherwise wrap an estimator, its class, a function, or `module:name` of one."""
    if plugins.is_reference(model):
        model, label = plugins.resolve(model), model
    if inspect.isclass(model):
        model = configure(model, {})
    if isinstance(model, Clusterer) and _prepares(model):
        return model
    if hasattr(model, "fit_predict"):
        usable = bool(_group_keywords(model)) or _accepts(model.fit_predict, "X")
    else:
        usable = callable(model) and _takes_a_query(model)
    if not usable:
        raise InputError(
            f"{label or model!r} is not a clusterer; give {_FORMS}, or use rfc.clustering.make(name, n_clusters=k)"
        )
    return OwnClusterer(LazyPickle(model), label or plugins.name_of(model))


def settable(target: Any) -> dict[str, bool]:
    """The parameters of a class, an estimator or a function, and whether each must be given."""
    if not inspect.isclass(target) and hasattr(target, "fit_predict"):
        return dict.fromkeys(
            target.get_params() if hasattr(target, "get_params") else getattr(target, "__dict__", ()), False
        )
    listed = list(inspect.signature(target).parameters.values()) if callable(target) else []
    if callable(target) and not inspect.isclass(target):
        by_place, by_name = _seed_arguments(target, 0)
        listed = [each for each in listed[2 + len(by_place) :] if each.name not in by_name]
    return {
        each.name: each.default is each.empty
        for each in listed
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def count_parameter(target: Any) -> str | None:
    """The one that takes the number of clusters. In a Pipeline, that of the last step."""
    if isinstance(target, Pipeline):
        name, last = target.steps[-1]
        inner = count_parameter(last)
        return f"{name}__{inner}" if inner else None
    kind = target if inspect.isclass(target) else type(target)
    if issubclass(kind, GaussianMixture | BayesianGaussianMixture):
        return "n_components"
    params = list(settable(target))
    direct = [name for name in _COUNT_NAMES if name in params]
    nested = [name for name in reversed(params) if name.endswith("__n_clusters")]
    return next(iter([*direct, *nested]), None)


def configure(target: Any, params: Mapping[str, Any]) -> Any:
    """An instance of a class, a copy of an estimator, or a function, with these parameters."""
    try:
        if inspect.isclass(target):
            return target(**params)
        if not params:
            return target
        if not hasattr(target, "fit_predict"):
            return partial(target, **params)
        target = deepcopy(target)
        if hasattr(target, "set_params"):
            target.set_params(**params)
        else:
            vars(target).update(params)
        return target
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot make {plugins.name_of(target)}: {type(error).__name__}: {error}") from None


class OwnClusterer(Clusterer):
    """Every query gets a fresh copy of the estimator and of X as the user passed it, and the groups by name.

    With `group_columns`, X is a table, and the reported groups are written into it. With `keeps_seeds`, the
    estimator's own seeds are left as the user set them.
    """

    takes_attributes = True

    def __init__(
        self,
        user_object: LazyPickle,
        label: str,
        time_limit: float | None = None,
        random_state: RandomState = None,
        group_columns: GroupColumns | None = None,
        keeps_seeds: bool = False,
    ) -> None:
        self.user_object = user_object
        self.label = label
        self.time_limit = time_limit
        self.random_state = random_state
        self.group_columns = group_columns
        self.keeps_seeds = keeps_seeds

    @property
    def name(self) -> str:
        return self.label

    @property
    def n_clusters(self) -> int:  # type: ignore[override]
        """1 if it does not say."""
        model = self.user_object.content
        model = model[-1] if isinstance(model, Pipeline) else model
        if isinstance(model, partial):
            k = model.keywords.get("n_clusters")
        else:
            k = getattr(model, "n_components" if isinstance(model, GaussianMixture) else "n_clusters", None)
        return int(k) if isinstance(k, Integral) else 1

    @property
    def n_threads(self) -> int:  # type: ignore[override]
        return max(int(self.resources["CPU"]), 1)

    @property
    def resources(self) -> dict[str, float]:
        model = self.user_object.content
        model = model[-1] if isinstance(model, Pipeline) else model.func if isinstance(model, partial) else model
        wanted = getattr(model, "resources", {})
        if not isinstance(wanted, Mapping):
            raise InputError(f'the resources of {self.name} must be a mapping such as {{"GPU": 1}}, not {wanted!r}')
        return {"CPU": 1, **{name: checked(Positive, need, f"{name} in resources") for name, need in wanted.items()}}

    def recorded_params(self) -> dict[str, Any]:
        model = self.user_object.content
        if hasattr(model, "get_params"):
            params = model.get_params()
        else:
            params = model.keywords if isinstance(model, partial) else getattr(model, "__dict__", {})
        return {name: value for name, value in params.items() if not _is_seed(name) and "_" not in (name[0], name[-1])}

    def _check_features(self, X: MatrixLike) -> MatrixLike:
        return X if hasattr(X, "shape") else np.asarray(X)

    def _analyse(self, X: MatrixLike) -> Seeder:
        return partial(self._seed, X)

    def _query_input(self, groups: Categories) -> Categories:
        return groups

    def _seed(self, X: MatrixLike, seed: int) -> Query:
        model, answer = self.user_object.content, partial(self._answer, checks.aligned(X=X), seed)
        if not hasattr(model, "fit_predict"):
            by_place, by_name = _seed_arguments(model, seed)
            return partial(answer, lambda groups: model(deepcopy(X), _by_name(groups), *by_place, **by_name))
        if _prepares(model):
            with self._guarded(seed, "prepare"):
                prepared: Prepared = self._copy(seed).prepare(deepcopy(X))
            return partial(answer, lambda groups: prepared.cluster(_by_name(groups)))
        return partial(answer, lambda groups: fitted_labels(self._copy(seed), self._table(X, groups), groups))

    def _copy(self, seed: int) -> Any:
        model = self.user_object.content
        return deepcopy(model) if self.keeps_seeds else _seeded(model, seed)

    def _table(self, X: MatrixLike, groups: Categories) -> MatrixLike:
        return self.group_columns.joined(X, groups.values) if self.group_columns else deepcopy(X)

    def _answer(
        self, index: pd.Index | None, seed: int, cluster: Callable[[Categories], Any], groups: Categories
    ) -> Clustering:
        n_rows = len(groups.codes)
        with self._guarded(seed, "a query"):
            labels = cluster(groups)
        what = f"the labels that {self.name} returned"
        found = checks.categories(checks.in_order(labels, index, what), what, n_rows)
        if found.names.dtype.kind in "iu" and found.names[0] >= 0 and found.names[-1] < n_rows:
            return Clustering(found.values.astype(np.intp))
        return Clustering(found.codes, {"given_labels_": found.storable().values})

    @contextmanager
    def _guarded(self, seed: int, what: str) -> Iterator[None]:
        """Code that draws from the global generators is seeded too, and leaves them as they were."""
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        try:
            with time_limit(self.time_limit, f"{what} of {self.name}"):
                yield
        except SystemExit as stop:
            raise RuntimeError(f"{self.name} called exit({stop.code!r})") from None
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


class OwnVictim(Victim):
    model: OwnClusterer
    takes_any_features = True

    @property
    def source(self) -> object:
        return self.model.user_object.content

    @property
    def n_clusters(self) -> int | None:
        return self.model.n_clusters if self.model.n_clusters > 1 else None

    @property
    def is_users(self) -> bool:
        return True

    def limited(self, time_limit: float | None) -> Self:
        return replace(self.having(time_limit=time_limit), time_limit=time_limit)

    @property
    def sees_groups(self) -> bool:
        columns = self.model.group_columns
        if columns and not columns.blank:
            return True
        return not hasattr(self.source, "fit_predict") or _prepares(self.source) or bool(_group_keywords(self.source))

    @property
    def fixes_its_seeds(self) -> bool:
        """Whether it is an estimator whose every seed the user has set."""
        if not hasattr(self.source, "get_params"):
            return False
        return all(isinstance(value, Integral) for name, value in self.source.get_params().items() if _is_seed(name))

    def having(self, **params: Any) -> Self:
        """With these parameters of its `OwnClusterer`."""
        return replace(self, model=clone(self.model).set_params(**params))


def _prepares(model: Any) -> bool:
    """A subclass that changes how one of rfc's clusterers fits would be bypassed by the `prepare` that it inherits."""
    kind = type(model)
    if isinstance(model, Clusterer) and any(callable(getattr(kind, name, None)) for name in vars(model)):
        return False  # a copy of its parameters would lose the methods that it was given
    if issubclass(kind, Clusterer):
        return all(getattr(each, "__module__", "").startswith("rfc.") for each in (kind.fit, kind.fit_predict))
    return hasattr(model, "prepare")


def _by_name(groups: Categories) -> np.ndarray | pd.DataFrame:
    """With separate attributes, a column for each. A group that was not given is None."""
    if groups.plain:
        return groups.values
    columns = {each.name: np.r_[each.names.astype(object), [None]][each.levels[groups.codes]] for each in groups.each}
    return columns[""] if "" in columns else pd.DataFrame(columns)


def _is_seed(name: str) -> bool:
    return name.rpartition("__")[2] in _SEED_NAMES


def _seeded(model: Any, seed: int) -> Any:
    model = deepcopy(model)
    if hasattr(model, "get_params") and hasattr(model, "set_params"):
        model.set_params(**{name: seed for name in model.get_params() if _is_seed(name)})
    for part in [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]:
        for name in _SEED_NAMES:
            if name in getattr(part, "__dict__", ()):
                setattr(part, name, seed)
    return model


def _seed_arguments(function: Callable[..., Any], seed: int) -> tuple[list[int], dict[str, int]]:
    """The seed is a function's third argument, unless the names show that this one is something else."""
    third, *later = list(inspect.signature(function).parameters)[2:] or [""]
    if third in _SEED_NAMES:
        return [seed], {}
    named = [name for name in later if name in _SEED_NAMES]
    if named:
        return [], {named[0]: seed}
    return ([], {}) if third in _COUNT_NAMES else ([seed], {})


def _takes_a_query(function: Callable[..., Any]) -> bool:
    by_place, by_name = _seed_arguments(function, 0)
    return _accepts(function, "X", "groups", *by_place, **by_name)


def _accepts(function: Callable[..., Any], *args: Any, **kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _group_keywords(model: Any) -> list[str]:
    """The arguments of `fit_predict` that take the groups. A Pipeline has one for each step that wants them."""
    if isinstance(model, Pipeline):
        *steps, (last, final) = model.steps
        wanting = [f"{name}__{keyword}" for name, step in steps for keyword in _wanted_by_transformer(step)]
        return wanting + [f"{last}__{keyword}" for keyword in _group_keywords(final)]
    if not hasattr(model, "fit_predict"):
        return []
    # scikit-learn's own `fit_predict` takes any keyword, and hands it on to `fit`.
    inherited = getattr(model.fit_predict, "__module__", "").startswith("sklearn.")
    taker = model.fit if inherited else model.fit_predict
    return ["sensitive_features"] if _accepts(taker, "X", sensitive_features="groups") else []


def _wanted_by_transformer(step: Any) -> list[str]:
    if isinstance(step, Pipeline):
        return [f"{name}__{keyword}" for name, each in step.steps for keyword in _wanted_by_transformer(each)]
    named = hasattr(step, "fit") and "sensitive_features" in inspect.signature(step.fit).parameters
    return ["sensitive_features"] if named else []


def fitted_labels(model: Any, X: MatrixLike, groups: Categories) -> Any:
    """Fit an estimator, and give it the groups wherever it takes them."""
    with config_context(enable_metadata_routing=False):
        return model.fit_predict(X, **dict.fromkeys(_group_keywords(model), _by_name(groups)))
