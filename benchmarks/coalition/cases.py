"""The data sets and clusterers that the coalition benchmarks attack."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import rfc
from rfc.clustering import Clusterer, make
from rfc.datasets import Dataset
from rfc.study.data import sample

_ROWS, _K = 5_000, 5  # of the tables
_NUMBERS = ["age", "fnlwgt", "education-num", "hours-per-week"]
_VARIANTS = {"adult-4": _NUMBERS, "adult-5": [*_NUMBERS, "capital-gain"]}
DATA = ["digits", "mnist-usps", "office31", "yale", "adult", "bank", "acs-income", *_VARIANTS]
CLUSTERERS = ["fair-kmeans", "kfc", "sfd"]


class Case(NamedTuple):
    name: str
    data: Dataset
    model: Clusterer
    clean: float
    floor: float

    @property
    def arguments(self) -> dict[str, Any]:
        return {"model": self.model, "X": self.data.X, "sensitive_features": self.data.groups}


def cases(names: Sequence[str], clusterers: Sequence[str]) -> Iterator[Case]:
    """Those that the clusterer takes and that start above 0. Below 0.8, the floor is 0.8 times the clean balance."""
    for name in names:
        data = rfc.datasets.load("adult", features=_VARIANTS[name]) if name in _VARIANTS else rfc.datasets.load(name)
        table = len(data.X) > _ROWS
        data = sample(data, _ROWS) if table else data
        sizes = np.unique(data.groups, return_counts=True)[1]
        for clusterer in clusterers:
            if (name in _VARIANTS and clusterer != "fair-kmeans") or (clusterer == "sfd" and len(sizes) > 2):
                continue
            model = make(clusterer, **data.settings(clusterer) | ({"n_clusters": _K} if table else {}))
            if clusterer == "sfd" and 5 * sizes.min() < 2 * sizes.max():  # as its refusal advises
                model.set_params(p=1, q=int(np.ceil(sizes.max() / sizes.min())))
            prepared = model.prepare(data.X)
            fits = (prepared.reseed(seed).cluster(data.groups) for seed in range(20))
            clean = float(np.mean([rfc.metrics.balance(each, sensitive_features=data.groups) for each in fits]))
            if clean:
                yield Case(name, data, model, clean, 0.8 if clean > 0.8 else round(0.8 * clean, 3))
