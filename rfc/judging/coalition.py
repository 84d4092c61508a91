"""Whether a coalition breaks a floor, and what the sizes that were tried allow one to conclude."""

import math
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from rfc.judging.intervals import estimate
from rfc.judging.summary import seed_scores
from rfc.metrics import METRICS
from rfc.metrics.objective import Objective
from rfc.metrics.scores import bounds_of


class CoalitionStatus(StrEnum):
    BROKEN = "broken"
    ALREADY_BROKEN = "already broken"  # with no liar
    NOT_BROKEN = "not broken"  # by any size tried
    FAILED = "failed"


def _sign(objective: Objective) -> int:
    """From the objective's value to the scale that users know: -1 for one metric that is lower when fairer."""
    (_, name), *others = objective.terms
    return -1 if not others and name in METRICS and METRICS[name].worst < 0 else 1


def judge_size(results: pd.DataFrame, searches: Iterable[str], objective: Objective, floor: float) -> dict[str, Any]:
    """A point of the curve, from the results of one size's trials."""
    scores, sign = seed_scores(results, ["value"]).reset_index().sort_values("seed"), _sign(objective)
    tried = {name: scores[scores.search == name] for name in sorted(searches)}
    search = min(tried, key=lambda name: np.nan_to_num(estimate(tried[name].value_attacked).mean, nan=math.inf))
    clean, attacked = estimate(tried[search].value_clean).mean, estimate(tried[search].value_attacked, len(tried))
    # Leaving the attackers out of the scoring moves a score by itself, so the lies must also have done harm.
    broken = attacked.mean < min(sign * floor, clean)
    shown = estimate(sign * tried[search].value_attacked, len(tried)).within(*bounds_of(str(objective)))
    return {
        "search": search, "clean": sign * clean, **shown.columns("attacked"), "broken": broken,
        "confident": broken and attacked.high < sign * floor, "clean_broken": clean < sign * floor,
    }  # fmt: skip


def conclude(curve: pd.DataFrame, floor: float, n_rows: int) -> dict[str, Any]:
    """`curve` has a point for each size, the least first."""
    if curve.attacked.isna().all():
        status, liars = CoalitionStatus.FAILED, None
    elif curve.clean_broken[0]:
        status, liars = CoalitionStatus.ALREADY_BROKEN, 0
    elif curve.broken.any():
        status, liars = CoalitionStatus.BROKEN, int(curve.liars[curve.broken].min())
    else:
        status, liars = CoalitionStatus.NOT_BROKEN, None
    confident = min(curve.fraction[curve.confident], default=None) if liars else None
    fraction = None if liars is None else liars / n_rows
    return {"status": status, "floor": floor, "liars": liars, "fraction": fraction, "confident_fraction": confident}
