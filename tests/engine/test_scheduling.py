"""What decides which job runs where, without Ray."""

import time
import warnings
from collections import Counter
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from rfc import InputError
from rfc.engine.forecast import Forecast
from rfc.engine.workers import Cache, GpuRequest, JobFailed, drive
from rfc.engine.workers.backlog import Backlog, Task
from rfc.engine.workers.joining import JoiningPool
from rfc.engine.workers.placement import demanded
from rfc.engine.workers.pool import InProcessPool, attempt_all


class Echo(NamedTuple):
    affinity: object

    def run(self, host):
        return self.affinity


def test_slow_gpu_trials_do_not_hold_back_cpu_trials():
    class GpusNeverAnswerFirst(InProcessPool):
        def wait(self):
            while self.waiting[0][0].affinity == "gpu" and any(job.affinity == "cpu" for job, _ in self.waiting):
                self.waiting.rotate()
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
        task = backlog.peek(worker, steal)
        if task is None:
            return None
        backlog.take(worker, task)
        return task.job.affinity

    assert [take(0), take(1), take(1), take(1), take(1, steal=True), take(0)] == ["a", "b", "c", None, "a", None]


def test_the_backlog_loses_and_repeats_no_job():
    rng, backlog, taken = np.random.default_rng(0), Backlog(), []

    def take(worker):
        task = backlog.peek(worker, steal=False)
        if task:
            backlog.take(worker, task)
            taken.append(task.order)
        return task is not None

    for order in range(3000):
        backlog.add(Task(Echo(rng.integers(90)), None, order), first=rng.random() < 0.1)
        worker = rng.integers(4)
        if rng.random() < 0.02:
            backlog.forget(worker)
        else:
            take(worker)
    while any(map(take, range(4))):
        pass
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


def test_a_paused_trial_waits_a_while_for_the_worker_that_holds_it():
    backlog = Backlog()
    backlog.settle(0, "paused")
    task = Task(Echo("paused"), None, 0, loyal_until=time.monotonic() + 1000)
    backlog.add(task)
    assert (backlog.peek(1, steal=True), backlog.peek(0, steal=False)) == (None, task)
    task.loyal_until = 0
    assert backlog.peek(1, steal=True) is task


def test_a_stack_that_fails_is_run_job_by_job():
    class Inverse(NamedTuple):
        number: int
        stack = "all"

        def run(self, host):
            return 1 / self.number

        def run_together(self, jobs, host):
            return [-job.run(host) for job in jobs]

    assert [result for result, _, _ in attempt_all([Inverse(1), Inverse(2)], None)] == [-1, -0.5]
    first, failed = (result for result, _, _ in attempt_all([Inverse(1), Inverse(0)], None))
    assert (first, type(failed)) == (1, JobFailed)


def test_the_forecast_leaves_out_the_warm_up_and_kinds_that_it_has_not_seen(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("rfc.engine.forecast.time", SimpleNamespace(monotonic=lambda: now[0]))
    forecast = Forecast()
    forecast.expect("seen", 1031)
    forecast.expect("unseen", 1000)
    for seconds in [20, *[0.1] * 30]:
        now[0] += seconds
        forecast.spent("seen", 1)
    assert forecast.seconds_left == pytest.approx(100)


@pytest.mark.parametrize(
    ("seconds", "parallel", "cores", "joins"),
    [(30, 9, 2, False), (60, 9, 2, True), (20, 99, 16, True), (9999, 1.1, 16, False), (9999, 9, 1, False)],
)
def test_ray_is_started_only_where_it_would_pay_and_the_run_goes_on_without_it(seconds, parallel, cores, joins):
    def start():
        raise InputError("it cannot start")

    pool = JoiningPool(InProcessPool(None), start, cores)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for name in "ab":
            pool.foresee(seconds, parallel)
            pool.submit(None, Echo(name), None)
            assert pool.wait()[2] == name
    expected = ["the run goes on in one process, because it cannot start"] if joins else []
    assert [str(each.message) for each in caught] == expected
