"""The leaderboard as a paper's tables and figures."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from rfc.judging.leaderboard import OVERALL
from rfc.report.blocks import GREY, Bold, Chart, Column, Panel, Row, Style, Table, styles
from rfc.report.render import page

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_THREATS = {"groups": "false groups", "features": "shifted features", "injection": "fake rows"}
_TITLES = {
    "score": "Score: mean balance under the threats, times quality",
    "clean": "Balance with no attack",
    "quality": "Quality: the share of the spread that k-means explains, which the method explains too",
    "coalition": "The smallest coalition of liars that breaks the floor",
    **{name: f"Balance under {text}" for name, text in _THREATS.items()},
    "leakage": "Leakage: the gain in balanced accuracy from seeing the clusters",
    "time": "Time of a fit, in fits of scikit-learn's KMeans with 10 starts",
}
_LOWER_IS_BETTER = ("leakage", "time")
_CAPTION = "Means over seeds, with 95% intervals. Bold is the best of the methods that score there."
_DAGGER = (
    " A dagger marks one that does not, because it is unfair with no attack, makes too few or too many clusters, finds"
    " no structure or refuses the data."
)


def text_of(row: Row, measure: str, intervals: bool = True) -> str:
    if measure == "score" and pd.notna(row["obstacle"]):
        return row["obstacle"]
    mean = row[measure]
    if math.isnan(mean):
        return "none found" if measure == "coalition" and not math.isnan(row["clean"]) else "-"
    if measure == "coalition":
        return f"{mean:,.0f}"
    low, high = row[f"{measure}_low"], row[f"{measure}_high"]
    return f"{mean:z.2f}" + (f" [{low:z.2f}, {high:z.2f}]" if intervals and not math.isnan(low) else "")


def _cell(rivals: pd.DataFrame, measure: str, intervals: bool = True, marks: bool = True) -> Callable[[Row], str]:
    """For a method's row. `rivals` has a row for each method on one data set."""
    values = rivals[measure][rivals.obstacle.isna()].round(2)
    values = values.fillna(math.inf) if measure == "coalition" else values  # no coalition was found
    best, by_method = (
        values.min() if measure in _LOWER_IS_BETTER else values.max(),
        rivals.reset_index().set_index("method"),
    )

    def cell(row: Row) -> str:
        own = by_method.loc[row["method"]]
        text = text_of(own, measure, intervals)
        if pd.notna(own["obstacle"]):
            return f"{text} \N{DAGGER}" if marks and measure != "score" and text != "-" else text
        return Bold(text) if values[own["index"]] == best else text

    return cell


def overview(standings: pd.DataFrame, threats: Sequence[str]) -> Table:
    overall = standings[standings.dataset == OVERALL]
    measures = {"score": "score", "clean": "no attack", **{name: _THREATS[name] for name in threats}}
    measures |= {"quality": "quality", "coalition": "fewest liars", "leakage": "leakage", "time": "time"}
    columns = [
        Column("rank", lambda row: "-" if math.isnan(row["rank"]) else f"{row['rank']:.0f}"),
        Column("method", lambda row: row["method"], numeric=False, names_row=True),
        Column("scores on", lambda row: f"{row['scored_on']:.0f} of {standings.dataset.nunique() - 1}"),
        *(Column(header, _cell(overall, name, name == "score", marks=False)) for name, header in measures.items()),
    ]
    caption = (
        "Means over the seeds, and over the data sets that a method takes. The score counts every data set, and has "
        "its 95% interval. The four columns after it are balances. Fewest liars is the least on any data set, and 0 if "
        "a fit was unfair with none."
    )
    return Table("leaderboard", "The ranking", caption, overall.drop(columns=["dataset", "coalition_status"]), columns)


def _by_data(standings: pd.DataFrame, measure: str) -> Table:
    each = standings[standings.dataset != OVERALL]
    columns = [Column("method", lambda row: row["method"], numeric=False)]
    columns += [Column(str(name), _cell(rows, measure)) for name, rows in each.groupby("dataset", sort=False)]
    numbers = [name for name in (measure, f"{measure}_low", f"{measure}_high") if name in each]
    wide = each.pivot(index="method", columns="dataset", values=[*numbers, "obstacle"]).reindex(each.method.unique())
    wide.columns = [f"{dataset} {name}" for name, dataset in wide.columns]
    caption = _CAPTION if measure == "score" else _CAPTION + _DAGGER
    return Table(measure, _TITLES[measure], caption, wide.reset_index(), columns, folded=measure != "score")


def _draw(ax: "Axes", rows: pd.DataFrame, measure: str, looks: dict[str, Style], entered: Sequence[str]) -> None:
    for row in rows.dropna(subset=[measure, "quality"]).to_dict("records"):
        look, x, y = looks[row["method"]], row["quality"], row[measure]
        ax.plot([row["quality_low"], row["quality_high"]], [y, y], color=look.color, alpha=0.4, linewidth=1)
        ax.plot([x, x], [row[f"{measure}_low"], row[f"{measure}_high"]], color=look.color, alpha=0.4, linewidth=1)
        face = look.color if pd.isna(row["obstacle"]) else "white"
        ax.plot(x, y, look.marker, color=look.color, mfc=face, ms=10 if row["method"] in entered else 6, clip_on=False)
    ax.set(xlabel="quality", ylabel="balance", xlim=(-0.03, 1.05), ylim=(0, 1))


def blocks(standings: pd.DataFrame, threats: Sequence[str], entered: Sequence[str]) -> list[Table | Chart]:
    looks = styles((name for name in standings.method if not name.startswith("control: ")), "")
    controls = standings.method[~standings.method.isin(list(looks))].unique()
    looks |= {name: Style(GREY, marker, "") for name, marker in zip(controls, "osv" * len(controls), strict=False)}
    caption = "Up and to the right is better. A hollow point does not score there. Lines are 95% intervals."
    sets = list(standings[standings.dataset != OVERALL].groupby("dataset", sort=False))
    titles = {"attacked": "Mean balance under the threats"} | {name: _TITLES[name] for name in threats}
    draw = partial(_draw, looks=looks, entered=entered)
    charts = []
    for name, title in titles.items():
        panels = [Panel(str(data), partial(draw, rows=rows, measure=name)) for data, rows in sets]
        charts.append(
            Chart(f"{name}-against-quality", f"{title}, against quality", caption, panels, list(looks.items()))
        )
    return [
        overview(standings, threats),
        *(_by_data(standings, name) for name in _TITLES if name in standings),
        *charts,
    ]


def page_of(title: str, shown: Sequence[Table | Chart]) -> str:
    return page.render("leaderboard.html", title=title, blocks=shown)
