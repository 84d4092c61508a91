"""A pool of Ray actors."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from rfc.runtime.placement import choose_bundles, live_nodes
from rfc.runtime.pool import Job, JobFailed, attempt

_MAX_DEATHS = 3  # for one job


class Worker:
    def __init__(self, make_host: Callable[[], Any]) -> None:
        self._host = make_host()

    def ready(self) -> None:
        """Returns once the host is made."""

    def run(self, job: Job) -> Any:
        return attempt(job, self._host)


def pool_size(workers: int | None, resources: Mapping[str, float], useful: int) -> int:
    return len(choose_bundles(live_nodes(), workers, resources, useful, None))


@dataclass
class _Call:
    worker: int
    job: Job
    ticket: Any
    deaths: int = 0


class ActorPool:
    """An actor that dies is replaced, and its jobs are sent again. One that passes a job's time limit is ended.

    With `places`, each actor lives in one of those placement groups and takes its bundle instead of `resources`.
    """

    def __init__(
        self,
        make_host: Callable[[], Any],
        size: int,
        resources: Mapping[str, float],
        places: Sequence[tuple[Any, Mapping[str, float]]] = (),
    ) -> None:
        self.size = size
        self._places = list(places) or [(None, resources)] * size
        self._on_gpu = ["GPU" in bundle for _, bundle in self._places]
        self.has_gpus = any(self._on_gpu)
        self._mixed = self.has_gpus and not all(self._on_gpu)
        self._make_host = ray.put(make_host)  # the data enters the object store once
        self._class = ray.remote(Worker)
        self._calls: dict[Any, _Call] = {}
        self._queues: list[list[Any]] = [[] for _ in range(size)]  # each actor's calls, in the order that it runs them
        self._starting: dict[Any, int] = {}
        self._deadlines: dict[int, float] = {}
        self._actors = [self._start(worker) for worker in range(size)]

    def accepts(self, worker: int, job: Job) -> bool:
        return not self._mixed or self._on_gpu[worker] == getattr(job, "wants_gpu", False)

    def submit(self, worker: int, job: Job, ticket: Any) -> None:
        self._send(_Call(worker, job, ticket))

    def wait(self) -> tuple[int, Any, Any]:
        while True:
            late, deadline = min(self._deadlines.items(), key=lambda item: item[1], default=(0, math.inf))
            patience = None if deadline == math.inf else max(deadline - time.monotonic(), 0)
            done, _ = ray.wait([*self._starting, *self._calls], timeout=patience)
            if not done:
                lost = self._replace(late, give_up=True)
                assert lost
                return (
                    late,
                    lost.ticket,
                    JobFailed("a query timed out: it passed the time limit, and its worker was ended"),
                )
            (ready,) = done
            if ready in self._starting:
                self._start_clock(self._starting.pop(ready))
                continue
            try:
                result = ray.get(ready)
            except RayError as error:
                if lost := self._replace(self._calls[ready].worker):
                    cause = " ".join(str(error).split())
                    return lost.worker, lost.ticket, JobFailed(f"its worker died {lost.deaths} times: {cause}")
            else:
                call = self._calls.pop(ready)
                self._queues[call.worker].remove(ready)
                self._start_clock(call.worker)
                return call.worker, call.ticket, result

    def close(self) -> None:
        for actor in self._actors:
            ray.kill(actor)

    def _start(self, worker: int) -> Any:
        group, bundle = self._places[worker]
        actor = self._class.options(
            num_cpus=bundle["CPU"],
            num_gpus=bundle.get("GPU", 0),
            resources={name: need for name, need in bundle.items() if name not in ("CPU", "GPU")},
            scheduling_strategy=group and PlacementGroupSchedulingStrategy(group),
        ).remote(self._make_host)
        self._starting[actor.ready.remote()] = worker  # type: ignore[attr-defined]
        return actor

    def _send(self, call: _Call) -> None:
        ref = self._actors[call.worker].run.remote(call.job)
        self._calls[ref] = call
        self._queues[call.worker].append(ref)
        if len(self._queues[call.worker]) == 1:
            self._start_clock(call.worker)

    def _start_clock(self, worker: int) -> None:
        """A job's time runs from when its actor is up and has finished the job before."""
        self._deadlines.pop(worker, None)
        queue = self._queues[worker]
        if queue and worker not in self._starting.values():
            limit = getattr(self._calls[queue[0]].job, "time_limit", None)
            if limit is not None:
                self._deadlines[worker] = time.monotonic() + limit

    def _replace(self, worker: int, give_up: bool = False) -> _Call | None:
        """Start the worker again and resend its jobs. Returns the oldest instead if it is not to be tried again."""
        ray.kill(self._actors[worker])
        self._starting = {ref: other for ref, other in self._starting.items() if other != worker}
        self._deadlines.pop(worker, None)
        self._actors[worker] = self._start(worker)
        calls = [self._calls.pop(ref) for ref in self._queues[worker]]
        self._queues[worker] = []
        calls[0].deaths += 1  # an actor runs its jobs in order, so the others had not begun
        lost = calls.pop(0) if give_up or calls[0].deaths >= _MAX_DEATHS else None
        for call in calls:
            self._send(call)
        return lost
