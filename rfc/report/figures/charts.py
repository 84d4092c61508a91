"""The figures of attacks that show no individual."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rfc.judging.attacks import QUALITIES
from rfc.judging.intervals import estimate
from rfc.metrics.scores import bounds_of
from rfc.report.blocks import BLACK, GREY, Chart, Panel, Row, Style, styles
from rfc.report.evidence.attacks import CASE, SETTING, SUBJECT, Attacks, aim, possible, value_bounds
from rfc.report.evidence.trials import left_out, split
from rfc.report.figures import plots
from rfc.report.figures.plots import Curve, Mark
from rfc.results.states import TrialStatus

_CLEAN, _RANDOM, _FLOOR = Style(BLACK, "", ":"), Style(GREY, "", "--"), Style("#b3261e", "", "-.")
_PLAIN = Style("#0072b2", "o")
_SEARCH = ["run", "search", "budget"]
_MODEL = ["run", "clusterer", "budget"]
_LIARS = "liars (% of all rows)"
_MOST_PANELS, _MOST_LINES, _MOST_POINTS = 18, 12, 60


def _chosen(attacks: Attacks, table: pd.DataFrame, keys: list[str], most: int, each: int = 1) -> tuple[list[Any], str]:
    """The most harmed groups of `table` in the order of subjects and shares, and a sentence on the rest."""
    ranked, total = attacks.by_harm(keys, most, each)
    kept = table[pd.MultiIndex.from_frame(table[keys]).isin(ranked)]
    return split(attacks.in_order(kept), keys), left_out(len(ranked), total)


def _band(style: Style, rows: pd.DataFrame, name: str) -> Curve:
    return Curve(style, 100 * rows.fraction, rows[name], rows[f"{name}_low"], rows[f"{name}_high"])


def _sweep(rows: pd.DataFrame, origin: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([origin, rows]).sort_values("fraction").drop_duplicates("fraction")


def fairness(attacks: Attacks) -> Chart:
    keys = SUBJECT[1:]
    chosen, omitted = _chosen(attacks, attacks.aims, keys, _MOST_PANELS if "fraction" in attacks.varying else 9)
    name = partial(attacks.label, keys=_SEARCH, always=["search"])
    looks = styles(name(row) for _, rows in chosen for row, _ in split(rows[rows.fraction > 0], _SEARCH))
    floors = {run: found["floor"] for run, found in attacks.coalitions.items()}
    panels = []
    for subject, rows in chosen:
        score, label = aim(subject["objective"])
        controls, lines = [], []
        for _, own in split(rows, ["run"]):
            # With no liar, every condition is the clean one.
            origin = own.nsmallest(1, "fraction").assign(fraction=0.0)
            for end in ("", "_low", "_high"):
                origin[f"attacked{end}"] = origin[f"random{end}"] = origin[f"clean{end}"]
            every = _sweep(own, origin)
            controls += [Curve(_CLEAN, 100 * every.fraction, every.clean), _band(_RANDOM, every, "random")]
            for search, points in split(own[own.fraction > 0], _SEARCH):
                lines.append(_band(looks[name(search)], _sweep(points, origin), "attacked"))
        levels = [(_FLOOR, floors[run]) for run in rows.run.unique() if run in floors]
        bounds = possible(score, subject["objective"])
        draw = partial(plots.curves, lines=controls + lines, x=_LIARS, y=label, possible=bounds, levels=levels)
        panels.append(Panel(attacks.label(subject, keys, ["clusterer"]), draw))
    legend = [("no lies", _CLEAN), ("random lies", _RANDOM)]
    legend += [(f"attack: {label}", style) for label, style in looks.items()] + [("floor", _FLOOR)] * bool(floors)
    caption = "Means over seeds, with 95% intervals. Lines only join the shares that were tried."
    caption += " These attackers are drawn at random, unlike liars who choose themselves." * any(
        found.get("aimed") for found in attacks.coalitions.values()
    )
    return Chart("fairness", "Fairness against the share of liars", caption + omitted, panels, legend)


def ratio(attacks: Attacks) -> Chart:
    """Lines for a sweep of a few clusterers, and otherwise a row for each case."""
    keys = ["dataset", "objective"]
    cases = attacks.aims[attacks.aims.worst & (attacks.aims.fraction > 0)]
    name = partial(attacks.label, keys=_MODEL, always=["clusterer"])
    looks = styles(name(row) for row, _ in split(cases, _MODEL))
    caption = (
        "The attacked score over the clean one, under the worst search; 1 is no change. The 95% interval is that of "
        "the paired change, as a share of the mean clean score."
    )
    if lost := int((~np.isfinite(cases.ratio)).sum()):
        caption += f" {lost:,} ratio(s) are undefined, as 0 over 0 is, or infinite, and have no point."
    panels, legend = [], []
    if cases.groupby([*keys, *_MODEL]).size().max() > 1 and len(looks) <= _MOST_LINES:
        chosen, omitted = _chosen(attacks, cases, keys, _MOST_PANELS)
        for field, rows in chosen:
            lines = [_band(looks[name(row)], own.sort_values("fraction"), "ratio") for row, own in split(rows, _MODEL)]
            y = f"attacked / clean {aim(field['objective'])[1]}"
            draw = partial(plots.curves, lines=lines, x=_LIARS, y=y, possible=_ratios(rows), levels=[(_CLEAN, 1)])
            panels.append(Panel(attacks.label(field, keys, ["dataset"]), draw))
        legend = [("no change", _CLEAN), *looks.items()]
    else:
        chosen, omitted = _chosen(attacks, cases, CASE, 8 * plots.MOST_DOTS, plots.MOST_DOTS)
        for field, rows in split(pd.concat(rows for _, rows in chosen), keys):
            marks = [
                Mark(
                    attacks.label(row, ["run", "clusterer", "fraction", "budget"], ["clusterer"]),
                    _PLAIN,
                    row["ratio"],
                    row["ratio_low"],
                    row["ratio_high"],
                )
                for row in rows.to_dict("records")
            ]
            x = f"attacked / clean {aim(field['objective'])[1]}"
            panels += plots.dots(attacks.label(field, keys, ["dataset"]), marks, x, 1, _ratios(rows))
    return Chart("ratio", "The attacked-to-clean ratio", caption + omitted, panels, legend)


def _ratios(rows: pd.DataFrame) -> plots.Range:
    """What the ratios of these rows, which share an objective, can be."""
    clean = rows.clean[np.isfinite(rows.clean) & (rows.clean != 0)].to_numpy()
    ends = np.divide.outer(possible(rows.score.iloc[0], rows.objective.iloc[0]), clean)
    return (ends.min(), ends.max()) if ends.size else (0, math.inf)


def queries(attacks: Attacks) -> Chart:
    keys = ["dataset", "clusterer", "objective", "fraction"]
    chosen, omitted = _chosen(attacks, attacks.drawn[attacks.drawn.status == TrialStatus.DONE], keys, 9, each=3)
    name = partial(attacks.label, keys=_SEARCH, always=["search"])
    looks = styles(name(row) for _, rows in chosen for row, _ in split(rows, _SEARCH))
    unqueried = {
        tuple(row.values()): rows.value_unqueried
        for row, rows in split(attacks.seeds[[*keys, "value_unqueried"]], keys)
    }
    panels = []
    for case, rows in chosen:
        lines = [
            _progress(looks[name(search)], attacks.runs[search["run"]].queries, trials.trial)
            for search, trials in split(rows, _SEARCH)
        ]
        clean, label = estimate(unqueried[tuple(case.values())]).mean, f"best value of {case['objective']}"
        bounds = value_bounds(case["objective"])
        draw = partial(plots.curves, lines=lines, x="queries", y=label, possible=bounds, levels=[(_CLEAN, clean)])
        panels.append(Panel(attacks.label(case, keys, ["clusterer"]), draw))
    caption = (
        "The least fair value so far on the victim seed that the search queried: the mean over seeds, with its 95% "
        "interval. Lower is a stronger attack. A line starts once every seed has a score."
    )
    return Chart(
        "queries", "Best value against queries", caption + omitted, panels, [("no lies", _CLEAN), *looks.items()]
    )


def _progress(style: Style, queries: pd.DataFrame, trials: pd.Series) -> Curve:
    asked = queries.loc[queries.trial.isin(trials), ["trial", "query", "best"]]
    best = asked.pivot(index="query", columns="trial", values="best").dropna(axis=1, how="all").ffill().dropna()
    best = best.iloc[np.unique(np.linspace(0, len(best) - 1, min(len(best), _MOST_POINTS)).round().astype(int))]
    means, lows, highs = np.reshape([estimate(values) for values in best.to_numpy()], (-1, 3)).T
    return Curve(style, best.index.to_numpy() + 1, means, lows, highs)


def tradeoff(attacks: Attacks) -> Chart:
    keys = ["dataset", "objective"]
    summary = attacks.summary[attacks.summary.search == attacks.summary.worst_search]
    fields = split(attacks.in_order(summary), keys)
    shown = [(field, list(_at_most_liars(rows))) for field, rows in fields[: attacks.most(_MOST_PANELS)]]
    name = partial(attacks.label, keys=_MODEL, always=["clusterer"])
    looks = styles((name(row) for _, rows in shown for row in rows), "")
    crowded, panels = len(looks) > 2 * _MOST_LINES, []
    for field, rows in shown:
        score, label = aim(field["objective"])
        quality = next((each for each in QUALITIES if any(pd.notna(row[f"{each}_clean"]) for row in rows)), "quality")
        lines = [
            Curve(
                _PLAIN if crowded else looks[name(row)],
                *(
                    [row.get(f"{each}_{stage}", math.nan) for stage in ("clean", "attacked")]
                    for each in (quality, score)
                ),
            )
            for row in rows
        ]
        bounds = bounds_of(quality), possible(score, field["objective"])
        draw = partial(plots.moves, lines=lines, x=f"{quality} (higher is better)", y=label, possible=bounds)
        panels.append(
            Panel(attacks.label({**field, "fraction": rows[0]["fraction"]}, [*keys, "fraction"], ["dataset"]), draw)
        )
    caption = (
        "A hollow point is a clusterer without lies, and the filled one the same under its worst search, at the "
        "largest share of liars. Both are means over seeds."
    )
    caption += f" The {len(looks):,} clusterers are too many to name here; the tables of scores do." * crowded
    caption += left_out(len(shown), len(fields), "in the order of the run")
    return Chart("tradeoff", "Fairness against quality", caption, panels, [] if crowded else list(looks.items()))


def _at_most_liars(settings: pd.DataFrame) -> Iterator[Row]:
    """The settings at the largest of the fractions that the most clusterers met."""
    met = settings.drop_duplicates([*SETTING[:3], "fraction"]).fraction.value_counts().sort_index(ascending=False)
    yield from settings[settings.fraction == met.idxmax()].to_dict("records")
