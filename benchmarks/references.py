"""Our clusterers' scores with nobody lying, beside published ones."""

import warnings
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

import rfc
from benchmarks import pages
from rfc.clustering import make
from rfc.datasets import Dataset

METRICS = ["balance", "entropy", "nmi", "acc"]


class Reference(NamedTuple):
    """`source` is "code" for the attack paper's, run with up to three seeds, or "study" for the study's Table 2."""

    data: str
    clusterer: str
    params: Mapping[str, int]
    source: str
    scores: tuple[float, float, float, float]

    def ours(self, data: Dataset) -> pd.DataFrame:
        """A row for each of 20 seeds."""
        prepared = make(self.clusterer, random_state=0, **data.settings(self.clusterer), **self.params).prepare(data.X)
        fits = (prepared.reseed(seed).cluster(data.groups) for seed in range(20))
        scores = [rfc.metrics.score(labels, sensitive_features=data.groups, y=data.labels) for labels in fits]
        return pd.DataFrame(scores)[METRICS]


REFERENCES = [
    Reference("digits", "sfd-published", {}, "code", (0.02, 2.93, 0.279, 0.397)),
    Reference("mnist-usps", "sfd-published", {}, "code", (0.31, 3.12, 0.30, 0.40)),
    Reference("digits", "fsc", {}, "code", (0, 0.35, 0.57, 0.31)),
    Reference("mnist-usps", "fsc", {}, "study", (0, 0.327, 0.549, 0.450)),
    Reference("digits", "fsc", {"n_init": 1}, "code", (0, 0.24, 0.50, 0.31)),
    Reference("mnist-usps", "fsc", {"n_init": 1}, "code", (0, 0.15, 0.52, 0.42)),
]


def _rows() -> Iterator[list[object]]:
    for each in REFERENCES:
        name = ", ".join(f"`{text}`" for text in [each.clusterer, *(f"{k}={v}" for k, v in each.params.items())])
        ours = each.ours(rfc.datasets.load(each.data))
        yield [each.data, name, each.source, *each.scores]
        yield ["", "", "ours", *(f"{ours[metric].mean():.3f} ± {ours[metric].std(ddof=0):.3f}" for metric in METRICS)]


if __name__ == "__main__":
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    header = ["Data", "Clusterer", "From", "Balance", "Entropy", "NMI", "ACC"]
    pages.put_measured(pages.FINDINGS, "references", pages.table(header, _rows()))
