"""From a request to checked trials. Every bad input is found here, before any work starts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product, starmap
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rfc import checks, plugins
from rfc.clustering import Clusterer
from rfc.clustering.own import OwnClusterer, adopt, source_of
from rfc.datasets import Dataset
from rfc.errors import InputError
from rfc.execution import trial_id
from rfc.fingerprint import fingerprint
from rfc.plugins import Parcel
from rfc.poisoning.attackers import select
from rfc.poisoning.data import Data, make_data
from rfc.poisoning.objective import Objective, read_objectives
from rfc.poisoning.threat import Stream, Threat, derive_seed, no_attacker
from rfc.runtime import most_of
from rfc.search import SEARCHES, Problem
from rfc.search.own import Strategy, strategy_of

DEFAULT_SEARCH = "regions"
TIME_LIMIT = 600.0  # seconds
SUPPLIED = "supplied"  # the search's name where the perturbation is given
NO_SEARCH = "none"  # and where nobody lies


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
    selection: str | None = None  # JSON: who may lie, unless anyone may
    chooses: bool = False  # the search picks the liars from the pool; it follows from `selection` and `search`
    code: str | None = None  # the hash of the plug-ins' source

    def spec(self) -> dict[str, Any]:
        """The whole specification as plain values, after `trial`, which is its hash."""
        spec = {**vars(self), "objective": str(self.objective)}
        del spec["chooses"]
        return {"trial": trial_id(spec), **spec}

    @property
    def refits(self) -> int:
        """Its queries, and then three conditions on each victim seed, or one if nobody lies."""
        return self.budget + (3 if self.budget else 1) * (self.replays + 1)

    def threat(self, n_rows: int, eligible: np.ndarray | None = None) -> Threat:
        return Threat.draw(n_rows, self.fraction, self.pool, self.seed, eligible, self.chooses)

    def victim_seed(self, replay: int) -> int:
        return derive_seed(self.seed, Stream.VICTIM, replay)

    def silhouette_seed(self) -> int:
        return derive_seed(self.seed, Stream.SILHOUETTES)


@dataclass(frozen=True, eq=False)
class Plan:
    """Clusterers, searches and users' objectives are listed by their names in the results."""

    data: Data
    models: dict[str, Clusterer]
    trials: list[Trial]
    searches: dict[str, Strategy] = field(default_factory=dict)
    objectives: dict[str, Parcel] = field(default_factory=dict)

    @property
    def resources(self) -> dict[str, float]:
        """What a worker needs to host any of the clusterers."""
        return most_of(model.resources for model in self.models.values())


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
    attackers: Any = None,
    attacker_group: Any = None,
    choose_attackers: bool = False,
    perturbation: Any = None,
    time_limit: float | None = None,
    names: Sequence[str] | None = None,
    allow_zero: bool = False,
) -> Plan:
    """`names` are the clusterers' in the results. With `allow_zero`, a fraction of 0 is a trial without a search."""
    time_limit = None if time_limit is None else checks.positive(time_limit, "time_limit")
    models = _name_models([model] if isinstance(model, Pipeline) else checks.some(model, "clusterer"), time_limit)
    models = dict(zip(names or models, models.values(), strict=True))
    searches = _name_searches(checks.some(DEFAULT_SEARCH if search is None else search, "search"))
    objectives, functions = read_objectives(checks.some(objective, "objective"))
    budget, replays = checks.integer(budget, "budget", 1), checks.integer(replays, "replays", 0)
    batch_size = None if batch_size is None else checks.integer(batch_size, "batch_size", 1)
    seeds = checks.seeds(seeds)

    data = make_data(X, groups, y, dataset, models.values())
    if sparse.issparse(data.X) and any("silhouette_diff" in each.metrics for each in objectives):
        raise InputError("silhouette_diff needs features, so it cannot be the objective on a precomputed graph")
    who = select(data.groups, data.rows, attackers, attacker_group, choose_attackers, perturbation)
    data = replace(data, eligible=who.eligible)
    if who.reports is not None:
        if search is not None or fraction is not None or pool is not None:
            raise InputError("a supplied perturbation is scored as it is, so it takes no search, fraction or pool")
        searches, budget = {SUPPLIED: strategy_of(partial(_supplied, who.reports))}, 1
    if who.chosen and not any(each.chooses_liars for each in searches.values()):
        raise InputError(f"{', '.join(searches)} cannot choose who lies; regions can")
    shares = checks.some(who.default_fraction() if fraction is None else fraction, "fraction")
    fractions = dict.fromkeys(checks.share(value, "fraction") for value in shares)
    pool = who.default_pool() if pool is None else checks.share(pool, "pool")
    if 0 in fractions and not allow_zero:
        raise no_attacker(0.0, data.n_rows)
    for share, seed in product(fractions, seeds):
        scored = Threat.draw(data.n_rows, share, pool, seed, data.eligible).scored
        if np.count_nonzero(np.bincount(data.groups.codes[scored])) < 2:
            raise InputError(f"with fraction {share} and seed {seed}, fewer than two groups are left to score")

    models = {name: each.for_attack(data.X, data.groups.codes) for name, each in models.items()}
    params, selection = {name: plugins.as_json(each.recorded_params()) for name, each in models.items()}, who.describe()
    code = {
        (name, way, goal): fingerprint(
            source_of(models[name]),
            searches.get(way),
            [functions[metric].content for metric in goal.metrics if metric in functions],
        )
        for name, way, goal in product(models, [*searches, NO_SEARCH], objectives)
    }

    def trial(name: str, seed: int, way: str, goal: Objective, share: float) -> Trial:
        strategy = searches[way]
        search = (way, budget, batch_size or strategy.batch_size, who.chosen and strategy.chooses_liars)
        way, queries, batch, chooses = search if share else (NO_SEARCH, 0, 1, False)
        return Trial(
            data.name, name, way, goal, share, queries, seed, pool, replays, batch, params[name], data.digest,
            selection, chooses, code[name, way, goal],
        )  # fmt: skip

    trials = dict.fromkeys(starmap(trial, product(models, seeds, searches, objectives, fractions)))
    return Plan(data, models, list(trials), searches, functions)


def _supplied(reports: np.ndarray, problem: Problem) -> Iterator[np.ndarray]:
    yield reports[problem.attackers]


def _name_models(requested: Sequence[Any], time_limit: float | None) -> dict[str, Clusterer]:
    models = [clone(adopt(model)).set_params(random_state=0) for model in requested]  # victim seeds override it
    for model in models:
        if isinstance(model, OwnClusterer):
            model.set_params(time_limit=time_limit)
    return dict(zip(plugins.numbered(model.name for model in models), models, strict=True))


def _name_searches(requested: Sequence[Any]) -> dict[str, Strategy]:
    names, strategies = [], []
    for each in {id(each) if not isinstance(each, str) else each: each for each in requested}.values():
        if isinstance(each, str):
            found = plugins.resolve(each) if plugins.is_reference(each) else checks.lookup(each, SEARCHES, "search")
        else:
            found = each
        names.append(each if isinstance(each, str) else plugins.name_of(each))
        strategies.append(strategy_of(found))
    return dict(zip(plugins.numbered(names), strategies, strict=True))
