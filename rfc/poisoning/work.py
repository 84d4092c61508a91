"""An attack's trials as work for a runner."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd
import pyarrow as pa

from rfc.execution import Context, Ended, Journal, Work
from rfc.metrics.objective import Objective
from rfc.plugins import LazyPickle
from rfc.poisoning import delegation, recheck, records
from rfc.poisoning.data import AttackData
from rfc.poisoning.fewest import seek_fewest
from rfc.poisoning.loop import Procedure, run_trial, search_and_replay
from rfc.poisoning.refits import Dispatch, RefitHost
from rfc.poisoning.trial import FEWEST, NO_SEARCH, SUPPLIED, AttackTrial
from rfc.results.folder import FolderWriter
from rfc.results.states import RunKind
from rfc.runtime import Cache, JobFailed, Routine
from rfc.search import SEARCHES
from rfc.search.own import Strategy
from rfc.threats import Threat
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

    def host(self) -> Callable[[Cache], RefitHost]:
        return partial(RefitHost, self.data, LazyPickle(self.victims), self.objectives)

    def run(self, trial: AttackTrial, context: Context) -> Routine[Ended]:
        dispatch = Dispatch.of(self.victims[trial.clusterer], context.has_gpus)
        earlier = context.journal.earlier if context.journal else {}
        if context.delegate and not earlier and delegation.can_delegate(trial, dispatch):
            with suppress(JobFailed):  # going query by query finds the one that fails
                (result,) = yield [delegation.WholeTrial(trial, dispatch, delegation.QUICK_SECONDS)]
                if result.outcome:
                    context.spent(trial.steps)
                    return Ended(result.outcome, result.tables)
                earlier = {record["key"]: record for record in result.answers}
        procedure = self._procedure(trial, threat := trial.threat(self.data), context.shared)
        outcome = yield from run_trial(trial, procedure, dispatch, context.spent, earlier)
        return Ended(outcome, records.trial_tables(outcome, threat, self.rows.schema))

    def _procedure(self, trial: AttackTrial, threat: Threat, shared: dict[str, Any]) -> Procedure:
        if trial.search == FEWEST:
            return partial(seek_fewest, threat, stated(trial.selection)["floor"], shared)
        return partial(search_and_replay, threat, self.searches.get(trial.search), shared)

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
        dispatch = Dispatch.of(self.victims[trial.clusterer], on_gpu=False)
        again = run_trial(trial, self._procedure(trial, threat, {}), dispatch, lambda steps: None, {})

        def saved(table: str) -> pd.DataFrame:
            return writer.saved([name], table).to_pandas()

        if name not in writer.done:
            return (yield from recheck.same_start(trial, again, [], Journal(writer, name).earlier))
        if trial.search != FEWEST and not (yield from recheck.same_replay(trial, threat, dispatch, saved)):
            return False
        if trial.search in (*SEARCHES, NO_SEARCH, SUPPLIED):
            return True
        return (yield from recheck.same_start(trial, again, saved("queries").value.tolist(), {}))
