"""The driver's cost for each query, and its memory, while it runs real trials against sleeping workers."""

import math
import pickle
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import cloudpickle
import numpy as np
import psutil

import rfc
from benchmarks.throughput.measuring import Peaks, Record, attacks
from benchmarks.throughput.sleepers import Nap
from rfc.datasets import Dataset
from rfc.execution.runner import Runner, describe, planned
from rfc.metrics import METRICS
from rfc.poisoning.delegation import WholeTrial, WholeTrialResult
from rfc.poisoning.refits import Dispatch, Refit
from rfc.poisoning.work import AttackWork
from rfc.results.folder import FolderWriter
from rfc.runtime import Cache
from rfc.runtime.actors import ActorPool
from rfc.runtime.private import private_ray

QUERY_SECONDS = 0.05
STEERED_TRIALS = {"random": 1600, "racos": 1200, "regions": 200, "ngopt": 8}  # fewer where the search itself is slow
WHOLE_TRIALS, MANY_TRIALS = 1000, 10_000


class Sleeping(ActorPool):
    seconds = 0.0  # for each refit

    def submit(self, worker: int | None, job: Any, ticket: Any) -> None:
        if isinstance(job.job, WholeTrial):
            kind, count = job.job.trial.search, 1
        else:
            kind, count = "replay" if len(job.job.metrics) > 1 else "query", job.refits
        nap = Nap(cloudpickle.dumps(job), job.affinity, job.family, kind, count, self.seconds * job.refits)
        super().submit(worker, nap, ticket)

    def wait(self) -> tuple[int, Any, Any]:
        worker, ticket, pickled = super().wait()
        results = list(map(pickle.loads, pickled))
        return worker, ticket, results[0] if isinstance(results[0], WholeTrialResult) else results

    def gather(self) -> None:
        """Return once every worker has answered."""
        answered: set[int] = set()
        while len(answered) < self.size:
            for number in range(self.size):
                super().submit(None, Nap(b"", number, None, "query", 1, 0.1), None)
            answered |= {ActorPool.wait(self)[0] for _ in range(self.size)}


def _results(data: Dataset) -> dict[str, list[bytes]]:
    """Single refits, and a whole trial of each search."""
    work = attacks(data, ["kfc"], search=list(STEERED_TRIALS), replays=3)
    trial, rng = work.trials[0], np.random.default_rng(0)
    lies = list(rng.integers(2, size=(32, trial.threat(work.data).attackers.size)))
    host = work.host()(Cache())
    return {each.search: [pickle.dumps(WholeTrial(each, Dispatch(), math.inf).run(host))] for each in work.trials} | {
        kind: [
            pickle.dumps(replace(each, seconds=QUERY_SECONDS))
            for each in host.answer(Refit(trial, 0, lies, metrics, Dispatch()))
        ]
        for kind, metrics in [("query", ["balance"]), ("replay", list(METRICS))]
    }


def _run(pool: Sleeping, work: AttackWork, each_trial: Callable[[], None] = lambda: None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner([work], pool, FolderWriter(folder, describe([work], planned([work]))), None)
        for ended in runner.run(planned([work])):
            assert not ended.outcome.error, ended.outcome.error
            each_trial()
        runner.writer.finish()


def _timing_libraries(stack: ExitStack, spent: list[float]) -> None:
    """Add the CPU seconds inside ZOOpt and Nevergrad to `spent`."""
    from nevergrad.optimization.base import Optimizer
    from nevergrad.parametrization.choice import TransitionChoice
    from zoopt import Dimension
    from zoopt.algos.opt_algorithms.racos.sracos import SRacosTune

    depth = 0

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            nonlocal depth
            depth, start = depth + 1, time.thread_time()
            try:
                return method(*args, **kwargs)
            finally:
                depth -= 1
                spent[0] += 0 if depth else time.thread_time() - start

        return call

    for kind, names in [
        (SRacosTune, ["__init__", "suggest", "complete"]),
        (Dimension, ["__init__"]),
        (Optimizer, ["__init__", "ask", "tell"]),
        (TransitionChoice, ["__init__"]),
    ]:
        for name in names:
            stack.enter_context(mock.patch.object(kind, name, timed(getattr(kind, name))))


def cost(pool: Sleeping, data: Dataset, search: str, n_trials: int, whole: bool) -> Iterator[Record]:
    """All the CPU time of the driver's process, from the first trial to the finished tables. Ray's threads count."""
    pool.seconds = 0
    _run(pool, attacks(data, ["kfc"], search=search, seeds=1, budget=8))  # imports
    work, inside = attacks(data, ["kfc"], search=search, seeds=n_trials, replays=3), [0.0]
    queries, pool.seconds = sum(trial.budget for trial in work.trials), QUERY_SECONDS
    with ExitStack() as stack:
        _timing_libraries(stack, inside)
        if not whole:
            stack.enter_context(mock.patch("rfc.execution.runner._MANY_TRIALS", math.inf))
        start, cpu = time.perf_counter(), time.process_time()
        _run(pool, work)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    about = {"search": search, "workers": pool.size}
    way = "whole" if whole else "steered"
    yield Record(f"{way}_ms", 1000 * (cpu - inside[0]) / queries, **about)
    yield Record(f"{way}_library_ms", 1000 * inside[0] / queries, **about)
    refits = sum(trial.refits for trial in work.trials)
    yield Record(f"{way}_busy_workers", refits * QUERY_SECONDS / seconds, **about)


def memory(pool: Sleeping, data: Dataset, n_trials: int) -> Iterator[Record]:
    pool.seconds, process = 0, psutil.Process()
    sizes: list[float] = []
    with Peaks(children=False) as peaks:
        work = attacks(data, ["kfc"], search="random", seeds=n_trials, replays=3)
        _run(pool, work, lambda: sizes.append(process.memory_info().rss / 1e9))
    for done in range(n_trials // 20, n_trials + 1, n_trials // 20):
        yield Record("driver_gb", sizes[done - 1], trials=done)
    yield Record("driver_peak_gb", peaks.driver, trials=n_trials)


def measure(workers: int = 100, scale: float = 1) -> Iterator[Record]:
    data = rfc.datasets.load("digits")
    host: Callable[[], Any] = partial(dict, _results(data))
    with private_ray(num_cpus=2), closing(Sleeping(host, workers, {"CPU": 1 / workers})) as pool:
        pool.gather()
        yield from memory(pool, data, int(scale * MANY_TRIALS))
        for search, n_steered in STEERED_TRIALS.items():
            yield from cost(pool, data, search, int(scale * WHOLE_TRIALS), whole=True)
            yield from cost(pool, data, search, max(int(scale * n_steered), 1), whole=False)
