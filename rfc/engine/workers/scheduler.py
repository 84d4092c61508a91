"""Keeps a pool busy with many routines at once."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from rfc.engine.workers.pool import Job, JobFailed, Pool

T = TypeVar("T")

# Yields batches of jobs, and is sent each batch's results in the same order. A failure is thrown into it.
Routine = Generator[Sequence[Job], list[Any], T]


@dataclass(eq=False)
class _Lane(Generic[T]):
    gpu: bool
    waiting: Iterator[Routine[T]] | None
    running: int = 0


@dataclass(eq=False)
class _Running(Generic[T]):
    routine: Routine[T]
    lane: _Lane[T]
    results: list[Any] = field(default_factory=list)
    missing: int = 0


def drive(
    pool: Pool,
    routines: Iterable[Routine[T]],
    gpu_routines: Iterable[Routine[T]] = (),
    on_result: Callable[[Any, Any], None] | None = None,
) -> Iterator[T]:
    """Run the routines, a bounded number at a time, and yield their return values as they end.

    Those that want GPUs have a bound of their own, so that neither kind keeps the other waiting. `on_result` is told
    each job and its result at once, before the rest of its batch has ended.
    """
    lanes = [_Lane(False, iter(routines)), _Lane(True, iter(gpu_routines))]
    while True:
        for lane in lanes:
            while lane.waiting and lane.running < pool.window(lane.gpu):
                routine = next(lane.waiting, None)
                if routine is None:
                    lane.waiting = None
                else:
                    lane.running += 1
                    yield from _advance(pool, _Running(routine, lane))
        if not any(lane.running for lane in lanes):
            return
        _, (running, place, job), result = pool.wait()
        if on_result and not isinstance(result, JobFailed):
            on_result(job, result)
        running.results[place] = result
        running.missing -= 1
        if not running.missing:
            yield from _advance(pool, running)


def _advance(pool: Pool, running: _Running[T]) -> Iterator[T]:
    """Submit the routine's next batch, or yield its return value."""
    try:
        jobs = _resume(running)
    except StopIteration as stop:
        running.lane.running -= 1
        yield stop.value
    else:
        running.results, running.missing = [None] * len(jobs), len(jobs)
        for place, job in enumerate(jobs):
            pool.submit(None, job, (running, place, job))


def _resume(running: _Running[Any]) -> Sequence[Job]:
    for result in running.results:
        if isinstance(result, JobFailed):
            return running.routine.throw(result)
    return running.routine.send(running.results) if running.results else next(running.routine)
