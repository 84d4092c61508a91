"""Keeps a pool busy with many routines at once."""

from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Generic, TypeVar

from rfc.runtime.pool import Job, JobFailed, Pool

T = TypeVar("T")

# Yields batches of jobs, and is sent each batch's results in the same order. A failure is thrown into it.
Routine = Generator[Sequence[Job], list[Any], T]

_DEPTH = 2  # jobs sent to a worker at once, so that it does not wait for the driver


@dataclass
class _Running(Generic[T]):
    routine: Routine[T]
    results: list[Any] = field(default_factory=list)
    missing: int = 0


# A job, the routine that waits for it, and its place in the batch.
_Queued = tuple[Job, _Running[Any], int]


def drive(pool: Pool, routines: Iterable[Routine[T]]) -> Iterator[T]:
    """Run the routines, a bounded number at a time, and yield their return values as they end."""
    waiting = (_Running(routine) for routine in routines)
    resumable = list(islice(waiting, (_DEPTH + 1) * pool.size))
    queue: list[_Queued] = []
    loads = [0] * pool.size
    seen: list[set[Hashable]] = [set() for _ in loads]
    while True:
        while resumable:
            running = resumable.pop(0)
            try:
                jobs = _resume(running)
            except StopIteration as stop:
                yield stop.value
                resumable.extend(islice(waiting, 1))
            else:
                running.results, running.missing = [None] * len(jobs), len(jobs)
                queue.extend((job, running, place) for place, job in enumerate(jobs))
        _dispatch(pool, queue, loads, seen)
        if not any(loads):
            return
        worker, (running, place), result = pool.wait()
        loads[worker] -= 1
        running.results[place] = result
        running.missing -= 1
        if not running.missing:
            resumable.append(running)


def _resume(running: _Running[Any]) -> Sequence[Job]:
    for result in running.results:
        if isinstance(result, JobFailed):
            return running.routine.throw(result)
    return running.routine.send(running.results) if running.results else next(running.routine)


def _dispatch(pool: Pool, queue: list[_Queued], loads: list[int], seen: list[set[Hashable]]) -> None:
    """A worker takes jobs that it is prepared for, or that nobody is. Only an idle one takes another's."""
    for load, steal in [*((load, False) for load in range(_DEPTH)), (0, True)]:
        for worker in range(pool.size):
            if not queue:
                return
            if loads[worker] != load:
                continue
            suitable = (
                at
                for at, (job, _, _) in enumerate(queue)
                if pool.accepts(worker, job)
                and (steal or job.affinity in seen[worker] or not any(job.affinity in other for other in seen))
            )
            if (at := next(suitable, None)) is not None:
                job, running, place = queue.pop(at)
                seen[worker].add(job.affinity)
                loads[worker] += 1
                pool.submit(worker, job, (running, place))
