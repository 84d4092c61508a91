"""The arguments that choose clusterers."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from rfc.errors import InputError

if TYPE_CHECKING:
    from rfc.clustering import Clusterer
    from rfc.datasets import Dataset

CLUSTERER_NAMES = (
    "sfd, sfd-published, fsc, kfc, kfc-published, fair-kmeans, robust-kmeans, cfc, cfc-published, kmeans, "
    "or module:name"
)


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


Seeds = Annotated[int, option("N", "Trials per setting, with seeds from 0.")]
Workers = Annotated[int | None, option("N", "Ray actors; 0 runs without Ray. Default: one per CPU.")]
Address = Annotated[str | None, option("ADDR", "A Ray cluster to join. Default: a private local one.")]
Out = Annotated[Path | None, option("DIR", "A new folder for the Parquet files.")]
Clusters = Annotated[
    int | None,
    typer.Option("-k", metavar="K", help="Number of clusters. Default: the published one, or the number of classes."),
]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="[CLUSTERER.]NAME=VALUE", help="A clusterer's parameter. Repeatable."),
]
Liars = Annotated[
    int | None,
    typer.Option(metavar="N", help="False reports that the certificate allows for. Default: 1% of the rows."),
]
Floor = Annotated[float, typer.Option(metavar="F", help="The balance for which the most liars are certified.")]


def check_certificate(liars: int | None, floor: float) -> None:
    from rfc import checks

    checks.integer(liars or 0, "--liars", 0)
    checks.balance_floor(floor)


def split(text: str) -> list[str]:
    return list(dict.fromkeys(part.strip() for part in text.split(",")))


def numbers(text: str, option: str) -> list[float]:
    try:
        return [float(part) for part in split(text)]
    except ValueError:
        raise InputError(f"{option} takes numbers such as 0.05,0.15, not {text!r}") from None


def make_models(names: list[str], data: "Dataset", k: int | None, params: list[str] | None) -> list["Clusterer"]:
    """The data set's published settings, then -k, then --param for all clusterers, then --param for one."""
    from rfc import checks

    makers = {name: _maker(name) for name in names}
    accepted = {name: maker.params for name, maker in makers.items()}
    settings = {name: data.settings(name) | ({} if k is None else {"n_clusters": k}) for name in names}
    settings = {name: {key: v for key, v in settings[name].items() if key in accepted[name]} for name in names}
    for owner, param, value in sorted(map(_parse_param, params or []), key=lambda parsed: bool(parsed[0])):
        if owner and owner not in names:
            raise InputError(f"--param names {owner!r}, but the clusterers are {', '.join(names)}")
        if param == "random_state":
            raise InputError("random_state is set by --seed or --seeds, not by --param")
        owners = [owner] if owner else names
        checks.one_of(param, sorted({known for name in owners for known in accepted[name]}), "parameter")
        for name in owners:
            if param in accepted[name]:
                settings[name][param] = value
    if any(makers[name].needs_k and "n_clusters" not in settings[name] for name in names):
        raise InputError(f"{data.name} has no classes to count, so give the number of clusters with -k")
    return [makers[name].make(**settings[name]) for name in names]


class _Maker(NamedTuple):
    make: Callable[..., "Clusterer"]
    params: list[str]
    needs_k: bool


def _maker(name: str) -> _Maker:
    """For one of rfc's clusterers, or for a user's class, estimator or function, which keeps its own default k."""
    from rfc import plugins
    from rfc.clustering import make, own

    if not plugins.is_reference(name):
        return _Maker(partial(make, name), list(make(name).get_params()), True)
    target = plugins.resolve(name)
    params = own.settable(target)
    return _Maker(
        lambda **chosen: own.adopt(own.configure(target, chosen), name), list(params), params.get("n_clusters", False)
    )


def _parse_param(text: str) -> tuple[str, str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--param takes [CLUSTERER.]NAME=VALUE, not {text!r}")
    owner, _, name = key.strip().rpartition(".")
    for read in (int, float, json.loads):
        try:
            return owner, name, read(value.lower())
        except ValueError:
            continue
    return owner, name, value.strip()
