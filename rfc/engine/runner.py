"""A run being carried out: its workers, its folder and its progress."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from rfc._util.errors import InputError, StorageError
from rfc.engine import continuing
from rfc.engine.forecast import Forecast
from rfc.engine.hosts import Routed
from rfc.engine.journal import Journal
from rfc.engine.work import Context, Planned, Tables, Trial, Work
from rfc.engine.workers import JobFailed, Pool, Routine, drive
from rfc.results.folder import FolderWriter
from rfc.results.metadata import NodeUsage, Usage

_USAGE_INTERVAL = 120.0  # seconds of usage that a killed run may leave unrecorded

T = TypeVar("T")
Progress = Callable[[int, int], None]


class Runner:
    """Runs the trials that it is given, unless its folder holds them, and saves each as it ends."""

    def __init__(self, works: Sequence[Work], pool: Pool, writer: FolderWriter, progress: Progress | None) -> None:
        self.writer, self.pool = writer, pool
        self._works, self._progress = works, progress
        self._done = self._total = self._unended = 0
        self._forecast, self._parallel = Forecast(), 0.0
        self._shared: dict[str, dict[str, Any]] = defaultdict(dict)
        self._journals: set[Journal] = set()
        self._started = self._noted = time.monotonic()
        self._cpu_at_start = time.process_time()
        self._located: set[str] = set()  # the victims whose device is known
        self._vouched: set[Hashable] = set()  # the users' code that has been found to give what is saved

    def run(self, trials: Sequence[Trial], work: int = 0) -> None:
        """One round of trials, of the work with that number."""
        self.run_planned([Planned(work, trial) for trial in trials])

    def table(self, name: str, trials: Sequence[Trial]) -> pd.DataFrame:
        """The rows of one table for these trials, which have ended."""
        return self.writer.saved(name, [trial.id for trial in trials]).to_pandas()

    def run_planned(self, trials: Sequence[Planned]) -> None:
        """Trials of any of the works. Nothing is written until the saved ones among them have been found to hold."""
        self._recheck(trials)
        self.writer.begin()
        if self.writer.about.request:
            self.writer.announce([each.trial.plan() for each in trials])
        left = still_to_run(trials, self.writer)
        self._total += steps_of(trials)
        self._spent(steps_of(trials) - steps_of(left))
        self._unended, self._parallel = len(left), sum(trial.parallel for _, trial in left)
        for work, trial in left:
            self._forecast.expect((work, trial.victim), trial.steps)
        on_cpu = (self._routine(each) for each in left if not self._wants_gpu(each))
        on_gpu = (self._routine(each) for each in left if self._wants_gpu(each))
        try:
            for name, tables in drive(self.pool, on_cpu, on_gpu, Routed.record):
                self.writer.add(name, tables)
                if time.monotonic() > self._noted + _USAGE_INTERVAL:
                    self._note_usage()
        except StorageError as error:
            raise StorageError(f"{error}. What was saved still opens, and the same command resumes") from None
        except BaseException:
            with suppress(InputError):
                for journal in list(self._journals):
                    journal.save()
                self._note_usage()
            raise
        self._note_usage()

    def _recheck(self, trials: Sequence[Planned]) -> None:
        witnesses = [each for each in continuing.witnesses(trials, self.writer) if each.trial.uses not in self._vouched]
        usage = deepcopy(self.pool.usage)
        checks = (
            self._routed(each, continuing.recheck(self._works[each.work], each.trial, self.writer))
            for each in witnesses
        )
        list(drive(self.pool, checks))
        self._vouched |= {each.trial.uses for each in witnesses}
        self.pool.usage.clear()  # that was no trial's work
        self.pool.usage.update(usage)

    def _routine(self, planned: Planned) -> Routine[tuple[str, Tables]]:
        work, trial, name = self._works[planned.work], planned.trial, planned.trial.id
        victim = work.victims.get(trial.victim)
        if victim and victim.model.uses_torch and trial.victim not in self._located:
            yield from self._routed(planned, continuing.note_device(trial.victim, victim.model, self.writer))
            self._located.add(trial.victim)
        journal = Journal(self.writer, name) if self.writer.kept or self.pool.remote else None
        if journal:
            self._journals.add(journal)
        context = Context(
            spent=partial(self._worked, (planned.work, trial.victim)),
            has_gpus=self._on_gpu(planned),
            journal=journal,
            shared=self._shared[trial.data_hash],
            remote=self.pool.remote,
            load=self._load,
        )
        tables = yield from self._routed(planned, work.run(trial, context), journal)
        self._journals.discard(journal)
        self._unended -= 1
        self._parallel -= trial.parallel
        return name, tables

    def _wants_gpu(self, planned: Planned) -> bool:
        victim = self._works[planned.work].victims.get(planned.trial.victim)
        return victim is not None and "GPU" in victim.model.resources

    def _on_gpu(self, planned: Planned) -> bool:
        return self.pool.has_gpus and self._wants_gpu(planned)

    def _routed(self, planned: Planned, routine: Routine[T], journal: Journal | None = None) -> Routine[T]:
        """Its jobs go to that trial's host and kind of worker."""
        gpu = self._on_gpu(planned)
        try:
            jobs: Sequence[Any] = next(routine)
            while True:
                try:
                    results = yield [Routed(planned.work, job, gpu, journal) for job in jobs]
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
        nodes = self.pool.usage
        if not nodes:
            return
        in_jobs = nodes["driver"]["cpu_seconds"] if "driver" in nodes else 0
        sitting = Usage(
            seconds=self._noted - self._started,
            driver_cpu_seconds=time.process_time() - self._cpu_at_start - in_jobs,
            nodes={node: NodeUsage(**usage) for node, usage in nodes.items()},
        )
        earlier = self.writer.earlier.usage if self.writer.earlier else []
        self.writer.note(usage=[*earlier, sitting])


def steps_of(trials: Sequence[Planned]) -> int:
    return sum(trial.steps for _, trial in trials)


def still_to_run(trials: Sequence[Planned], writer: FolderWriter) -> list[Planned]:
    """Those that are not done, with the ones that share a prepared clusterer next to each other."""
    together: dict[tuple[str, str], dict[int, list[Planned]]] = defaultdict(lambda: defaultdict(list))
    for each in trials:
        if not writer.done or each.trial.id not in writer.done:
            together[each.trial.data_hash, each.trial.victim][each.trial.seed].append(each)
    return [each for by_seed in together.values() for alike in by_seed.values() for each in alike]
