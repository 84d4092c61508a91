"""What decides which job runs where, without Ray."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest

from rfc.runtime import Cache, GpuRequest, drive
from rfc.runtime.backlog import Backlog, Task
from rfc.runtime.placement import demanded
from rfc.runtime.pool import InProcessPool


class Echo(NamedTuple):
    affinity: object

    def run(self, host):
        return self.affinity


def test_slow_gpu_trials_do_not_hold_back_cpu_trials():
    class GpusNeverAnswerFirst(InProcessPool):
        def wait(self):
            while self._queue[0][0].affinity == "gpu" and any(job.affinity == "cpu" for job, _ in self._queue):
                self._queue.rotate()
            return super().wait()

    def trial(kind):
        started[kind] += 1
        return (yield [Echo(kind)])[0]

    started = Counter()
    ended = drive(GpusNeverAnswerFirst(None), map(trial, ["cpu"] * 20), map(trial, ["gpu"] * 20))
    assert [next(ended) for _ in range(20)] == ["cpu"] * 20
    assert started["gpu"] == 1
    assert list(ended) == ["gpu"] * 20


def test_a_worker_keeps_to_what_it_prepared_unless_it_is_idle():
    backlog = Backlog()
    for order, affinity in enumerate("aabc"):
        backlog.add(Task(Echo(affinity), None, order))

    def take(worker, steal=False):
        if task := backlog.peek(worker, steal):
            backlog.take(worker, task)
        return task and task.job.affinity

    assert [take(0), take(1), take(1), take(1), take(1, steal=True), take(0)] == ["a", "b", "c", None, "a", None]


def test_the_backlog_loses_and_repeats_no_job():
    rng, backlog, taken = np.random.default_rng(0), Backlog(), []
    for order in range(3000):
        backlog.add(Task(Echo(rng.integers(90)), None, order), first=rng.random() < 0.1)
        worker = rng.integers(4)
        if rng.random() < 0.02:
            backlog.forget(worker)
        elif task := backlog.peek(worker, steal=False):
            backlog.take(worker, task)
            taken.append(task.order)
    while tasks := [(worker, task) for worker in range(4) if (task := backlog.peek(worker, steal=False))]:
        backlog.take(*tasks[0])
        taken.append(tasks[0][1].order)
    assert (sorted(taken), len(backlog)) == (list(range(3000)), 0)


def test_the_cache_drops_the_oldest_beyond_its_bytes_and_counts_shared_arrays_once():
    shared, cache = np.zeros(10_000, np.uint8), Cache(13_500)

    def make():
        own = np.zeros(1_000, np.uint8)
        return {"view": shared[:5], "query": lambda: own}

    for key in "abcad":
        cache.get(key, make)
    assert ([key for key, _ in cache.items()], cache.size) == (["c", "a", "d"], 13_000)
    cache.get("e", dict, growth=2_000)
    assert [key for key, _ in cache.items()] == ["d", "e"]


@pytest.mark.parametrize(
    ("workers", "cpu_jobs", "gpu_jobs", "up", "expected"),
    [(None, 999, 0, 0, (0, 16)), (None, 999, 3, 40, (3, 80)), (10, 999, 999, 0, (5, 5)), (10, 0, 999, 0, (10, 0))],
)
def test_an_autoscaler_is_asked_for_more_than_is_up(workers, cpu_jobs, gpu_jobs, up, expected):
    gpus = GpuRequest({"CPU": 1, "GPU": 1}, gpu_jobs, False) if gpu_jobs else None
    kinds = Counter("GPU" in bundle for bundle in demanded(workers, {"CPU": 1}, cpu_jobs, gpus, up))
    assert (kinds[True], kinds[False]) == expected
