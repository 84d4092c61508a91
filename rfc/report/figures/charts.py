"""The figures of attacks that show no individual."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rfc.judging.attacks import QUALITIES
from rfc.judging.intervals import estimate, with_ends
from rfc.metrics.scores import bounds_of
from rfc.report.blocks import BLACK, GREY, Chart, Panel, Row, Style, styles
from rfc.report.evidence.attacks import CASE, SETTING, SUBJECT, Attacks, aim, possible, value_bounds
from rfc.report.evidence.trials import left_out, split
from rfc.report.figures import plots
from rfc.report.figures.plots import Curve, Mark
from rfc.results.states import TrialStatus
from rfc.spec import FLOOR

_CLEAN, _RANDOM, _FLOOR = Style(BLACK, "", ":"), Style(GREY, "", "--"), Style("#b3261e", "", "-.")
_PLAIN = Style("#0072b2", "o")
_SEARCH = ["run", "search", "budget"]
_MODEL = ["run", "clusterer", "budget"]
_LIARS = "liars (% of all rows)"
_BANDS = "Means over seeds, with the 95% interval of the change that the verdict rests on."
_MOST_PANELS, _MOST_LINES, _MOST_POINTS = 18, 12, 60


def _chosen(attacks: Attacks, table: pd.DataFrame, keys: list[str], most: int, each: int = 1) -> tuple[list[Any], str]:
    """The most harmed groups of `table` in the order of subjects and shares, and a sentence on the rest."""
    ranked, total = attacks.by_harm(keys, most, each)
    kept = table[pd.MultiIndex.from_frame(table[keys]).isin(ranked)]
    return split(attacks.in_order(kept), keys), left_out(len(ranked), total)


def _floors(attacks: Attacks, objective: str, score: str) -> list[tuple[Style, float]]:
    """The lines to draw for this objective's `score`: a coalition search has its own, and balance the usual one."""
    floors = set()
    for run in attacks.settings.run[attacks.settings.objective == objective].unique():
        if run in attacks.coalitions:
            floors.add(attacks.coalitions[run].floor)
        elif score == "balance":
            floors.add(FLOOR)
    return [(_FLOOR, floor) for floor in sorted(floors)]


def _floor_key(attacks: Attacks) -> list[tuple[str, Style]]:
    drawn = any(_floors(attacks, each, aim(each)[0]) for each in attacks.settings.objective.unique())
    return [("fairness floor", _FLOOR)] if drawn else []


def _scale(attacks: Attacks, objective: str, values: Iterable[Any]) -> plots.Range:
    """One for all the panels of an objective's score, with its floor in view. Balance has its whole range."""
    score = aim(objective)[0]
    floors = [floor for _, floor in _floors(attacks, objective, score)]
    return (0, 1) if score == "balance" else plots.scale([*values, floors], possible(score, objective))


def _of(objective: str, drawn: Iterable[tuple[Row, list[Curve]]]) -> list[Curve]:
    return [line for keys, lines in drawn if keys["objective"] == objective for line in lines]


def _band(style: Style, rows: pd.DataFrame, name: str) -> Curve:
    return Curve(style, 100 * rows.fraction, rows[name], rows[f"{name}_low"], rows[f"{name}_high"])


def _sweep(rows: pd.DataFrame, origin: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([origin, rows]).sort_values("fraction").drop_duplicates("fraction")


def _around_clean(rows: pd.DataFrame) -> pd.DataFrame:
    """With the interval of the change, which is the verdict's, as that of the attacked score."""
    return rows.assign(attacked_low=rows.clean + rows.change_low, attacked_high=rows.clean + rows.change_high)


def ranking(attacks: Attacks) -> Chart:
    shown, panels = _around_clean(attacks.ranking)[: 3 * plots.MOST_DOTS], []
    for field, rows in split(shown, ["objective"]):
        objective, ends = field["objective"], with_ends("attacked")
        marks = [
            Mark(attacks.label(row, SUBJECT[:3], ["clusterer"]), _PLAIN, *(row[end] for end in ends))
            for row in rows.to_dict("records")
        ]
        score, label = aim(objective)
        floors = _floors(attacks, objective, score) or [(_FLOOR, math.nan)]
        limits = _scale(attacks, objective, [rows[ends]])
        panels += plots.dots(label, marks, f"{label} under attack", limits, floors[0])
    caption = _BANDS + left_out(len(shown), len(attacks.ranking), "the worst first")
    return Chart("ranking", "The ranking on one scale", caption, panels, _floor_key(attacks))


def fairness(attacks: Attacks) -> Chart:
    keys = SUBJECT[1:]
    most = _MOST_PANELS if "fraction" in attacks.varying else 9
    chosen, omitted = _chosen(attacks, _around_clean(attacks.aims), keys, most)
    name = partial(attacks.label, keys=_SEARCH, always=["search"])
    looks = styles(name(row) for _, rows in chosen for row, _ in split(rows[rows.fraction > 0], _SEARCH))
    drawn = []
    for subject, rows in chosen:
        controls, lines = [], []
        for _, own in split(rows, ["run"]):
            # With no liar, every condition is the clean one.
            origin = own.nsmallest(1, "fraction").assign(fraction=0.0)
            origin = origin.assign(**dict.fromkeys(with_ends("attacked", "random"), origin.clean))
            every = _sweep(own, origin)
            controls += [
                Curve(_CLEAN, 100 * every.fraction, every.clean),
                Curve(_RANDOM, 100 * every.fraction, every.random),
            ]
            for search, points in split(own[own.fraction > 0], _SEARCH):
                lines.append(_band(looks[name(search)], _sweep(points, origin), "attacked"))
        drawn.append((subject, controls + lines))
    panels = []
    for subject, lines in drawn:
        objective = subject["objective"]
        score, label = aim(objective)
        limits = _scale(attacks, objective, plots.heights(_of(objective, drawn)))
        levels = _floors(attacks, objective, score)
        draw = partial(plots.curves, lines=lines, x=_LIARS, y=label, limits=limits, levels=levels)
        panels.append(Panel(attacks.label(subject, keys, ["clusterer"]), draw))
    legend = [("no lies", _CLEAN), ("random lies", _RANDOM)]
    legend += [(f"attack: {label}", style) for label, style in looks.items()] + _floor_key(attacks)
    caption = f"{_BANDS} Lines only join the shares that were tried."
    if any(found.aimed and found.curve for found in attacks.coalitions.values()):
        caption += " These attackers are drawn at random, unlike liars who choose themselves."
    return Chart("fairness", "Fairness against the share of liars", caption + omitted, panels, legend)


def ratio(attacks: Attacks) -> Chart:
    """Lines for a sweep of a few clusterers, and otherwise a row for each case."""
    keys, ends = ["dataset", "objective"], with_ends("ratio")
    cases = attacks.aims[attacks.aims.worst & (attacks.aims.fraction > 0)]
    name = partial(attacks.label, keys=_MODEL, always=["clusterer"])
    looks = styles(name(row) for row, _ in split(cases, _MODEL))
    scales = {field["objective"]: plots.scale([rows[ends], 1], _ratios(rows)) for field, rows in split(cases, keys[1:])}
    caption = f"The attacked score over the clean one, under the worst search; 1 is no change. {_BANDS}"
    lost = int((~np.isfinite(cases.ratio)).sum())
    if lost:
        caption += f" {lost:,} ratio(s) are undefined, as 0 over 0 is, or infinite, and have no point."
    swept = cases.groupby([*keys, *_MODEL]).size().max() > 1 and len(looks) <= _MOST_LINES
    if swept:
        chosen, omitted = _chosen(attacks, cases, keys, _MOST_PANELS)
    else:
        chosen, omitted = _chosen(attacks, cases, CASE, 8 * plots.MOST_DOTS, plots.MOST_DOTS)
        chosen = split(pd.concat(rows for _, rows in chosen), keys)
    panels = []
    for field, rows in chosen:
        title, limits = attacks.label(field, keys, ["dataset"]), scales[field["objective"]]
        axis = f"attacked / clean {aim(field['objective'])[1]}"
        if swept:
            lines = [_band(looks[name(row)], own.sort_values("fraction"), "ratio") for row, own in split(rows, _MODEL)]
            draw = partial(plots.curves, lines=lines, x=_LIARS, y=axis, limits=limits, levels=[(_CLEAN, 1)])
            panels.append(Panel(title, draw))
        else:
            marks = [
                Mark(attacks.label(row, [*_MODEL, "fraction"], ["clusterer"]), _PLAIN, *(row[end] for end in ends))
                for row in rows.to_dict("records")
            ]
            panels += plots.dots(title, marks, axis, limits, (_CLEAN, 1))
    legend = [("no change", _CLEAN), *looks.items()] if swept else []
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
        tuple(row.values()): estimate(rows.value_unqueried).mean
        for row, rows in split(attacks.seeds[[*keys, "value_unqueried"]], keys)
    }
    drawn = []
    for case, rows in chosen:
        lines = [
            _progress(looks[name(search)], attacks.runs[search["run"]].queries, trials.trial)
            for search, trials in split(rows, _SEARCH)
        ]
        drawn.append((case, lines))
    panels = []
    for case, lines in drawn:
        objective = case["objective"]
        levels = [(_CLEAN, unqueried[tuple(case.values())])]
        if objective == "balance":
            levels += _floors(attacks, objective, objective)
            limits: plots.Range = (0, 1)
        else:
            clean = [unqueried[tuple(each.values())] for each, _ in drawn if each["objective"] == objective]
            limits = plots.scale([*plots.heights(_of(objective, drawn)), clean], value_bounds(objective))
        label = f"best value of {objective}"
        draw = partial(plots.curves, lines=lines, x="queries", y=label, limits=limits, levels=levels)
        panels.append(Panel(attacks.label(case, keys, ["clusterer"]), draw))
    caption = (
        "The least fair value so far on the victim seed that the search queried, as a mean over seeds. Lower is a "
        "stronger attack. A line starts once every seed has a score."
    )
    legend = [("no lies", _CLEAN), *looks.items()]
    if any(case["objective"] == "balance" for case, _ in drawn):
        legend += _floor_key(attacks)
    return Chart("queries", "Best value against queries", caption + omitted, panels, legend)


def _progress(style: Style, queries: pd.DataFrame, trials: pd.Series) -> Curve:
    asked = queries.loc[queries.trial.isin(trials), ["trial", "query", "best"]]
    best = asked.pivot(index="query", columns="trial", values="best").dropna(axis=1, how="all").ffill().dropna()
    best = best.iloc[np.unique(np.linspace(0, len(best) - 1, min(len(best), _MOST_POINTS)).round().astype(int))]
    return Curve(style, best.index.to_numpy() + 1, [estimate(values).mean for values in best.to_numpy()])


def tradeoff(attacks: Attacks) -> Chart:
    keys = ["dataset", "objective"]
    summary = attacks.summary[attacks.summary.search == attacks.summary.worst_search]
    fields = split(attacks.in_order(summary), keys)
    shown = [(field, list(_at_most_liars(rows))) for field, rows in fields[: attacks.most(_MOST_PANELS)]]
    name = partial(attacks.label, keys=_MODEL, always=["clusterer"])
    looks = styles((name(row) for _, rows in shown for row in rows), "")
    crowded, drawn = len(looks) > 2 * _MOST_LINES, []
    for field, rows in shown:
        score = aim(field["objective"])[0]
        quality = next((each for each in QUALITIES if any(pd.notna(row[f"{each}_clean"]) for row in rows)), "quality")
        lines = [Curve(_PLAIN if crowded else looks[name(row)], _move(row, quality), _move(row, score)) for row in rows]
        drawn.append(({**field, "fraction": rows[0]["fraction"], "quality": quality}, lines))
    panels = []
    for field, lines in drawn:
        objective, quality = field["objective"], field["quality"]
        score, label = aim(objective)
        qualities = [line.x for other, own in drawn if other["quality"] == quality for line in own]
        draw = partial(
            plots.moves,
            lines=lines,
            x=f"{quality} (higher is better)",
            y=label,
            xlim=plots.scale(qualities, bounds_of(quality)),
            ylim=_scale(attacks, objective, plots.heights(_of(objective, drawn))),
            levels=_floors(attacks, objective, score),
        )
        panels.append(Panel(attacks.label(field, [*keys, "fraction"], ["dataset"]), draw))
    caption = (
        "A hollow point is a clusterer without lies, and the filled one the same under its worst search, at the "
        "largest share of liars. Both are means over seeds."
    )
    legend = _floor_key(attacks)
    if crowded:
        caption += f" The {len(looks):,} clusterers are too many to name here; the tables of scores do."
    else:
        legend = [*looks.items(), *legend]
    caption += left_out(len(shown), len(fields), "in the order of the run")
    return Chart("tradeoff", "Fairness against quality", caption, panels, legend)


def _move(row: Row, score: str) -> list[float]:
    return [row.get(f"{score}_{stage}", math.nan) for stage in ("clean", "attacked")]


def _at_most_liars(settings: pd.DataFrame) -> Iterator[Row]:
    """The settings at the largest of the fractions that the most clusterers met."""
    met = settings.drop_duplicates([*SETTING[:3], "fraction"]).fraction.value_counts().sort_index(ascending=False)
    yield from settings[settings.fraction == met.idxmax()].to_dict("records")
