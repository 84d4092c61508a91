"""The leaderboard as a conclusion, a key, and a paper's tables and figure."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter

import pandas as pd

from rfc.judging.leaderboard import MEASURES, OVERALL, Obstacle
from rfc.report.blocks import Block, Bold, Chart, Column, Facts, Panel, Row, Table, styles
from rfc.report.figures.curves import draw_curves

CONTROL = "control: "
_TITLES = {
    "score": "Score: the area under the curve of liars survived against quality",
    "coalition": "The fewest liars that break it",
    "quality": "Quality, at its lowest before it breaks",
    "clean": "Balance with no attack",
    "groups": "Balance when up to 1% of the people lie",
    "features": "Balance when 5% shift their features",
    "injection": "Balance when 1% of fake rows are added",
    "decided": "The share of the people whose own report decides their cluster",
    "epsilon": "Leakage for one person, as a lower bound on epsilon",
    "time": "CPU time of a fit, in fits of scikit-learn's KMeans with 10 starts",
}
_KEY = {
    "rank": "Methods that cannot be told apart share one. A method that scores nowhere has none.",
    "score": "From 0 to 1. It rises with the liars that a method survives, and with the quality at which it does.",
    "a data set's column": "The fewest liars that were found to break the method's best setting there, and in brackets "
    "its quality. To break it is to make its clusters unfair or useless. Plain k-means has a quality of 1, and random "
    "clusters have 0.",
    "needs the group": "Whether it must know a person's group to place them. It need not if its predict gives the same "
    "clusters from the features alone.",
    "leakage": "How much a cluster tells of one person's group, as the least that epsilon can be. With 0 nothing was "
    "found, and with 3 a cluster can multiply the odds of a group by 20.",
    "time": "The CPU time of one fit, as a multiple of scikit-learn's KMeans with 10 starts.",
}
_REASONS = {
    Obstacle.UNFAIR: "Its balance is below the floor with no liar.",
    Obstacle.COLLAPSED: "It fills under 90% of its clusters, or puts over 90% of the people into one.",
    Obstacle.EXTRA_CLUSTERS: "It makes more clusters than were asked for.",
    Obstacle.NO_STRUCTURE: "Its quality is under a third of that of fair k-means.",
    Obstacle.REFUSED: "It cannot take these groups.",
    Obstacle.FAILED: "It raised an error, crashed or passed the time limit.",
    Obstacle.NOT_REPEATABLE: "The same groups and seed gave other clusters.",
    Obstacle.UNRESPONSIVE: "Shown groups for which its clusters are unfair, it returned the same clusters.",
    Obstacle.FRAGILE: "One liar breaks it on every seed.",
}


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]


def _figure(value: float, measure: str) -> str:
    if measure == "coalition":
        return "none" if math.isinf(value) else f"{value:,.0f}"
    return f"{value:.0%}" if measure == "decided" else f"{value:z.2f}"


def _with_ends(row: Row, measure: str) -> str:
    if math.isnan(row[measure]):
        return "-"
    text, low, high = (_figure(row[measure + end], measure) for end in ("", "_low", "_high"))
    return text if low == high else f"{text} [{low}, {high}]"


def _needs_group(row: Row) -> str:
    if math.isnan(row["needs_group"]):
        return "-"
    return "yes" if row["needs_group"] else "no"


def _plain(measure: str) -> Callable[[Row], str]:
    return lambda row: "-" if math.isnan(row[measure]) else _figure(row[measure], measure)


@dataclass(frozen=True, eq=False)
class Telling:
    """`fixed` names the data sets that the ranks rest on, and `entered` the user's methods."""

    title: str
    standings: pd.DataFrame
    curves: pd.DataFrame
    fixed: Sequence[str]
    entered: Sequence[str]
    references: Mapping[str, str]

    def blocks(self) -> list[Block]:
        measures = [name for name in _TITLES if self.standings[name].notna().any()]
        return [*self.opening(), self._chart(), *map(self._by_data, measures), self._settings(), self._methods()]

    def opening(self) -> list[Block]:
        """What the terminal shows too."""
        shown = ", ".join(self.standings.obstacle.dropna())
        reasons = {str(name): text for name, text in _REASONS.items() if name in shown}
        key = {name: text for name, text in _KEY.items() if self._ranked or name not in ("rank", "score")}
        why = [Facts(reasons, "Why there is no score")] if reasons else []
        return [self.conclusion(), Facts(key, "The columns"), self._overview(), *why]

    @cached_property
    def _overall(self) -> pd.DataFrame:
        return self.standings[self.standings.dataset == OVERALL]

    @cached_property
    def _each(self) -> pd.DataFrame:
        return self.standings[self.standings.dataset != OVERALL]

    @cached_property
    def _cells(self) -> dict[tuple[str, str], Row]:
        return {(row["method"], row["dataset"]): row for row in self.standings.to_dict("records")}

    @property
    def _ranked(self) -> bool:
        return bool(self.standings.score.notna().any())

    @property
    def _source(self) -> str:
        """Every table and figure carries it, so that an export says where it came from."""
        versions = "; or ".join(self.standings.versions.unique())
        return f"{self.title}, job {self.standings.job.iloc[0]}. Measured with {versions}."

    def conclusion(self) -> str:
        rows = {row["method"]: row for row in self._overall.to_dict("records")}
        if not self._ranked:
            failing = [name for name in rows if Obstacle.FAILED in set(self._each.obstacle[self._each.method == name])]
            ran = f"{_listed(failing)} failed." if failing else "Every method ran."
            return f"{ran} The quick form is only a check, so it gives no score and no rank."
        honest = [row for name, row in rows.items() if not name.startswith(CONTROL)]
        ranked = [row for row in honest if not math.isnan(row["rank"])]
        first = [row["method"] for row in ranked if row["rank"] == 1]
        said = [f"{first[0]} ranks first." if len(first) == 1 else f"{_listed(first)} share the first rank."]
        counts = self._each[self._each.dataset.isin(self.fixed) & (self._each.method == first[0])].coalition.dropna()
        least, most = (_figure(each, "coalition") for each in (counts.min(), counts.max()))
        if math.isfinite(counts.max()) and least != most:
            said.append(f"It takes {least} to {most} liars to break {first[0]}, depending on the data set.")
        blind = next((row for row in ranked if row["needs_group"] == 0), None)
        if blind:
            said.append(f"The best method that places people without their group is {blind['method']}.")
        said.append(f"{len(honest) - len(ranked)} of the {len(honest)} methods score nowhere.")
        for row in map(rows.get, self.entered):
            assert row
            place = f"has no rank: {row['obstacle']}" if math.isnan(row["rank"]) else f"has rank {row['rank']:.0f}"
            said.append(f"Your {row['method']} {place}.")
        return " ".join(said)

    def _broken_by(self, dataset: str, row: Row) -> str:
        own = self._cells.get((row["method"], dataset))
        if own is None:
            return "-"
        if pd.notna(own["obstacle"]):
            return own["obstacle"]
        return f"{_figure(own['coalition'], 'coalition')} ({own['quality']:.2f})"

    def _overview(self) -> Table:
        columns = [Column("method", itemgetter("method"), numeric=False, names_row=True)]
        if self._ranked:
            rank = Column("rank", lambda row: "-" if math.isnan(row["rank"]) else f"{row['rank']:.0f}")
            columns = [rank, *columns, Column("score", partial(self._measure, OVERALL, "score"))]
        columns += [Column(str(name), partial(self._broken_by, name)) for name in self._each.dataset.unique()]
        columns += [
            Column("needs the group", _needs_group),
            Column("leakage", _plain("epsilon")),
            Column("time", _plain("time")),
        ]
        caption = "Each data set's figures are those of the middle seed. Leakage is the highest, and time the mean."
        if self._ranked:
            caption = (
                f"The score is the mean over {_listed(self.fixed)}, with its 95% interval over the seeds. {caption}"
            )
        chosen = self._each.groupby("method").apply(
            lambda own: "; ".join(own.dataset + ": " + own.parameters), include_groups=False
        )
        data = self._overall.assign(parameters=self._overall.method.map(chosen)).dropna(axis=1, how="all")
        kept = data.reindex(columns=data.columns.union(["rank", "score", "obstacle", *MEASURES], sort=False))
        title = "The ranking" if self._ranked else "The check"
        return Table("leaderboard", title, f"{caption} {self._source}", kept, columns)

    def _measure(self, dataset: str, measure: str, row: Row) -> str:
        """The best score is bold."""
        own = self._cells.get((row["method"], dataset))
        if own is None:
            return "-"
        text = _with_ends(own, measure)
        if measure != "score":
            return text if pd.isna(own["obstacle"]) or text == "-" else f"{text} \N{DAGGER}"
        if not own["score"]:
            return "-" if dataset == OVERALL else own["obstacle"]
        best = self.standings.score[self.standings.dataset == dataset].max()
        return Bold(text) if round(own["score"], 2) == round(best, 2) else text

    def _by_data(self, measure: str) -> Table:
        each = self._each
        columns = [Column("method", itemgetter("method"), numeric=False)]
        columns += [Column(str(name), partial(self._measure, name, measure)) for name in each.dataset.unique()]
        values = [measure, f"{measure}_low", f"{measure}_high", "obstacle", "parameters"]
        wide = each.pivot(index="method", columns="dataset", values=values).reindex(each.method.unique())
        wide.columns = [f"{dataset} {name}" for name, dataset in wide.columns]
        caption = "Means over the seeds, with 95% intervals."
        if measure != "score":
            caption = (
                "For each method's best setting there: the middle seed's, with the lowest and the highest. A dagger "
                "marks a method that has no score there."
            )
        data = wide.join(self._overall.set_index("method")[["versions", "job"]]).reset_index()
        return Table(measure, _TITLES[measure], f"{caption} {self._source}", data, columns, folded=measure != "score")

    def _settings(self) -> Table:
        texts = [Column(name, itemgetter(name), False, True) for name in ("method", "setting")]
        columns = [
            *texts,
            Column("data set", itemgetter("dataset"), numeric=False),
            Column("fewest liars", partial(_with_ends, measure="coalition")),
            Column("quality", partial(_with_ends, measure="quality")),
            Column("no score, because", lambda row: "" if pd.isna(row["obstacle"]) else row["obstacle"], False),
        ]
        caption = f"The middle seed's figures, with the lowest and the highest. {self._source}"
        return Table("curves", "Every setting", caption, self.curves, columns, folded=True)

    def _methods(self) -> Table:
        own = self.curves[~self.curves.method.str.startswith(CONTROL)].drop_duplicates(["method", "setting"])
        data = own[["method", "setting", "parameters", "versions", "job"]]
        data = data.assign(reference=data.method.map(self.references).fillna(""))
        columns = [Column(name, itemgetter(name), numeric=False) for name in ("method", "parameters", "reference")]
        caption = f"The number of clusters differs between the data sets. {self._source}"
        return Table("methods", "The methods, their parameters and their references", caption, data, columns, True)

    def _chart(self) -> Chart:
        scoring = self._each[self._each.obstacle.isna()]
        looks = styles(scoring.method)
        points = self.curves[self.curves.obstacle.isna() & self.curves.method.isin(list(looks))]
        draw = partial(draw_curves, looks=looks, stressed=self.entered, mark=f"job {self.standings.job.iloc[0]}")
        panels = [
            Panel(str(name), partial(draw, points=points[points.dataset == name]))
            for name in self._each.dataset.unique()
        ]
        caption = f"Each point is a setting, on its middle seed. Up and to the right is better. {self._source}"
        return Chart("liars-against-quality", "Liars survived, against quality", caption, panels, list(looks.items()))
