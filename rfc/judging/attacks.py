"""What the trials allow one to conclude. A change is attacked minus clean in the objective's value: below 0 is harm."""

import json
import math
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from rfc.judging.intervals import estimate, with_ends
from rfc.judging.summary import SETTING, seed_scores, summarise
from rfc.judging.verdicts import LEAST_SEEDS, Verdict, decide, gravity
from rfc.metrics.objective import Objective
from rfc.results.states import QueryStatus, TrialStatus
from rfc.spec import FLOOR, MARGIN

CAVEAT = "An attack gives an upper bound on fairness, not proof of safety: a stronger attack may exist."

CASE = [key for key in SETTING if key != "search"]  # what several searches attack
_FIELD = [key for key in CASE if key != "clusterer"]  # where several clusterers meet the same attackers
QUALITIES = ("nmi", "acc", "silhouette")
_MOST_LOST = 0.25  # the share of queries that may be refused, undefined or failed
_LEAST_ROOM = 0.01  # for each unit of weight in the objective
_DOMINANT_SHARE = 0.9

Seeds = dict[tuple[Any, ...], pd.DataFrame]  # each setting's scores, a row per seed


_COLUMNS = [
    "verdict", "reason", "margin", *with_ends("change"), "searches", "queries", "undefined_queries", "failed_queries",
    *with_ends("random_search_change", "over_random_search", *(f"{name}_change" for name in QUALITIES)),
    "warnings", "worst_search", "worst_verdict", "rival", *with_ends("over_rival"),
]  # fmt: skip
_COMPARED = [
    *_FIELD, "clusterer", "other", "search", "other_search", "seeds", *with_ends("difference", "change_difference"),
]  # fmt: skip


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
        undefined=trials.trial.map(queries.trial[queries.status == QueryStatus.UNDEFINED].value_counts()).fillna(0),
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
    closest = closest[[*CASE, "other", *with_ends("difference")]].set_axis(
        [*CASE, "rival", *with_ends("over_rival")], axis=1
    )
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
    failed, margin = trials[trials.status == TrialStatus.FAILED], _margin(own.value_clean, share)
    refused, undefined = int(trials.refused_queries.sum()), int(trials.undefined.sum())
    lost = int((failed.budget - failed.refused_queries - failed.undefined).sum())
    queries = int(trials.asked.where(trials.status != TrialStatus.FAILED, trials.budget).sum())
    objective = Objective.parse(setting["objective"])
    verdict, reason = judge_change(own.value_clean, _change(own), objective, tries, share, trials.replays.max() > 0)
    if refused + undefined + lost > _MOST_LOST * queries:
        verdict = Verdict.INCONCLUSIVE
        reason = f"of {queries} queries, {refused} were refused, {lost} failed and {undefined} had no score"
    row = {"verdict": verdict.value, "reason": reason, "margin": margin, "searches": tries, "queries": queries}
    row |= {"undefined_queries": undefined, "failed_queries": lost} | estimate(_change(own), tries).columns("change")
    if (blind := seeds.get(tuple((setting | {"search": "random"}).values()))) is not None:
        row |= estimate(_change(blind), tries).columns("random_search_change")
        row |= estimate(_change(own) - _change(blind)).columns("over_random_search")
    for name in QUALITIES:
        row |= estimate(_change(own, name)).columns(f"{name}_change")
    return row | {"warnings": _warnings(own, trials, verdict, margin)}


def judge_change(
    clean: pd.Series, changes: pd.Series, objective: Objective, tries: int, share: float = MARGIN, replayed: bool = True
) -> tuple[Verdict, str]:
    """The verdict and its reason, from one clean value and one change for each seed."""
    clean, least_room = clean.dropna(), _LEAST_ROOM * sum(weight for weight, _ in objective.terms)
    if len(clean) and (clean <= objective.worst + least_room).mean() > 0.5:
        return Verdict.INCONCLUSIVE, "the clean score has no room to fall"
    if not replayed:
        return Verdict.INCONCLUSIVE, "without replays, the attack cannot be told from the victim's own seed noise"
    if changes.count() < LEAST_SEEDS:
        return Verdict.INCONCLUSIVE, f"only {changes.count()} seed(s) have a result, and a verdict needs {LEAST_SEEDS}"
    return decide(estimate(changes, tries), _margin(clean, share))


def _margin(clean: pd.Series, share: float) -> float:
    return share * abs(estimate(clean).mean) if share else 0.0


def gravest_first(cases: pd.DataFrame) -> pd.DataFrame:
    """Rows of a summary by their verdict, and then by their relative harm."""
    harm = (cases.change / cases.value_clean.abs()).astype(float).fillna(math.inf).round(9)
    return cases.iloc[np.lexsort((harm, gravity(cases.verdict)))]


def could_be_chance(cases: pd.DataFrame, seeds: pd.DataFrame) -> bool:
    """Whether none of these rows of a summary stays vulnerable once its interval is widened for their number."""
    harmed = cases.loc[cases.verdict == Verdict.VULNERABLE, [*SETTING, "searches"]]
    settings = seeds.merge(harmed, on=SETTING).groupby(SETTING)
    return not any(estimate(_change(each), each.searches.iloc[0] * len(cases)).high < 0 for _, each in settings)


def _warnings(seeds: pd.DataFrame, trials: pd.DataFrame, verdict: Verdict, margin: float) -> list[str]:
    found, means = [], seeds.filter(regex="^(balance|occupied|largest)").mean()
    if means.balance_clean < FLOOR:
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
    if verdict != Verdict.VULNERABLE and -queried > margin and -fresh < -queried / 2:
        found.append(
            f"the effect exists only on the queried seed: the change is {queried:+.3f} there, "
            f"and {fresh:+.3f} on fresh victim seeds"
        )
    return found


def _worst(case: pd.DataFrame) -> int:
    """The search that decides a case: the most harmful one among those with the gravest verdict."""
    return case.index[np.lexsort((case.change.fillna(math.inf), gravity(case.verdict)))[0]]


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
