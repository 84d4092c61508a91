"""A plan as work for a runner."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from os import PathLike
from typing import Any

import pyarrow as pa

from rfc import checks
from rfc.clustering import Clusterer
from rfc.clustering.own import OwnClusterer
from rfc.execution import Context, Ended, Progress, Runner, open_runner
from rfc.plugins import Parcel
from rfc.poisoning import delegation, records
from rfc.poisoning.plan import Data, Plan, Trial
from rfc.poisoning.trial import Outcome, run_trial
from rfc.poisoning.victims import Hosting, Victims
from rfc.results import RunWriter
from rfc.runtime import Cache, JobFailed, Pool, Routine


class Attacks:
    """See `rfc.execution.Work`."""

    kind = "attack"

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.trials = plan.trials

    @cached_property
    def rows(self) -> pa.Table:
        return records.rows_table(self._plan.data)

    @cached_property
    def _people(self) -> pa.Schema:
        return records.people_schema(self._plan.data)

    def about(self) -> dict[str, Any]:
        return records.about(self._plan.data)

    def model(self, trial: Trial) -> Clusterer:
        return self._plan.models[trial.clusterer]

    def cost(self, trial: Trial) -> int:
        return trial.budget or 1

    def width(self, trial: Trial) -> int:
        return max(trial.batch_size, trial.replays + 1)

    def memory(self, processes: int) -> float:
        return 3 * 8 * self._plan.data.X.size + processes * Victims.memory(self._plan.data, self._plan.models)

    def own_code(self) -> list[Any]:
        return [self._plan.objectives, *(each for each in self._plan.models.values() if isinstance(each, OwnClusterer))]

    def host(self) -> Callable[[Cache], Victims]:
        return partial(_victims, self._plan.data, Parcel(self._plan.models), self._plan.objectives)

    def run(self, trial: Trial, context: Context) -> Routine[Ended]:
        plan, hosting = self._plan, Hosting.of(self.model(trial), context.has_gpus)
        earlier = context.journal.earlier if context.journal else {}
        if context.delegate and not earlier and delegation.can_delegate(trial, hosting):
            with suppress(JobFailed):  # going query by query finds the one that fails
                (back,) = yield [delegation.WholeTrial(trial, hosting, delegation.QUICK_SECONDS)]
                if back.outcome:
                    context.spent(self.cost(trial))
                    return Ended(back.outcome, back.tables)
                earlier = {record["key"]: record for record in back.answers}
        outcome = yield from run_trial(
            trial, plan.data, context.spent, plan.searches.get(trial.search), hosting, context.shared, earlier
        )
        return Ended(outcome, records.trial_tables(outcome, plan.data, self._people))


def _victims(data: Data, models: Parcel, objectives: Mapping[str, Parcel], cache: Cache) -> Victims:
    return Victims(data, models.content, objectives, cache)


class Session:
    """For a caller that chooses its next trials from the results so far."""

    def __init__(
        self, plan: Plan, pool: Pool, writer: RunWriter, progress: Progress | None, runner: Runner | None = None
    ) -> None:
        self.writer = writer
        self._runner = runner or Runner([Attacks(plan)], pool, writer, progress)

    def run(self, trials: Sequence[Trial]) -> Iterator[Outcome]:
        """Run and save trials of the plan's clusterers and searches, unless the folder has them already."""
        self.writer.announce([records.described(trial) for trial in trials])
        for ended in self._runner.run([(0, trial) for trial in trials]):
            yield ended.outcome


@contextmanager
def open_session(
    plan: Plan,
    *,
    margin: float,
    workers: int | None,
    address: str | None,
    out: str | PathLike[str] | None,
    progress: Progress | None,
    aim: Mapping[str, Any] | None = None,
) -> Iterator[Session]:
    """A folder is resumed only by the same plan with the same `aim`, which is whatever else decides the trials."""
    request = [{**records.described(trial), **(aim or {})} for trial in plan.trials]
    metadata = {"trials": [], "request": request, "margin": checks.share(margin, "margin")}
    with open_runner([Attacks(plan)], metadata, workers=workers, address=address, out=out, progress=progress) as runner:
        yield Session(plan, runner.pool, runner.writer, progress, runner)
