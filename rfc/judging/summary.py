"""Scores over seeds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rfc.metrics import METRICS
from rfc.results.schemas import ATTACK
from rfc.results.states import Condition, TrialStatus

SETTING = ATTACK.setting
STAGES = ("clean", "random", "attacked", "queried")
SCORES = ["value", *(name for name, metric in METRICS.items() if metric.kind is not list)]


def summarise(trials: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """One row per setting, with the columns `SCORE_STAGE` (mean over seeds) and `SCORE_STAGE_sd`."""
    counted = trials.assign(done=trials.status == TrialStatus.DONE, failed=trials.status == TrialStatus.FAILED)
    summary = counted.groupby(SETTING, sort=False).agg(
        seeds=("done", "sum"),
        failed_trials=("failed", "sum"),
        replays=("replays", "max"),
        refused_queries=("refused_queries", "sum"),
        attackers=("attackers", "max"),
        flipped_rows=("flipped_rows", "mean"),
    )
    scores = seed_scores(results)
    with np.errstate(invalid="ignore"):
        deviations = scores.groupby(SETTING, sort=False).std().add_suffix("_sd")
    means = _means(scores, SETTING, list(scores))
    ordered = [f"{score}_{stage}{suffix}" for score in SCORES for stage in STAGES for suffix in ("", "_sd")]
    return summary.join(pd.concat([means, deviations], axis=1)[ordered]).copy().reset_index()


def seed_scores(results: pd.DataFrame, scores: Sequence[str] = SCORES) -> pd.DataFrame:
    """One row per setting and seed, with the columns `SCORE_STAGE`.

    A trial counts as its mean over the fresh victim seeds, because the best of many queries also harvests the
    queried seed's own noise. Only without replays does it count as replay 0. The stage `queried` is the attack
    on replay 0, which is what the papers report, and `unqueried` is the clean score there.
    """
    fresh = results.replay >= results.groupby("trial").replay.transform("max").clip(upper=1)
    chosen = {stage: fresh & (results.condition == stage) for stage in STAGES}
    chosen["queried"] = (results.replay == 0) & (results.condition == Condition.ATTACKED)
    chosen["unqueried"] = (results.replay == 0) & (results.condition == Condition.CLEAN)
    parts = [
        _means(results[rows], [*SETTING, "seed"], scores).add_suffix(f"_{stage}") for stage, rows in chosen.items()
    ]
    return pd.concat(parts, axis=1)


def _means(table: pd.DataFrame, keys: list[str], scores: Sequence[str]) -> pd.DataFrame:
    """pandas' grouped mean compensates its sum, which can turn an infinite score into NaN."""
    groups, values = table.groupby(keys, sort=False), table[list(scores)].to_numpy(float, na_value=np.nan)
    places, defined = groups.ngroup().to_numpy(), ~np.isnan(values)
    sums, counts = np.zeros((2, groups.ngroups, len(scores)))
    with np.errstate(invalid="ignore"):
        np.add.at(sums, places, np.where(defined, values, 0))
        np.add.at(counts, places, defined)
        return pd.DataFrame(sums / counts, groups.size().index, list(scores))
