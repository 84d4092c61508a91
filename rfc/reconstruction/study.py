"""What a leakage audit works on, and what each of its trials is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import joblib
import numpy as np

from rfc.checks import Categories
from rfc.clustering import Clusterer
from rfc.execution import trial_id
from rfc.plugins import Parcel


@dataclass(frozen=True, eq=False)
class Subject:
    """The data, and the model's output if it exists already. X never holds that output."""

    name: str
    X: np.ndarray
    groups: Categories
    rows: np.ndarray  # positions in the input
    ids: np.ndarray | None = None
    labels: np.ndarray | None = None  # 0 or 1
    predictions: np.ndarray | None = None  # 0 or 1
    train: np.ndarray | None = None  # a mask of the rows that the model was trained on
    clusters: np.ndarray | None = None
    clusterers: Mapping[str, Clusterer] = field(default_factory=dict)
    given: Any = None  # X as the user passed it, for a clusterer of theirs
    classifiers: Parcel = field(default_factory=lambda: Parcel([]))  # the adversary's, to be chosen on validation data
    warnings: tuple[str, ...] = ()
    notice: tuple[str, ...] = ()

    @cached_property
    def digest(self) -> str:
        return joblib.hash([self.X, self.groups.codes, self.labels, self.predictions, self.train, self.clusters])


@dataclass(frozen=True)
class Trial:
    """A clustering has no metric, tolerance or adversary's name, and a classifier no `known` share."""

    dataset: str
    target: str
    metric: str | None
    tolerance: float | None
    adversary: str | None
    seed: int
    known: float | None
    params: str  # JSON
    data_hash: str
    code: str | None = None  # the hash of the plug-ins' source

    def spec(self) -> dict[str, Any]:
        return {"trial": trial_id(vars(self)), **vars(self)}


class Finding(NamedTuple):
    """A trial's scores by column, and for the rows that it attacked, each adversary's view of them."""

    scores: dict[str, Any]
    rows: np.ndarray
    guess: np.ndarray  # of the best attack
    no_model: np.ndarray  # probabilities, shape (len(rows), n_groups)
    with_model: np.ndarray
    corrected: np.ndarray | None = None
    moved: np.ndarray | None = None
