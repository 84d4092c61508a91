"""Workers that each hold one long-lived host object and run jobs on it."""

import math
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import joblib


class Job(Protocol):
    """A pure piece of work: its result does not depend on the worker, so it can be run again.

    It may also have `wants_gpu`, and a `time_limit` in seconds, after which its actor is ended.
    """

    @property
    def affinity(self) -> Hashable:
        """Jobs with equal affinity need the same state in the host, so they are best sent to one worker."""

    def run(self, host: Any) -> Any: ...


class JobFailed(Exception):
    """A job raised, or its worker kept dying. It holds only text, because not every exception pickles."""


def attempt(job: Job, host: Any) -> Any:
    try:
        return job.run(host)
    except Exception as error:
        return JobFailed(f"{type(error).__name__}: {error}")


class GpuRequest(NamedTuple):
    """Workers for the jobs that want a GPU. If it is `optional`, a cluster with no GPU runs them on CPUs."""

    resources: Mapping[str, float]
    useful: int
    optional: bool


class Pool(Protocol):
    size: int
    has_gpus: bool

    def accepts(self, worker: int, job: Job) -> bool:
        """Where only some workers have GPUs, each kind keeps to its own jobs."""

    def submit(self, worker: int, job: Job, ticket: Any) -> None: ...

    def wait(self) -> tuple[int, Any, Any]:
        """Block until a job ends. Returns its worker, its ticket, and its result or `JobFailed`."""


class InProcessPool:
    size = 1
    has_gpus = False

    def __init__(self, host: Any) -> None:
        self._host = host
        self._queue: list[tuple[Job, Any]] = []

    def accepts(self, worker: int, job: Job) -> bool:
        return True

    def submit(self, worker: int, job: Job, ticket: Any) -> None:
        self._queue.append((job, ticket))

    def wait(self) -> tuple[int, Any, Any]:
        job, ticket = self._queue.pop(0)
        return 0, ticket, attempt(job, self._host)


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


@contextmanager
def open_pool(
    make_host: Callable[[], Any],
    *,
    workers: int | None,
    address: str | None,
    resources: Mapping[str, float],
    useful: int,
    gpus: GpuRequest | None = None,
) -> Iterator[Pool]:
    """`workers` actors that each reserve `resources`; 0 for this process; None for as many as fit and are `useful`."""
    if workers == 0:
        yield InProcessPool(make_host())
        return
    from rfc.runtime.actors import ActorPool
    from rfc.runtime.connection import connect
    from rfc.runtime.placement import choose_bundles, live_nodes, reserve

    cpus = max(resources["CPU"], gpus.resources["CPU"] if gpus else 0)
    with connect(address, None if workers is None else math.ceil(workers * cpus)):
        bundles = choose_bundles(live_nodes(), workers, resources, useful, gpus)
        with reserve(bundles, all_needed=workers is not None) as places:
            pool = ActorPool(make_host, len(places), resources, places)
            try:
                yield pool
            finally:
                pool.close()
