"""A pool of Ray actors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError

from rfc.errors import InputError
from rfc.runtime.pool import Job, JobFailed, attempt

_MAX_DEATHS = 3  # for one job


class Worker:
    def __init__(self, make_host: Callable[[], Any]) -> None:
        self._host = make_host()

    def run(self, job: Job) -> Any:
        return attempt(job, self._host)


def pool_size(workers: int | None, resources: Mapping[str, float], useful: int) -> int:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    room = sum(int(min(node.get(name, 0) // need for name, need in resources.items())) for node in nodes)
    if room < (workers or 1):  # the rest would wait for ever
        raise InputError(f"Ray has room for {room} worker(s) that each need {dict(resources)}, not {workers or 1}")
    return min(workers or room, useful)


@dataclass
class _Call:
    worker: int
    job: Job
    ticket: Any
    deaths: int = 0


class ActorPool:
    """An actor that dies is replaced, and its jobs are sent again."""

    def __init__(self, make_host: Callable[[], Any], size: int, resources: Mapping[str, float]) -> None:
        self.size = size
        self._make_host = ray.put(make_host)  # the data enters the object store once
        self._class = ray.remote(Worker).options(
            num_cpus=resources["CPU"],
            num_gpus=resources.get("GPU", 0),
            resources={name: need for name, need in resources.items() if name not in ("CPU", "GPU")},
        )
        self._actors: list[Any] = [self._class.remote(self._make_host) for _ in range(size)]
        self._calls: dict[Any, _Call] = {}  # in the order sent

    def submit(self, worker: int, job: Job, ticket: Any) -> None:
        self._send(_Call(worker, job, ticket))

    def wait(self) -> tuple[int, Any, Any]:
        while True:
            (ready,), _ = ray.wait(list(self._calls))
            try:
                result = ray.get(ready)
            except RayError as error:
                if lost := self._replace(self._calls[ready].worker):
                    cause = " ".join(str(error).split())
                    return (
                        lost.worker,
                        lost.ticket,
                        JobFailed(f"its worker died {lost.deaths} times: {cause}"),
                    )
            else:
                call = self._calls.pop(ready)
                return call.worker, call.ticket, result

    def close(self) -> None:
        for actor in self._actors:
            ray.kill(actor)

    def _send(self, call: _Call) -> None:
        self._calls[self._actors[call.worker].run.remote(call.job)] = call

    def _replace(self, worker: int) -> _Call | None:
        """Start the worker again and resend its jobs. Returns the oldest instead if it has died too often."""
        ray.kill(self._actors[worker])
        self._actors[worker] = self._class.remote(self._make_host)
        calls = [self._calls.pop(ref) for ref, call in list(self._calls.items()) if call.worker == worker]
        calls[0].deaths += 1  # an actor runs its jobs in order, so the others had not begun
        lost = calls.pop(0) if calls[0].deaths >= _MAX_DEATHS else None
        for call in calls:
            self._send(call)
        return lost
