"""A plan being carried out: its workers, its run folder and its progress."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from typing import Any

from rfc import checks
from rfc.clustering import Clusterer
from rfc.clustering.own import OwnClusterer
from rfc.memory import require_memory
from rfc.poisoning import records
from rfc.poisoning.plan import Plan, Trial
from rfc.poisoning.trial import Outcome, run_trial
from rfc.poisoning.victims import Hosting, Victims
from rfc.results import RunWriter
from rfc.runtime import GpuRequest, Pool, drive, local_workers, most_of, open_pool

Progress = Callable[[int, int], None]


class Session:
    def __init__(self, plan: Plan, pool: Pool, writer: RunWriter, progress: Progress | None) -> None:
        self.writer = writer
        self._plan, self._pool, self._progress = plan, pool, progress
        self._done = self._total = 0
        self._shared: dict[str, Any] = {}
        self._rows = records.rows_table(plan.data)
        self._hostings = {name: Hosting.of(model, pool.has_gpus) for name, model in plan.models.items()}
        writer.begin(self._rows)

    def run(self, trials: Sequence[Trial]) -> Iterator[Outcome]:
        """Run and save trials of the plan's clusterers and searches. They are yielded as they end."""
        plan = self._plan
        self.writer.announce([records.described(trial) for trial in trials])
        self._total += sum(trial.budget for trial in trials)
        self._spent(0)
        routines = (
            run_trial(
                trial,
                plan.data,
                self._spent,
                plan.searches[trial.search],
                self._hostings[trial.clusterer],
                self._shared,
            )
            for trial in trials
        )
        for outcome in drive(self._pool, routines):
            self.writer.add(outcome.trial.spec()["trial"], records.trial_tables(outcome, plan.data, self._rows.schema))
            yield outcome

    def _spent(self, queries: int) -> None:
        self._done += queries
        if self._progress:
            self._progress(self._done, self._total)


@contextmanager
def open_session(
    plan: Plan,
    *,
    margin: float,
    workers: int | None,
    address: str | None,
    out: str | PathLike[str] | None,
    progress: Progress | None,
) -> Iterator[Session]:
    checks.workers(workers, address)
    gpu_models = {name: model for name, model in plan.models.items() if "GPU" in model.resources}
    cpu_models = {name: model for name, model in plan.models.items() if name not in gpu_models}
    here = min(local_workers(workers, address), _useful(plan, plan.models))
    require_memory(
        3 * 8 * plan.data.X.size + here * Victims.memory(plan.data, plan.models),
        f"this attack, in {here} process(es) on this machine,",
        "use fewer workers, clusterers, rows, features or clusters",
    )
    if workers != 0:  # refuse what cannot be sent before Ray starts
        pickle.dumps([plan.objectives, *(each for each in plan.models.values() if isinstance(each, OwnClusterer))])
    writer = RunWriter(out, records.metadata(plan) | {"trials": [], "margin": checks.share(margin, "margin")})
    if progress:  # before Ray starts, which takes a while
        progress(0, sum(trial.budget for trial in plan.trials))
    gpus = None
    if gpu_models:
        needs = most_of(model.resources for model in gpu_models.values())
        gpus = GpuRequest(needs, _useful(plan, gpu_models), all(model.gpu_optional for model in gpu_models.values()))
    with open_pool(
        partial(Victims, plan.data, plan.models, plan.objectives),
        workers=workers,
        address=address,
        resources=most_of([{"CPU": 1}, *(model.resources for model in cpu_models.values())]),
        useful=_useful(plan, cpu_models),
        gpus=gpus,
    ) as pool:
        yield Session(plan, pool, writer, progress)


def _useful(plan: Plan, models: dict[str, Clusterer]) -> int:
    """The most jobs for these clusterers that can wait at once."""
    return sum(max(trial.batch_size, trial.replays + 1) for trial in plan.trials if trial.clusterer in models)
