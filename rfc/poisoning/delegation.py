"""A trial's search runs in a worker, a stint at a time, so that the driver only schedules and writes.

Between stints the paused trial stays in that worker. Any other can take it over: a search that is started anew asks
what it asked before, and the journal answers.
"""

import secrets
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pyarrow as pa

from rfc.engine import Context, Journal, TrialJob
from rfc.engine.workers import JobFailed, Routine
from rfc.engine.workers.pool import attempt
from rfc.poisoning import records
from rfc.poisoning.answers import Response, as_table, from_tables
from rfc.poisoning.attempt import Attempt
from rfc.poisoning.procedures import run_trial
from rfc.poisoning.refits import Dispatch, Refit, RefitHost
from rfc.poisoning.trial import AttackTrial
from rfc.results.parts import Packed

STINT_SECONDS = 2.0  # progress is this old at most, and five times that with many workers
_MANY_WORKERS = 8
_MOST_PAUSED = 16  # in one worker; those that another has taken over are never asked for again
_MOVING_SECONDS = 1.0  # that it costs to take a trial over, besides repeating its search


class StintResult(NamedTuple):
    steps: int  # of the trial's progress so far
    refits: int
    tables: Packed | None = None  # if it has ended
    answers: pa.Table | None = None  # or else this stint's, for the journal
    handed_back: Sequence[Refit] = ()  # for the driver to spread over the workers
    search_seconds: float = 0
    home_of: Hashable = None  # the affinity of the next stint, for which this worker is now prepared


@dataclass(eq=False)
class _Paused:
    routine: Routine[Attempt] = field(init=False)
    jobs: Sequence[Any] = ()
    results: list[Any] = field(default_factory=list)  # of the first of them
    steps: int = 0
    search_seconds: float = 0

    def spent(self, steps: int) -> None:
        self.steps += steps

    def advance(self) -> None:
        """To its next batch of jobs. At its end this raises `StopIteration`."""
        start, failed = time.monotonic(), [each for each in self.results if isinstance(each, JobFailed)]
        if failed:
            self.jobs = self.routine.throw(failed[0])
        else:
            self.jobs = self.routine.send(self.results) if self.results else next(self.routine)
        self.results, self.search_seconds = [], self.search_seconds + time.monotonic() - start

    @property
    def waiting(self) -> Sequence[Refit]:
        return () if any(isinstance(each, JobFailed) for each in self.results) else self.jobs[len(self.results) :]


@dataclass(frozen=True, eq=False)
class Stint(TrialJob):
    """A job: go on with a trial for about so many seconds. A worker that no longer holds the trial returns None."""

    trial: AttackTrial
    dispatch: Dispatch
    name: str  # of the paused trial
    earlier: Sequence[pa.Table] | None  # the journal, to start it from; None to go on with it
    results: Sequence[Any] = ()  # of the jobs that were handed back
    seconds: float = STINT_SECONDS
    spread: bool = False  # whether to hand back a batch of several jobs, because other workers are idle
    urgent: bool = False
    loyalty: float = 0

    @property
    def affinity(self) -> Hashable:
        return self.name if self.earlier is None else (self.trial.dataset, self.trial.clusterer, self.trial.seed, 0)

    @property
    def family(self) -> Hashable:
        return self.trial.dataset, self.trial.clusterer, self.trial.search, self.trial.budget, self.spread

    @property
    def time_limit(self) -> float | None:
        limit = self.dispatch.limit_for(max(self.dispatch.job_size, 1))
        return None if limit is None else limit + self.seconds

    def run(self, host: RefitHost) -> StintResult | None:
        deadline = time.monotonic() + self.seconds
        paused = host.paused.pop(self.name, None) if self.earlier is None else self._start(host, self.earlier)
        if paused is None:
            return None
        paused.results.extend(self.results)
        done: list[tuple[Refit, list[Response]]] = []
        try:
            while True:
                if not paused.waiting:
                    paused.advance()
                hands_back = self.spread and len(paused.waiting) > 1
                if hands_back or (done and time.monotonic() > deadline):
                    break
                job = paused.waiting[0]
                answers = attempt(job, host)
                paused.results.append(answers)
                if not isinstance(answers, JobFailed):
                    done.append((job, answers))
        except StopIteration as stop:
            tables = records.trial_tables(stop.value, host.row_schema)
            return StintResult(paused.steps, sum(job.refits for job, _ in done), Packed.of(tables))
        host.paused[self.name] = paused
        if len(host.paused) > _MOST_PAUSED:
            del host.paused[next(iter(host.paused))]
        found = {key: answer for job, answers in done for key, answer in job.keyed(answers).items()}
        return StintResult(
            steps=paused.steps,
            refits=sum(job.refits for job, _ in done),
            answers=as_table(found) if found else None,
            handed_back=paused.waiting if hands_back else (),
            search_seconds=paused.search_seconds,
            home_of=self.name,
        )

    def _start(self, host: RefitHost, journal: Sequence[pa.Table]) -> _Paused:
        paused, packed = _Paused(), host.searches.get(self.trial.search)
        strategy, earlier = packed.content if packed else None, from_tables(journal)
        paused.routine = run_trial(
            self.trial, host.data, strategy, self.dispatch, shared=host.shared, spent=paused.spent, earlier=earlier
        )
        return paused

    def record(self, result: StintResult | None, journal: Journal) -> None:
        if result and result.answers:
            answers = result.answers
            journal.add(lambda: answers, self.seconds)


def delegate(
    trial: AttackTrial, dispatch: Dispatch, context: Context, reached: Callable[[int], None]
) -> Routine[Packed]:
    """Its tables. `reached` hears of its steps so far. A stint that cannot be carried out raises `JobFailed`."""
    assert context.journal
    while True:
        stint = Stint(trial, dispatch, secrets.token_hex(8), context.journal.tables())
        while True:
            trials, workers = context.load()
            seconds = STINT_SECONDS if workers < _MANY_WORKERS else 5 * STINT_SECONDS
            # A crowd is best served one trial after another. The last few take turns, so that they end together.
            urgent = stint.earlier is None and trials > 2 * workers
            (result,) = yield [replace(stint, seconds=seconds, spread=trials < workers, urgent=urgent)]
            if result is None:
                break
            reached(result.steps)
            if result.tables:
                return result.tables
            try:
                results = (yield result.handed_back) if result.handed_back else []
            except JobFailed as error:
                results = [error]
            stint = replace(stint, earlier=None, results=results, loyalty=result.search_seconds + _MOVING_SECONDS)
