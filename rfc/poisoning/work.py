"""An attack's trials as work for a runner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd
import pyarrow as pa

from rfc._util.plugins import LazyPickle
from rfc.engine import Context, Tables, Work
from rfc.engine.workers import Cache, JobFailed, Routine, WorkerLost
from rfc.poisoning import delegation, recheck, records
from rfc.poisoning.answers import from_tables
from rfc.poisoning.attempt import Attempt
from rfc.poisoning.data import AttackData
from rfc.poisoning.procedures import run_trial
from rfc.poisoning.refits import Dispatch, RefitHost
from rfc.poisoning.trial import FEWEST, AttackTrial
from rfc.results.folder import FolderWriter
from rfc.results.metadata import DataInfo
from rfc.results.states import RunKind, TrialStatus
from rfc.search import SEARCHES
from rfc.search.own import Strategy
from rfc.victims import Victim


@dataclass(eq=False)
class AttackWork(Work[AttackTrial]):
    """Victims, searches and users' objectives are listed by their names in the results."""

    data: AttackData
    victims: Mapping[str, Victim]
    trials: list[AttackTrial]
    searches: Mapping[str, Strategy]
    objectives: Mapping[str, LazyPickle]
    time_limit: float | None = None  # for a query that runs users' code

    kind = RunKind.ATTACK

    @cached_property
    def rows(self) -> pa.Table:
        return records.rows_table(self.data)

    def about(self) -> DataInfo:
        return DataInfo.of(self.data.people, self.data.digest)

    def memory(self, processes: int) -> float:
        return 3 * 8 * self.data.people.X.size + processes * RefitHost.memory(self.data.people, self.victims)

    def own_code(self) -> list[LazyPickle]:
        return list(self.objectives.values())

    @cached_property
    def _travelling(self) -> dict[str, LazyPickle]:
        """A user's search that cannot be sent to the workers runs in the driver."""
        packed = {name: LazyPickle(each) for name, each in self.searches.items()}
        return {name: each for name, each in packed.items() if each.travels}

    def host(self) -> Callable[[Cache], RefitHost]:
        return partial(RefitHost, self.data, LazyPickle(self.victims), self.objectives, self._travelling)

    def _dispatch(self, trial: AttackTrial, on_gpu: bool) -> Dispatch:
        """A user's search or objective may hang too, whoever wrote the clusterer."""
        dispatch = Dispatch.of(self.victims[trial.clusterer], on_gpu)
        return dispatch._replace(time_limit=self.time_limit) if trial.code else dispatch

    def run(self, trial: AttackTrial, context: Context) -> Routine[Tables]:
        dispatch, progress = self._dispatch(trial, context.has_gpus), _Progress(context.spent)
        own = self._has_users_search(trial)
        failure: JobFailed | None = None
        # A GPU is filled with the queries of many trials at once, so those are steered from here.
        if context.remote and not context.has_gpus and (not own or trial.search in self._travelling):
            try:
                tables = yield from delegation.delegate(trial, dispatch, context, progress.reached)
                if not own or tables.status == TrialStatus.DONE:  # a user's search may need what only the driver has
                    return tables
            except WorkerLost as error:
                failure = error
            except JobFailed as error:
                failure = None if own else error
        strategy = self.searches.get(trial.search)
        earlier = from_tables(context.journal.tables() if context.journal else ())
        routine = run_trial(
            trial, self.data, strategy, dispatch, shared=context.shared, spent=progress.spent, earlier=earlier
        )
        attempt = _failing(routine, failure) if failure else (yield from routine)
        return records.trial_tables(attempt, self.rows.schema)

    def _has_users_search(self, trial: AttackTrial) -> bool:
        return trial.search in self.searches and trial.search not in SEARCHES

    def packages(self) -> set[str]:
        used = {"zoopt": "racos" in self.searches, "nevergrad": "ngopt" in self.searches}
        used["torch"] = any(victim.model.uses_torch for victim in self.victims.values())
        return {name for name in used if used[name]}

    def recheck(self, trial: AttackTrial, writer: FolderWriter) -> Routine[bool]:
        dispatch, strategy = self._dispatch(trial, on_gpu=False), self.searches.get(trial.search)
        again = run_trial(trial, self.data, strategy, dispatch, shared={}, spent=lambda steps: None, earlier={})

        def saved(table: str) -> pd.DataFrame:
            return writer.saved(table, [trial.id]).to_pandas()

        if trial.id not in writer.done:
            return (yield from recheck.same_journal(again, from_tables(writer.kept_answers(trial.id))))
        if trial.search != FEWEST:  # whose stored labels are not those of replay 0's seed
            same = yield from recheck.same_replay(trial, trial.threat(self.data), dispatch, saved)
            if not (same and self._has_users_search(trial)):
                return same
        return (yield from recheck.same_queries(trial, again, saved("queries").value.tolist()))


class _Progress:
    """A trial that is started anew repeats its first steps, which count only once."""

    def __init__(self, report: Callable[[int], None]) -> None:
        self._report, self._reported, self._here = report, 0, 0

    def reached(self, steps: int) -> None:
        if steps > self._reported:
            self._reported, news = steps, steps - self._reported
            self._report(news)

    def spent(self, steps: int) -> None:
        self._here += steps
        self.reached(self._here)


def _failing(routine: Routine[Attempt], error: JobFailed) -> Attempt:
    """The trial as far as its journal goes, and then that error."""
    try:
        next(routine)
        while True:
            routine.throw(error)
    except StopIteration as stop:
        return stop.value
