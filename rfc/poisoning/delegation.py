"""A quick trial runs whole in one worker, search and all, because a driver can steer only so many queries."""

import math
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa

from rfc.execution import Journal, TrialJob
from rfc.poisoning import records
from rfc.poisoning.loop import run_trial, search_and_replay
from rfc.poisoning.refits import Dispatch, Refit, RefitHost
from rfc.poisoning.trial import NO_SEARCH, Answer, AttackTrial, Outcome
from rfc.results.parts import Packed
from rfc.runtime import JobFailed
from rfc.runtime.pool import attempt
from rfc.search import SEARCHES
from rfc.search.own import strategy_of

QUICK_SECONDS = 30.0  # so this is the most work of one worker that a stopped run can lose


def can_delegate(trial: AttackTrial, dispatch: Dispatch) -> bool:
    """Users' searches may not travel, and their clusterers' time limits are for one query."""
    return trial.code is None and dispatch.time_limit is None and trial.search in (*SEARCHES, NO_SEARCH)


@dataclass(frozen=True, eq=False)
class WholeTrialResult:
    """The ended trial, or else the refits that it got through, from which the driver goes on."""

    refits: int
    outcome: Outcome | None = None
    tables: Packed | None = None
    answers: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class WholeTrial(TrialJob):
    """A job. It gives the trial back as soon as that proves slow, or a refit fails."""

    trial: AttackTrial
    dispatch: Dispatch
    seconds: float

    @property
    def affinity(self) -> Hashable:
        return self.trial.dataset, self.trial.clusterer, self.trial.seed, 0

    @property
    def family(self) -> Hashable:
        return self.trial.dataset, self.trial.clusterer, self.trial.search, self.trial.budget

    @property
    def refits(self) -> int:
        return self.trial.refits

    def run(self, host: RefitHost) -> WholeTrialResult:
        trial, threat = self.trial, host.threat(self.trial)
        strategy = strategy_of(SEARCHES[trial.search]) if trial.budget else None
        procedure = partial(search_and_replay, threat, strategy, host.shared)
        routine = run_trial(trial, procedure, self.dispatch, lambda spent: None, {})
        done: list[tuple[Refit, list[Answer]]] = []
        deadline, quickest = time.monotonic() + self.seconds, math.inf
        try:
            jobs: Any = next(routine)
            while True:
                for job in jobs:
                    if time.monotonic() > deadline or (done and quickest * self.refits > self.seconds):
                        return _unfinished(done)
                    if isinstance(answers := attempt(job, host), JobFailed):
                        return _unfinished(done)
                    done.append((job, answers))
                    quickest = min(quickest, answers[0].seconds)  # the first may have waited for a compiler
                jobs = routine.send([answers for _, answers in done[-len(jobs) :]])
        except StopIteration as stop:
            tables = Packed.of(records.trial_tables(stop.value, threat, pa.table(host.data.people.people()).schema))
            return WholeTrialResult(sum(job.refits for job, _ in done), stop.value, tables)

    def record(self, result: WholeTrialResult, journal: Journal) -> None:
        if result.answers:
            journal.add(lambda: result.answers, sum(answer["seconds"] for answer in result.answers))


def _unfinished(done: list[tuple[Refit, list[Answer]]]) -> WholeTrialResult:
    answers = [record for job, answers in done for record in job.as_records(answers)]
    return WholeTrialResult(len(answers), answers=answers)
