"""A pool of Ray actors."""

import math
import os
import pickle
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle
import ray
from ray.util.placement_group import placement_group, placement_group_table, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from rfc._util.threads import RESERVED_GPUS
from rfc.engine.workers.backlog import Backlog, Task
from rfc.engine.workers.placement import Bundle, off_gpu_nodes
from rfc.engine.workers.pool import Job, JobFailed, Usage, WorkerLost, attempt_all, count_usage
from rfc.engine.workers.private import check_alive

PATIENCE = 120.0  # seconds that jobs wait when no worker is left for them
_MAX_DEATHS = 3  # for one job, and for one worker's start
_GATHERING = 5.0  # seconds that the first worker waits for those that started with it
_ROUND = 1.0  # seconds between looks at the cluster
# A call costs the driver more than all else in a query, so quick jobs share one.
_CALL_SECONDS, _CALL_JOBS = 2.0, 12
_LARGE_POOL = 8  # from here on, more routines run, so that there are jobs to share calls. So do GPUs' stacks


class Worker:
    def __init__(self, make_host: Callable[[], Any], gpus: float) -> None:
        os.environ[RESERVED_GPUS] = str(gpus)
        if not gpus:  # Ray would leave every GPU visible
            os.environ.update(CUDA_VISIBLE_DEVICES="", HIP_VISIBLE_DEVICES="")
        self._host = make_host()

    def ready(self) -> str:
        """The node's id, once the host is made."""
        return ray.get_runtime_context().get_node_id()

    def run_all(self, jobs: bytes) -> bytes:
        """Each job's result, seconds and CPU seconds. Small arrays travel quicker pickled than as Ray's buffers."""
        return cloudpickle.dumps(attempt_all(pickle.loads(jobs), self._host))


@dataclass(eq=False)
class _Slot:
    """A place for one actor. It gets jobs only while that actor is up."""

    number: int
    group: Any
    bundle: Bundle
    actor: Any = None
    node: str | None = None  # known once it is up
    failed_starts: int = 0
    calls: deque[list[Task]] = field(default_factory=deque)  # in the order that it runs them
    deadline: float = math.inf

    @property
    def gpu(self) -> bool:
        return "GPU" in self.bundle

    @property
    def starting(self) -> bool:
        """It has its place, and so is only slow. This asks Ray."""
        placed = self.group is None or placement_group_table(self.group)["state"] == "CREATED"
        return placed and self.actor is not None


class ActorPool:
    """An actor that dies is replaced, and its jobs go to any worker. One that passes a job's time limit is ended.

    With `places`, each actor lives in one of those placement groups and takes its bundle instead of `resources`.
    `wanted` is asked, with the number of workers that are up, for all the bundles that the pool should have by now.
    """

    remote = True

    def __init__(
        self,
        make_host: Callable[[], Any],
        size: int,
        resources: Mapping[str, float],
        places: Sequence[tuple[Any, Mapping[str, float]]] = (),
        wanted: Callable[[int], Sequence[Bundle]] | None = None,
        patience: float | None = None,
        autoscaled: bool = False,
    ) -> None:
        self.usage: Usage = defaultdict(Counter)
        self._make_host = ray.put(make_host)  # the data enters the object store once
        self._class = ray.remote(Worker)
        self._wanted, self._patience = wanted, PATIENCE if patience is None else patience
        self._autoscaled = autoscaled
        self._slots: list[_Slot] = []
        self._own_groups: list[Any] = []
        self._up: Counter[bool] = Counter()  # by whether they have GPUs, as are the next three
        self._jobs: Counter[bool] = Counter()  # that have not ended
        self._backlogs = {False: Backlog(), True: Backlog()}
        self._served = dict.fromkeys(self._backlogs, time.monotonic())
        self._with_room: dict[int, _Slot] = {}
        self._events: SimpleQueue[tuple[_Slot, Any, list[Task] | None, Future[Any]]] = SimpleQueue()
        self._ended: deque[tuple[int, Any, Any]] = deque()
        self._seconds: dict[Hashable, float] = {}  # of a job, by its family
        self._order, self._cause = count(), "none found a place in the cluster"
        self._next_round = 0.0
        self._opens = math.inf if places or size else 0.0  # when the first jobs go out
        for group, bundle in places or [(None, resources)] * size:
            self._add(group, bundle)
        self._grow()

    @property
    def size(self) -> int:
        return len(self._slots)

    @property
    def has_gpus(self) -> bool:
        return any(slot.gpu for slot in self._slots)

    def window(self, gpu: bool) -> int:
        workers = self._up[gpu] or self._up.total() or self.size or 1
        return workers * (2 * _CALL_JOBS if workers >= _LARGE_POOL or (gpu and self._up[gpu]) else 3)

    def foresee(self, seconds: float, parallel: float) -> None:
        """It takes what fits anyway."""

    def is_open(self) -> bool:
        """Whether its workers take jobs yet. This does not wait."""
        while not self._events.empty():
            self._handle(*self._events.get())
        return time.monotonic() >= self._opens

    def submit(self, worker: int | None, job: Job, ticket: Any) -> None:
        gpu = getattr(job, "wants_gpu", False)
        self._jobs[gpu] += 1
        order, loyalty = -1 if getattr(job, "urgent", False) else next(self._order), getattr(job, "loyalty", 0)
        loyal_until = time.monotonic() + loyalty if loyalty else 0
        self._backlogs[gpu].add(Task(job, ticket, order, loyal_until=loyal_until))
        if worker is not None:
            self._backlogs[gpu].settle(worker, job.affinity)

    def wait(self) -> tuple[int, Any, Any]:
        while True:
            if time.monotonic() >= self._next_round and self._events.empty():
                self._look_around()
            if self._ended:
                return self._ended.popleft()
            self._dispatch()
            try:
                self._handle(*self._events.get(timeout=max(self._next_round - time.monotonic(), 0)))
            except Empty:
                continue

    def close(self) -> None:
        for slot in self._slots:
            if slot.actor is not None:
                ray.kill(slot.actor)
        for group in self._own_groups:
            remove_placement_group(group)

    def _grow(self) -> None:
        wanted = self._wanted(self._up.total()) if self._wanted else []
        for gpu in (True, False):
            bundles = [bundle for bundle in wanted if ("GPU" in bundle) == gpu]
            for bundle in bundles[sum(slot.gpu == gpu for slot in self._slots) :]:
                where = [off_gpu_nodes(self.has_gpus)] if self._autoscaled and not gpu else []
                self._own_groups.append(placement_group([dict(bundle)], bundle_label_selector=where or None))
                self._add(self._own_groups[-1], bundle)

    def _add(self, group: Any, bundle: Bundle) -> None:
        self._slots.append(_Slot(self.size, group, bundle))
        self._start(self._slots[-1])

    def _start(self, slot: _Slot) -> None:
        slot.actor = self._class.options(
            num_cpus=slot.bundle["CPU"],
            num_gpus=slot.bundle.get("GPU", 0),
            resources={name: need for name, need in slot.bundle.items() if name not in ("CPU", "GPU")},
            scheduling_strategy=PlacementGroupSchedulingStrategy(slot.group) if slot.group else None,
        ).remote(self._make_host, slot.bundle.get("GPU", 0))
        self._watch(slot, None, slot.actor.ready.remote())

    def _watch(self, slot: _Slot, tasks: list[Task] | None, ref: Any) -> None:
        """`ray.wait` would cost time in proportion to the pool's size, for every result."""
        actor = slot.actor
        ref.future().add_done_callback(lambda future: self._events.put((slot, actor, tasks, future)))

    def _kinds(self, slot: _Slot) -> tuple[bool, ...]:
        """A GPU worker takes CPU jobs too, when nobody else can or it has none of its own to wait for."""
        if not slot.gpu:
            return (False,)
        return (True, False) if not self._jobs[True] or not self._up[False] else (True,)

    def _dispatch(self) -> None:
        if time.monotonic() < self._opens:
            return
        for load, steal in [(0, False), (0, True), (1, False)]:
            in_vain = set()  # the kinds of worker for which there was nothing to steal
            # The worker that ended a call last comes first, because the next job is most likely its own.
            for slot in [slot for slot in reversed(self._with_room.values()) if len(slot.calls) == load]:
                if not any(self._backlogs.values()):
                    return
                # A second call saves the wait for the driver, which matters only after a quick one.
                if slot.gpu in in_vain or (load and sum(map(self._estimate, slot.calls[0])) > _CALL_SECONDS):
                    continue
                tasks = self._next_call(slot, steal)
                if tasks:
                    self._send(slot, tasks)
                elif steal:
                    in_vain.add(slot.gpu)

    def _next_call(self, slot: _Slot, steal: bool) -> list[Task]:
        heads = [(self._backlogs[kind].peek(slot.number, steal), self._backlogs[kind]) for kind in self._kinds(slot)]
        offers = [(task, backlog) for task, backlog in heads if task]
        if not offers:
            return []
        first, backlog = min(offers, key=lambda offer: offer[0].order)
        backlog.take(slot.number, first)
        if first.suspect:
            return [first]
        if getattr(first.job, "stack", None) is not None:
            return backlog.stack_on(slot.number, first, math.ceil(self._jobs[True] / max(self._up[True], 1)))
        share = min(self._jobs.total() // (2 * self._up.total()), _CALL_JOBS)  # two calls for each worker
        tasks, seconds = [first], self._estimate(first)
        while len(tasks) < share:
            task = backlog.peek(slot.number, False)
            if task is None or task.suspect:
                break
            seconds += self._estimate(task)
            if seconds > _CALL_SECONDS:
                break
            backlog.take(slot.number, task)
            tasks.append(task)
        return tasks

    def _send(self, slot: _Slot, tasks: list[Task]) -> None:
        slot.calls.append(tasks)
        if len(slot.calls) == 1:
            self._start_clock(slot)
        else:
            del self._with_room[slot.number]
        self._watch(slot, tasks, slot.actor.run_all.remote(cloudpickle.dumps([task.job for task in tasks])))

    def _estimate(self, task: Task) -> float:
        return self._seconds.get(getattr(task.job, "family", None), math.inf)

    def _start_clock(self, slot: _Slot) -> None:
        """A call's time runs from when its actor has finished the call before."""
        limits = [getattr(task.job, "time_limit", None) for task in (slot.calls[0] if slot.calls else ())]
        slot.deadline = time.monotonic() + (max(filter(None, limits), default=math.inf))

    def _handle(self, slot: _Slot, actor: Any, tasks: list[Task] | None, future: Future[Any]) -> None:
        if actor is not slot.actor:
            return  # it has been replaced, and its jobs sent again
        error = future.exception()
        if error:
            self._replace(slot, " ".join(str(error).split()))
        elif tasks is None:
            slot.node, slot.failed_starts = future.result(), 0
            self._up[slot.gpu] += 1
            self._with_room[slot.number] = slot
            gathering = _GATHERING if self._up.total() < self.size else 0
            self._opens = min(self._opens, time.monotonic() + gathering)
        else:
            assert slot.node
            slot.calls.remove(tasks)
            self._start_clock(slot)
            self._with_room[slot.number] = self._with_room.pop(slot.number, slot)
            for task, (result, seconds, cpu_seconds) in zip(tasks, pickle.loads(future.result()), strict=True):
                family, affinity = getattr(task.job, "family", None), getattr(result, "home_of", None)
                if family is not None:
                    self._seconds[family] = 0.8 * self._seconds.get(family, seconds) + 0.2 * seconds
                if affinity is not None:
                    self._backlogs[False].settle(slot.number, affinity)
                count_usage(self.usage[slot.node], task.job, result, cpu_seconds)
                self._end(slot.number, task, result)

    def _end(self, worker: int, task: Task, result: Any) -> None:
        self._jobs[getattr(task.job, "wants_gpu", False)] -= 1
        self._ended.append((worker, task.ticket, result))

    def _replace(self, slot: _Slot, cause: str | None) -> None:
        """Start the worker again, and put its jobs back. Without a `cause`, it ran out of time."""
        check_alive()
        ray.kill(slot.actor)
        if slot.node is None:
            slot.failed_starts += 1
            self._cause = f"the workers cannot start: {cause}"
        else:
            self._up[slot.gpu] -= 1
            self._cause = "their nodes were lost, and no other has room"
        tasks = [task for call in slot.calls for task in call]
        running = slot.calls[0] if slot.calls else []  # an actor runs its calls in order, so the others had not begun
        for task in running:
            task.suspect = True
        if len(running) == 1:
            running[0].deaths += 1
        if len(running) == 1 and (cause is None or running[0].deaths >= _MAX_DEATHS):
            late = "a query timed out: it passed the time limit, and its worker was ended"
            died = f"its worker died {_MAX_DEATHS} times, as it does when code crashes or memory runs out"
            self._end(slot.number, tasks.pop(0), WorkerLost(late if cause is None else died))
        for backlog in self._backlogs.values():
            backlog.forget(slot.number)
        for task in reversed(tasks):
            self._backlogs[getattr(task.job, "wants_gpu", False)].add(task, first=True)
        self._with_room.pop(slot.number, None)
        slot.actor, slot.node, slot.calls, slot.deadline = None, None, deque(), math.inf
        if slot.failed_starts < _MAX_DEATHS:
            self._start(slot)  # in its old group, which Ray moves to another node if one has room

    def _look_around(self) -> None:
        """End the workers that are late, use new nodes, and give up on jobs that nobody can take."""
        now = time.monotonic()
        self._next_round = now + _ROUND
        check_alive()
        for slot in self._slots:
            if slot.deadline < now:
                self._replace(slot, None)
        self._grow()
        for gpu, backlog in self._backlogs.items():
            able = [slot for slot in self._slots if slot.gpu or not gpu]
            overdue = now - self._served[gpu] > self._patience
            if any(slot.node for slot in able) or (overdue and any(slot.starting for slot in able)):
                self._served[gpu] = now
            elif overdue or (able and all(slot.actor is None for slot in able)):
                worker = "worker with a GPU" if gpu else "worker"
                for task in backlog.drain():
                    self._end(0, task, JobFailed(f"no {worker} is left: {self._cause}"))
                    self._next_round = now  # the trials still to come need not wait
