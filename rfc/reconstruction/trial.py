"""What a leakage audit works on, and what each of its trials is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import joblib
import numpy as np

from rfc._util.plugins import LazyPickle
from rfc.datasets.population import Population
from rfc.engine import Trial
from rfc.judging.leakage import SCORES
from rfc.reconstruction.scores import Scores
from rfc.results.metadata import LeakagePlan
from rfc.victims import Victim


@dataclass(frozen=True, eq=False)
class Subject(Population):
    """The data, and the model's output if it exists already. X never holds that output."""

    X: np.ndarray
    labels: np.ndarray | None = None  # 0 or 1
    predictions: np.ndarray | None = None  # 0 or 1
    scores: Scores | None = None  # that the predictions were made from, if they say more than those
    train: np.ndarray | None = None  # a mask of the rows that the model was trained on
    clusters: np.ndarray | None = None
    victims: Mapping[str, Victim] = field(default_factory=dict)
    classifiers: LazyPickle = field(default_factory=lambda: LazyPickle([]))  # the adversary's, to choose among
    stand_ins: tuple[str, ...] = ()  # warnings of features that hide any gain
    warnings: tuple[str, ...] = ()
    favourable: str | None = None  # the outcomes that were taken so, in words

    @cached_property
    def digest(self) -> str:
        parts = [self.X, self.groups.codes, self.labels, self.predictions, self.train, self.clusters]
        return joblib.hash(parts if self.scores is None else [*parts, *self.scores])


@dataclass(frozen=True, kw_only=True)
class LeakageTrial(Trial):
    """A clustering has no metric, tolerance or adversary's name, and a classifier no `known` share."""

    plan_type = LeakagePlan

    target: str
    metric: str | None = None
    tolerance: float | None = None
    adversary: str | None = None
    known: float | None = None

    @property
    def victim(self) -> str:
        return self.target

    @property
    def sees_scores(self) -> bool:
        return self.target.endswith(SCORES)


class Reconstructed(NamedTuple):
    """A trial's scores by column, and for the rows that it attacked, each adversary's view of them."""

    scores: dict[str, object]
    rows: np.ndarray
    guesses: dict[str, np.ndarray]  # by the adversary's name
    no_model: np.ndarray  # probabilities, shape (len(rows), n_groups)
    with_model: np.ndarray
    moved: np.ndarray | None = None
