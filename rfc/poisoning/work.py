"""An attack's trials as work for a runner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd
import pyarrow as pa

from rfc._util.plugins import LazyPickle
from rfc.engine import Context, Tables, Work
from rfc.engine.journal import by_key
from rfc.engine.workers import Cache, JobFailed, Routine, WorkerLost
from rfc.metrics.objective import Objective
from rfc.poisoning import delegation, recheck, records
from rfc.poisoning.data import AttackData
from rfc.poisoning.loop import run_trial
from rfc.poisoning.procedures import procedure_of
from rfc.poisoning.refits import Dispatch, RefitHost
from rfc.poisoning.trial import FEWEST, NO_SEARCH, SUPPLIED, AttackTrial, Outcome
from rfc.results.folder import FolderWriter
from rfc.results.states import RunKind, TrialStatus
from rfc.search import SEARCHES
from rfc.search.own import Strategy
from rfc.threats.selection import stated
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

    def about(self) -> dict[str, Any]:
        return self.data.people.about(self.data.digest, features=list(self.data.people.feature_names))

    def memory(self, processes: int) -> float:
        return 3 * 8 * self.data.people.X.size + processes * RefitHost.memory(self.data.people, self.victims)

    def own_code(self) -> list[LazyPickle]:
        return list(self.objectives.values())

    @cached_property
    def _travelling(self) -> dict[str, LazyPickle]:
        """A user's search that cannot be sent to the workers runs in the driver."""
        return {name: packed for name, each in self.searches.items() if (packed := LazyPickle(each)).travels}

    def host(self) -> Callable[[Cache], RefitHost]:
        return partial(RefitHost, self.data, LazyPickle(self.victims), self.objectives, self._travelling)

    def _dispatch(self, trial: AttackTrial, on_gpu: bool) -> Dispatch:
        """A user's search or objective may hang too, whoever wrote the clusterer."""
        dispatch = Dispatch.of(self.victims[trial.clusterer], on_gpu)
        return dispatch._replace(time_limit=self.time_limit) if trial.code else dispatch

    def run(self, trial: AttackTrial, context: Context) -> Routine[Tables]:
        dispatch, progress = self._dispatch(trial, context.has_gpus), _Progress(context.spent)
        own = trial.search in self.searches and trial.search not in (*SEARCHES, SUPPLIED)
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
        threat, earlier = trial.threat(self.data), by_key(context.journal.tables() if context.journal else ())
        procedure = procedure_of(trial, threat, self.searches.get(trial.search), context.shared)
        routine = run_trial(trial, procedure, dispatch, progress.spent, earlier)
        outcome = _failing(routine, failure) if failure else (yield from routine)
        return records.trial_tables(outcome, threat, self.rows.schema)

    def packages(self) -> set[str]:
        used = {"zoopt": "racos" in self.searches, "nevergrad": "ngopt" in self.searches}
        used["torch"] = any(victim.model.uses_torch for victim in self.victims.values())
        return {name for name in used if used[name]}

    @cached_property
    def _kinds(self) -> dict[tuple[object, ...], AttackTrial]:
        return {(each.data_hash, each.clusterer, each.code, each.objective): each for each in self.trials}

    def trial_like(self, saved: Mapping[str, Any]) -> AttackTrial | None:
        """A coalition search varies its planned trials, so it is rebuilt from one of them."""
        objective = Objective.parse(saved.get("objective", "balance"))
        like = self._kinds.get((saved["data_hash"], saved.get("clusterer"), saved["code"], objective))
        if not like or saved["search"] not in (*self.searches, FEWEST, NO_SEARCH):
            return None
        if saved["search"] != FEWEST and stated(saved["selection"]) != stated(like.selection):
            return None
        varied = ("search", "fraction", "budget", "seed", "replays", "batch_size", "selection")
        chooses = "chosen" in stated(saved["selection"]) and saved["search"] != NO_SEARCH
        chooses &= saved["search"] == FEWEST or (chooses and self.searches[saved["search"]].chooses_liars)
        trial = replace(like, **{key: saved[key] for key in varied}, chooses=chooses)
        return trial if trial.spec()["trial"] == saved["trial"] else None

    def recheck(self, trial: AttackTrial, writer: FolderWriter) -> Routine[bool]:
        name, threat = trial.spec()["trial"], trial.threat(self.data)
        dispatch = self._dispatch(trial, on_gpu=False)
        procedure = procedure_of(trial, threat, self.searches.get(trial.search), {})
        again = run_trial(trial, procedure, dispatch, lambda steps: None, {})

        def saved(table: str) -> pd.DataFrame:
            return writer.saved([name], table).to_pandas()

        if name not in writer.done:
            return (yield from recheck.same_start(trial, again, [], by_key(writer.kept_answers(name))))
        if trial.search != FEWEST and not (yield from recheck.same_replay(trial, threat, dispatch, saved)):
            return False
        if trial.search in (*SEARCHES, NO_SEARCH, SUPPLIED):
            return True
        return (yield from recheck.same_start(trial, again, saved("queries").value.tolist(), {}))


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


def _failing(routine: Routine[Outcome], error: JobFailed) -> Outcome:
    """The trial as far as its journal goes, and then that error."""
    try:
        next(routine)
        while True:
            routine.throw(error)
    except StopIteration as stop:
        return stop.value
