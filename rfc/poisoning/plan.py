"""From a request to checked trials. Every bad input is found here, before any work starts."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from rfc import checks
from rfc.checks import Categories
from rfc.clustering import Clusterer
from rfc.clustering.base import MAX_SEED
from rfc.datasets import Dataset
from rfc.errors import InputError
from rfc.poisoning.objective import Objective
from rfc.poisoning.threat import Stream, Threat, derive_seed
from rfc.search import SEARCHES


@dataclass(frozen=True, eq=False)
class Data:
    name: str
    X: Any  # an array, or a sparse graph
    groups: Categories
    classes: Categories | None
    rows: np.ndarray  # positions in the input
    ids: np.ndarray | None = None
    feature_names: tuple[str, ...] = ()
    notice: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @cached_property
    def digest(self) -> str:
        names = [column.names.tolist() for column in (self.groups, self.classes) if column]
        digest = hashlib.sha256(repr((self.X.shape, names)).encode())
        arrays = [self.X.indptr, self.X.indices, self.X.data] if sparse.issparse(self.X) else [self.X]
        for array in arrays + [column.codes for column in (self.groups, self.classes) if column]:
            digest.update(np.ascontiguousarray(array, "<f8").data)
        return digest.hexdigest()


@dataclass(frozen=True)
class Trial:
    """One data set, clusterer, search, objective, fraction, budget and seed."""

    dataset: str
    clusterer: str
    search: str
    objective: Objective
    fraction: float
    budget: int
    seed: int
    pool: float | None
    replays: int
    batch_size: int
    params: str  # JSON
    data_hash: str

    def spec(self) -> dict[str, Any]:
        """The whole specification as plain values, after `trial`, which is its hash."""
        spec = {**vars(self), "objective": str(self.objective)}
        return {"trial": hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()[:16], **spec}

    def threat(self, n_rows: int) -> Threat:
        return Threat.draw(n_rows, self.fraction, self.pool, self.seed)

    def victim_seed(self, replay: int) -> int:
        return derive_seed(self.seed, Stream.VICTIM, replay)

    def silhouette_seed(self) -> int:
        return derive_seed(self.seed, Stream.SILHOUETTES)


@dataclass(frozen=True, eq=False)
class Plan:
    data: Data
    models: dict[str, Clusterer]  # by the name in the results
    trials: list[Trial]

    @property
    def resources(self) -> dict[str, float]:
        """What a worker needs to host any of the clusterers."""
        needs = [model.resources for model in self.models.values()]
        return {name: max(need.get(name, 0) for need in needs) for name in set().union(*needs)}


def make_plan(
    model: Any,
    X: Any,
    *,
    groups: Any,
    y: Any,
    dataset: str | Dataset,
    search: Any,
    objective: Any,
    fraction: Any,
    pool: float | None,
    budget: int,
    seeds: Any,
    replays: int,
    batch_size: int | None,
) -> Plan:
    models = _name_models(_listed(model, "clusterer"))
    searches = dict.fromkeys(checks.one_of(name, SEARCHES, "search") for name in _listed(search, "search"))
    objectives = dict.fromkeys(Objective.parse(text) for text in _listed(objective, "objective"))
    fractions = dict.fromkeys(checks.share(value, "fraction") for value in _listed(fraction, "fraction"))
    pool = None if pool is None else checks.share(pool, "pool")
    budget, replays = checks.integer(budget, "budget", 1), checks.integer(replays, "replays", 0)
    batch_size = None if batch_size is None else checks.integer(batch_size, "batch_size", 1)
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        seeds = range(checks.integer(seeds, "seeds", 1))
    seeds = dict.fromkeys(checks.integer(seed, "a seed", 0, MAX_SEED) for seed in _listed(seeds, "seed"))

    checks.aligned(X=X, sensitive_features=groups, y=y)
    for each in models.values():
        X = each.check(X)
    n_rows, data = X.shape[0], _data(X, groups, y, dataset)
    for each in models.values():
        each.check_groups(data.groups)
        checks.group_sizes(data.groups, each.n_clusters)
    if sparse.issparse(X) and any("silhouette_diff" in each.metrics for each in objectives):
        raise InputError("silhouette_diff needs features, so it cannot be the objective on a precomputed graph")
    for share, seed in product(fractions, seeds):
        if np.count_nonzero(np.bincount(data.groups.codes[Threat.draw(n_rows, share, pool, seed).scored])) < 2:
            raise InputError(f"with fraction {share} and seed {seed}, fewer than two groups are left to score")

    trials = [
        Trial(
            data.name, name, strategy, goal, share, budget, seed, pool, replays,
            batch_size or SEARCHES[strategy].default_batch_size, _params(models[name]), data.digest,
        )
        # Trials that share a prepared clusterer are adjacent.
        for name, seed, strategy, goal, share in product(models, seeds, searches, objectives, fractions)
    ]  # fmt: skip
    return Plan(data, models, trials)


def _data(X: Any, groups: Any, y: Any, dataset: str | Dataset) -> Data:
    n_rows = X.shape[0]
    encoded = checks.groups(groups, n_rows), None if y is None else checks.categories(y, "y", n_rows)
    if not isinstance(dataset, Dataset):
        return Data(str(dataset), X, *encoded, np.arange(n_rows))
    rows = checks.column(dataset.rows, "dataset", n_rows)
    return Data(dataset.name, X, *encoded, rows, dataset.ids, dataset.feature_names, dataset.notice)


def _listed(value: Any, what: str) -> list[Any]:
    if not (values := checks.listed(value)):
        raise InputError(f"give at least one {what}")
    return values


def _name_models(models: Sequence[Any]) -> dict[str, Clusterer]:
    """A second clusterer of the same name is `name#2`."""
    named, seen = {}, Counter[str]()
    for model in models:
        if not isinstance(model, Clusterer):
            raise InputError(f"{model!r} is not a clusterer; get one from rfc.clustering.make(name, n_clusters=k)")
        seen[model.name] += 1
        name = model.name if seen[model.name] == 1 else f"{model.name}#{seen[model.name]}"
        named[name] = clone(model).set_params(random_state=0)  # victim seeds override it
    return named


def _params(model: Clusterer) -> str:
    params = {name: value for name, value in model.get_params().items() if name != "random_state"}
    return json.dumps(params, sort_keys=True, default=lambda v: v.item() if isinstance(v, np.generic) else repr(v))
