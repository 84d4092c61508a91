"""An attack's trials as work for a runner."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from rfc.execution import Context, Ended, Work
from rfc.plugins import LazyPickle
from rfc.poisoning import delegation, records
from rfc.poisoning.data import AttackData
from rfc.poisoning.fewest import seek_fewest
from rfc.poisoning.loop import Procedure, run_trial, search_and_replay
from rfc.poisoning.refits import Dispatch, RefitHost
from rfc.poisoning.trial import FEWEST, AttackTrial
from rfc.results.states import RunKind
from rfc.runtime import Cache, JobFailed, Routine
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
        threat = trial.threat(self.data)
        procedure: Procedure = partial(search_and_replay, threat, self.searches.get(trial.search), context.shared)
        if trial.search == FEWEST:
            procedure = partial(seek_fewest, threat, stated(trial.selection)["floor"], context.shared)
        outcome = yield from run_trial(trial, procedure, dispatch, context.spent, earlier)
        return Ended(outcome, records.trial_tables(outcome, threat, self.rows.schema))
