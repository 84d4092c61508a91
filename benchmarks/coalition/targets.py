"""The small victims of the ensemble's benchmark, and the liars that each takes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import rfc
from benchmarks.coalition.unseen import UNSEEN
from benchmarks.coalition.victims import VICTIMS, people
from rfc.clustering import make
from rfc.study.data import sample

# Their rows of `demo`. The slower ones get fewer.
_BUILT_IN = {
    "sfd": 800,
    "sfd-published": 400,
    "fair-kmeans": 400,
    "kfc": 400,
    "kfc-published": 400,
    "robust-kmeans": 400,
    "fsc": 400,
    "fair-lloyd": 400,
    "vfc": 300,
    "certified-kmeans": 300,
}
SETS = {
    "seen": [each.__name__ for each in VICTIMS],
    "unseen": [each.__name__ for each in UNSEEN],
    "built-in": list(_BUILT_IN),
}
# The scattered attackers get the least effort, and their count is left out.
_SCATTERED = {"budget": 1, "replays": 1, "precision": 0.9}


class Target(NamedTuple):
    model: Any
    X: np.ndarray
    groups: np.ndarray

    def fitter(self) -> Callable[[int], Callable[[np.ndarray], np.ndarray]]:
        """From a victim seed to a function from the reported groups to the labels."""
        if callable(self.model):
            return lambda seed: partial(self.model, self.X, seed=seed)
        prepared = self.model.prepare(self.X)
        return lambda seed: prepared.reseed(seed).cluster

    def floor(self) -> float:
        """0.8, or where there is little room above that, 0.8 times the balance without lies."""
        fits = [fit(self.groups) for fit in map(self.fitter(), range(20))]
        clean = float(np.mean([rfc.metrics.balance(each, sensitive_features=self.groups) for each in fits]))
        return 0.8 if clean > 0.85 else round(0.8 * clean, 3)

    def liars(self, floor: float, seed: int) -> int | None:
        found = rfc.smallest_coalition(
            self.model,
            self.X,
            sensitive_features=self.groups,
            floor=floor,
            seeds=[seed],
            workers=0,
            **_SCATTERED,
        )
        return found.run.metadata["coalition"]["aimed_liars"]


def target(name: str) -> Target:
    if name in _BUILT_IN:
        data = sample(rfc.datasets.load("demo"), _BUILT_IN[name])
        return Target(make(name, n_clusters=4), data.X, data.groups)
    return next(
        Target(each, *people(600, shares)) for each, shares in (VICTIMS | UNSEEN).items() if each.__name__ == name
    )
