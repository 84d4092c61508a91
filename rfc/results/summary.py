"""Scores over seeds."""

import numpy as np
import pandas as pd

from rfc.metrics import METRICS

SETTING = ["dataset", "clusterer", "search", "objective", "fraction", "budget"]
STAGES = ("clean", "random", "attacked", "queried")


def summarise(trials: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """One row per setting, with the columns `SCORE_STAGE` (mean over seeds) and `SCORE_STAGE_sd`.

    A trial counts as its mean over the fresh victim seeds, because the best of many queries also harvests the
    queried seed's own noise. Only without replays does it count as replay 0. The stage `queried` is the attack
    on replay 0, which is what the papers report.
    """
    scores = ["value", *(name for name, metric in METRICS.items() if metric.kind is not list)]
    counted = trials.assign(done=trials.status == "done", failed=trials.status == "failed")
    summary = counted.groupby(SETTING, sort=False).agg(
        seeds=("done", "sum"),
        failed_trials=("failed", "sum"),
        replays=("replays", "max"),
        refused_queries=("refused_queries", "sum"),
        attackers=("attackers", "max"),
        flipped_rows=("flipped_rows", "mean"),
    )
    fresh = results.replay >= results.groupby("trial").replay.transform("max").clip(upper=1)
    chosen = {stage: fresh & (results.condition == stage) for stage in STAGES}
    chosen["queried"] = (results.replay == 0) & (results.condition == "attacked")
    columns = {}
    for stage, rows in chosen.items():
        by_trial = results[rows].groupby([*SETTING, "seed"], sort=False)[scores].agg(_mean)
        over_seeds = by_trial.astype(float).groupby(SETTING, sort=False)
        means, deviations = over_seeds.agg(_mean), over_seeds.std()
        for score in scores:
            columns[f"{score}_{stage}"], columns[f"{score}_{stage}_sd"] = means[score], deviations[score]
    ordered = [f"{score}_{stage}{suffix}" for score in scores for stage in STAGES for suffix in ("", "_sd")]
    return summary.join(pd.DataFrame(columns)[ordered]).reset_index()


def _mean(values: pd.Series) -> float:
    """pandas' grouped mean compensates its sum, which can turn an infinite score into NaN."""
    defined = values.dropna().to_numpy(float)
    return float(defined.mean()) if defined.size else np.nan
