"""A run being carried out: its workers, its folder and its progress."""

import json
import os
import pickle
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from rfc._util.errors import InputError, StorageError
from rfc._util.memory import require_memory
from rfc._util.plugins import LazyPickle
from rfc.engine import continuing
from rfc.engine.forecast import Forecast
from rfc.engine.hosts import Routed, make_hosts
from rfc.engine.journal import Journal
from rfc.engine.work import Context, Planned, Tables, Trial, Work
from rfc.engine.workers import (
    GpuRequest,
    JobFailed,
    Pool,
    Routine,
    drive,
    keeping_ray,
    local_workers,
    most_of,
    open_pool,
)
from rfc.engine.workers.cache import DEFAULT_BYTES
from rfc.results.folder import FolderWriter
from rfc.results.parts import conform
from rfc.results.states import RunKind
from rfc.results.store import Store
from rfc.results.stored import StoredRun
from rfc.spec import RunSpec
from rfc.victims import Victim

_USAGE_INTERVAL = 120.0  # seconds of usage that a killed run may leave unrecorded

T = TypeVar("T")
Progress = Callable[[int, int], None]


class Runner:
    def __init__(self, works: Sequence[Work], pool: Pool, writer: FolderWriter, progress: Progress | None) -> None:
        self.writer, self.pool = writer, pool
        self._works, self._progress = works, progress
        self._done = self._total = self._unended = 0
        self._forecast, self._parallel = Forecast(), 0.0
        self._shared: dict[str, dict[str, Any]] = defaultdict(dict)
        self._journals: set[Journal] = set()
        self._started = time.monotonic(), time.process_time()
        self._noted = time.monotonic()
        self._earlier = list(writer.metadata.get("usage", []))
        self._located: set[str] = set()  # the victims whose device is known

    def begin(self, witnesses: Sequence[Planned]) -> None:
        """The folder is written to only once these saved trials have been found to hold."""
        self.writer.describe_rows(rows := _all_rows(self._works))
        checks = (
            self._routed(planned, continuing.recheck(self._works[planned[0]], planned[1], self.writer))
            for planned in witnesses
        )
        for _ in drive(self.pool, checks):
            pass
        self.pool.usage.clear()  # that was no trial's work
        self.writer.begin(rows)

    def run(self, trials: Sequence[Planned]) -> Iterator[Tables]:
        """Run and save those that the folder lacks. Their tables are yielded as they end."""
        works, left = self._works, _left(trials, self.writer)
        self._total += _steps(trials)
        self._spent(_steps(trials) - _steps(left))
        on_gpu = ["GPU" in _resources(works[work], trial) for work, trial in left]
        self._unended, self._parallel = len(left), sum(trial.parallel for _, trial in left)
        for work, trial in left:
            self._forecast.expect((work, trial.victim), trial.steps)
        lanes = [
            map(self._routine, [each for each, gpu in zip(left, on_gpu, strict=True) if gpu == wanted])
            for wanted in (False, True)
        ]
        try:
            for name, tables in drive(self.pool, lanes[0], lanes[1], Routed.record):
                self.writer.add(name, tables)
                if time.monotonic() > self._noted + _USAGE_INTERVAL:
                    self._note_usage()
                yield tables
        except StorageError as error:
            raise StorageError(f"{error}. What was saved still opens, and the same command resumes") from None
        except BaseException:
            with suppress(InputError):
                for journal in list(self._journals):
                    journal.save()
                self._note_usage()
            raise
        self._note_usage()

    def _routine(self, planned: Planned) -> Routine[tuple[str, Tables]]:
        number, trial = planned
        work, name = self._works[number], trial.spec()["trial"]
        journal = Journal(self.writer, name) if self.writer.kept or self.pool.remote else None
        spent, shared = partial(self._worked, (number, trial.victim)), self._shared[trial.data_hash]
        context = Context(spent, self._on_gpu(planned), journal, shared, self.pool.remote, self._load)
        victim = work.victims.get(trial.victim)
        if victim and victim.model.uses_torch and trial.victim not in self._located:
            yield from self._routed(planned, continuing.note_device(trial.victim, victim.model, self.writer))
            self._located.add(trial.victim)
        if journal:
            self._journals.add(journal)
        tables = yield from self._routed(planned, work.run(trial, context), journal)
        self._journals.discard(journal)
        self._unended, self._parallel = self._unended - 1, self._parallel - trial.parallel
        return name, tables

    def _on_gpu(self, planned: Planned) -> bool:
        return self.pool.has_gpus and "GPU" in _resources(self._works[planned[0]], planned[1])

    def _routed(self, planned: Planned, routine: Routine[T], journal: Journal | None = None) -> Routine[T]:
        """Its jobs go to that trial's host and kind of worker."""
        gpu = self._on_gpu(planned)
        try:
            jobs: Sequence[Any] = next(routine)
            while True:
                try:
                    results = yield [Routed(planned[0], job, gpu, journal) for job in jobs]
                except JobFailed as error:
                    jobs = routine.throw(error)
                else:
                    jobs = routine.send(results)
        except StopIteration as stop:
            return stop.value

    def _load(self) -> tuple[int, int]:
        return self._unended, self.pool.size

    def _worked(self, kind: Hashable, steps: int) -> None:
        if not self.pool.remote:
            self._forecast.spent(kind, steps)
            self.pool.foresee(self._forecast.seconds_left, self._parallel)
        self._spent(steps)

    def _spent(self, steps: int) -> None:
        self._done += steps
        if self._progress:
            self._progress(self._done, self._total)

    def _note_usage(self) -> None:
        self._noted = time.monotonic()
        if self.pool.usage:
            nodes = {node: dict(usage) for node, usage in self.pool.usage.items()}
            seconds, cpu = time.monotonic() - self._started[0], time.process_time() - self._started[1]
            own = cpu - nodes.get("driver", {}).get("cpu_seconds", 0)
            self.writer.note(usage=[*self._earlier, {"seconds": seconds, "driver_cpu_seconds": own, "nodes": nodes}])


def _resources(work: Work, trial: Trial) -> Mapping[str, float]:
    return victim.model.resources if (victim := work.victims.get(trial.victim)) else {}


def _steps(trials: Sequence[Planned]) -> int:
    return sum(trial.steps for _, trial in trials)


def _left(trials: Sequence[Planned], writer: FolderWriter) -> list[Planned]:
    """The trials to run, those that share a prepared clusterer next to each other."""
    together: dict[tuple[str, str], dict[int, list[Planned]]] = defaultdict(lambda: defaultdict(list))
    for work, trial in trials:
        if not writer.done or trial.spec()["trial"] not in writer.done:
            together[trial.data_hash, trial.victim][trial.seed].append((work, trial))
    return [each for by_seed in together.values() for alike in by_seed.values() for each in alike]


def _all_rows(works: Sequence[Work]) -> pa.Table:
    """Each data set's rows once. A column whose type differs between them becomes text."""
    tables: dict[str, pa.Table] = {}
    for work in sorted(works, key=lambda work: work.kind):  # an attack's rows have more columns
        if (name := work.about()["name"]) not in tables:
            tables[name] = work.rows.append_column("dataset", pa.repeat(name, len(work.rows)))
    kinds: dict[str, set[Any]] = defaultdict(set)
    for table in tables.values():
        for name, column in zip(table.column_names, table.columns, strict=True):
            kinds[name] |= {column.type} if column.null_count < len(column) else set()
    schema = pa.schema({name: pa.string() if len(of) > 1 else next(iter(of), pa.int64()) for name, of in kinds.items()})
    return pa.concat_tables(conform(table, schema) for table in tables.values())


def describe(works: Sequence[Work], trials: Sequence[Planned]) -> dict[str, Any]:
    datasets: dict[str, dict[str, Any]] = {}
    for about in (work.about() for work in sorted(works, key=lambda work: work.kind)):
        known = datasets.setdefault(about["name"], about)
        known["notice"] = list(dict.fromkeys([*known["notice"], *about["notice"]]))
    parse = cache(json.loads)  # so that trials with the same parameters share them
    kinds, listed = {work.kind for work in works}, list(datasets.values())
    return {
        "kind": (kinds.pop() if len(kinds) == 1 else RunKind.MIXED).value,
        "data": listed[0],
        "datasets": listed,
        "trials": [trial.described(parse) for _, trial in trials],
    }


def check_lasting(out: str | PathLike[str] | None) -> None:
    """A Ray job's working folder is a temporary copy, which never returns to the submitter."""
    if out is None or "RAY_JOB_CONFIG_JSON_ENV_VAR" not in os.environ or not (store := Store(out)).local:
        return
    relative = "://" not in str(out) and not Path(out).expanduser().is_absolute()
    if relative or "runtime_resources" in Path(store.root).resolve().parts:
        raise InputError(
            f"inside a Ray job, {out} would vanish with Ray's temporary folder; "
            "give --out an absolute path on the head node, or an address such as s3://bucket/run"
        )


def _needs(works: Sequence[Work], trials: Sequence[Planned]) -> dict[str, Any]:
    """The arguments of `open_pool` that say which workers these trials can use."""
    widths: Counter[Victim | None] = Counter()
    for work, trial in trials:
        widths[works[work].victims.get(trial.victim)] += trial.width
    on_gpu = [victim for victim in widths if victim and "GPU" in victim.model.resources]
    on_cpu = [victim for victim in widths if victim and victim not in on_gpu]
    cpu, gpu = (most_of([{"CPU": 1}, *(each.model.resources for each in kind)]) for kind in (on_cpu, on_gpu))
    useful = sum(widths[victim] for victim in on_gpu)
    gpus = GpuRequest(gpu, useful, all(each.model.gpu_optional for each in on_gpu)) if useful else None
    return {"resources": cpu, "useful": widths.total() - useful, "gpus": gpus}


def _runs_users_code(works: Sequence[Work]) -> bool:
    victims = (victim for work in works for victim in work.victims.values())
    return any(victim.is_users for victim in victims) or any(trial.code for _, trial in planned(works))


def planned(works: Sequence[Work]) -> list[Planned]:
    return [(number, trial) for number, work in enumerate(works) for trial in work.trials]


@contextmanager
def open_runner(
    works: Sequence[Work],
    metadata: Mapping[str, Any],
    where: RunSpec,
    progress: Progress | None,
    autoscale: bool = False,
    cache_bytes: float | None = None,
) -> Iterator[Runner]:
    """Check what can be checked, and start the workers that the works' unfinished trials can use.

    Unless `metadata` has its own `trials`, those of the works are listed at once.
    """
    workers, address = where.workers, where.address
    if workers == 0 and autoscale:
        raise InputError("0 workers run without Ray, so there is no autoscaler to ask")
    check_lasting(where.out)
    trials = planned(works)
    here = min(local_workers(workers, address), sum(trial.width for _, trial in trials))
    require_memory(
        max(work.memory(here) for work in works),
        f"this run, in {here} process(es) on this machine,",
        "use fewer workers, clusterers, rows, features or clusters",
    )
    if cache_bytes is None:  # large data must not be prepared again for every job
        cache_bytes = max(DEFAULT_BYTES, *(work.memory(1) - work.memory(0) for work in works))
    if workers != 0:  # refuse what cannot be sent before Ray starts
        pickle.dumps([[*work.own_code(), *(LazyPickle(v.source) for v in work.victims.values())] for work in works])
    with closing(FolderWriter(where.out, describe(works, trials) | dict(metadata))) as writer:
        left = trials if "trials" in metadata else _left(trials, writer)
        if left:
            continuing.check_versions(works, writer)
        else:
            writer.keep_versions()
        witnesses = list(continuing.witnesses(works, writer))
        if progress:  # before Ray starts, which takes a while
            progress(_steps(trials) - _steps(left), _steps(trials))
        with open_pool(
            partial(make_hosts, [work.host() for work in works], cache_bytes),
            workers=workers if left or witnesses else 0,
            address=address,
            autoscale=autoscale,
            isolate=_runs_users_code(works),
            **_needs(works, [*left, *witnesses]),
        ) as pool:
            runner = Runner(works, pool, writer, progress)
            runner.begin(witnesses)
            yield runner


def one_ray(where: RunSpec, victim: Victim | None) -> AbstractContextManager[None]:
    """For several runs in a row, which would each start a private Ray."""
    if victim is None:
        return keeping_ray(where.workers, where.address, 1, isolate=False)
    return keeping_ray(where.workers, where.address, victim.model.resources["CPU"], victim.is_users)


def run_all(works: Sequence[Work], metadata: Mapping[str, Any], where: RunSpec, **options: Any) -> StoredRun:
    """Every trial of the works. The options are those of `open_runner`."""
    with open_runner(works, metadata, where, **options) as runner:
        for _ in runner.run(planned(works)):
            pass
        return runner.writer.finish()
