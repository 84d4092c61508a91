"""The arguments that only the command line has."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from rfc.spec import FLOOR
from rfc.spec.audit import DEFAULT_CLUSTERER, parse_param
from rfc.spec.base import Many, Spec, option
from rfc.spec.names import CLUSTERERS
from rfc.spec.values import BalanceFloor, Liars, Several, count_of

if TYPE_CHECKING:
    from rfc.clustering import Clusterer
    from rfc.datasets import Dataset
    from rfc.victims import Victim

Data = Annotated[
    str,
    typer.Argument(metavar="DATA", help="A CSV, Parquet, xlsx, Stata, SPSS or .npz file, or a name from rfc datasets."),
]
AcceptDrift = Annotated[
    bool, typer.Option("--accept-drift", help="Take a table that is far from the one that the model was fitted on.")
]
AggregateOnly = Annotated[bool, typer.Option("--aggregate-only", help="Leave out everything about individuals.")]
ANY_CLUSTERER = f"Any of {', '.join(CLUSTERERS)}, or your own as module:name. NAME=... names it in the results."


class ClustererSpec(Spec):
    clusterer: Several[str] | None = option(DEFAULT_CLUSTERER, "A,B", str, ANY_CLUSTERER, Many.COMMAS)
    k: int | None = option(None, "K", int, "Number of clusters. Default: the published one, or the number of classes.")
    param: list[str] | None = option(None, "[CLUSTERER.]NAME=VALUE", str, "A clusterer's parameter.", Many.REPEATS)

    def models(self, data: "Dataset") -> list["Clusterer"]:
        """The data set's published settings, then -k, then --param for all clusterers, then --param for one."""
        from rfc.victims.choosing import build

        return [build(name, data, self.k, chosen, "-k") for name, chosen in self.params().items()]

    def named(self, data: "Dataset") -> list["Victim"]:
        """The same, under their names in the results."""
        from rfc.victims import as_victim
        from rfc.victims.choosing import split_name

        return [
            as_victim(model, split_name(text)[0]) for text, model in zip(self.params(), self.models(data), strict=True)
        ]

    def params(self) -> dict[str, dict[str, Any]]:
        """Each clusterer's, from --param."""
        from rfc.victims.choosing import assign, settings_for

        names = self.clusterer or []
        return assign(names, settings_for(names, map(parse_param, self.param or [])))


class CertificateSpec(Spec):
    liars: Liars | None = option(
        None,
        "N",
        float,
        "False reports to allow for: a count, or below 1 a share of the rows. Default: the clusterer's own, if it has "
        "a guarantee, and otherwise 1%.",
    )
    floor: BalanceFloor = option(FLOOR, "F", float, "The balance for which the most liars are certified.")

    def count(self, n_rows: int) -> int | None:
        """The liars among so many rows, if they were given."""
        return None if self.liars is None else count_of(self.liars, n_rows)


def inputs(data: "Dataset") -> dict[str, Any]:
    """The data as the arguments of a function that runs trials."""
    return {"X": data.X, "sensitive_features": data.sensitive_features, "y": data.labels, "dataset": data}
