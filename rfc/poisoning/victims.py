"""The workers' side of a trial: prepared clusterers, and the job that refits and scores them."""

import math
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from rfc.clustering import Clusterer, Prepared
from rfc.errors import Refusal
from rfc.metrics.scores import METRICS, Scored
from rfc.metrics.silhouettes import Silhouettes
from rfc.poisoning.plan import Data, Trial
from rfc.threads import limit_threads

_KEPT_VICTIMS = 8
_PROCESS_BYTES = 500_000_000  # the libraries, and the distances that silhouettes keep


@dataclass(frozen=True, eq=False)
class Answer:
    """One refit. A refused one has no labels and no scores."""

    labels: np.ndarray | None
    seconds: float
    scores: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def score(self, metric: str) -> Any:
        return self.scores.get(metric, math.nan)


class Victims:
    """Lives in a worker. What it keeps only saves time."""

    def __init__(self, data: Data, models: Mapping[str, Clusterer]) -> None:
        self._data, self._models = data, models
        self._silhouettes = None if sparse.issparse(data.X) else Silhouettes(data.X)
        self._first: dict[str, tuple[int, Prepared]] = {}
        self._prepared = lru_cache(_KEPT_VICTIMS)(self._prepare)
        self._threat = lru_cache(_KEPT_VICTIMS)(lambda trial: trial.threat(data.n_rows))

    @staticmethod
    def memory(data: Data, models: Mapping[str, Clusterer]) -> int:
        """About the most bytes that one worker holds: a fit, what each clusterer prepared, and the process itself."""
        fit = max(model.memory(data.X, len(data.groups.names)) for model in models.values())
        kept = _KEPT_VICTIMS * data.n_rows * max(model.n_clusters for model in models.values())
        return fit + 8 * (len(models) * data.X.size + kept) + _PROCESS_BYTES

    def _prepare(self, clusterer: str, seed: int) -> Prepared:
        if clusterer not in self._first:
            model = clone(self._models[clusterer]).set_params(random_state=seed)
            self._first[clusterer] = seed, model.prepare(self._data.X)
        first_seed, first = self._first[clusterer]
        return first if seed == first_seed else first.reseed(seed)

    def answer(self, job: "Refit") -> list[Answer]:
        trial, groups, classes = job.trial, self._data.groups, self._data.classes
        threat, prepared = self._threat(trial), self._prepared(trial.clusterer, trial.victim_seed(job.replay))
        start = time.perf_counter()
        outcomes = prepared.cluster_batch(threat.reported(groups.codes, c) for c in job.candidates)
        seconds = (time.perf_counter() - start) / len(outcomes)
        answers = []
        for outcome in outcomes:
            if isinstance(outcome, Refusal):
                answers.append(Answer(None, seconds, notes={"refusal": str(outcome)}))
                continue
            scored = Scored(
                outcome.labels, groups.codes, threat.scored, classes.codes if classes else None,
                self._silhouettes, trial.silhouette_seed(),
            )  # fmt: skip
            with limit_threads():
                scores = {name: METRICS[name].score(scored) for name in job.metrics}
            labels = outcome.labels.astype(np.min_scalar_type(outcome.labels.max()))
            answers.append(Answer(labels, seconds, scores, outcome.notes, outcome.warnings))
        return answers


@dataclass(frozen=True, eq=False)
class Refit:
    """A job: cluster each candidate with one replay's victim seed, and score these metrics."""

    trial: Trial
    replay: int
    candidates: list[np.ndarray]
    metrics: list[str]

    @property
    def affinity(self) -> Hashable:
        return self.trial.clusterer, self.trial.seed, self.replay

    def run(self, host: Victims) -> list[Answer]:
        return host.answer(self)
