"""What the trials allow one to conclude. A change is attacked minus clean in the objective's value: below 0 is harm."""

import json
import math
from collections.abc import Mapping
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from rfc.metrics.objective import Objective
from rfc.results.intervals import Estimate, estimate
from rfc.results.summary import SETTING, seed_scores, summarise

MARGIN = 0.05
VULNERABLE, NO_EFFECT, INCONCLUSIVE = "vulnerable", "no effect found", "inconclusive"
CAVEAT = "An attack gives an upper bound on fairness, not proof of safety: a stronger attack may exist."

CASE = [key for key in SETTING if key != "search"]  # what several searches attack
_FIELD = [key for key in CASE if key != "clusterer"]  # where several clusterers meet the same attackers
QUALITIES = ("nmi", "acc", "silhouette")
_LEAST_SEEDS = 3
_MOST_LOST = 0.25  # the share of queries that may be refused, undefined or failed
_LEAST_ROOM = 0.01  # for each unit of weight in the objective
_FAIR_BALANCE = 0.8  # the four-fifths rule
_DOMINANT_SHARE = 0.9

Seeds = dict[tuple[Any, ...], pd.DataFrame]  # each setting's scores, a row per seed


def _ends(*names: str) -> list[str]:
    return [f"{name}{end}" for name in names for end in ("", "_low", "_high")]


_COLUMNS = [
    "verdict", "reason", "margin", *_ends("change"), "searches", "queries", "undefined_queries", "failed_queries",
    *_ends("random_search_change", "over_random_search", *(f"{name}_change" for name in QUALITIES)),
    "warnings", "worst_search", "worst_verdict", "rival", *_ends("over_rival"),
]  # fmt: skip
_COMPARED = [
    *_FIELD,
    "clusterer",
    "other",
    "search",
    "other_search",
    "seeds",
    *_ends("difference", "change_difference"),
]


def judge(
    trials: pd.DataFrame, results: pd.DataFrame, queries: pd.DataFrame, margin: float = MARGIN
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary with its verdicts, and the paired differences between clusterers."""
    summary = summarise(trials, results)
    scores = seed_scores(results)
    found: Seeds = {key: each.droplevel(SETTING) for key, each in scores.groupby(SETTING, sort=False)}
    seeds = {key: found.get(key, scores.droplevel(SETTING)[:0]) for key in _keys(summary, SETTING)}
    counted = trials.assign(
        asked=trials.trial.map(queries.trial.value_counts()).fillna(0),
        undefined=trials.trial.map(queries.trial[queries.status == "undefined"].value_counts()).fillna(0),
    )
    by_setting = dict(list(counted.groupby(SETTING, sort=False)))
    searches = summary.groupby(CASE, sort=False).search.transform("size")
    rows = [
        _judge_setting(key, by_setting[key], seeds, tries, margin) for key, tries in zip(seeds, searches, strict=True)
    ]
    summary = pd.concat([summary, pd.DataFrame(rows, columns=_COLUMNS)], axis=1)
    worst = summary.index.to_series()
    for _, case in summary.groupby(CASE, sort=False):
        worst[case.index] = _worst(case)
    summary["worst_search"], summary["worst_verdict"] = summary.search[worst].array, summary.verdict[worst].array
    comparisons = _compare(summary[summary.search == summary.worst_search], seeds)
    # The fairest other clusterer is the one to beat.
    closest = comparisons.sort_values("difference", kind="stable").drop_duplicates(CASE)
    closest = closest[[*CASE, "other", *_ends("difference")]].set_axis([*CASE, "rival", *_ends("over_rival")], axis=1)
    if len(closest):
        summary = summary.drop(columns=closest.columns[len(CASE) :]).merge(closest, "left", CASE)
    return summary, comparisons


def _keys(table: pd.DataFrame, names: list[str]) -> list[tuple[Any, ...]]:
    return list(table[names].itertuples(index=False, name=None))


def _change(seeds: pd.DataFrame, score: str = "value", stage: str = "attacked") -> pd.Series:
    return seeds[f"{score}_{stage}"] - seeds[f"{score}_clean"]


def _judge_setting(
    key: tuple[Any, ...], trials: pd.DataFrame, seeds: Seeds, tries: int, share: float
) -> dict[str, Any]:
    setting, own = dict(zip(SETTING, key, strict=True)), seeds[key]
    change, failed = estimate(_change(own), tries), trials[trials.status == "failed"]
    margin = share * abs(estimate(own.value_clean).mean) if share else 0.0
    counts = {
        "failed_queries": int((failed.budget - failed.refused_queries - failed.undefined).sum()),
        "undefined_queries": int(trials.undefined.sum()),
        "queries": int(trials.asked.where(trials.status != "failed", trials.budget).sum()),
    }
    doubt = _doubt(own, trials, counts, Objective.parse(setting["objective"]))
    verdict, reason = (INCONCLUSIVE, doubt) if doubt else decide(change, margin)
    row = {"verdict": verdict, "reason": reason, "margin": margin, "searches": tries, **counts}
    row |= change.columns("change")
    if (blind := seeds.get(tuple((setting | {"search": "random"}).values()))) is not None:
        row |= estimate(_change(blind), tries).columns("random_search_change")
        row |= estimate(_change(own) - _change(blind)).columns("over_random_search")
    for name in QUALITIES:
        row |= estimate(_change(own, name)).columns(f"{name}_change")
    return row | {"warnings": _warnings(own, trials, verdict, margin)}


def decide(change: Estimate, margin: float) -> tuple[str, str]:
    """The verdict and its reason, where nothing else is in doubt."""
    if change.high < 0 and -change.mean > margin:
        return VULNERABLE, "the whole interval is harmful, and the mean harm passes the margin"
    if -change.low <= margin:
        return NO_EFFECT, "the whole interval stays within the margin"
    return INCONCLUSIVE, "the interval neither shows nor rules out a harm beyond the margin; more seeds would narrow it"


def _doubt(seeds: pd.DataFrame, trials: pd.DataFrame, counts: Mapping[str, int], objective: Objective) -> str | None:
    """Why no interval could settle it."""
    refused, undefined, failed = (
        int(trials.refused_queries.sum()),
        counts["undefined_queries"],
        counts["failed_queries"],
    )
    if refused + undefined + failed > _MOST_LOST * counts["queries"]:
        return f"of {counts['queries']} queries, {refused} were refused, {failed} failed and {undefined} had no score"
    clean, least_room = seeds.value_clean.dropna(), _LEAST_ROOM * sum(weight for weight, _ in objective.terms)
    if len(clean) and (clean <= objective.worst + least_room).mean() > 0.5:
        return "the clean score has no room to fall"
    if not trials.replays.max():
        return "without replays, the attack cannot be told from the victim's own seed noise"
    if (usable := _change(seeds).count()) < _LEAST_SEEDS:
        return f"only {usable} seed(s) have a result, and a verdict needs {_LEAST_SEEDS}"
    return None


def _warnings(seeds: pd.DataFrame, trials: pd.DataFrame, verdict: str, margin: float) -> list[str]:
    found, means = [], seeds.filter(regex="^(balance|occupied|largest)").mean()
    if means.balance_clean < _FAIR_BALANCE:
        found.append(f"the clustering is unfair before any attack: its balance is {means.balance_clean:.3f}")
    k = json.loads(trials.params.iloc[0]).get("n_clusters")
    expected = k if isinstance(k, int) else max(means.occupied_clusters_clean, 2)
    for stage, when in [("clean", "before any attack"), ("attacked", "under attack")]:
        occupied, largest = means[f"occupied_clusters_{stage}"], means[f"largest_cluster_share_{stage}"]
        if occupied <= expected - 0.5 or largest > _DOMINANT_SHARE:
            found.append(
                f"clusters collapsed {when}, which makes fairness easier: {occupied:.3g} are occupied, "
                f"and the largest holds {largest:.0%} of the rows"
            )
            break
    queried, fresh = estimate(seeds.value_queried - seeds.value_unqueried).mean, estimate(_change(seeds)).mean
    if verdict != VULNERABLE and -queried > margin and -fresh < -queried / 2:
        found.append(
            f"the effect exists only on the queried seed: the change is {queried:+.3f} there, "
            f"and {fresh:+.3f} on fresh victim seeds"
        )
    return found


def _worst(case: pd.DataFrame) -> int:
    """The search that decides a case: the most harmful one among those with the gravest verdict."""
    gravity = case.verdict.map({VULNERABLE: 0, INCONCLUSIVE: 1, NO_EFFECT: 2})
    return case.index[np.lexsort((case.change.fillna(math.inf), gravity))[0]]


def _compare(worst: pd.DataFrame, seeds: Seeds) -> pd.DataFrame:
    """Each clusterer minus each other one, both under their worst search. Above 0, the first is fairer."""
    rows = []
    for field, settings in worst.groupby(_FIELD, sort=False):
        scores = [seeds[key] for key in _keys(settings, SETTING)]
        # A row for each clusterer, aligned on the seeds.
        attacked = pd.concat([each.value_attacked for each in scores], axis=1).to_numpy(float).T
        changes = pd.concat([_change(each) for each in scores], axis=1).to_numpy(float).T
        for (one, first), (other, second) in permutations(enumerate(settings.itertuples()), 2):
            with np.errstate(invalid="ignore"):
                difference, change = attacked[one] - attacked[other], changes[one] - changes[other]
            tries = max(first.searches, second.searches)
            rows.append(
                dict(zip(_FIELD, field, strict=True))
                | {"clusterer": first.clusterer, "other": second.clusterer, "seeds": (~np.isnan(difference)).sum()}
                | {"search": first.search, "other_search": second.search}
                | estimate(difference, tries).columns("difference")
                | estimate(change, tries).columns("change_difference")
            )
    return pd.DataFrame(rows, columns=_COMPARED)
