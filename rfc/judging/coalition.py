"""Whether a coalition breaks a floor, and what the sizes and the lists that were tried allow one to conclude."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc.judging.intervals import estimate
from rfc.judging.summary import seed_scores
from rfc.metrics import METRICS
from rfc.metrics.objective import Objective
from rfc.metrics.scores import bounds_of
from rfc.results.coalition import ListCheck
from rfc.results.states import CoalitionStatus, TrialStatus
from rfc.threats.selection import selections, stated

FRESH_SEEDS = 20  # on which a list of liars is checked
_MOST_FRESH = 0.6  # the share of them that it should break


def sign_of(objective: Objective) -> int:
    """From the objective's value to the scale that users know: -1 for one metric that is lower when fairer."""
    (_, name), *others = objective.terms
    return -1 if not others and name in METRICS and METRICS[name].worst < 0 else 1


def checks_a_list(trials: pd.DataFrame) -> pd.Series:
    """Marks the trials that score one list of liars on fresh seeds."""
    recorded = selections(trials)
    return recorded.isin([each for each in recorded.unique() if "floor" in stated(each)])


def holds_up(values: ArrayLike, limit: float, on_most_seeds: bool) -> bool:
    """Whether a list's values on fresh seeds break the floor, which is `limit` on the objective's scale."""
    return estimate(values).mean < limit and (not on_most_seeds or bool(np.mean(np.less(values, limit)) >= _MOST_FRESH))


def check_list(trial: pd.Series, results: pd.DataFrame, objective: Objective, floor: float) -> ListCheck | None:
    """From a trial's row and its results, whose last replays are the fresh ones. None if it failed."""
    if trial.status == TrialStatus.FAILED:
        return None
    fresh, sign = results[results.replay > results.replay.max() - FRESH_SEEDS], sign_of(objective)
    clean, attacked = (fresh.value[fresh.condition == each].to_numpy(float) for each in ("clean", "attacked"))
    before, after, limit = estimate(clean).mean, estimate(attacked), sign * floor
    holds = holds_up(attacked, min(limit, before), on_most_seeds=False)
    return ListCheck(
        trial=trial.trial,
        liars=trial.flipped_rows,
        holds=holds,
        seeds=len(attacked),
        breaks=np.sum(attacked < limit),
        breaks_anyway=np.sum(clean < limit),
        refused=np.isnan(attacked).sum(),
        clean=sign * before,
        attacked=sign * after.mean,
        confident=holds and after.high < limit,
    )


def judge_size(
    trials: pd.DataFrame, results: pd.DataFrame, objective: Objective, floor: float, sizes: int = 1
) -> dict[str, Any]:
    """A point of the curve, from one size's trials. Its interval is widened for the searches and for the `sizes`."""
    scores, sign = seed_scores(results, ["value"]).reset_index().sort_values("seed"), sign_of(objective)
    tried = {name: scores[scores.search == name] for name in sorted(set(trials.search))}
    search = min(tried, key=lambda name: np.nan_to_num(estimate(tried[name].value_attacked).mean, nan=math.inf))
    clean, values, tries = estimate(tried[search].value_clean).mean, tried[search].value_attacked, len(tried) * sizes
    # Leaving the attackers out of the scoring moves a score by itself, so the lies must also have done harm.
    broken, own = holds_up(values, min(sign * floor, clean), on_most_seeds=False), trials[trials.search == search]
    return {
        "fraction": own.fraction.iloc[0],
        "attackers": int(own.attackers.iloc[0]),
        "liars": round(own.flipped_rows.mean()) if own.flipped_rows.count() else 0,
        "search": search,
        "clean": sign * clean,
        **estimate(sign * values, tries).within(*bounds_of(str(objective))).columns("attacked"),
        "broken": broken,
        "confident": broken and estimate(values, tries).high < sign * floor,
        "clean_broken": clean < sign * floor,
    }


def promising(trials: pd.DataFrame, results: pd.DataFrame, curve: pd.DataFrame, limit: float) -> list[str]:
    """The trials whose lies may stand for random attackers, in the order to check them.

    First comes the one of median length among those that broke the floor at the least size that did, and then the
    most harmful one at each size that did.
    """
    attacked = results[(results.condition == "attacked") & (results.replay > 0)]
    trials = trials.assign(value=trials.trial.map(attacked.groupby("trial").value.mean()))
    sizes = [
        trials[(trials.fraction == point.fraction) & (trials.search == point.search) & (trials.value < limit)]
        for point in curve[curve.broken].itertuples()
    ]
    typical = [each.sort_values("flipped_rows", kind="stable").trial.iloc[len(each) // 2] for each in sizes[:1]]
    return list(dict.fromkeys([*typical, *(each.trial[each.value.idxmin()] for each in sizes)]))


def status_of(
    curve: pd.DataFrame, checks: Sequence[ListCheck], unfair: bool, refusals: int, failed: bool
) -> CoalitionStatus:
    """Only a search in which nothing failed, was refused or came close finds the floor not broken."""
    if unfair:
        return CoalitionStatus.ALREADY_BROKEN
    if any(each.holds for each in checks):
        return CoalitionStatus.BROKEN
    if failed or curve.clean.isna().all():
        return CoalitionStatus.FAILED
    doubts = refusals or curve.broken.any() or any(each.breaks > each.breaks_anyway for each in checks)
    return CoalitionStatus.INCONCLUSIVE if doubts else CoalitionStatus.NOT_BROKEN
