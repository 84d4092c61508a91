"""The workers' side of a trial: prepared clusterers, and the job that refits and scores them."""

import hashlib
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple, Self

import numpy as np

from rfc.clustering import Prepared
from rfc.datasets.population import Population
from rfc.errors import Refusal
from rfc.execution import Journal, TrialJob
from rfc.metrics.scores import METRICS, Scored
from rfc.metrics.silhouettes import Silhouettes
from rfc.plugins import LazyPickle
from rfc.poisoning.data import AttackData
from rfc.poisoning.objective import own_score
from rfc.poisoning.trial import Answer, AttackTrial, compact
from rfc.runtime import Cache
from rfc.threads import limit_threads
from rfc.threats import Candidate
from rfc.victims import Victim

_KEPT_VICTIMS = 8
_GRACE = 15  # seconds on top of a job's time limit, for imports and scoring
_PROCESS_BYTES = 500_000_000  # the libraries, and the distances that silhouettes keep


class Dispatch(NamedTuple):
    """How a victim's candidates are sent to the workers."""

    job_size: int = 4
    time_limit: float | None = None  # for one query

    @classmethod
    def of(cls, victim: Victim, on_gpu: bool) -> Self:
        return cls(victim.model.job_size(on_gpu), victim.time_limit)


class RefitHost:
    """Lives in a worker. What it keeps only saves time."""

    def __init__(
        self, data: AttackData, victims: LazyPickle, objectives: Mapping[str, LazyPickle], cache: Cache
    ) -> None:
        self.data, self._objectives, self._cache = data, objectives, cache
        self._victims: Mapping[str, Victim] = victims.content
        self.shared: dict[str, Any] = {}  # for the searches that run here
        self.threat = lru_cache(_KEPT_VICTIMS)(lambda trial: trial.threat(data))

    @staticmethod
    def memory(people: Population, victims: Mapping[str, Victim]) -> int:
        """About the most bytes that one worker holds: a fit, what each clusterer prepared, and the process itself."""
        fit = max(victim.model.memory(people.X, people.n_groups) for victim in victims.values())
        kept = _KEPT_VICTIMS * people.n_rows * max(victim.n_clusters or 1 for victim in victims.values())
        return fit + 8 * (len(victims) * people.X.size + kept) + _PROCESS_BYTES

    def _prepared(self, trial: AttackTrial, seed: int) -> Prepared:
        """Other plans of the run find it under the same key, and another seed reuses the work that ignores seeds."""
        victim = self._victims[trial.clusterer]
        identity = trial.data_hash, trial.clusterer, trial.params, victim.time_limit

        def prepare() -> Prepared:
            alike = next((value for key, value in self._cache.items() if key[0] == identity), None)
            return alike.reseed(seed) if alike else victim.prepare(self.data.people, seed)

        return self._cache.get((identity, seed), prepare)

    def _silhouettes(self, job: "Refit") -> Silhouettes | None:
        X = self.data.people.X
        if not isinstance(X, np.ndarray) or not any("silhouette" in name for name in job.metrics):
            return None
        return self._cache.get((job.trial.data_hash, None), partial(Silhouettes, X), Silhouettes.memory(len(X)))

    def answer(self, job: "Refit") -> list[Answer]:
        trial, people, classes = job.trial, self.data.people, self.data.classes
        threat, seed, silhouettes = self.threat(trial), trial.victim_seed(job.replay), self._silhouettes(job)
        victim, inputs = self._victims[trial.clusterer], map(threat.apply, job.candidates)
        prepared = None if threat.changes_features else self._prepared(trial, seed)
        start = time.perf_counter()
        if prepared:
            outcomes = prepared.cluster_batch(each.groups for each in inputs)
        else:
            outcomes = [victim.prepare(each, seed).cluster_batch([each.groups])[0] for each in inputs]
        seconds = (time.perf_counter() - start) / len(outcomes)
        answers, companions = [], [outcome.labels for outcome in outcomes if not isinstance(outcome, Refusal)]
        for outcome in outcomes:
            if isinstance(outcome, Refusal):
                answers.append(Answer(None, seconds, notes={"refusal": str(outcome)}))
                continue
            labels = outcome.labels[: people.n_rows]  # rows that the attackers added are nobody's
            scored = Scored(
                labels, people.groups.codes, threat.attackers.scored, classes.codes if classes else None,
                silhouettes, trial.silhouette_seed(), companions, people.groups.attributes,
            )  # fmt: skip
            with limit_threads():
                scores = {name: self._score(name, scored) for name in job.metrics}
            answers.append(Answer(compact(labels), seconds, scores, outcome.notes, outcome.warnings))
        return answers

    def _score(self, name: str, scored: Scored) -> Any:
        if name in METRICS:
            return METRICS[name].score(scored)
        groups = self.data.people.groups.names[scored.groups[scored.rows]]
        return own_score(self._objectives[name].content, scored.labels[scored.rows], groups)


@dataclass(frozen=True, eq=False)
class Refit(TrialJob):
    """A job: cluster each candidate with one replay's victim seed, and score these metrics."""

    trial: AttackTrial
    replay: int
    candidates: list[Candidate]
    metrics: list[str]
    dispatch: Dispatch

    @property
    def time_limit(self) -> float | None:
        """The clusterer interrupts itself where it can. This is for code that cannot be interrupted."""
        limit = self.dispatch.time_limit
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

    def run(self, host: RefitHost) -> list[Answer]:
        return host.answer(self)

    def as_records(self, answers: list[Answer]) -> list[dict[str, Any]]:
        keys = (refit_key(self.replay, candidate, self.metrics) for candidate in self.candidates)
        return list(map(Answer.as_record, answers, keys))

    def record(self, answers: list[Answer], journal: Journal) -> None:
        journal.add(partial(self.as_records, answers), sum(answer.seconds for answer in answers))


def refit_key(replay: int, candidate: Candidate, metrics: list[str]) -> str:
    content = candidate.astype("<f8" if candidate.dtype.kind == "f" else "<i4").tobytes()
    return hashlib.sha256(repr((replay, metrics)).encode() + content).hexdigest()[:24]
