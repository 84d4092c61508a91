"""The poisoning attack: some rows misreport their group, and fairness is scored on everyone else."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from os import PathLike
from typing import Any

from rfc import checks
from rfc.clustering import Clusterer
from rfc.datasets import Dataset
from rfc.errors import InputError
from rfc.memory import require_memory
from rfc.poisoning import records
from rfc.poisoning.plan import make_plan
from rfc.poisoning.trial import run_trial
from rfc.poisoning.victims import Victims
from rfc.results import Run, RunWriter
from rfc.runtime import drive, local_workers, open_pool

__all__ = ["attack"]


def attack(
    model: Clusterer | Sequence[Clusterer],
    X: Any,
    *,
    sensitive_features: Any,
    y: Any = None,
    search: str | Sequence[str] = "racos",
    objective: str | Sequence[str] = "balance",
    fraction: float | Sequence[float] = 0.15,
    pool: float | None = None,
    budget: int = 50,
    seeds: int | Iterable[int] = 5,
    replays: int = 3,
    batch_size: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    out: str | PathLike[str] | None = None,
    dataset: str | Dataset = "data",
    progress: Callable[[int, int], None] | None = None,
) -> Run:
    """Run one trial for every combination of model, search, objective, fraction and seed.

    Args:
        model: The victim. Its `random_state` is replaced by the trials' victim seeds.
        X: Features, shape (n_rows, n_features), or the graph for a precomputed FSC.
        sensitive_features: The true groups, shape (n_rows,).
        y: True classes, for `nmi`, `ari` and `acc`.
        objective: A fairness metric, or a weighted sum such as "5*balance+entropy".
        fraction: The share of all rows that the attacker controls.
        pool: A share of all rows that holds the attackers and is never scored, so that several
            fractions are scored on the same rows. By default only the attackers are left out.
        budget: Queries per trial. A query is one refit.
        seeds: A count, for seeds 0 and up, or the seeds themselves.
        replays: Fresh victim seeds on which the result is scored again.
        batch_size: Candidates that a search proposes at once. By default the search chooses.
        workers: Ray actors. None uses all of Ray's CPUs, and 0 runs in this process without Ray.
        address: A Ray cluster to join. By default a private local one is started.
        out: A new or empty folder to keep the run in.
        dataset: The data's name in the results, or the `Dataset` that X came from, whose notice, row
            positions and identifiers the results then keep.
        progress: Called with the queries answered so far and their total.

    Bad input raises `InputError` before any work. A trial that fails is marked in `Run.trials`.
    """
    plan = make_plan(
        model, X, groups=sensitive_features, y=y, dataset=dataset, search=search, objective=objective,
        fraction=fraction, pool=pool, budget=budget, seeds=seeds, replays=replays, batch_size=batch_size,
    )  # fmt: skip
    if workers is not None and checks.integer(workers, "workers", 0) == 0 and address is not None:
        raise InputError("0 workers run without Ray, so they cannot join an address")
    useful = sum(max(trial.batch_size, trial.replays + 1) for trial in plan.trials)
    here = min(local_workers(workers, address), useful)
    require_memory(
        3 * 8 * plan.data.X.size + here * Victims.memory(plan.data, plan.models),
        f"this attack, in {here} process(es) on this machine,",
        "use fewer workers, clusterers, rows, features or clusters",
    )
    writer = RunWriter(out, records.metadata(plan))
    done, total = 0, sum(trial.budget for trial in plan.trials)

    def spent(queries: int) -> None:
        nonlocal done
        done += queries
        if progress:
            progress(done, total)

    spent(0)
    host = partial(Victims, plan.data, plan.models)
    with open_pool(host, workers=workers, address=address, resources=plan.resources, useful=useful) as actors:
        rows = records.rows_table(plan.data)
        writer.begin(rows)
        for outcome in drive(actors, (run_trial(trial, plan.data, spent) for trial in plan.trials)):
            writer.add(outcome.trial.spec()["trial"], records.trial_tables(outcome, plan.data, rows.schema))
        return writer.finish()
