"""The leaderboard's scores and ranks, from a row for each method, setting, data set and seed."""

from collections.abc import Collection
from enum import StrEnum

import numpy as np
import pandas as pd

from rfc.judging.intervals import estimate

OVERALL = "all"
ABOUT = ["form", "job", "versions", "method", "setting", "parameters", "dataset", "data", "k", "most_liars"]
_AT_WORST = ["needs_group", "decided", "epsilon"]
MEASURES = ["coalition", "quality", "clean", "groups", "features", "injection", *_AT_WORST, "time"]
COLUMNS = [*ABOUT, "seed", *MEASURES, "broken_by", "obstacle", "failed", "error"]


class Obstacle(StrEnum):
    """Why a fit is of no use, or a setting gets no score."""

    UNFAIR = "unfair"
    COLLAPSED = "collapsed"
    EXTRA_CLUSTERS = "extra clusters"
    NO_STRUCTURE = "no structure"
    REFUSED = "refused"
    FAILED = "failed"
    NOT_REPEATABLE = "not repeatable"
    UNRESPONSIVE = "unresponsive"
    FRAGILE = "falls to one liar"


def _strengths(rows: pd.DataFrame) -> pd.Series:
    """The liars that each survived, on a logarithmic scale from 0 for none to 1 for as many as were tried."""
    survived = (rows.coalition - 1).fillna(rows.most_liars).clip(lower=0)
    return (np.log1p(survived) / np.log1p(rows.most_liars)).where(rows.obstacle.isna(), 0.0)


def _area(settings: pd.DataFrame) -> float:
    """Under the curve that gives, for each quality, the greatest strength of a setting that is at least as good."""
    qualities, strengths = settings.quality.fillna(0).clip(0, 1).to_numpy(), _strengths(settings).to_numpy()
    order = np.argsort(-qualities)
    return float(-np.diff(qualities[order], append=0) @ np.maximum.accumulate(strengths[order]))


def best_setting(rows: pd.DataFrame) -> str:
    """Of one method on one data set: that which would score most by itself, or else the first that gave clusters."""
    alone = (_strengths(rows) * rows.quality.fillna(0)).groupby(rows.setting, sort=False).mean()
    barred = rows.groupby("setting", sort=False).obstacle.first()
    silent = barred.isin([Obstacle.REFUSED, Obstacle.FAILED])
    return str(max(alone.index, key=lambda name: (alone[name], pd.isna(barred[name]), not silent[name])))


def curves(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each method, setting and data set. Each measure is the middle seed's, with the lowest and highest.

    A `coalition` is infinite where no list broke that seed.
    """
    counted = results.assign(
        coalition=results.coalition.where(results.obstacle.notna() | results.coalition.notna(), np.inf)
    )
    seeds = counted.groupby(["method", "setting", "dataset"], sort=False)
    figures = [
        seeds[MEASURES].agg(lambda values, at=at: np.quantile(values, at, method="lower")).add_suffix(end)
        for end, at in {"": 0.5, "_low": 0, "_high": 1}.items()
    ]
    about = seeds[["obstacle", "most_liars", "parameters", "versions", "job"]].first()
    return pd.concat([*figures, about], axis=1).reset_index()


def standings(results: pd.DataFrame, fixed: Collection[str], ranked: bool) -> pd.DataFrame:
    """A row for each method and data set, with the measures of its best setting there. The best methods come first.

    The data set "all" has the means over the `fixed` ones: of the score, and of the other measures where it scores.
    """
    scores = results.groupby(["method", "dataset", "seed"], sort=False)[COLUMNS].apply(_area)
    points, rows = curves(results).set_index(["method", "setting", "dataset"]), []
    for method, own in results.groupby("method", sort=False):
        parts = []
        for dataset, seeds in own.groupby("dataset", sort=False):
            setting = best_setting(seeds)
            part = {"method": method, "dataset": dataset, "setting": setting, **points.loc[method, setting, dataset]}
            if pd.isna(part["obstacle"]) and not scores[method][dataset].any():
                part["obstacle"] = Obstacle.FRAGILE
            parts.append(part | _score(scores[method][dataset]))
        counted = pd.DataFrame([each for each in parts if each["dataset"] in fixed])
        rows += [*parts, _overall(counted) | _score(scores[method][counted.dataset].groupby("seed").mean())]
    table = pd.DataFrame(rows)
    if not ranked:
        return table.assign(score=np.nan, score_low=np.nan, score_high=np.nan, rank=np.nan)
    cases = scores.unstack(["dataset", "seed"])[list(fixed)]
    order = -table.method.map(cases.mean(axis=1))
    return (
        table.assign(rank=table.method.map(ranks(cases))).iloc[np.argsort(order, kind="stable")].reset_index(drop=True)
    )


def _score(by_seed: pd.Series) -> dict[str, float]:
    return estimate(by_seed).within(0, 1).columns("score")


def _overall(parts: pd.DataFrame) -> dict[str, object]:
    """It has the worst data set's coalition and leakage."""
    scoring = parts[parts.obstacle.isna()]
    shown = scoring if len(scoring) else parts
    return {
        **parts.iloc[0][["method", "versions", "job"]],
        **shown[MEASURES].mean(),
        **shown[_AT_WORST].max(),
        "coalition": shown.coalition.min(),
        "dataset": OVERALL,
        "scored_on": len(scoring),
        "obstacle": None if len(scoring) else ", ".join(parts.obstacle.unique()),
    }


def ranks(cases: pd.DataFrame) -> pd.Series:
    """From each method's score on each data set and seed. One that never scores has none.

    A rank ends only where every method above is ahead of every method below, by the 95% interval of their differences.
    """
    means = cases.mean(axis=1).sort_values(ascending=False, kind="stable")
    methods, found, rank = list(means.index[means > 0]), {}, 1
    for at, method in enumerate(methods):
        leads = (cases.loc[above] - cases.loc[below] for above in methods[:at] for below in methods[at:])
        if all(estimate(lead).low > 0 for lead in leads):
            rank = at + 1
        found[method] = rank
    return pd.Series(found, dtype=float)
