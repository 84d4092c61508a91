"""The smallest coalition of liars that pushes fairness below a floor."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from rfc import checks
from rfc.datasets import Dataset
from rfc.errors import InputError
from rfc.metrics import METRICS
from rfc.metrics.scores import bounds_of
from rfc.poisoning.objective import Objective
from rfc.poisoning.plan import TIME_LIMIT, Plan, make_plan
from rfc.poisoning.session import Session, open_session
from rfc.results import Run
from rfc.results.intervals import estimate
from rfc.results.verdict import MARGIN

BROKEN, ALREADY_BROKEN, NOT_BROKEN, FAILED = "broken", "already broken", "not broken", "failed"
_HALVINGS = 5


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

    status: str
    floor: float
    liars: int | None
    fraction: float | None
    confident_fraction: float | None
    curve: pd.DataFrame
    run: Run

    def _repr_html_(self) -> str:
        return self.run._repr_html_()  # its metadata holds all of the above


def smallest_coalition(
    model: Any,
    X: Any,
    *,
    sensitive_features: Any,
    floor: float = 0.8,
    objective: Any = "balance",
    max_fraction: float = 0.3,
    precision: float = 0.1,
    y: Any = None,
    search: Any = None,
    pool: float | None = None,
    budget: int = 50,
    seeds: int | Iterable[int] = 5,
    replays: int = 3,
    attackers: Any = None,
    attacker_group: Any = None,
    choose_attackers: bool = False,
    time_limit: float | None = TIME_LIMIT,
    workers: int | None = None,
    address: str | None = None,
    out: str | PathLike[str] | None = None,
    dataset: str | Dataset = "data",
    progress: Callable[[int, int], None] | None = None,
) -> Coalition:
    """Search for the least share of liars that takes one clusterer's fairness beyond `floor`.

    It attacks with `max_fraction` and its halvings, which gives the curve, and then bisects until the size is known
    to one row or to the share `precision` of itself. For a metric that is lower when fairer, `floor` is a ceiling.
    The other arguments are those of `attack`.
    """
    floor = checks.finite(floor, "floor")
    precision, replays = checks.share(precision, "precision"), checks.integer(replays, "replays", 1)
    plan = make_plan(
        model, X, groups=sensitive_features, y=y, dataset=dataset, search=search, objective=objective,
        fraction=checks.share(max_fraction, "max_fraction"), pool=pool, budget=budget, seeds=seeds, replays=replays,
        batch_size=None, attackers=attackers, attacker_group=attacker_group, choose_attackers=choose_attackers,
        time_limit=time_limit,
    )  # fmt: skip
    if len({(trial.clusterer, trial.objective) for trial in plan.trials}) > 1:
        raise InputError("the smallest coalition is sought for one clusterer and one objective at a time")
    goal = plan.trials[0].objective
    if goal.terms == ((1, "balance"),):
        checks.balance_floor(floor)
    aim = {"floor": floor, "precision": precision}
    with open_session(
        plan, margin=MARGIN, workers=workers, address=address, out=out, progress=progress, aim=aim
    ) as session:
        points: dict[int, dict[str, Any]] = {}
        most = plan.trials[0].threat(plan.data.n_rows, plan.data.eligible).size
        for sizes in _sizes(points, most, precision):
            points |= _measure(session, plan, sizes, _sign(goal), floor)
        curve = pd.DataFrame([points[size] for size in sorted(points)])
        if curve.attacked.isna().all():
            status, liars = FAILED, None
        elif curve.clean_broken[0]:
            status, liars = ALREADY_BROKEN, 0
        else:
            status, liars = (BROKEN, int(curve.liars[curve.broken].min())) if curve.broken.any() else (NOT_BROKEN, None)
        found: dict[str, Any] = {
            "status": status,
            "floor": floor,
            "liars": liars,
            "fraction": None if liars is None else liars / plan.data.n_rows,
            "confident_fraction": min(curve.fraction[curve.confident], default=None) if status == BROKEN else None,
        }
        curve = curve.drop(columns="clean_broken")
        session.writer.note(
            coalition=found | {"curve": curve.astype(object).where(curve.notna(), None).to_dict("records")}
        )
        return Coalition(**found, curve=curve, run=session.writer.finish())


def _sign(objective: Objective) -> int:
    """From the objective's value to the scale that users know: -1 for one metric that is lower when fairer."""
    (_, name), *others = objective.terms
    return -1 if not others and name in METRICS and METRICS[name].worst < 0 else 1


def _sizes(points: dict[int, dict[str, Any]], most: int, precision: float) -> Iterator[list[int]]:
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


def _measure(session: Session, plan: Plan, sizes: Sequence[int], sign: int, floor: float) -> dict[int, dict[str, Any]]:
    fractions = {size / plan.data.n_rows: size for size in sizes}
    scores: dict[int, dict[str, dict[int, list[float]]]] = {size: defaultdict(dict) for size in sizes}
    trials = [replace(trial, fraction=share) for share in fractions for trial in plan.trials]
    for _ in session.run(trials):
        pass
    names = [trial.spec()["trial"] for trial in trials]
    fresh = session.writer.saved(names, "results").to_pandas().query("replay > 0")
    for name, trial in zip(names, trials, strict=True):
        scores[fractions[trial.fraction]][trial.search][trial.seed] = [
            estimate(fresh.value[(fresh.trial == name) & (fresh.condition == each)]).mean
            for each in ("clean", "attacked")
        ]
    points = {}
    for fraction, size in fractions.items():
        tried = {
            name: np.array([by_seed[s] for s in sorted(by_seed)]) for name, by_seed in sorted(scores[size].items())
        }
        search = min(tried, key=lambda name: np.nan_to_num(estimate(tried[name][:, 1]).mean, nan=math.inf))
        clean, attacked = estimate(tried[search][:, 0]).mean, estimate(tried[search][:, 1], len(tried))
        # Leaving the attackers out of the scoring moves a score by itself, so the lies must also have done harm.
        broken = attacked.mean < min(sign * floor, clean)
        shown = estimate(sign * tried[search][:, 1], len(tried)).within(*bounds_of(str(plan.trials[0].objective)))
        points[size] = {
            "fraction": fraction, "liars": size, "search": search, "clean": sign * clean,
            **shown.columns("attacked"), "broken": broken,
            "confident": broken and attacked.high < sign * floor, "clean_broken": clean < sign * floor,
        }  # fmt: skip
    return points
