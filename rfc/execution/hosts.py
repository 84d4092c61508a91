"""One worker serves every data set of a run."""

from collections.abc import Callable, Sequence
from typing import Any

from rfc.execution.journal import Journal
from rfc.execution.work import TrialJob
from rfc.runtime import Cache


class Hosts:
    """Each work's host, made when its first job arrives. They share one cache."""

    def __init__(self, makers: Sequence[Callable[[Cache], Any]], cache_bytes: float) -> None:
        self._makers, self._cache = makers, Cache(cache_bytes)
        self._hosts: dict[int, Any] = {}

    def __getitem__(self, work: int) -> Any:
        if work not in self._hosts:
            self._hosts[work] = self._makers[work](self._cache)
        return self._hosts[work]


class Routed:
    """A job for one work's host. The pool reads its attributes often, so they are copied."""

    def __init__(self, work: int, job: TrialJob, wants_gpu: bool, journal: Journal | None) -> None:
        self.work, self.job, self.wants_gpu, self.journal = work, job, wants_gpu, journal
        self.affinity, self.time_limit, self.family, self.refits = job.affinity, job.time_limit, job.family, job.refits

    def record(self, result: object) -> None:
        if self.journal:
            self.job.record(result, self.journal)

    def __getstate__(self) -> dict[str, Any]:
        return {"work": self.work, "job": self.job}

    def run(self, host: Hosts) -> Any:
        return self.job.run(host[self.work])
