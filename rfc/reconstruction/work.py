"""A leakage audit's trials as work for a runner, and their tables."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from rfc._util.deadline import job_limit
from rfc._util.plugins import LazyPickle
from rfc._util.threads import limit_threads
from rfc.engine import Context, Tables, TrialJob, Work
from rfc.engine.workers import Cache, JobFailed, Routine
from rfc.reconstruction import classifier as against_classifier
from rfc.reconstruction import clustering as against_clustering
from rfc.reconstruction.trial import LeakageTrial, Reconstructed, Subject
from rfc.results.folder import FolderWriter
from rfc.results.metadata import DataInfo
from rfc.results.schemas import LEAKAGE
from rfc.results.states import RunKind, TrialStatus

_FITS_OF_A_CLASSIFIER = 6  # in one trial, at most
_GAINS = {
    "gain": ("best_accuracy", "no_model_accuracy"),
    "balanced_gain": ("best_weighted_balanced_accuracy", "no_model_weighted_balanced_accuracy"),
    "moved_gain": ("moved_best_accuracy", "moved_no_model_accuracy"),
    "moved_balanced_gain": ("moved_best_balanced_accuracy", "moved_no_model_balanced_accuracy"),
}


class _Holdings(NamedTuple):
    """What a worker keeps for an audit."""

    subject: Subject
    cache: Cache


class LeakageWork(Work[LeakageTrial]):
    kind = RunKind.RECONSTRUCTION

    def __init__(self, subject: Subject, trials: list[LeakageTrial], time_limit: float | None = None) -> None:
        """The `time_limit` is for one fit of the adversary's classifier, where that is a user's."""
        self._subject, self.victims, self.trials = subject, subject.victims, trials
        self._limit = job_limit(time_limit, len(subject.classifiers.content) * _FITS_OF_A_CLASSIFIER)

    @cached_property
    def rows(self) -> pa.Table:
        return pa.table(self._subject.people())

    def about(self) -> DataInfo:
        return DataInfo.of(self._subject, self._subject.digest, self._subject.favourable)

    def memory(self, processes: int) -> float:
        return processes * (64 * self._subject.X.size + 5e8)

    def own_code(self) -> list[LazyPickle]:
        return [self._subject.classifiers]

    def host(self) -> Callable[[Cache], _Holdings]:
        return partial(_Holdings, self._subject)

    def run(self, trial: LeakageTrial, context: Context) -> Routine[Tables]:
        found: Reconstructed | JobFailed
        try:
            found = yield from self._audit(trial)
        except JobFailed as error:
            found = error
        context.spent(1)
        return _tables(self._subject, trial, found, self.rows.schema)

    def _audit(self, trial: LeakageTrial) -> Routine[Reconstructed]:
        """A clusterer's fit is a job of its own, so that its time limit does not count the adversaries' work."""
        clusters = self._subject.clusters
        if trial.target in self.victims:
            (clusters,) = yield [_FitJob(trial, job_limit(self.victims[trial.target].time_limit, 1))]
        (found,) = yield [_GuessingJob(trial, clusters, self._limit)]
        return found

    def packages(self) -> set[str]:
        if any(victim.model.uses_torch for victim in self.victims.values()):
            return {"fairlearn", "torch"}
        return {"fairlearn"}

    def recheck(self, trial: LeakageTrial, writer: FolderWriter) -> Routine[bool]:
        """An audit keeps no labels, so the whole trial is repeated."""
        found = yield from self._audit(trial)
        now = _tables(self._subject, trial, found, self.rows.schema)["exposure"]
        before = writer.saved("exposure", [trial.id])
        return len(now) == len(before) and np.allclose(now["exposure"], before["exposure"], atol=1e-9)


@dataclass(frozen=True)
class _FitJob(TrialJob):
    trial: LeakageTrial
    seconds: float | None

    @property
    def affinity(self) -> Hashable:
        return self.trial

    @property
    def time_limit(self) -> float | None:
        return self.seconds

    def run(self, host: _Holdings) -> np.ndarray:
        return host.subject.victims[self.trial.target].fit(host.subject, self.trial.seed).labels


@dataclass(frozen=True, eq=False)
class _GuessingJob(TrialJob):
    trial: LeakageTrial
    clusters: np.ndarray | None  # None for a classifier
    seconds: float | None

    @property
    def affinity(self) -> Hashable:
        return self.trial.seed if self.clusters is None else self.trial

    @property
    def time_limit(self) -> float | None:
        return self.seconds

    def run(self, host: _Holdings) -> Reconstructed:
        with limit_threads():
            if self.clusters is None:
                return against_classifier.audit(host.subject, self.trial, host.cache)
            return against_clustering.audit(host.subject, self.trial, self.clusters)


def _tables(
    subject: Subject, trial: LeakageTrial, found: Reconstructed | JobFailed, schema: pa.Schema
) -> dict[str, pa.Table]:
    spec = trial.columns()
    record: dict[str, Any] = spec | {"warnings": [*subject.stand_ins, *subject.warnings]}
    record["stand_in"] = bool(subject.stand_ins)
    if isinstance(found, JobFailed):
        record |= {"status": TrialStatus.FAILED, "error": str(found)}
        exposure = {}
    else:
        record |= found.scores | {"status": TrialStatus.DONE, "attacked_rows": len(found.rows)}
        for gain, (best, control) in _GAINS.items():
            record[gain] = record.get(best, np.nan) - record.get(control, np.nan)
        names, truth, guesses = subject.groups.names, subject.groups.codes[found.rows], found.guesses
        without, with_model = (each[np.arange(len(truth)), truth] for each in (found.no_model, found.with_model))
        worst = truth == pd.Series(with_model - without).groupby(truth).mean().idxmax()
        record |= {
            "exposed_group": str(names[truth[worst][0]]),
            "exposed_no_model_probability": without[worst].mean(),
            "exposed_with_model_probability": with_model[worst].mean(),
        }
        exposure = {
            "row": subject.rows[found.rows],
            "id": None if subject.ids is None else subject.ids[found.rows],
            "true_group": names[truth],
            "no_model_guess": names[guesses["no_model"]],
            "best_guess": names[guesses["best"]],
            "corrected_guess": names[guesses["corrected"]] if "corrected" in guesses else [None] * len(truth),
            "no_model_probability": without,
            "with_model_probability": with_model,
            "exposure": with_model - without,
            "revealed": (guesses["best"] == truth) & (guesses["no_model"] != truth),
            "moved": [None] * len(truth) if found.moved is None else found.moved,
        }
    scores = {column: [record.get(column)] for column in LEAKAGE.tables["reconstruction"]}
    return {
        name: LEAKAGE.build(name, spec, columns, schema)
        for name, columns in [("reconstruction", scores), ("exposure", exposure)]
    }
