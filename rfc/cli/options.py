"""The arguments that only the command line has."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rfc.errors import InputError
from rfc.spec import FLOOR
from rfc.spec.base import Many, Spec, option
from rfc.spec.names import CLUSTERERS
from rfc.spec.values import BalanceFloor, Natural, Several

if TYPE_CHECKING:
    from rfc.clustering import Clusterer
    from rfc.datasets import Dataset

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A CSV, TSV, Parquet, xlsx or .npz file, or a name from rfc datasets.")
]
ANY_CLUSTERER = f"Any of {', '.join(CLUSTERERS)}, or your own as module:name."


class ClustererSpec(Spec):
    clusterer: Several[str] | None = option("fair-kmeans", "A,B", str, ANY_CLUSTERER, Many.COMMAS)
    k: int | None = option(None, "K", int, "Number of clusters. Default: the published one, or the number of classes.")
    param: list[str] | None = option(None, "[CLUSTERER.]NAME=VALUE", str, "A clusterer's parameter.", Many.REPEATS)

    def models(self, data: "Dataset") -> list["Clusterer"]:
        """The data set's published settings, then -k, then --param for all clusterers, then --param for one."""
        from rfc.victims.choosing import build

        return [build(name, data, self.k, chosen, "-k") for name, chosen in self.params().items()]

    def params(self) -> dict[str, dict[str, Any]]:
        """Each clusterer's, from --param."""
        from rfc.victims.choosing import assign

        names, settings = self.clusterer or [], [_parse_param(text) for text in self.param or []]
        for owner, param, _ in settings:
            if owner and owner not in names:
                raise InputError(f"--param names {owner!r}, but the clusterers are {', '.join(names)}")
            if param == "random_state":
                raise InputError("random_state is set by --seed or --seeds, not by --param")
        return assign(names, settings)


class CertificateSpec(Spec):
    liars: Natural | None = option(
        None, "N", int, "False reports that the certificate allows for. Default: 1% of rows."
    )
    floor: BalanceFloor = option(FLOOR, "F", float, "The balance for which the most liars are certified.")


def inputs(data: "Dataset") -> dict[str, Any]:
    """The data as the arguments of a function that runs trials."""
    return {"X": data.X, "sensitive_features": data.sensitive_features, "y": data.labels, "dataset": data}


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
