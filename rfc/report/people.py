"""Single trials up close: the groups in each cluster, and who lied and who was moved."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from rfc.errors import MissingFile
from rfc.report import plots, privacy
from rfc.report.attacks import CASE, SETTING, Attacks
from rfc.report.blocks import BLACK, Chart, Column, Panel, Row, Style, Table, styles
from rfc.report.evidence import key_column, left_out
from rfc.results.states import Condition

_MOST_EXAMPLES, _MOST_CLUSTERS, _MOST_GROUPS, _MOST_POINTS = 3, 60, 8, 6000
_OTHERS = Style("#565d66", "o", "")
_EXAMPLE = (
    "Each pair is one trial: the worst search's seed of median harm, on the victim seed that it queried. Clusters "
    "are matched by their overlap."
)


@dataclass(frozen=True, eq=False)
class Example:
    """`rows` has `group`, `reported`, `scored`, `x`, `y`, and the clusters `before` and `after`, from 0."""

    setting: Row
    title: str
    rows: pd.DataFrame


def examples(attacks: Attacks) -> tuple[list[Example], str]:
    """A typical trial of some of the most harmed cases, and a sentence on the rest."""
    seeds = attacks.seeds[[*SETTING, "seed", "value_queried", "value_unqueried"]]
    seeds = seeds.merge(attacks.cases[SETTING]).merge(attacks.drawn[[*SETTING, "seed", "trial"]])
    seeds = seeds.assign(harm=seeds.value_queried - seeds.value_unqueried)
    by_case = seeds.dropna(subset=["value_queried", "value_unqueried"]).sort_values("harm", kind="stable").groupby(CASE)
    places = by_case.indices
    cases, total = attacks.by_harm(CASE, _MOST_EXAMPLES, each=1)
    typical = [by_case.get_group(case).iloc[(len(places[case]) - 1) // 2] for case in cases if case in places]
    found = [_example(attacks, dict(trial[[*SETTING, "seed", "trial"]])) for trial in typical]
    return found, left_out(len(found), total)


def _example(attacks: Attacks, setting: Row) -> Example:
    run = attacks.runs[setting["run"]]
    if run.rows.empty:
        raise MissingFile("rows.parquet is missing", "rows.parquet")
    labels, lies = (run.read(name, [setting["trial"]]) for name in ("labels", "perturbations"))
    lies = lies[lies.condition == Condition.ATTACKED].set_index("row").reported_group
    rows = run.rows[run.rows.dataset == setting["dataset"]]
    before, after = matched(*labels.set_index("condition").labels[["clean", "attacked"]])
    everyone = run.trials.set_index("trial").scored_rows[setting["trial"]] == len(rows)
    group = rows.group.astype(str)
    rows = rows[["x", "y"]].assign(
        group=group,
        reported=rows.row.map(lies.astype(str)).fillna(group),
        scored=everyone | ~rows.row.isin(lies.index),
        before=before,
        after=after,
    )
    return Example(setting, f"{attacks.label(setting, SETTING, ['clusterer'])}, seed {setting['seed']}", rows)


def matched(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both clusterings, numbered from 0 so that the most rows keep their number."""
    before, after = (np.unique(labels, return_inverse=True)[1] for labels in (before, after))
    size = max(before.max(), after.max()) + 1
    overlap = np.bincount(after * size + before, minlength=size * size).reshape(size, size)
    return before, linear_sum_assignment(overlap, maximize=True)[1][after]


def _looks(found: list[Example]) -> dict[str, Style]:
    """The largest groups of each example have a colour of their own."""
    largest = (name for each in found for name in sorted(each.rows.group.value_counts().index[:_MOST_GROUPS]))
    return styles(largest, "")


def _legend(found: list[Example], looks: dict[str, Style]) -> list[tuple[str, Style]]:
    rest = any(not each.rows.group.isin(list(looks)).all() for each in found)
    return [(f"group {name}", style) for name, style in looks.items()] + [("other groups", _OTHERS)] * rest


def _counts(example: Example, stage: str, aggregate_only: bool) -> pd.DataFrame:
    """The scored rows of each cluster (a row) and true group (a column)."""
    scored = example.rows[example.rows.scored]
    counts = scored.groupby([stage, "group"]).size().unstack(fill_value=0)
    return counts[counts.sum(axis=1) >= privacy.LEAST_CELL] if aggregate_only else counts


def shares(found: list[Example], omitted: str, aggregate_only: bool) -> Iterator[Chart | Table]:
    looks, panels, records = _looks(found), [], []
    caption = f"The true groups of the rows that are scored. A fair cluster meets the dashed line. {_EXAMPLE}"
    if aggregate_only:
        caption += f" Clusters of fewer than {privacy.LEAST_CELL} rows are left out."
    cut = ""
    for example in found:
        counts = {stage: _counts(example, stage, aggregate_only) for stage in ("before", "after")}
        overall = example.rows.group[example.rows.scored].value_counts(normalize=True).sort_index()
        n_clusters = example.rows[["before", "after"]].max(axis=None) + 1
        if n_clusters > _MOST_CLUSTERS:
            cut = f" Only the first {_MOST_CLUSTERS} clusters are drawn; the table has all."
        named = [name for name in looks if name in overall]
        colours = [*(looks[name].color for name in named), *[_OTHERS.color] * (len(named) < len(overall))]
        for stage, table in counts.items():
            full = table.reindex(range(min(n_clusters, _MOST_CLUSTERS)), columns=overall.index, fill_value=0)
            parts = [
                np.column_stack([each[named], each.drop(columns=named).sum(axis=1)])[:, : len(colours)]
                for each in (full, overall.to_frame().T)
            ]
            draw = partial(plots.shares, counts=parts[0], overall=parts[1][0], colours=colours)
            panels.append(Panel(f"{example.title}: {stage} the attack", draw))
        cells = {f"{stage}_rows": table.stack() for stage, table in counts.items()}
        cells |= {f"{stage}_share": table.div(table.sum(axis=1), axis=0).stack() for stage, table in counts.items()}
        table = pd.DataFrame(cells).rename_axis(["cluster", "group"]).sort_index().reset_index()
        table = table.assign(cluster=table.cluster + 1, overall_share=table.group.map(overall))
        records += [{**example.setting, "example": example.title, **row} for row in table.to_dict("records")]
    title = "Group shares per cluster, before and after"
    legend = [(name, style._replace(marker="s")) for name, style in _legend(found, looks)]
    yield Chart(
        "shares", title, caption + cut + omitted, panels, [*legend, ("all rows", Style(BLACK, "", "--"))], paired=True
    )
    columns = [
        key_column("example", "trial"),
        key_column("cluster"),
        key_column("group"),
        *(Column(stage, partial(_cell, stage=stage)) for stage in ("before", "after")),
        Column("all rows", lambda row: f"{row['overall_share']:.1%}"),
    ]
    caption = caption.replace("A fair cluster meets the dashed line. ", "")
    yield Table("shares", "The same shares as numbers", caption, pd.DataFrame(records), columns, folded=True)


def _cell(row: Row, stage: str) -> str:
    rows = row[f"{stage}_rows"]
    return "-" if pd.isna(rows) else f"{row[f'{stage}_share']:.1%} ({rows:,.0f})"


def picture(found: list[Example], omitted: str) -> Chart:
    looks, panels = _looks(found), []
    for example in found:
        rows = example.rows
        lied = rows.reported != rows.group
        moved = ~lied & (rows.before != rows.after)
        sample = np.random.default_rng(0).permutation(len(rows)) < _MOST_POINTS
        for marked, column, text in [
            (lied, "reported", "who lied ({:,}), by the group that they claimed"),
            (moved, "group", "honest rows that changed cluster ({:,}), by group"),
        ]:
            drawn = rows[marked & (sample | (marked.sum() <= _MOST_POINTS))]
            groups = sorted(drawn.groupby(column), key=lambda group: -len(group[1]))  # the rarest ends up on top
            points = [(looks.get(name, _OTHERS), each[["x", "y"]].to_numpy()) for name, each in groups]
            draw = partial(plots.people, everyone=rows.loc[sample, ["x", "y"]].to_numpy(), marked=points)
            panels.append(Panel(f"{example.title}: {text.format(marked.sum())}", draw, 3.1))
    caption = f"Every point is one row of the data, in two principal components of the features. {_EXAMPLE}"
    if any(len(each.rows) > _MOST_POINTS for each in found):
        caption += f" Where there are more than {_MOST_POINTS:,} points, a random sample is drawn."
    legend = [*_legend(found, looks), ("everyone else", Style("#cfd3d9", "o", ""))]
    return Chart("people", "Who lied, and who was moved", caption + omitted, panels, legend, paired=True)
