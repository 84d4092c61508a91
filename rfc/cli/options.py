"""The arguments that choose clusterers."""

import json
from typing import TYPE_CHECKING, Annotated, Any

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
Out = Annotated[str | None, option("DIR", "A folder or an address to keep the run in. The same command resumes it.")]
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
    from rfc.clustering.choosing import assign, build

    settings = [_parse_param(text) for text in params or []]
    for owner, param, _ in settings:
        if owner and owner not in names:
            raise InputError(f"--param names {owner!r}, but the clusterers are {', '.join(names)}")
        if param == "random_state":
            raise InputError("random_state is set by --seed or --seeds, not by --param")
    return [build(name, data, k, chosen, "-k") for name, chosen in assign(names, settings).items()]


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
