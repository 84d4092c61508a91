"""A job's grids, expanded into trials."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from rfc._util.errors import InputError
from rfc.datasets import Dataset
from rfc.poisoning.data import AttackData
from rfc.poisoning.plan import plan_attacks
from rfc.poisoning.work import AttackWork
from rfc.reconstruction.plan import Audited, plan_leakage
from rfc.reconstruction.work import LeakageWork
from rfc.spec import AttackSpec, LeakageSpec
from rfc.spec.values import some
from rfc.study.jobfile import AttackGrid, Grid, ReconstructionGrid
from rfc.victims import Victim, as_victim, as_victims
from rfc.victims.choosing import Setting, assign, build, maker, split_name


def attacks(grid: AttackGrid, data: Dataset, quick_params: Mapping[str, Any]) -> Iterator[AttackWork]:
    victims = as_victims(_victims(grid, data, quick_params))
    specs = [AttackSpec.from_written(grid.written() | {"budget": budget}) for budget in dict.fromkeys(grid.budget)]
    checked = AttackData.of(victims.values(), data.X, data.sensitive_features, data.labels, data, specs[0])
    return (plan_attacks(victims, checked, spec, allow_zero=True) for spec in specs)


def audits(grid: ReconstructionGrid, data: Dataset, quick_params: Mapping[str, Any]) -> Iterator[LeakageWork]:
    model = Audited(target=grid.target or None, clusterer=_victims(grid, data, quick_params) or None)
    if not (model.target or model.clusterer):  # then the model's output is a column of the data
        model = Audited(predictions=data.predictions, train=data.train, clusters=data.clusters)
    yield plan_leakage(
        model, data.X, data.sensitive_features, data.labels, data, LeakageSpec.from_written(grid.written())
    )


def _victims(grid: Grid, data: Dataset, quick_params: Mapping[str, Any]) -> list[Victim]:
    """Their names in the results show the parameters that are given as lists."""
    names = list(dict.fromkeys(grid.clusterer))
    if not names and (grid.params or grid.k):
        raise InputError("k and params need the key 'clusterer'")
    models = {}
    ks: list[Any] = [*grid.k] or [None]
    for name, params in assign(names, _settings(grid.params, names)).items():
        params |= {key: value for key, value in quick_params.items() if key in maker(name).params}
        params |= quick_params.get(split_name(name)[1], {})
        if "random_state" in params:
            raise InputError("random_state is set by seeds, not by params")
        axes = {key: some(values, f"value of {key}") for key, values in params.items() if isinstance(values, list)}
        for k, *values in product(ks, *axes.values()):
            point = dict(zip(axes, values, strict=True))
            shown = ", ".join(f"{key}={value}" for key, value in (({"k": k} if grid.k[1:] else {}) | point).items())
            label = split_name(name)[0]
            models[f"{label}({shown})" if shown else label] = build(name, data, k, params | point, "the key 'k'")
    return [as_victim(model, name) for name, model in models.items()]


def _settings(params: Mapping[str, Any], names: list[str]) -> Iterator[Setting]:
    owners = {split_name(name)[0]: name for name in names}
    for key, value in params.items():
        if key in owners and isinstance(value, dict):
            yield from ((owners[key], param, each) for param, each in value.items())
        else:
            yield "", key, value
