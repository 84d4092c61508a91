"""Jobs that wait for a worker, and which worker should have which."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from rfc.engine.workers.pool import Job

_REMEMBERED = 16  # affinities for each worker


@dataclass(eq=False, slots=True)
class Task:
    job: Job
    ticket: Any
    order: int
    deaths: int = 0
    suspect: bool = False  # it was in a call that ended its worker, so it now travels alone
    loyal_until: float = 0  # the time before which only a worker that is prepared for it may take it


class Backlog:
    """A worker takes the oldest job that it is prepared for, or that nobody is. Only an idle one takes another's."""

    def __init__(self) -> None:
        self._queues: dict[Hashable, deque[Task]] = {}
        self._recent: dict[int, dict[Hashable, None]] = defaultdict(dict)
        self._homes: Counter[Hashable] = Counter()
        self._homeless: dict[Hashable, None] = {}  # waiting affinities that no worker has met, oldest first
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, task: Task, first: bool = False) -> None:
        affinity = task.job.affinity
        queue = self._queues.setdefault(affinity, deque())
        if first:
            queue.appendleft(task)
        else:
            queue.append(task)
        self._count += 1
        if affinity not in self._homes:
            self._homeless[affinity] = None

    def peek(self, worker: int, steal: bool) -> Task | None:
        heads = [self._queues[each][0] for each in self._recent[worker] if each in self._queues]
        if self._homeless:
            heads.append(self._queues[next(iter(self._homeless))][0])
        if heads:
            return min(heads, key=lambda task: task.order)
        now = time.monotonic()
        free = [queue for queue in self._queues.values() if queue[0].loyal_until <= now] if steal else []
        return max(free, key=len)[0] if free else None

    def stack_on(self, worker: int, first: Task, most: int) -> list[Task]:
        """`first`, and others of its stack, which are taken. Those that another worker is prepared for come last."""
        job: Any = first.job
        tasks, room = [first], job.stack_size - job.refits

        def turn(task: Task) -> tuple[bool, int]:
            return task.job.affinity in self._homes and task.job.affinity not in self._recent[worker], task.order

        while len(tasks) < most:
            heads: list[Any] = [queue[0] for queue in self._queues.values() if not queue[0].suspect]
            fitting = [each for each in heads if getattr(each.job, "stack", 0) == job.stack and each.job.refits <= room]
            if not fitting:
                break
            task = min(fitting, key=turn)
            self.take(worker, task)
            tasks.append(task)
            room -= task.job.refits
        return tasks

    def take(self, worker: int, task: Task) -> None:
        """Remove the task that `peek` gave."""
        affinity = task.job.affinity
        self._queues[affinity].popleft()
        self._count -= 1
        if not self._queues[affinity]:
            del self._queues[affinity]
        self.settle(worker, affinity)

    def settle(self, worker: int, affinity: Hashable) -> None:
        recent = self._recent[worker]
        if affinity in recent:
            del recent[affinity]
        else:
            self._homes[affinity] += 1
            self._homeless.pop(affinity, None)
        recent[affinity] = None
        if len(recent) > _REMEMBERED:
            self._leave(worker, next(iter(recent)))

    def forget(self, worker: int) -> None:
        for affinity in list(self._recent[worker]):
            self._leave(worker, affinity)

    def drain(self) -> list[Task]:
        tasks = [task for queue in self._queues.values() for task in queue]
        self._queues, self._homeless, self._count = {}, {}, 0
        return tasks

    def _leave(self, worker: int, affinity: Hashable) -> None:
        del self._recent[worker][affinity]
        self._homes[affinity] -= 1
        if not self._homes[affinity]:
            del self._homes[affinity]
            if affinity in self._queues:
                self._homeless[affinity] = None
