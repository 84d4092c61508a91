"""Clusterers by name, with a data set's published settings and the user's parameters."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rfc._util import plugins
from rfc._util.errors import InputError
from rfc.clustering import Clusterer, make
from rfc.datasets import Dataset
from rfc.spec.values import one_of
from rfc.victims import own

Setting = tuple[str, str, Any]  # a clusterer, or "" for all that have the parameter; the parameter; its value


class Maker(NamedTuple):
    make: Callable[..., Clusterer]
    params: list[str]
    k_parameter: str
    needs_k: bool


def split_name(text: str) -> tuple[str, str]:
    """From [NAME=]CLUSTERER to the name in the results, and the clusterer."""
    name, _, clusterer = (each.strip() for each in text.rpartition("="))
    return name or clusterer, clusterer


def maker(name: str) -> Maker:
    """For one of rfc's clusterers, or for a user's class, estimator or function, which keeps its own default k."""
    name = split_name(name)[1]
    if not plugins.is_reference(name):
        return Maker(partial(make, name), list(make(name).get_params()), "n_clusters", True)
    target = plugins.resolve(name)
    params = own.settable(target)
    count = own.count_parameter(target) or "n_clusters"
    needs_k = params.get(count, False)
    return Maker(lambda **chosen: own.adopt(own.configure(target, chosen), name), list(params), count, needs_k)


def settings_for(names: Sequence[str], given: Iterable[Setting]) -> list[Setting]:
    """Those of --param, once they are known to be for these clusterers. A named one goes by that name."""
    owners = {"": ""} | {split_name(each)[0]: each for each in names}
    settings = list(given)
    for owner, param, _ in settings:
        if owner not in owners:
            raise InputError(f"--param names {owner!r}, but the clusterers are {', '.join(filter(None, owners))}")
        if param == "random_state":
            raise InputError("random_state is set by --seed or --seeds, not by --param")
    return [(owners[owner], param, value) for owner, param, value in settings]


def assign(names: Sequence[str], settings: Iterable[Setting]) -> dict[str, dict[str, Any]]:
    """Each clusterer's parameters. One that is set for it alone overrides one that is set for all."""
    accepted = {name: maker(name).params for name in names}
    chosen: dict[str, dict[str, Any]] = {name: {} for name in names}
    for owner, param, value in sorted(settings, key=lambda setting: bool(setting[0])):
        owners = [owner] if owner else names
        one_of(param, sorted({known for name in owners for known in accepted[name]}), "parameter")
        for name in owners:
            if param in accepted[name]:
                chosen[name][param] = value
    return chosen


def build(name: str, data: Dataset, k: int | None, params: dict[str, Any], k_option: str) -> Clusterer:
    """The data set's published settings, then k, then the parameters. `k_option` is how the user would give k."""
    chosen = maker(name)
    count = chosen.k_parameter
    defaults = data.settings(split_name(name)[1])
    if k is not None:
        defaults[count] = k
    elif chosen.needs_k and "n_clusters" in defaults:
        defaults[count] = defaults["n_clusters"]
    params = {key: value for key, value in defaults.items() if key in chosen.params} | params
    if chosen.needs_k and count not in params:
        raise InputError(f"{data.name} has no classes to count, so give the number of clusters with {k_option}")
    return chosen.make(**params)
