"""Workers that each hold one long-lived host object and run jobs on it."""

import os
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

import joblib


class Job(Protocol):
    """A pure piece of work: its result does not depend on the worker, so it can be run again."""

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


class Pool(Protocol):
    size: int

    def submit(self, worker: int, job: Job, ticket: Any) -> None: ...

    def wait(self) -> tuple[int, Any, Any]:
        """Block until a job ends. Returns its worker, its ticket, and its result or `JobFailed`."""


class InProcessPool:
    size = 1

    def __init__(self, host: Any) -> None:
        self._host = host
        self._queue: list[tuple[Job, Any]] = []

    def submit(self, worker: int, job: Job, ticket: Any) -> None:
        self._queue.append((job, ticket))

    def wait(self) -> tuple[int, Any, Any]:
        job, ticket = self._queue.pop(0)
        return 0, ticket, attempt(job, self._host)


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
) -> Iterator[Pool]:
    """`workers` actors that each reserve `resources`; 0 for this process; None for as many as fit and are `useful`."""
    if workers == 0:
        yield InProcessPool(make_host())
        return
    from rfc.runtime.actors import ActorPool, pool_size
    from rfc.runtime.connection import connect

    with connect(address, None if workers is None else int(workers * resources["CPU"])):
        pool = ActorPool(make_host, pool_size(workers, resources, useful), resources)
        try:
            yield pool
        finally:
            pool.close()
