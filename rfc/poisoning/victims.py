"""The workers' side of a trial: prepared clusterers, and the job that refits and scores them."""

import hashlib
import json
import math
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from rfc.clustering import Clusterer, Prepared
from rfc.clustering.own import OwnClusterer
from rfc.errors import Refusal
from rfc.execution import Journal
from rfc.metrics.scores import METRICS, Scored
from rfc.metrics.silhouettes import Silhouettes
from rfc.plugins import Parcel
from rfc.poisoning.objective import own_score
from rfc.poisoning.plan import Data, Trial
from rfc.runtime import Cache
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

    def as_record(self, key: str) -> dict[str, Any]:
        found = json.dumps([dict(self.scores), dict(self.notes), self.warnings], default=lambda each: each.tolist())
        labels = None if self.labels is None else self.labels.astype(np.int32)
        return {"key": key, "labels": labels, "seconds": self.seconds, "found": found}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        scores, notes, warnings = json.loads(record["found"])
        labels = None if record["labels"] is None else _compact(np.array(record["labels"]))
        return cls(labels, record["seconds"], scores, notes, tuple(warnings))


def _compact(labels: np.ndarray) -> np.ndarray:
    return labels.astype(np.min_scalar_type(labels.max()))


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
        self,
        data: Data,
        models: Mapping[str, Clusterer],
        objectives: Mapping[str, Parcel] | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.data, self._models, self._objectives = data, models, objectives or {}
        self.shared: dict[str, Any] = {}  # for the searches that run here
        self._cache = cache or Cache()
        self._threat = lru_cache(_KEPT_VICTIMS)(lambda trial: trial.threat(data.n_rows, data.eligible))

    @staticmethod
    def memory(data: Data, models: Mapping[str, Clusterer]) -> int:
        """About the most bytes that one worker holds: a fit, what each clusterer prepared, and the process itself."""
        fit = max(model.memory(data.X, len(data.groups.names)) for model in models.values())
        kept = _KEPT_VICTIMS * data.n_rows * max(model.n_clusters for model in models.values())
        return fit + 8 * (len(models) * data.X.size + kept) + _PROCESS_BYTES

    def _prepared(self, trial: Trial, seed: int) -> Prepared:
        """Other plans of the run find it under the same key, and another seed reuses the work that ignores seeds."""
        model = self._models[trial.clusterer]
        own = isinstance(model, OwnClusterer)
        victim = trial.data_hash, trial.clusterer, trial.params, getattr(model, "time_limit", None)

        def prepare() -> Prepared:
            if alike := next((value for key, value in self._cache.items() if key[0] == victim), None):
                return alike.reseed(seed)
            return clone(model).set_params(random_state=seed).prepare(self.data.given if own else self.data.X)

        return self._cache.get((victim, seed), prepare)

    def _silhouettes(self, job: "Refit") -> Silhouettes | None:
        X = self.data.X
        if sparse.issparse(X) or not any("silhouette" in name for name in job.metrics):
            return None
        return self._cache.get((job.trial.data_hash, None), partial(Silhouettes, X), Silhouettes.memory(len(X)))

    def answer(self, job: "Refit") -> list[Answer]:
        trial, groups, classes = job.trial, self.data.groups, self.data.classes
        threat, prepared = self._threat(trial), self._prepared(trial, trial.victim_seed(job.replay))
        silhouettes = self._silhouettes(job)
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
                silhouettes, trial.silhouette_seed(), companions,
            )  # fmt: skip
            with limit_threads():
                scores = {name: self._score(name, scored) for name in job.metrics}
            answers.append(Answer(_compact(outcome.labels), seconds, scores, outcome.notes, outcome.warnings))
        return answers

    def _score(self, name: str, scored: Scored) -> Any:
        if name in METRICS:
            return METRICS[name].score(scored)
        groups = self.data.groups.names[scored.groups[scored.rows]]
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
        return self.trial.dataset, self.trial.clusterer, self.trial.seed, self.replay

    @property
    def family(self) -> Hashable:
        return self.trial.dataset, self.trial.clusterer, len(self.candidates), len(self.metrics)

    @property
    def refits(self) -> int:
        return len(self.candidates)

    def run(self, host: Victims) -> list[Answer]:
        return host.answer(self)

    def as_records(self, answers: list[Answer]) -> list[dict[str, Any]]:
        keys = (refit_key(self.replay, candidate, self.metrics) for candidate in self.candidates)
        return list(map(Answer.as_record, answers, keys))

    def record(self, answers: list[Answer], journal: Journal) -> None:
        journal.add(partial(self.as_records, answers), sum(answer.seconds for answer in answers))


def refit_key(replay: int, candidate: np.ndarray, metrics: list[str]) -> str:
    return hashlib.sha256(repr((replay, metrics)).encode() + candidate.astype("<i4").tobytes()).hexdigest()[:24]
