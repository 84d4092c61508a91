"""A job's grids, expanded into trials."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from rfc import checks
from rfc.clustering import Clusterer
from rfc.clustering.choosing import Setting, assign, build, maker
from rfc.datasets import Dataset
from rfc.errors import InputError
from rfc.poisoning.plan import make_plan as plan_attacks
from rfc.poisoning.session import Attacks
from rfc.reconstruction.audit import Audits
from rfc.reconstruction.plan import make_plan as plan_audits
from rfc.study.jobfile import Attack, Grid, Reconstruction


def attacks(grid: Attack, data: Dataset, quick_params: Mapping[str, Any]) -> Iterator[Attacks]:
    models = clusterers(grid, data, quick_params)
    for budget in dict.fromkeys(grid.budget):
        plan = plan_attacks(
            list(models.values()), data.X, groups=data.groups, y=data.labels, dataset=data, search=grid.search,
            objective=grid.objective, fraction=grid.fraction, pool=grid.pool, budget=budget, seeds=grid.seeds,
            replays=grid.replays, batch_size=grid.batch_size, attacker_group=grid.attacker_group,
            choose_attackers=grid.choose_attackers, time_limit=grid.time_limit or None, names=list(models),
            allow_zero=True,
        )  # fmt: skip
        yield Attacks(plan)


def audits(grid: Reconstruction, data: Dataset, quick_params: Mapping[str, Any]) -> Iterator[Audits]:
    models = clusterers(grid, data, quick_params)
    stored = not (grid.target or models)  # then the model's output is a column of the data
    subject, trials = plan_audits(
        grid.target or None, data.X, groups=data.groups, y=data.labels, threshold=grid.threshold,
        predictions=data.predictions if stored else None, train=data.train if stored else None,
        clusters=data.clusters if stored else None, positive=grid.positive, clusterer=list(models.values()) or None,
        known=grid.known, metric=grid.metric, tolerance=grid.tolerance, adversary=grid.adversary,
        classifier=grid.classifier, grid=grid.grid, seeds=grid.seeds, dataset=data, labels=list(models),
    )  # fmt: skip
    yield Audits(subject, trials)


def clusterers(grid: Grid, data: Dataset, quick_params: Mapping[str, Any]) -> dict[str, Clusterer]:
    """By their names in the results, which show the parameters that are given as lists."""
    names = list(dict.fromkeys(grid.clusterer))
    if not names and (grid.params or grid.k):
        raise InputError("k and params need the key 'clusterer'")
    models = {}
    ks: list[Any] = [*grid.k] or [None]
    for name, params in assign(names, _settings(grid.params, names)).items():
        params |= {key: value for key, value in quick_params.items() if key in maker(name).params}
        params |= quick_params.get(name, {})
        if "random_state" in params:
            raise InputError("random_state is set by seeds, not by params")
        axes = {
            key: checks.some(values, f"value of {key}") for key, values in params.items() if isinstance(values, list)
        }
        for k, *values in product(ks, *axes.values()):
            point = dict(zip(axes, values, strict=True))
            shown = ", ".join(f"{key}={value}" for key, value in (({"k": k} if grid.k[1:] else {}) | point).items())
            models[f"{name}({shown})" if shown else name] = build(name, data, k, params | point, "the key 'k'")
    return models


def _settings(params: Mapping[str, Any], names: list[str]) -> Iterator[Setting]:
    for key, value in params.items():
        if key in names and isinstance(value, dict):
            yield from ((key, param, each) for param, each in value.items())
        else:
            yield "", key, value
