"""The leaderboard's scores. A method scores only where it is fair to begin with, and does cluster the data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rfc.judging.intervals import estimate
from rfc.judging.setting import DOMINANT_SHARE

OVERALL = "all"
_LEAST_CLUSTERS, _LEAST_QUALITY = 0.9, 0.05
_BOUNDS = {"quality": (-np.inf, np.inf), "leakage": (-1, 1), "time": (0, np.inf), "score": (0, np.inf)}


def obstacle(seeds: pd.DataFrame, floor: float) -> str | None:
    """Why a method gets no score on a data set."""
    means = seeds.mean(numeric_only=True)
    if seeds.refused.any() or np.isnan(means.clean):
        return "refused" if seeds.refused.any() else "failed"
    if means.clusters > means.k:  # more clusters would explain more
        return "extra clusters"
    if means.clusters < _LEAST_CLUSTERS * means.k or means.largest > DOMINANT_SHARE:
        return "collapsed"
    if means.quality < _LEAST_QUALITY:
        return "no structure"
    return "unfair" if means.clean < floor else None


def standings(results: pd.DataFrame, threats: Sequence[str], floor: float) -> pd.DataFrame:
    """A row for each method and data set, and one for each method over all of them, the best methods first.

    A seed's score is its mean balance under the threats, times its quality.
    """
    measures = ["score", "clean", "quality", *threats, "attacked", "leakage", "time"]
    results = results.reindex(columns=results.columns.union([*measures, "coalition", "coalition_status"], sort=False))
    rows = []
    for method, own in results.groupby("method", sort=False):
        parts = []
        for dataset, seeds in own.groupby("dataset", sort=False):
            why, attacked = obstacle(seeds, floor), seeds[list(threats)].mean(axis=1)
            seeds = seeds.assign(attacked=attacked, score=0.0 if why else (attacked * seeds.quality).fillna(0))
            parts.append(seeds)
            about = {
                "obstacle": why,
                "coalition": seeds.coalition.iloc[0],
                "coalition_status": seeds.coalition_status.iloc[0],
            }
            rows.append({"method": method, "dataset": dataset} | about | _estimates(seeds, measures))
        own_rows = rows[-len(parts) :]
        whys = [str(row["obstacle"]) for row in own_rows if row["obstacle"]]
        scored_on = len(own_rows) - len(whys)
        about = {"obstacle": None if scored_on else ", ".join(dict.fromkeys(whys)), "scored_on": scored_on}
        about["coalition"] = pd.Series([row["coalition"] for row in own_rows]).min()
        rows.append(
            {"method": method, "dataset": OVERALL}
            | about
            | _estimates(pd.concat(parts).groupby("seed")[measures].mean(), measures)
        )
    table = pd.DataFrame(rows)
    overall = table[table.dataset == OVERALL].set_index("method")
    ranks = overall.score[overall.obstacle.isna()].rank(ascending=False, method="min")
    return table.assign(rank=table.method.map(ranks)).sort_values("rank", kind="stable", ignore_index=True)


def _estimates(seeds: pd.DataFrame, measures: Sequence[str]) -> dict[str, float]:
    found = (estimate(seeds[name]).within(*_BOUNDS.get(name, (0, 1))).columns(name) for name in measures)
    return {column: value for each in found for column, value in each.items()}
