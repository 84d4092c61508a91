"""Refits whose reports are all known beforehand. They belong to no run, and are spread over the workers by seed."""

import pickle
import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rfc._util.deadline import job_limit
from rfc._util.errors import Refusal
from rfc._util.plugins import LazyPickle
from rfc.checks import Categories
from rfc.clustering import Prepared
from rfc.datasets.population import Population
from rfc.engine.alone import FitFailed, needs_of
from rfc.engine.runner import Progress
from rfc.engine.work import TrialJob
from rfc.engine.workers import JobFailed, open_pool
from rfc.spec import RunSpec
from rfc.victims import Victim

Labels = np.ndarray | None  # None where the clusterer refused


class Reports(NamedTuple):
    """The people in these `places` report the groups with these `codes`, and the others tell the truth."""

    places: np.ndarray
    codes: np.ndarray

    def written_into(self, groups: Categories) -> Categories:
        codes = groups.codes.copy()
        codes[self.places] = self.codes
        return replace(groups, codes=codes)


TRUTH = Reports(np.empty(0, np.intp), np.empty(0, np.intp))


class _Refitter:
    """Lives in a worker, and does only once the work that ignores the seed."""

    def __init__(self, victim: LazyPickle, people: Population) -> None:
        self._victim, self._people = victim, people
        self._prepared: Prepared | None = None

    def labels(self, seed: int, reports: Sequence[Reports]) -> list[Labels]:
        if self._prepared is None:
            self._prepared = self._victim.content.prepare(self._people, seed)
        else:
            self._prepared = self._prepared.reseed(seed)
        found = self._prepared.cluster_batch(each.written_into(self._people.groups) for each in reports)
        return [None if isinstance(each, Refusal) else _narrowed(each.labels) for each in found]


@dataclass(frozen=True, eq=False)
class _OneSeed(TrialJob):
    seed: int
    reports: Sequence[Reports]
    seconds: float | None
    wants_gpu: bool

    @property
    def affinity(self) -> Hashable:
        return None

    @property
    def time_limit(self) -> float | None:
        return job_limit(self.seconds, len(self.reports))

    def run(self, host: _Refitter) -> list[Labels]:
        return host.labels(self.seed, self.reports)


def refit(
    victim: Victim,
    people: Population,
    asked: Mapping[int, Sequence[Reports]],
    where: RunSpec,
    progress: Progress | None = None,
) -> dict[int, list[Labels]]:
    """For each of the clusterer's seeds, its labels on each of these reports. It may raise `FitFailed`."""
    if where.workers != 0:  # refuse what cannot be sent before Ray starts
        pickle.dumps(LazyPickle(victim.source))
    if where.workers:
        where = where.model_copy(update={"workers": min(where.workers, len(asked))})
    found: dict[int, list[Labels]] = {}
    needs = needs_of(victim, len(asked))._replace(isolate=victim.is_users)
    with open_pool(partial(_Refitter, LazyPickle(victim), people), where, needs) as pool:
        wants_gpu = pool.has_gpus and "GPU" in victim.model.resources
        for seed, reports in asked.items():
            pool.submit(None, _OneSeed(seed, reports, victim.time_limit, wants_gpu), seed)
        for left in reversed(range(len(asked))):
            started = time.monotonic()
            _, seed, result = pool.wait()
            if isinstance(result, JobFailed):
                raise FitFailed(f"{victim.name} fails on these groups: {result}")
            found[seed] = result
            pool.foresee((time.monotonic() - started) * left, left)
            if progress:
                progress(len(found), len(asked))
    return {seed: found[seed] for seed in asked}


def _narrowed(labels: np.ndarray) -> np.ndarray:
    """A hundred of them may be held at once."""
    return labels.astype(np.min_scalar_type(labels.max()))
