"""The driver's cost for each query, and its memory, while it runs real trials against sleeping workers."""

import pickle
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count, product
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import cloudpickle
import numpy as np
import psutil

import rfc
from benchmarks.throughput.measuring import Peaks, Record, attacks
from benchmarks.throughput.sleepers import Nap
from rfc.datasets import Dataset
from rfc.engine import Progress, Runner, run_all
from rfc.engine.describing import all_rows, describe
from rfc.engine.workers import Cache
from rfc.engine.workers.actors import ActorPool
from rfc.engine.workers.private import private_ray
from rfc.poisoning import delegation
from rfc.poisoning.delegation import Stint
from rfc.poisoning.refits import Dispatch, Refit, RefitHost
from rfc.poisoning.work import AttackWork
from rfc.results.folder import FolderWriter
from rfc.search import Problem
from rfc.spec import RunSpec

QUERY_SECONDS = 0.02  # that a worker sleeps for each refit
MANY_TRIALS = 10_000
WORKERS = 40  # each takes 0.2 GB


class Way(NamedTuple):
    trials: float  # for each worker
    stint: int  # the refits after which a worker reports

    @property
    def spread(self) -> bool:
        return self.trials < 1


# With many workers a stint lasts 10 s, so the second way is that of refits which take a second.
WAYS = {"quick": Way(6, 1000), "slow": Way(6, 10), "few": Way(0.5, 1000)}


def own_search(problem: Problem) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(problem.seed)
    while True:
        yield rng.integers(problem.n_groups, size=len(problem.attackers))


SEARCHES = {"random": "random", "racos": "racos", "regions": "regions", "ngopt": "ngopt", "own_search": own_search}


class Sleeping(ActorPool):
    """Each trial gets the results that one real trial of its search gave, stint by stint."""

    seconds, way = 0.0, "quick"
    refits: Mapping[Hashable, int]
    turns: Counter[str]

    def submit(self, worker: int | None, job: Any, ticket: Any) -> None:
        nap = Nap(
            cloudpickle.dumps(job), job.affinity, job.family, (job.refits, len(getattr(job.job, "metrics", ()))), 0
        )
        stint = job.job
        if isinstance(stint, Stint):
            nap.kind = self.way, stint.trial.search, self.turns[stint.name]
            nap.home_of, nap.urgent, nap.loyalty = stint.name, stint.urgent, stint.loyalty
            self.turns[stint.name] += 1
        nap.seconds = self.seconds * self.refits[nap.kind]
        super().submit(worker, nap, ticket)

    def wait(self) -> tuple[int, Any, Any]:
        worker, ticket, woken = super().wait()
        return worker, ticket, pickle.loads(woken.pickled)

    def gather(self) -> None:
        """Return once every worker has answered."""
        answered: set[int] = set()
        while len(answered) < self.size:
            for number in range(self.size):
                super().submit(None, Nap(b"", number, None, ("quick", "random", 0), 0.1), None)
            answered |= {ActorPool.wait(self)[0] for _ in range(self.size)}


def _recorded(data: Dataset) -> dict[Hashable, Any]:
    """The results of a real trial's stints for each way and search, and of the jobs that they hand back."""
    work, found = attacks(data, ["kfc"], search=list(SEARCHES.values()), replays=3), dict[Hashable, Any]()
    host, clock = work.host()(Cache()), [0]

    def counting(job: Refit, host: RefitHost) -> Any:
        clock[0] += job.refits
        return job.run(host)

    with mock.patch.multiple(delegation, attempt=counting, time=SimpleNamespace(monotonic=lambda: clock[0])):
        for (name, way), trial in product(WAYS.items(), work.trials):
            stint = Stint(trial, Dispatch(), "trial", (), seconds=way.stint - 0.5, spread=way.spread)
            for turn in count():
                result = found[name, trial.search, turn] = stint.run(host)
                assert result
                if result.tables:
                    break
                stint = replace(stint, earlier=None, results=[job.run(host) for job in result.handed_back])
                found |= {
                    (job.refits, len(job.metrics)): answers
                    for job, answers in zip(result.handed_back, stint.results, strict=True)
                }
    return found


def _run(pool: Sleeping, work: AttackWork, progress: Progress | None = None) -> None:
    pool.turns = Counter()
    with tempfile.TemporaryDirectory() as folder:
        writer = FolderWriter(folder, describe([work]), all_rows([work]))
        Runner([work], pool, writer, progress).run(work.trials)
        assert len(writer.done) == len(work.trials)
        writer.finish()


def cost(pool: Sleeping, data: Dataset, search: str, way: str) -> Iterator[Record]:
    """All the CPU time of the driver's process, from the first trial to the finished tables. Ray's threads count."""
    work = attacks(data, ["kfc"], search=SEARCHES[search], seeds=int(WAYS[way].trials * pool.size), replays=3)
    queries, pool.seconds, pool.way = sum(trial.budget for trial in work.trials), QUERY_SECONDS, way
    assert work.rows
    start, cpu = time.perf_counter(), time.process_time()
    _run(pool, work)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    about = {"search": search, "workers": pool.size}
    yield Record(f"{way}_ms", 1000 * cpu / queries, **about)
    yield Record(f"{way}_busy_workers", sum(trial.refits for trial in work.trials) * QUERY_SECONDS / seconds, **about)


def memory(pool: Sleeping, data: Dataset, n_trials: int) -> Iterator[Record]:
    pool.seconds, process = 0, psutil.Process()
    sizes: dict[int, float] = {}  # by the twentieths of the run that are done

    def note_size(done: int, total: int) -> None:
        if 20 * done // total not in sizes:
            sizes[20 * done // total] = process.memory_info().rss / 1e9

    with Peaks(children=False) as peaks:
        _run(pool, attacks(data, ["kfc"], search="random", seeds=n_trials, replays=3), note_size)
    for twentieths, size in sizes.items():
        yield Record("driver_gb", size, trials=twentieths * n_trials // 20)
    yield Record("driver_peak_gb", peaks.driver, trials=n_trials)


@contextmanager
def _sleeping(data: Dataset) -> Iterator[Sleeping]:
    results = _recorded(data)
    host: Callable[[], Any] = partial(dict, {kind: pickle.dumps(each) for kind, each in results.items()})
    with private_ray(num_cpus=2), closing(Sleeping(host, WORKERS, {"CPU": 1 / WORKERS})) as pool:
        pool.refits = {kind: len(each) if isinstance(each, list) else each.refits for kind, each in results.items()}
        pool.gather()
        yield pool


def costs() -> Iterator[Record]:
    data = rfc.datasets.load("digits")
    with _sleeping(data) as pool:
        list(cost(pool, data, "random", "few"))  # the first run of a process also builds and imports things
        for way, search in product(WAYS, SEARCHES):
            yield from cost(pool, data, search, way)
    run = attacks(rfc.datasets.load("adult"), ["fair-kmeans"], search="random", replays=3)
    yield Record("refits_per_query", run.trials[0].refits / run.trials[0].budget)
    yield Record(
        "adult_refit_seconds", float(run_all([run], RunSpec(workers=0), None).seen_as(rfc.Run).queries.seconds.median())
    )


def sizes() -> Iterator[Record]:
    data = rfc.datasets.load("digits")
    with _sleeping(data) as pool:
        yield from memory(pool, data, MANY_TRIALS)
