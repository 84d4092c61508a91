"""The workers' side of a trial: prepared clusterers, and the job that refits and scores them."""

import math
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from rfc.clustering import Clusterer, Prepared
from rfc.clustering.own import OwnClusterer
from rfc.errors import Refusal
from rfc.metrics.scores import METRICS, Scored
from rfc.metrics.silhouettes import Silhouettes
from rfc.plugins import Parcel
from rfc.poisoning.objective import own_score
from rfc.poisoning.plan import Data, Trial
from rfc.threads import limit_threads

_KEPT_VICTIMS = 8
_GRACE = 15  # seconds on top of a job's time limit, for imports and scoring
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


class Hosting(NamedTuple):
    """How a clusterer's candidates are sent to the workers."""

    job_size: int = 4
    wants_gpu: bool = False
    time_limit: float | None = None  # for one query

    @classmethod
    def of(cls, model: Clusterer, pool_has_gpus: bool) -> Self:
        on_gpu = pool_has_gpus and "GPU" in model.resources
        return cls(model.job_size(on_gpu), on_gpu, model.time_limit if isinstance(model, OwnClusterer) else None)


class Victims:
    """Lives in a worker. What it keeps only saves time."""

    def __init__(
        self, data: Data, models: Mapping[str, Clusterer], objectives: Mapping[str, Parcel] | None = None
    ) -> None:
        self._data, self._models, self._objectives = data, models, objectives or {}
        self._silhouettes = None if sparse.issparse(data.X) else Silhouettes(data.X)
        self._first: dict[str, tuple[int, Prepared]] = {}
        self._prepared = lru_cache(_KEPT_VICTIMS)(self._prepare)
        self._threat = lru_cache(_KEPT_VICTIMS)(lambda trial: trial.threat(data.n_rows, data.eligible))

    @staticmethod
    def memory(data: Data, models: Mapping[str, Clusterer]) -> int:
        """About the most bytes that one worker holds: a fit, what each clusterer prepared, and the process itself."""
        fit = max(model.memory(data.X, len(data.groups.names)) for model in models.values())
        kept = _KEPT_VICTIMS * data.n_rows * max(model.n_clusters for model in models.values())
        return fit + 8 * (len(models) * data.X.size + kept) + _PROCESS_BYTES

    def _prepare(self, clusterer: str, seed: int) -> Prepared:
        if clusterer not in self._first:
            model = clone(self._models[clusterer]).set_params(random_state=seed)
            X = self._data.given if isinstance(model, OwnClusterer) else self._data.X
            self._first[clusterer] = seed, model.prepare(X)
        first_seed, first = self._first[clusterer]
        return first if seed == first_seed else first.reseed(seed)

    def answer(self, job: "Refit") -> list[Answer]:
        trial, groups, classes = job.trial, self._data.groups, self._data.classes
        threat, prepared = self._threat(trial), self._prepared(trial.clusterer, trial.victim_seed(job.replay))
        reports = (threat.reported(groups.codes, candidate) for candidate in job.candidates)
        if isinstance(prepared.model, OwnClusterer):
            reports = (groups.names[codes] for codes in reports)
        start = time.perf_counter()
        outcomes = prepared.cluster_batch(reports)
        seconds = (time.perf_counter() - start) / len(outcomes)
        answers, companions = [], [outcome.labels for outcome in outcomes if not isinstance(outcome, Refusal)]
        for outcome in outcomes:
            if isinstance(outcome, Refusal):
                answers.append(Answer(None, seconds, notes={"refusal": str(outcome)}))
                continue
            scored = Scored(
                outcome.labels, groups.codes, threat.scored, classes.codes if classes else None,
                self._silhouettes, trial.silhouette_seed(), companions,
            )  # fmt: skip
            with limit_threads():
                scores = {name: self._score(name, scored) for name in job.metrics}
            labels = outcome.labels.astype(np.min_scalar_type(outcome.labels.max()))
            answers.append(Answer(labels, seconds, scores, outcome.notes, outcome.warnings))
        return answers

    def _score(self, name: str, scored: Scored) -> Any:
        if name in METRICS:
            return METRICS[name].score(scored)
        groups = self._data.groups.names[scored.groups[scored.rows]]
        return own_score(self._objectives[name].content, scored.labels[scored.rows], groups)


@dataclass(frozen=True, eq=False)
class Refit:
    """A job: cluster each candidate with one replay's victim seed, and score these metrics."""

    trial: Trial
    replay: int
    candidates: list[np.ndarray]
    metrics: list[str]
    hosting: Hosting = field(default_factory=Hosting)

    @property
    def wants_gpu(self) -> bool:
        return self.hosting.wants_gpu

    @property
    def time_limit(self) -> float | None:
        """The clusterer interrupts itself where it can. This is for code that cannot be interrupted."""
        limit = self.hosting.time_limit
        return None if limit is None else limit * (len(self.candidates) + 1) + _GRACE  # one more for `prepare`

    @property
    def affinity(self) -> Hashable:
        return self.trial.clusterer, self.trial.seed, self.replay

    def run(self, host: Victims) -> list[Answer]:
        return host.answer(self)
