"""One worker serves every data set of a run."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from rfc.engine.journal import Journal
from rfc.engine.work import TrialJob
from rfc.engine.workers import Cache

Hosts = Callable[[int], object]


def make_hosts(makers: Sequence[Callable[[Cache], object]], cache_bytes: float) -> Hosts:
    """Each work's host by its number, made when its first job arrives. They share one cache."""
    shared = Cache(cache_bytes)
    return cache(lambda work: makers[work](shared))


class Routed:
    """A job for one work's host. The pool reads its attributes often, so they are copied."""

    def __init__(self, work: int, job: TrialJob, wants_gpu: bool, journal: Journal | None) -> None:
        self.work, self.job, self.wants_gpu, self.journal = work, job, wants_gpu, journal
        self.affinity, self.time_limit, self.family, self.refits = job.affinity, job.time_limit, job.family, job.refits
        self.urgent, self.loyalty, self.stack_size = job.urgent, job.loyalty, job.stack_size
        self.stack = None if job.stack is None else (work, job.stack)

    def record(self, result: object) -> None:
        if self.journal:
            self.job.record(result, self.journal)

    def __getstate__(self) -> dict[str, Any]:
        return {"work": self.work, "job": self.job, "stack": self.stack}

    def run(self, host: Hosts) -> Any:
        return self.job.run(host(self.work))

    def run_together(self, jobs: Sequence["Routed"], host: Hosts) -> list[Any]:
        return self.job.run_together([each.job for each in jobs], host(self.work))
