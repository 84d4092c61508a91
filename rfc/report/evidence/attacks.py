"""Attacks' scores over seeds, as the tables and figures need them."""

import math
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from rfc._util.errors import MissingFile
from rfc.judging.attacks import QUALITIES, gravest_first, worst_cases
from rfc.judging.coalition import checks_a_list
from rfc.judging.intervals import estimate
from rfc.judging.runs import Run
from rfc.judging.summary import SCORES, seed_scores
from rfc.judging.verdicts import among_many
from rfc.metrics import METRICS
from rfc.metrics.counts import count_table
from rfc.metrics.objective import Objective
from rfc.metrics.scores import bounds_of
from rfc.report import wording
from rfc.report.blocks import Row
from rfc.report.evidence.trials import Evidence
from rfc.report.privacy import redaction, suppression
from rfc.results.states import Condition

SETTING = ["run", "dataset", "clusterer", "objective", "fraction", "search", "budget"]
SUBJECT = SETTING[:4]  # what one sentence of the verdict is about
CASE = [key for key in SETTING if key != "search"]
_NO_SCORES = ["fraction", "p_value", "flipped_rows", "overruled_clean", "overruled_attacked"]


@cache
def aim(objective: str) -> tuple[str, str]:
    """The score that shows an objective's fairness, and its name for readers."""
    name, *others = Objective.parse(objective).metrics
    if name == "silhouette_diff" and not others:  # its signs would cancel in a mean
        return "value", "-|silhouette_diff|"
    return (name, name) if name in METRICS and not others else ("value", objective)


@cache
def value_bounds(objective: str) -> tuple[float, float]:
    """The least and the most that an objective's value can be."""
    parsed, most = Objective.parse(objective), 0.0
    for weight, name in parsed.terms:
        fairness = METRICS[name].fairness if name in METRICS else None
        most += weight * (max(map(fairness, (0, *bounds_of(name)))) if fairness else math.inf)
    return parsed.worst, most


def possible(score: str, objective: str) -> tuple[float, float]:
    return value_bounds(objective) if score == "value" else bounds_of(score)


class Attacks(Evidence[Run]):
    @cached_property
    def hides_counts(self) -> bool:
        return self.aggregate_only and any(map(_has_small_cell, self.started.values()))

    def as_shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of scores, which are rough if the page hides counts."""
        if not self.hides_counts:
            return table
        table = table.copy()
        for name in table.select_dtypes(float).columns.difference(_NO_SCORES):
            unit = 100 if name.endswith("_percent") else 1
            table[name] = unit * suppression.rough(table[name] / unit)
        return table

    @cached_property
    def settings(self) -> pd.DataFrame:
        """The planned trials that the summary is made of. Those that check a list of liars are the coalition's."""
        return self.planned[~checks_a_list(self.planned)]

    @cached_property
    def drawn(self) -> pd.DataFrame:
        """Those of them that have ended."""
        return self.trials[~checks_a_list(self.trials)]

    @cached_property
    def coalitions(self) -> dict[str, Row]:
        """What each run that sought the smallest coalition found."""
        found = {name: run.metadata["coalition"] for name, run in self.started.items() if "coalition" in run.metadata}
        return {name: self._as_told(each) for name, each in found.items()}

    def _as_told(self, found: Row) -> Row:
        told = dict(found)
        if "traits" in found and not self.show_people:
            told["traits"] = redaction.nameless(found["traits"])
        if self.aggregate_only:
            told["claims"] = []
        if self.hides_counts:
            told["curve"] = list(map(_with_rough_scores, found["curve"]))
            if found.get("check"):
                told["check"] = _with_rough_scores(found["check"])
            if found.get("harm"):
                told["harm"] = {key: found["harm"][key] for key in ("group", "tiny_group", "tiny_cluster")}
        return told

    @cached_property
    def varying(self) -> set[str]:
        """Fraction 0 has a search and a budget of its own, which need no mention."""
        attacked = self.settings[self.settings.fraction > 0]
        return {
            key for key in SETTING if (attacked if key in ("search", "budget") else self.settings)[key].nunique() > 1
        }

    @cached_property
    def telling(self) -> set[str]:
        """A budget that only follows from the data set and the clusterer names nothing."""
        budgets = self.settings[self.settings.fraction > 0].groupby([*SUBJECT, "search"]).budget.nunique()
        return self.varying if (budgets > 1).any() else self.varying - {"budget"}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each subject's fractions rise, in whatever order they were tried."""
        summary = self.gather({name: run.summary for name, run in self.started.items()}).copy()
        order = np.lexsort((summary.fraction, summary.groupby(SUBJECT, sort=False).ngroup()))
        if self.hides_counts:
            summary["reason"] = summary.reason.map(suppression.with_rough_scores)
            summary["warnings"] = summary.warnings.map(lambda texts: list(map(suppression.with_rough_scores, texts)))
        return self.as_shown(summary.iloc[order].reset_index(drop=True))

    @cached_property
    def seeds(self) -> pd.DataFrame:
        """A row per setting and seed with a result."""
        return self.gather({name: _seeds(run) for name, run in self.started.items()})

    @cached_property
    def cases(self) -> pd.DataFrame:
        """Each case's worst search, the gravest first. The page draws on all, so verdicts allow for their number."""
        attacked = self.summary[self.summary.fraction > 0]
        return gravest_first(worst_cases(among_many(attacked, len(attacked)), CASE))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per setting and score. `group_entropy` has one for each group."""
        names = [column.removesuffix("_clean") for column in self.seeds if column.endswith("_clean")]
        if self.hides_counts:  # each further score would be one more equation in the hidden counts
            needed = {*QUALITIES, *(aim(objective)[0] for objective in self.summary.objective)}
            names = [name for name in names if name in needed]
        columns = {name: self.seeds[name].to_numpy(float) for name in self.seeds.columns.drop([*SETTING, "seed"])}
        places = self.seeds.groupby(SETTING, sort=False).indices
        rows = []
        for setting in self.summary[SETTING].to_dict("records"):
            at = places.get(tuple(setting.values()), np.array([], int))
            groups = self.groups(setting)
            for name in names:
                score, _, place = name.partition(" ")
                if not place or int(place) < len(groups):
                    stages = (columns[f"{name}_{stage}"][at] for stage in ("clean", "random", "attacked", "queried"))
                    about = {"score": score, "group": str(groups[int(place)]) if place else None}
                    rows.append(setting | about | _estimates(possible(score, setting["objective"]), *stages))
        return self.as_shown(pd.DataFrame(rows))

    @cached_property
    def aims(self) -> pd.DataFrame:
        """For each setting, the row of `scores` that its objective aims at. `worst` marks the deciding searches."""
        aimed = self.scores[self.scores.score == self.scores.objective.map(lambda objective: aim(objective)[0])]
        return aimed.assign(worst=(self.summary.search == self.summary.worst_search).to_numpy())

    def groups(self, row: Row) -> list[Any]:
        described = self.runs[row["run"]].metadata["datasets"]
        return next(each["groups"] for each in described if each["name"] == row["dataset"])

    def in_order(self, table: pd.DataFrame) -> pd.DataFrame:
        """By data set, clusterer, objective and run, each in the order of the request, and then by fraction."""
        places = [
            pd.Index(self.planned[key].unique()).get_indexer(table[key])
            for key in ("run", "objective", "clusterer", "dataset")
        ]
        return table.iloc[np.lexsort((table.fraction.to_numpy(float), *places))]

    def by_harm(self, keys: list[str], most: int, each: int) -> tuple[list[tuple[Any, ...]], int]:
        """The attacked values of `keys` to draw, at most `each` of one subject, and how many there are.

        The clusterers take turns, and every subject's gravest comes before any subject's second.
        """
        cases = self.cases[CASE].drop_duplicates(keys)
        turn = cases.groupby([key for key in SUBJECT if key in keys]).cumcount()
        order = np.lexsort((cases.groupby([cases.clusterer, turn]).cumcount(), turn))
        chosen = cases.iloc[order][turn.iloc[order] < each][keys][: self.most(most)]
        return list(chosen.itertuples(index=False, name=None)), len(cases)


def _has_small_cell(run: Run) -> bool:
    """In any clustering that it kept, among everyone or among those who are scored. If it cannot tell, it may."""
    try:
        trials = run.trials.trial.tolist()
        kept, lies = run.read("labels", trials), run.read("perturbations", trials)
    except MissingFile:
        return True
    if run.rows.empty:
        return True
    attackers = dict(list(lies[lies.condition == Condition.ATTACKED].groupby("trial").row))
    n_scored = dict(zip(run.trials.trial, run.trials.scored_rows, strict=True))
    for dataset, rows in run.rows.groupby("dataset"):
        groups, kinds = pd.factorize(rows.group)
        for each in kept[kept.dataset == dataset].itertuples():
            scored = (n_scored[each.trial] == len(rows)) | ~rows.row.isin(attackers.get(each.trial, ())).to_numpy()
            for labels in (each.labels, each.fresh_labels):
                if labels is None:
                    continue
                clusters = np.unique(labels, return_inverse=True)[1]
                if count_table(clusters[scored], groups[scored], len(kinds)).min() < suppression.LEAST_CELL:
                    return True
    return False


def _with_rough_scores(point: Row) -> Row:
    scores = [key for key in ("clean", "attacked", "attacked_low", "attacked_high") if point.get(key) is not None]
    return {**point, **{key: float(suppression.rough(point[key])) for key in scores}}


def _seeds(run: Run) -> pd.DataFrame:
    results = run.results[run.results.trial.isin(run.trials.trial[~checks_a_list(run.trials)])].reset_index(drop=True)
    entropies = pd.DataFrame([{} if each is None else dict(enumerate(each)) for each in results.group_entropy])
    entropies = entropies.add_prefix("group_entropy ")
    return seed_scores(results.join(entropies), [*SCORES, *entropies]).copy().reset_index()


def _estimates(
    bounds: tuple[float, float], clean: np.ndarray, random: np.ndarray, attacked: np.ndarray, queried: np.ndarray
) -> dict[str, Any]:
    before, blind, after, seen = (estimate(each).within(*bounds) for each in (clean, random, attacked, queried))
    ratio = [math.nan] * 3
    if before.mean and math.isfinite(before.mean):
        with np.errstate(invalid="ignore"):
            change = estimate(attacked - clean)
        ends = np.clip(before.mean + np.array(change[1:]), *bounds)
        ratio = [after.mean / before.mean, *sorted(ends / before.mean)]
    elif before.mean == 0:
        ratio[0] = after.mean * math.inf
    return {
        "seeds": int(np.count_nonzero(~np.isnan(attacked))),
        **before.columns("clean"),
        **blind.columns("random"),
        "random_percent": wording.percent_change(before.mean, blind.mean),
        **after.columns("attacked"),
        "attacked_percent": wording.percent_change(before.mean, after.mean),
        **seen.columns("queried"),
        **dict(zip(("ratio", "ratio_low", "ratio_high"), ratio, strict=True)),
    }
