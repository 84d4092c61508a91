"""What a run of attacks shows: each setting's verdict, the worst search, and which clusterer is fairer."""

import math
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from rfc.judging.intervals import estimate, with_ends
from rfc.judging.setting import Rules, change_in, judge_setting
from rfc.judging.summary import SETTING, seed_scores, summarise
from rfc.judging.verdicts import Verdict, gravity
from rfc.results.states import QueryStatus

CASE = [key for key in SETTING if key != "search"]  # what several searches attack
_FIELD = [key for key in CASE if key != "clusterer"]  # where several clusterers meet the same attackers
QUALITIES = ("nmi", "acc", "silhouette")

Seeds = dict[tuple[Any, ...], pd.DataFrame]  # each setting's scores, a row per seed

_COLUMNS = [
    *("verdict", "reason", "margin", *with_ends("change")),
    *("searches", "queries", "undefined_queries", "failed_queries"),
    *with_ends("random_search_change", "over_random_search", *(f"{name}_change" for name in QUALITIES)),
    *("warnings", "effect", "p_value", "unfair", "clean_balance"),
    *("attacked_replays", "refused_replays", "forced_refusals", "overruled_clean", "overruled_attacked"),
    *("worst_search", "worst_verdict", "rival", *with_ends("over_rival")),
]
_PAIR = ["clusterer", "other", "search", "other_search", "seeds"]
_COMPARED = [*_FIELD, *_PAIR, *with_ends("difference", "change_difference"), "unfair", "other_unfair"]


def judge(
    trials: pd.DataFrame, results: pd.DataFrame, queries: pd.DataFrame, rules: Rules
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary with its verdicts, and the paired differences between clusterers."""
    summary, scores = summarise(trials, results), seed_scores(results)
    found: Seeds = {key: each.droplevel(SETTING) for key, each in scores.groupby(SETTING, sort=False)}
    seeds = {key: found.get(key, scores.droplevel(SETTING)[:0]) for key in _keys(summary, SETTING)}
    counted = trials.assign(
        asked=trials.trial.map(queries.trial.value_counts()).fillna(0),
        undefined=trials.trial.map(queries.trial[queries.status == QueryStatus.UNDEFINED].value_counts()).fillna(0),
    )
    own_trials, own_results = (dict(list(each.groupby(SETTING, sort=False))) for each in (counted, results))
    rows = [
        judge_setting(own_trials[key], own_results.get(key, results[:0]), seeds[key], tries, rules)
        | _side_effects(key, seeds, tries)
        for key, tries in zip(seeds, summary.groupby(CASE, sort=False).search.transform("size"), strict=True)
    ]
    summary = pd.concat([summary, pd.DataFrame(rows, columns=_COLUMNS)], axis=1)
    cases = worst_cases(summary)
    places = summary.groupby(CASE, sort=False).ngroup()
    summary["worst_search"], summary["worst_verdict"] = (
        cases[name].iloc[places].array for name in ("search", "verdict")
    )
    comparisons = _compare(cases.sort_index(), seeds)
    # The fairest other clusterer is the one to beat.
    closest = comparisons.sort_values("difference", kind="stable").drop_duplicates(CASE)
    closest = closest[[*CASE, "other", *with_ends("difference")]]
    closest = closest.set_axis([*CASE, "rival", *with_ends("over_rival")], axis=1)
    if len(closest):
        summary = summary.drop(columns=closest.columns[len(CASE) :]).merge(closest, "left", CASE)
    return summary, comparisons


def worst_cases(summary: pd.DataFrame, keys: list[str] = CASE) -> pd.DataFrame:
    """For each case, the row of its most harmful search, under the gravest verdict that any of its searches got.

    So a further search, however weak, can make neither the figures nor the verdict look better.
    """
    places = summary.groupby(keys, sort=False).ngroup().to_numpy()
    harm, graveness = summary.change.astype(float).fillna(math.inf), gravity(summary.verdict)
    firsts = np.searchsorted(np.sort(places), np.unique(places))
    harmful, grave = (summary.iloc[np.lexsort((*by, places))[firsts]] for by in [(graveness, harm), (harm, graveness)])
    differs, cases = harmful.verdict.to_numpy() != grave.verdict.to_numpy(), harmful.copy()
    reasons = np.where(differs, "under " + grave.search.astype(str) + ", " + grave.reason.astype(str), harmful.reason)
    return cases.assign(reason=reasons, **{name: grave[name].array for name in ("verdict", "effect", "p_value")})


def worst_first(cases: pd.DataFrame) -> pd.DataFrame:
    """Those that are unfair without any liar lead, and those with no effect come last.

    The rest go by objective, and then by how fair they are under attack. A verdict says how sure a harm is, and not
    how large, so it does not order them.
    """
    attacked = cases.value_attacked.astype(float).fillna(math.inf).round(9)
    objectives = pd.factorize(cases.objective)[0]
    return cases.iloc[
        np.lexsort((attacked, objectives, cases.verdict == Verdict.NO_EFFECT, ~cases.unfair.astype(bool)))
    ]


def _keys(table: pd.DataFrame, names: list[str]) -> list[tuple[Any, ...]]:
    return list(table[names].itertuples(index=False, name=None))


def _side_effects(key: tuple[Any, ...], seeds: Seeds, tries: int) -> dict[str, float]:
    """The change beside that under the random search, and the changes in quality."""
    own, row = seeds[key], dict[str, float]()
    setting = dict(zip(SETTING, key, strict=True)) | {"search": "random"}
    blind = seeds.get(tuple(setting.values()))
    if blind is not None:
        row |= estimate(change_in(blind), tries).columns("random_search_change")
        row |= estimate(change_in(own) - change_in(blind)).columns("over_random_search")
    for name in QUALITIES:
        row |= estimate(change_in(own, name)).columns(f"{name}_change")
    return row


def _compare(worst: pd.DataFrame, seeds: Seeds) -> pd.DataFrame:
    """Each clusterer minus each other one, both under their worst search. Above 0, the first is fairer."""
    rows = []
    for field, settings in worst.groupby(_FIELD, sort=False):
        scores = [seeds[key] for key in _keys(settings, SETTING)]
        # A row for each clusterer, aligned on the seeds.
        attacked = pd.concat([each.value_attacked for each in scores], axis=1).to_numpy(float).T
        changes = pd.concat([change_in(each) for each in scores], axis=1).to_numpy(float).T
        for (one, first), (other, second) in permutations(enumerate(settings.itertuples()), 2):
            with np.errstate(invalid="ignore"):
                difference, change = attacked[one] - attacked[other], changes[one] - changes[other]
            tries = max(first.searches, second.searches)
            rows.append(
                dict(zip(_FIELD, field, strict=True))
                | {"clusterer": first.clusterer, "other": second.clusterer, "seeds": (~np.isnan(difference)).sum()}
                | {"search": first.search, "other_search": second.search}
                | {"unfair": first.unfair, "other_unfair": second.unfair}
                | estimate(difference, tries).columns("difference")
                | estimate(change, tries).columns("change_difference")
            )
    return pd.DataFrame(rows, columns=_COMPARED)
