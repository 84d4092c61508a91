"""Attacks' scores over seeds, as the tables and figures need them."""

import math
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from rfc._util.errors import MissingFile
from rfc.judging.attacks import QUALITIES, worst_cases, worst_first
from rfc.judging.coalition import checks_a_list, sign_of
from rfc.judging.intervals import Estimate, estimate
from rfc.judging.runs import Run
from rfc.judging.summary import SCORES, STAGES, seed_scores
from rfc.judging.verdicts import Verdict, among_many, gravity
from rfc.metrics import METRICS
from rfc.metrics.counts import count_table
from rfc.metrics.objective import Objective
from rfc.metrics.scores import bounds_of
from rfc.poisoning.trial import SUPPLIED
from rfc.report import wording
from rfc.report.blocks import Row
from rfc.report.evidence.trials import Evidence, split
from rfc.report.privacy import redaction, suppression
from rfc.results.coalition import CoalitionRecord, CurvePoint, ListCheck
from rfc.results.states import CoalitionStatus, Condition
from rfc.spec import FLOOR

SETTING = ["run", "dataset", "clusterer", "objective", "fraction", "search", "budget"]
SUBJECT = SETTING[:4]  # what one sentence of the verdict is about
CASE = [key for key in SETTING if key != "search"]
_CHANGE = ["change", "change_low", "change_high"]
_NO_SCORES = ["fraction", "p_value", "flipped_rows", "overruled_clean", "overruled_attacked"]
_AS_VERDICT = {
    CoalitionStatus.ALREADY_BROKEN: Verdict.UNFAIR,
    CoalitionStatus.BROKEN: Verdict.VULNERABLE,
    CoalitionStatus.INCONCLUSIVE: Verdict.INCONCLUSIVE,
    CoalitionStatus.FAILED: Verdict.INCONCLUSIVE,
    CoalitionStatus.NOT_BROKEN: Verdict.NO_EFFECT,
}
Scored = TypeVar("Scored", CurvePoint, ListCheck)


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


def searched(trials: pd.DataFrame) -> pd.DataFrame:
    """Those in which a search looks for lies."""
    return trials[(trials.fraction > 0) & (trials.search != SUPPLIED)]


def verdict_word(verdict: str, unfair: bool) -> str:
    """Being unfair without any liar leads."""
    if not unfair:
        return verdict
    return f"{Verdict.UNFAIR}, and {verdict}" if verdict == Verdict.VULNERABLE else Verdict.UNFAIR.value


class Attacked(NamedTuple):
    """One clusterer and objective on one data set of one run. `cases` has its shares of liars, the worst first.

    A coalition search has its own verdict. Those on its shares of random attackers answer another question.
    """

    cases: pd.DataFrame
    coalition: CoalitionRecord | None

    @property
    def worst(self) -> pd.Series:
        return self.cases.iloc[0]

    @property
    def decisive(self) -> pd.Series:
        """The worst of the cases that have the gravest verdict."""
        return self.cases.iloc[gravity(self.cases.verdict).argmin()]

    @property
    def verdict(self) -> Verdict:
        return _AS_VERDICT[self.coalition.status] if self.coalition else Verdict(self.decisive.verdict)

    @property
    def unfair(self) -> bool:
        return self.verdict == Verdict.UNFAIR if self.coalition else bool(self.cases.unfair.any())

    @property
    def word(self) -> str:
        if self.coalition and not self.unfair:
            return self.coalition.status.value
        return verdict_word(self.verdict.value, self.unfair)

    @property
    def floor(self) -> float | None:
        """The least fair balance. None where a coalition search has a floor for another score."""
        if not self.coalition:
            return FLOOR
        return self.coalition.floor if self.worst.objective == "balance" else None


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
    def coalitions(self) -> dict[str, CoalitionRecord]:
        """What each run that sought the smallest coalition found, as far as this report may tell it."""
        return {name: self._as_told(run.about.coalition) for name, run in self.started.items() if run.about.coalition}

    def _as_told(self, found: CoalitionRecord) -> CoalitionRecord:
        changes: dict[str, object] = {}
        if found.traits and not self.show_people:
            changes["traits"] = [each for each in found.traits if redaction.names_nobody(each.end, each.liars)]
        if self.aggregate_only:
            changes |= {"claims": [], "traits": []}
        if self.hides_counts:
            changes["curve"] = list(map(_with_rough_scores, found.curve))
            changes["check"] = _with_rough_scores(found.check) if found.check else None
        return found.model_copy(update=changes)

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
    def exact(self) -> pd.DataFrame:
        """The runs' summaries. Each subject's fractions rise, in whatever order they were tried.

        `change_least` and `change_most` are the verdict's interval, without changes that the objective cannot make.
        """
        if self.hides_counts:
            summary = self.gather({name: run.summary_quoting(_rough) for name, run in self.started.items()})
        else:
            summary = self.gather({name: run.summary for name, run in self.started.items()})
        order = np.lexsort((summary.fraction, summary.groupby(SUBJECT, sort=False).ngroup()))
        summary = summary.iloc[order].reset_index(drop=True).copy()
        least, most = (summary.objective.map(lambda name, at=at: value_bounds(name)[at]) for at in (0, 1))
        room = least - summary.value_clean, most - summary.value_clean
        return summary.assign(change_least=summary.change_low.clip(*room), change_most=summary.change_high.clip(*room))

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.as_shown(self.exact)

    @cached_property
    def seeds(self) -> pd.DataFrame:
        """A row per setting and seed with a result."""
        return self.gather({name: _seeds(run) for name, run in self.started.items()})

    @cached_property
    def cases(self) -> pd.DataFrame:
        """Each case's worst search, the worst first. The page draws on all, so verdicts allow for their number."""
        attacked = self.summary[self.summary.fraction > 0]
        return worst_first(worst_cases(among_many(attacked, len(attacked)), CASE))

    @cached_property
    def subjects(self) -> list[Attacked]:
        """The worst first, as the cases are. Of coalitions, the smallest is the worst."""

        def place(subject: Attacked) -> tuple[bool, bool, float]:
            liars = subject.coalition.liars if subject.coalition else None
            return not subject.unfair, subject.verdict == Verdict.NO_EFFECT, liars or math.inf

        found = [Attacked(rows, self.coalitions.get(keys["run"])) for keys, rows in split(self.cases, SUBJECT)]
        return sorted(found, key=place)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row for each subject, with the score that its objective aims at, at its worst."""
        aims, rows = self.aims.set_index(SETTING), []
        for rank, subject in enumerate(self.subjects, 1):
            setting, found = subject.worst[SETTING], subject.coalition
            scores = aims.loc[[tuple(setting)], ["score", "clean", "attacked", *_CHANGE]].iloc[0]
            row = {"rank": rank, **setting, "verdict": subject.word, "liars": math.nan, **scores}
            if found:  # its figures are those of its list
                row |= dict.fromkeys(["fraction", "attacked", *_CHANGE], math.nan)
                if found.liars and found.check:
                    row |= {"clean": found.check.clean, "attacked": found.check.attacked}
                row["liars"] = math.nan if found.liars is None else found.liars
            rows.append(row)
        return pd.DataFrame(rows)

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
        for judged in self.exact[[*SETTING, "change", "change_least", "change_most"]].to_dict("records"):
            setting = {key: judged[key] for key in SETTING}
            at = places.get(tuple(setting.values()), np.array([], int))
            groups = self.data(setting).groups
            for name in names:
                score, _, place = name.partition(" ")
                if place and int(place) >= len(groups):
                    continue
                stages = {stage: columns[f"{name}_{stage}"][at] for stage in STAGES}
                about = {"score": score, "group": str(groups[int(place)]) if place else None}
                bounds = possible(score, setting["objective"])
                rows.append(setting | about | _estimates(bounds, _verdicts_change(judged, score), **stages))
        return self.as_shown(pd.DataFrame(rows))

    @cached_property
    def aims(self) -> pd.DataFrame:
        """For each setting, the row of `scores` that its objective aims at. `worst` marks the deciding searches."""
        aimed = self.scores[self.scores.score == self.scores.objective.map(lambda objective: aim(objective)[0])]
        return aimed.assign(worst=(self.summary.search == self.summary.worst_search).to_numpy())

    def in_order(self, table: pd.DataFrame) -> pd.DataFrame:
        """By data set, clusterer, objective and run, each in the order of the request, and then by fraction."""
        places = [
            pd.Index(self.planned[key].unique()).get_indexer(table[key])
            for key in ("run", "objective", "clusterer", "dataset")
        ]
        return table.iloc[np.lexsort((table.fraction.to_numpy(float), *places))]

    def by_harm(self, keys: list[str], most: int, each: int) -> tuple[list[tuple[Any, ...]], int]:
        """The attacked values of `keys` to draw, at most `each` of one subject, and how many there are.

        The clusterers take turns, and every subject's worst comes before any subject's second.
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


def _rough(score: float) -> float:
    return float(suppression.rough(score))


def _with_rough_scores(point: Scored) -> Scored:
    scores = {key: value for key, value in point if key in ("clean", "attacked", "attacked_low", "attacked_high")}
    return point.model_copy(update={key: _rough(value) for key, value in scores.items()})


def _seeds(run: Run) -> pd.DataFrame:
    results = run.results[run.results.trial.isin(run.trials.trial[~checks_a_list(run.trials)])].reset_index(drop=True)
    entropies = pd.DataFrame([{} if each is None else dict(enumerate(each)) for each in results.group_entropy])
    entropies = entropies.add_prefix("group_entropy ")
    return seed_scores(results.join(entropies), [*SCORES, *entropies]).copy().reset_index()


def _verdicts_change(judged: Row, score: str) -> Estimate | None:
    """The change that a verdict rests on, if it is one in this score. So a page has one interval for it."""
    if not judged["fraction"] or score not in ("value", aim(judged["objective"])[0]):
        return None
    objective = Objective.parse(judged["objective"])
    unit = 1 if score == "value" else sign_of(objective) / objective.terms[0][0]
    return Estimate(unit * judged["change"], *sorted([unit * judged["change_least"], unit * judged["change_most"]]))


def _estimates(
    bounds: tuple[float, float],
    change: Estimate | None,
    clean: np.ndarray,
    random: np.ndarray,
    attacked: np.ndarray,
    queried: np.ndarray,
) -> dict[str, float]:
    before, blind, after, seen = (estimate(each).within(*bounds) for each in (clean, random, attacked, queried))
    if change is None:
        with np.errstate(invalid="ignore"):
            change = estimate(attacked - clean).within(bounds[0] - before.mean, bounds[1] - before.mean)
    ratio = Estimate(math.nan, math.nan, math.nan)
    if before.mean == 0:
        ratio = ratio._replace(mean=after.mean * math.inf)
    elif math.isfinite(before.mean):
        ends = [1 + change.low / before.mean, 1 + change.high / before.mean]
        ratio = Estimate(after.mean / before.mean, *sorted(ends))
    return {
        "seeds": int(np.count_nonzero(~np.isnan(attacked))),
        **before.columns("clean"),
        **blind.columns("random"),
        "random_percent": wording.percent_change(before.mean, blind.mean),
        **after.columns("attacked"),
        "attacked_percent": wording.percent_change(before.mean, after.mean),
        **seen.columns("queried"),
        **ratio.columns("ratio"),
        **change.columns("change"),
    }
