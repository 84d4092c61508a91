"""The poisoning attack: some rows misreport their group, and fairness is scored on everyone else."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any

from rfc import checks
from rfc.datasets import Dataset
from rfc.execution import run_all
from rfc.poisoning.coalition import Coalition, smallest_coalition
from rfc.poisoning.plan import TIME_LIMIT, make_plan
from rfc.poisoning.session import Attacks
from rfc.results import Run
from rfc.results.verdict import MARGIN

__all__ = ["Coalition", "attack", "smallest_coalition"]


def attack(
    model: Any,
    X: Any,
    *,
    sensitive_features: Any,
    y: Any = None,
    search: Any = None,
    objective: Any = "balance",
    fraction: float | Sequence[float] | None = None,
    pool: float | None = None,
    budget: int = 50,
    seeds: int | Iterable[int] = 5,
    replays: int = 3,
    batch_size: int | None = None,
    attackers: Any = None,
    attacker_group: Any = None,
    choose_attackers: bool = False,
    perturbation: Any = None,
    margin: float = MARGIN,
    time_limit: float | None = TIME_LIMIT,
    workers: int | None = None,
    address: str | None = None,
    out: str | PathLike[str] | None = None,
    dataset: str | Dataset = "data",
    progress: Callable[[int, int], None] | None = None,
) -> Run:
    """Run one trial for every combination of model, search, objective, fraction and seed.

    Args:
        model: The victim, or a list of them: one of rfc's clusterers, an estimator with
            `fit_predict(X, sensitive_features=...)`, or a function `(X, groups, seed) -> labels`. Its
            `random_state` is replaced by the trials' victim seeds.
        X: Features, shape (n_rows, n_features), or the graph for a precomputed FSC. Your own clusterer gets a
            copy of whatever this is.
        sensitive_features: The true groups, shape (n_rows,).
        y: True classes, for `nmi`, `ari` and `acc`.
        search: A name, or your own search (docs/own.md). The default is "regions".
        objective: A fairness metric, a weighted sum such as "5*balance+entropy", or a function
            `(labels, groups) -> float` that is higher when fairer.
        fraction: The share of all rows that the attacker controls. The default is 0.15, or all given `attackers`.
        pool: A share of all rows that holds the attackers and is never scored, so that several
            fractions are scored on the same rows. By default only the attackers are left out.
        budget: Queries per trial. A query is one refit.
        seeds: A count, for seeds 0 and up, or the seeds themselves.
        replays: Fresh victim seeds on which the result is scored again.
        batch_size: Candidates that a search proposes at once. By default the search chooses.
        attackers: The only rows that may lie, as positions in the input or as a mask.
        attacker_group: The only group whose members may lie.
        choose_attackers: Let the search choose who in the `pool` lies. The pool is then by default the given
            `attackers`, or else half of the rows that may lie.
        perturbation: Lies to score instead of searching: every row's reported group, a mapping from row to
            reported group, or a table with the columns `row` and `reported_group`.
        margin: The harm that counts for the verdict, as a share of the clean score.
        time_limit: Seconds that one query of your own clusterer may take. None is no limit.
        workers: Ray actors. None uses all of Ray's CPUs, and 0 runs in this process without Ray.
        address: A Ray cluster to join. By default a private local one is started.
        out: A folder or a PyArrow address to keep the run in. The same call resumes it, and more seeds extend it.
        dataset: The data's name in the results, or the `Dataset` that X came from, whose notice, row
            positions and identifiers the results then keep.
        progress: Called with the queries answered so far and their total.

    Bad input raises `InputError` before any work. A trial that fails is marked in `Run.trials`.
    """
    plan = make_plan(
        model, X, groups=sensitive_features, y=y, dataset=dataset, search=search, objective=objective,
        fraction=fraction, pool=pool, budget=budget, seeds=seeds, replays=replays, batch_size=batch_size,
        attackers=attackers, attacker_group=attacker_group, choose_attackers=choose_attackers,
        perturbation=perturbation, time_limit=time_limit,
    )  # fmt: skip
    metadata = {"margin": checks.share(margin, "margin")}
    return run_all([Attacks(plan)], metadata, workers=workers, address=address, out=out, progress=progress)
