"""The workers' side of a trial: prepared clusterers, and the job that refits and scores them."""

import hashlib
import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from rfc import checks
from rfc._util.deadline import job_limit
from rfc._util.errors import Refusal
from rfc._util.plugins import LazyPickle
from rfc._util.threads import limit_threads
from rfc.checks import Categories
from rfc.checks.merging import guarded
from rfc.clustering import Clustering, Prepared
from rfc.clustering.base import cluster_together
from rfc.clustering.certified import promise_of
from rfc.datasets.population import Population
from rfc.engine import Journal, TrialJob
from rfc.engine.workers import Cache, Routine
from rfc.metrics.certificate import cells_of, least_in
from rfc.metrics.scores import METRICS, Scored
from rfc.metrics.silhouettes import Silhouettes
from rfc.poisoning.answers import Response, as_table, compact
from rfc.poisoning.data import AttackData
from rfc.poisoning.objective import own_score
from rfc.poisoning.trial import AttackTrial
from rfc.threats import Candidate
from rfc.victims import Victim

_KEPT_VICTIMS = 8
_PROCESS_BYTES = 500_000_000  # the libraries, and the distances that silhouettes keep


class Dispatch(NamedTuple):
    """How a victim's candidates are sent to the workers."""

    job_size: int = 4
    time_limit: float | None = None  # for one query
    stacks: bool = False  # whether those of several trials and seeds are fitted together, `job_size` at a time

    @classmethod
    def of(cls, victim: Victim, on_gpu: bool) -> Self:
        return cls(victim.model.job_size(on_gpu), victim.time_limit, on_gpu and victim.model.stacks)

    def limit_for(self, candidates: int) -> float | None:
        """The clusterer interrupts itself where it can. This is for code that cannot be interrupted."""
        return job_limit(self.time_limit, candidates)


class RefitHost:
    """Lives in a worker. What it keeps only saves time."""

    def __init__(
        self,
        data: AttackData,
        victims: LazyPickle,
        objectives: Mapping[str, LazyPickle],
        searches: Mapping[str, LazyPickle],
        cache: Cache,
    ) -> None:
        self.data, self.searches, self._objectives, self._cache = data, searches, objectives, cache
        self.paused: dict[str, Any] = {}  # trials between their stints
        self._victims: Mapping[str, Victim] = victims.content
        self.shared: dict[str, Any] = {}  # for the searches that run here
        self.threat = lru_cache(_KEPT_VICTIMS)(lambda trial: trial.threat(data))

    @cached_property
    def row_schema(self) -> pa.Schema:
        return pa.table(self.data.people.people()).schema

    @cached_property
    def _guarded(self) -> Categories:
        return guarded(self.data.people.groups, 0)

    @cached_property
    def _caveats(self) -> tuple[str, ...]:
        gaps = self.data.people.groups.ungrouped
        return (f"the balance is the least that the {gaps:,} row(s) with no group allow",) if gaps else ()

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

    def answer(self, jobs: Sequence["Refit"]) -> list[list[Response]]:
        """They are of one clusterer."""
        asked: list[tuple[Prepared, Categories]] = []
        seconds = 0.0
        for job in jobs:
            threat, seed = self.threat(job.trial), job.trial.victim_seed(job.replay)
            prepared = None if threat.changes_features else self._prepared(job.trial, seed)
            seconds -= time.perf_counter()
            for each in map(threat.apply, job.candidates):
                asked.append((prepared or self._victims[job.trial.clusterer].prepare(each, seed), each.groups))
            seconds += time.perf_counter()
        start = time.perf_counter()
        found = cluster_together(asked)
        seconds = (seconds + time.perf_counter() - start) / len(asked)
        for (_, reported), outcome in zip(asked, found, strict=True):
            _hold_to_its_proof(self._victims[jobs[0].trial.clusterer], reported, outcome)
        outcomes = iter(found)
        return [self._scored(job, list(islice(outcomes, len(job.candidates))), seconds) for job in jobs]

    def _scored(self, job: "Refit", outcomes: Sequence[Clustering | Refusal], seconds: float) -> list[Response]:
        trial, people, classes = job.trial, self.data.people, self.data.classes
        threat, silhouettes = self.threat(trial), self._silhouettes(job)
        answers, companions = [], [outcome.labels for outcome in outcomes if not isinstance(outcome, Refusal)]
        for outcome in outcomes:
            if isinstance(outcome, Refusal):
                answers.append(Response(None, seconds, notes={"refusal": str(outcome)}))
                continue
            labels = outcome.labels[: people.n_rows]  # rows that the attackers added are nobody's
            scored = Scored(
                labels,
                people.groups.codes,
                rows=threat.attackers.scored,
                classes=classes.codes if classes else None,
                silhouettes=silhouettes,
                sample_seed=trial.silhouette_seed(),
                companions=companions,
                attributes=people.groups.attributes,
                X=people.X if isinstance(people.X, np.ndarray) else None,
            )
            with limit_threads():
                scores = {name: self._score(name, scored) for name in job.metrics}
            answers.append(Response(compact(labels), seconds, scores, outcome.notes, outcome.warnings + self._caveats))
        return answers

    def _score(self, name: str, scored: Scored) -> Any:
        if name == "balance" and self.data.people.groups.has_gaps:  # nothing passes unless their whole range does
            return min(least_in(cells, 0) for cells in cells_of(scored.labels, self._guarded, scored.rows))
        if name in METRICS:
            return METRICS[name].score(scored)
        groups = self.data.people.groups.names[scored.groups[scored.rows]]
        return own_score(self._objectives[name].content, scored.labels[scored.rows], groups, scored.X, scored.rows)


def _hold_to_its_proof(victim: Victim, reported: Categories, outcome: Clustering | Refusal) -> None:
    if isinstance(outcome, Refusal):
        return
    promise = promise_of(victim.model, checks.sensitive(reported))
    if promise and not promise.kept_by(outcome.labels):
        raise RuntimeError(f"{victim.name} returned clusters that do not keep its guarantee")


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
        return self.dispatch.limit_for(len(self.candidates))

    @property
    def stack(self) -> Hashable:
        return self.trial.clusterer if self.dispatch.stacks else None

    @property
    def stack_size(self) -> int:
        return self.dispatch.job_size

    @property
    def affinity(self) -> Hashable:
        return self.trial.dataset, self.trial.clusterer, self.trial.seed, self.replay

    @property
    def family(self) -> Hashable:
        return self.trial.dataset, self.trial.clusterer, len(self.candidates), len(self.metrics)

    @property
    def refits(self) -> int:
        return len(self.candidates)

    def run(self, host: RefitHost) -> list[Response]:
        return host.answer([self])[0]

    def run_together(self, jobs: Sequence["Refit"], host: RefitHost) -> list[list[Response]]:
        return host.answer(jobs)

    def keys(self) -> list[str]:
        """Of its questions, in a journal."""
        return [_key(self.replay, candidate, self.metrics) for candidate in self.candidates]

    def keyed(self, answers: list[Response]) -> dict[str, Response]:
        return dict(zip(self.keys(), answers, strict=True))

    def record(self, answers: list[Response], journal: Journal) -> None:
        journal.add(lambda: as_table(self.keyed(answers)), sum(answer.seconds for answer in answers))


def ask_workers(
    trial: AttackTrial,
    dispatch: Dispatch,
    earlier: Mapping[str, Response],
    replays: Sequence[int],
    candidates: list[Candidate],
    metrics: list[str],
) -> Routine[list[list[Response]]]:
    """Every candidate's answer on each replay. Workers are asked only for what `earlier` lacks."""
    answers: dict[tuple[int, int], Response] = {}
    jobs, places = [], []
    for replay in replays:
        missing = []
        for at, candidate in enumerate(candidates):
            known = earlier.get(_key(replay, candidate, metrics)) if earlier else None
            if known:
                answers[replay, at] = known
            else:
                missing.append(at)
        for start in range(0, len(missing), dispatch.job_size):
            part = missing[start : start + dispatch.job_size]
            jobs.append(Refit(trial, replay, [candidates[at] for at in part], metrics, dispatch))
            places += [(replay, at) for at in part]
    if jobs:
        results = yield jobs
        answers.update(zip(places, chain.from_iterable(results), strict=True))
    return [[answers[replay, at] for at in range(len(candidates))] for replay in replays]


def _key(replay: int, candidate: Candidate, metrics: list[str]) -> str:
    content = candidate.astype("<f8" if candidate.dtype.kind == "f" else "<i4").tobytes()
    return hashlib.sha256(repr((replay, metrics)).encode() + content).hexdigest()[:24]
