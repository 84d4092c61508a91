"""The smallest coalition of liars that pushes fairness below a floor."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from rfc.checks import MatrixLike
from rfc.datasets import Dataset
from rfc.errors import InputError
from rfc.execution import Progress, Runner, open_runner
from rfc.judging.coalition import CoalitionStatus, conclude, judge_size
from rfc.judging.runs import Run
from rfc.poisoning.data import AttackData
from rfc.poisoning.plan import plan_attacks
from rfc.poisoning.work import AttackWork
from rfc.spec import CoalitionSpec, RunSpec, with_keywords
from rfc.spec.values import BalanceFloor, checked
from rfc.victims import as_victims

_HALVINGS = 5
Points = dict[int, dict[str, Any]]  # of the curve, by their size


@dataclass(frozen=True, eq=False)
class Coalition:
    """What `smallest_coalition` found. The size is an upper bound: a better attack may need fewer liars.

    Attributes:
        status: "broken", "not broken" (by any size tried), "already broken" (with no liar), or "failed".
        liars, fraction: The least size whose mean score on fresh victim seeds is beyond the floor, or None.
        confident_fraction: The least size whose whole 95% interval is beyond it, or None.
        curve: A row for each size tried: `fraction`, `liars`, the worst `search`, `clean`, `attacked` with
            `attacked_low` and `attacked_high`, `broken` and `confident`.
        run: Every trial.
    """

    status: CoalitionStatus
    floor: float
    liars: int | None
    fraction: float | None
    confident_fraction: float | None
    curve: pd.DataFrame
    run: Run

    def _repr_html_(self) -> str:
        return self.run._repr_html_()  # its metadata holds all of the above


@with_keywords
def smallest_coalition(
    model: object,
    X: MatrixLike,
    *,
    sensitive_features: ArrayLike,
    y: ArrayLike | None = None,
    spec: CoalitionSpec,
    where: RunSpec,
    dataset: str | Dataset = "data",
    progress: Progress | None = None,
) -> Coalition:
    """Search for the least share of liars that takes one clusterer's fairness beyond `floor`.

    It attacks with `max_fraction` and its halvings, which gives the curve, and then bisects. The arguments are those
    of `attack`.
    """
    victims, largest = as_victims(model), spec.largest_attack()
    work = plan_attacks(victims, AttackData.of(victims.values(), X, sensitive_features, y, dataset, largest), largest)
    if len({(trial.clusterer, trial.objective) for trial in work.trials}) > 1:
        raise InputError("the smallest coalition is sought for one clusterer and one objective at a time")
    if work.trials[0].objective.terms == ((1, "balance"),):
        checked(BalanceFloor, spec.floor)
    request = [trial.described() | {"floor": spec.floor, "precision": spec.precision} for trial in work.trials]
    with open_runner([work], {"trials": [], "request": request, "margin": largest.margin}, where, progress) as runner:
        points: Points = {}
        for sizes in _sizes(points, work.trials[0].threat(work.data).attackers.size, spec.precision):
            points |= _measure(runner, work, sizes, spec.floor)
        curve = pd.DataFrame([points[size] for size in sorted(points)])
        found, curve = conclude(curve, spec.floor, work.data.people.n_rows), curve.drop(columns="clean_broken")
        plain = {
            "status": found["status"].value,
            "curve": curve.astype(object).where(curve.notna(), None).to_dict("records"),
        }
        runner.writer.note(coalition=found | plain)
        return Coalition(**found, curve=curve, run=runner.writer.finish().seen_as(Run))


def _sizes(points: Points, most: int, precision: float) -> Iterator[list[int]]:
    """The rounds of sizes to try. `points` holds the results of the earlier rounds."""
    ladder = sorted({max(most >> halvings, 1) for halvings in range(_HALVINGS + 1)})
    yield ladder[:1]
    if points[ladder[0]]["clean_broken"] or math.isnan(points[ladder[0]]["attacked"]):
        return
    yield ladder[1:]
    while breaking := [size for size, point in points.items() if point["broken"]]:
        high = min(breaking)
        low = max((size for size in points if size < high), default=0)
        if high - low <= max(precision * high, 1):
            return
        yield [(low + high) // 2]


def _measure(runner: Runner, work: AttackWork, sizes: Sequence[int], floor: float) -> Points:
    shares = {size: size / work.data.people.n_rows for size in sizes}
    trials = [replace(trial, fraction=share) for share in shares.values() for trial in work.trials]
    runner.writer.announce([trial.described() for trial in trials])
    for _ in runner.run([(0, trial) for trial in trials]):
        pass
    results = runner.writer.saved([trial.spec()["trial"] for trial in trials], "results").to_pandas()
    return {
        size: {"fraction": share, "liars": size}
        | judge_size(results[results.fraction == share], work.searches, trials[0].objective, floor)
        for size, share in shares.items()
    }
