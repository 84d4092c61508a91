"""Scores over seeds."""

import numpy as np
import pandas as pd

from rfc.metrics import METRICS

SETTING = ["dataset", "clusterer", "search", "objective", "fraction", "budget"]
STAGES = ("clean", "random", "attacked", "queried")
SCORES = ["value", *(name for name, metric in METRICS.items() if metric.kind is not list)]


def summarise(trials: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """One row per setting, with the columns `SCORE_STAGE` (mean over seeds) and `SCORE_STAGE_sd`."""
    counted = trials.assign(done=trials.status == "done", failed=trials.status == "failed")
    summary = counted.groupby(SETTING, sort=False).agg(
        seeds=("done", "sum"),
        failed_trials=("failed", "sum"),
        replays=("replays", "max"),
        refused_queries=("refused_queries", "sum"),
        attackers=("attackers", "max"),
        flipped_rows=("flipped_rows", "mean"),
    )
    over_seeds = seed_scores(results).groupby(SETTING, sort=False)
    with np.errstate(invalid="ignore"):
        means, deviations = over_seeds.agg(_mean), over_seeds.std().add_suffix("_sd")
    ordered = [f"{score}_{stage}{suffix}" for score in SCORES for stage in STAGES for suffix in ("", "_sd")]
    return summary.join(pd.concat([means, deviations], axis=1)[ordered]).copy().reset_index()


def seed_scores(results: pd.DataFrame) -> pd.DataFrame:
    """One row per setting and seed, with the columns `SCORE_STAGE`.

    A trial counts as its mean over the fresh victim seeds, because the best of many queries also harvests the
    queried seed's own noise. Only without replays does it count as replay 0. The stage `queried` is the attack
    on replay 0, which is what the papers report, and `unqueried` is the clean score there.
    """
    fresh = results.replay >= results.groupby("trial").replay.transform("max").clip(upper=1)
    chosen = {stage: fresh & (results.condition == stage) for stage in STAGES}
    chosen["queried"] = (results.replay == 0) & (results.condition == "attacked")
    chosen["unqueried"] = (results.replay == 0) & (results.condition == "clean")
    parts = [
        results[rows].groupby([*SETTING, "seed"], sort=False)[SCORES].agg(_mean).astype(float).add_suffix(f"_{stage}")
        for stage, rows in chosen.items()
    ]
    return pd.concat(parts, axis=1)


def _mean(values: pd.Series) -> float:
    """pandas' grouped mean compensates its sum, which can turn an infinite score into NaN."""
    defined = values.dropna().to_numpy(float)
    return float(defined.mean()) if defined.size else np.nan
