"""The driver's cost for each query, and its memory, while it runs real trials against sleeping workers."""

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
from rfc.poisoning.session import Attacks
from rfc.poisoning.victims import Refit
from rfc.results import RunWriter
from rfc.runtime import Cache
from rfc.runtime.actors import ActorPool
from rfc.runtime.connection import private_ray

QUERY_SECONDS = 0.05
TRIALS = {"random": 1600, "racos": 1200, "regions": 200, "ngopt": 8}  # fewer where the search itself is slow
MANY_TRIALS = 10_000


class Sleeping(ActorPool):
    seconds = 0.0

    def submit(self, worker: int | None, job: Any, ticket: Any) -> None:
        nap = Nap(cloudpickle.dumps(job), job.affinity, job.family, job.refits, len(job.job.metrics) > 1, self.seconds)
        super().submit(worker, nap, ticket)

    def wait(self) -> tuple[int, Any, Any]:
        worker, ticket, answers = super().wait()
        return worker, ticket, list(map(pickle.loads, answers))

    def gather(self) -> None:
        """Return once every worker has answered."""
        answered: set[int] = set()
        while len(answered) < self.size:
            for number in range(self.size):
                super().submit(None, Nap(b"", number, None, 1, False, 0.1), None)
            answered |= {ActorPool.wait(self)[0] for _ in range(self.size)}


def _answers(data: Dataset) -> dict[bool, list[bytes]]:
    work = attacks(data, ["kfc"], seeds=1)
    trial, rng = work.trials[0], np.random.default_rng(0)
    lies = list(rng.integers(2, size=(32, trial.threat(len(data.X)).size)))
    host = work.host()(Cache())
    return {
        final: [
            pickle.dumps(replace(each, seconds=QUERY_SECONDS)) for each in host.answer(Refit(trial, 0, lies, metrics))
        ]
        for final, metrics in [(False, ["balance"]), (True, list(METRICS))]
    }


def _run(pool: Sleeping, work: Attacks, each_trial: Callable[[], None] = lambda: None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner([work], pool, RunWriter(folder, describe([work], planned([work]))), None)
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


def cost(pool: Sleeping, data: Dataset, search: str, n_trials: int) -> Iterator[Record]:
    """All the CPU time of the driver's process, from the first trial to the finished tables. Ray's threads count."""
    pool.seconds = 0
    _run(pool, attacks(data, ["kfc"], search=search, seeds=1, budget=8))  # imports
    work, inside = attacks(data, ["kfc"], search=search, seeds=n_trials, replays=3), [0.0]
    queries, pool.seconds = sum(trial.budget for trial in work.trials), QUERY_SECONDS
    with ExitStack() as stack:
        _timing_libraries(stack, inside)
        start, cpu = time.perf_counter(), time.process_time()
        _run(pool, work)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    about = {"search": search, "workers": pool.size}
    yield Record("driver_ms", 1000 * (cpu - inside[0]) / queries, **about)
    yield Record("library_ms", 1000 * inside[0] / queries, **about)
    yield Record("busy_workers", sum(trial.budget + 12 for trial in work.trials) * QUERY_SECONDS / seconds, **about)


def memory(pool: Sleeping, data: Dataset, n_trials: int) -> Iterator[Record]:
    pool.seconds, process = 0, psutil.Process()
    sizes: list[float] = []
    with Peaks(children=False) as peaks:
        work = attacks(data, ["kfc"], search="random", seeds=n_trials, budget=8)
        _run(pool, work, lambda: sizes.append(process.memory_info().rss / 1e9))
    for done in range(n_trials // 20, n_trials + 1, n_trials // 20):
        yield Record("driver_gb", sizes[done - 1], trials=done)
    yield Record("driver_peak_gb", peaks.driver, trials=n_trials)


def measure(workers: int = 100, scale: float = 1) -> Iterator[Record]:
    data = rfc.datasets.load("digits")
    host: Callable[[], Any] = partial(dict, _answers(data))
    with private_ray(num_cpus=2), closing(Sleeping(host, workers, {"CPU": 1 / workers})) as pool:
        pool.gather()
        yield from memory(pool, data, int(scale * MANY_TRIALS))
        for search, n_trials in TRIALS.items():
            yield from cost(pool, data, search, max(int(scale * n_trials), 1))
