"""Workers that each hold one long-lived host object and run jobs on it."""

import os
import time
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import joblib

# For each node, its `jobs`, `refits` and `cpu_seconds`.
Usage = dict[str, Counter[str]]


class Job(Protocol):
    """A pure piece of work: its result does not depend on the worker, so it can be run again.

    It may also have `wants_gpu`, a `time_limit` in seconds, after which its actor is ended, a `family` of jobs that
    take about as long, and a count of `refits`, which its result may correct.

    A job that goes on from state in one worker has the affinity that an earlier result named as its `home_of`. No other
    worker takes it for `loyalty` seconds, and if it is `urgent` it goes before older ones.

    Jobs with an equal `stack` can run as one, through `run_together(jobs, host)`, up to `stack_size` refits in all.
    """

    @property
    def affinity(self) -> Hashable:
        """Jobs with equal affinity need the same state in the host, so they are best sent to one worker."""

    def run(self, host: Any) -> Any: ...


class JobFailed(Exception):
    """A job raised, or its worker kept dying. It holds only text, because not every exception pickles."""


class WorkerLost(JobFailed):
    """The job crashed its worker, or hung in it. It would do the same to any other process."""


def attempt(job: Job, host: Any) -> Any:
    try:
        return job.run(host)
    except Exception as error:
        return JobFailed(f"{type(error).__name__}: {error}")


def attempt_all(jobs: Sequence[Any], host: Any) -> list[tuple[Any, float, float]]:
    """Each one's result, seconds and CPU seconds. If a stack fails, its jobs run one by one, to find which does."""
    found: list[tuple[Any, float, float]] = []
    start, cpu = time.perf_counter(), time.process_time()
    stacks = {getattr(job, "stack", None) for job in jobs}
    if len(jobs) > 1 and len(stacks) == 1 and None not in stacks:
        with suppress(Exception):
            results = jobs[0].run_together(jobs, host)
            shares = (time.perf_counter() - start) / len(jobs), (time.process_time() - cpu) / len(jobs)
            return [(result, *shares) for result in results]
    for job in jobs:
        start, cpu = time.perf_counter(), time.process_time()
        found.append((attempt(job, host), time.perf_counter() - start, time.process_time() - cpu))
    return found


def count_usage(usage: Any, job: Job, result: Any, cpu_seconds: float) -> None:
    usage["jobs"] += 1
    usage["refits"] += getattr(result, "refits", getattr(job, "refits", 0))
    usage["cpu_seconds"] += cpu_seconds


class GpuRequest(NamedTuple):
    """Workers for the jobs that want a GPU. If it is `optional`, a cluster with no GPU runs them on CPUs."""

    resources: Mapping[str, float]
    useful: int
    optional: bool


class Needs(NamedTuple):
    """The workers that some jobs can use."""

    resources: Mapping[str, float]  # that each one reserves
    useful: int  # the most that could be busy at once
    gpus: GpuRequest | None = None
    isolate: bool = False  # whether the jobs must be kept from this process, as users' code is


class Pool(Protocol):
    usage: Usage

    @property
    def remote(self) -> bool:
        """Whether sending a job costs the driver time."""

    @property
    def size(self) -> int: ...

    @property
    def has_gpus(self) -> bool: ...

    def window(self, gpu: bool) -> int:
        """How many routines of that kind keep the workers busy."""

    def foresee(self, seconds: float, parallel: float) -> None:
        """About so much work is left for one process, and so many workers could share it."""

    def submit(self, worker: int | None, job: Job, ticket: Any) -> None:
        """The pool chooses the worker, and prefers the one that is named."""

    def wait(self) -> tuple[int, Any, Any]:
        """Block until a job ends. Returns its worker, its ticket, and its result or `JobFailed`."""


class InProcessPool:
    size = 1
    has_gpus = remote = False

    def __init__(self, host: Any) -> None:
        self.usage: Usage = defaultdict(Counter)
        self._host = host
        self.waiting: deque[tuple[Job, Any]] = deque()

    def window(self, gpu: bool) -> int:
        return 1

    def foresee(self, seconds: float, parallel: float) -> None:
        """It stays as it is."""

    def submit(self, worker: int | None, job: Job, ticket: Any) -> None:
        self.waiting.append((job, ticket))

    def wait(self) -> tuple[int, Any, Any]:
        (job, ticket), start = self.waiting.popleft(), time.process_time()
        result = attempt(job, self._host)
        count_usage(self.usage["driver"], job, result, time.process_time() - start)
        return 0, ticket, result


def most_of(needs: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """The resources that cover each of these needs."""
    needs = list(needs)
    return {name: max(need.get(name, 0) for need in needs) for name in sorted(set().union(*needs))}


def resolve_address(address: str | None) -> str:
    """The cluster to join, or "local" to start a private one."""
    return address or os.environ.get("RAY_ADDRESS") or "local"


def local_workers(workers: int | None, address: str | None) -> int:
    """How many hosts `open_pool` would put on this machine; none if it joins a cluster."""
    if workers == 0:
        return 1
    if resolve_address(address) != "local":
        return 0
    return workers or joblib.cpu_count()
