"""Single refits up close: the groups in each cluster, and who lied and who was moved."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rfc.report import wording
from rfc.report.blocks import BLACK, Chart, Column, Panel, Row, Style, Table, styles
from rfc.report.evidence.attacks import aim
from rfc.report.evidence.examples import Example
from rfc.report.evidence.trials import key_column
from rfc.report.figures import plots
from rfc.report.privacy import suppression

_MOST_CLUSTERS, _MOST_GROUPS, _MOST_POINTS = 60, 8, 6000
_OTHERS = Style("#565d66", "o", "")
_SMALL_GROUPS = "(the smaller groups)"
_STAGES = {"before": "before the lies", "after": "after the lies"}


def _origin(found: list[Example]) -> str:
    fresh = "a typical one of those that the verdict rests on, on a victim seed that the search never saw"
    seen = "on the victim seed that the search queried, as the run has no replay"
    kinds = dict.fromkeys(fresh if each.fresh else seen for each in found)
    return f"Each pair is one refit without and with the lies: {', or '.join(kinds)}. Clusters are matched by overlap."


def _title(example: Example, stage: str) -> str:
    """It names the harmed cluster and group, and gives this refit's score."""
    after, text = stage == "after", f"{example.title}, {_STAGES[stage]}"
    if not example.unfair:
        text += f" ({aim(example.setting['objective'])[1]} {wording.number(example.scores[after])})"
    harm = example.harm
    if not harm:
        return text
    if math.isnan(harm.share if after else harm.clean_share):
        return f"{text}: cluster {harm.cluster} is empty"
    *parts, overall = wording.percentages(harm.clean_share, harm.share, harm.overall_share)
    who = harm.attribute.people(harm.group)
    return f"{text}: {who} are {parts[after]} of cluster {harm.cluster}, against {overall} overall"


def _looks(found: list[Example]) -> dict[str, Style]:
    """The largest groups of each example have a colour of their own."""
    largest = (name for each in found for name in sorted(each.rows.group.value_counts().index[:_MOST_GROUPS]))
    return styles(largest, "")


def _legend(found: list[Example], looks: dict[str, Style]) -> list[tuple[str, Style]]:
    rest = any(not each.rows.group.isin(list(looks)).all() for each in found)
    nouns = {each.naming.noun for each in found}
    noun = (
        f"{nouns.pop()}:" if len(nouns) == 1 and all(len(each.naming.attributes) == 1 for each in found) else "group:"
    )
    legend = [(f"{noun} {name}", style) for name, style in looks.items()]
    return [*legend, ("other groups", _OTHERS)] if rest else legend


def _counts(example: Example) -> dict[str, pd.DataFrame]:
    """For each stage, the scored rows of each cluster (a row) and true group (a column)."""
    scored = example.rows[example.rows.scored]
    return {stage: scored.groupby([stage, "group"]).size().unstack(fill_value=0) for stage in _STAGES}


def _aligned(example: Example) -> list[pd.DataFrame]:
    clusters = np.unique(example.rows[list(_STAGES)])
    return [table.reindex(clusters, fill_value=0) for table in _counts(example).values()]


def _with_small_groups_as_one(example: Example) -> Example:
    before, after = _aligned(example)
    shown = before.columns[~suppression.hidden_groups(np.minimum(before, after).to_numpy())]
    groups = example.rows.group
    return replace(example, rows=example.rows.assign(group=groups.where(groups.isin(shown), _SMALL_GROUPS)))


def _counts_to_show(example: Example) -> dict[str, pd.DataFrame]:
    if not example.hides_counts:
        return _counts(example)
    tables = _aligned(example)
    hidden = suppression.hidden_clusters([table.to_numpy() for table in tables])
    return {stage: table[~hidden] for stage, table in zip(_STAGES, tables, strict=True)}


def shares(found: list[Example], omitted: str) -> Iterator[Chart | Table]:
    guide = " A fair cluster meets the dashed line, and the one that is worst off is outlined."
    caption = f"The true groups of the rows that the verdict counts. {_origin(found)}"
    if found[0].hides_counts:
        guide = " A fair cluster meets the dashed line."
        found = list(map(_with_small_groups_as_one, found))
        if found[0].rows.group.nunique() < 2 or _counts_to_show(found[0])["before"].empty:
            return
        caption += f" Clusters that could give away a count of under {suppression.LEAST_CELL} people are left out."
    looks, panels, records = _looks(found), [], []
    cut = ""
    for example in found:
        counts = _counts_to_show(example)
        overall = example.rows.group[example.rows.scored].value_counts(normalize=True).sort_index()
        marked = example.harm.cluster if example.harm else None
        clusters = np.unique(example.rows[["before", "after"]]).tolist()
        if len(clusters) > _MOST_CLUSTERS:
            clusters = sorted(sorted(clusters, key=lambda each: each != marked)[:_MOST_CLUSTERS])
            cut = f" Only {_MOST_CLUSTERS} clusters are drawn; the table has all."
        named = [name for name in looks if name in overall]
        colours = [looks[name].color for name in named]
        if len(named) < len(overall):
            colours.append(_OTHERS.color)
        for stage, table in counts.items():
            full = table.reindex(clusters, columns=overall.index, fill_value=0)
            parts = [
                np.column_stack([each[named], each.drop(columns=named).sum(axis=1)])[:, : len(colours)]
                for each in (full, overall.to_frame().T)
            ]
            draw = partial(
                plots.shares, counts=parts[0], overall=parts[1][0], colours=colours, names=clusters, marked=marked
            )
            panels.append(Panel(_title(example, stage), draw))
        cells = {f"{stage}_rows": table.stack() for stage, table in counts.items()}
        cells |= {f"{stage}_share": table.div(table.sum(axis=1), axis=0).stack() for stage, table in counts.items()}
        table = pd.DataFrame(cells).rename_axis(["cluster", "group"]).sort_index().reset_index()
        table = table.assign(overall_share=table.group.map(overall))
        records += [{**example.setting, "example": example.title, **row} for row in table.to_dict("records")]
    title = "Group shares per cluster, before and after"
    legend = [(name, style._replace(marker="s")) for name, style in _legend(found, looks)]
    yield Chart(
        "shares",
        title,
        caption + guide + cut + omitted,
        panels,
        [*legend, ("all rows", Style(BLACK, "", "--"))],
        paired=True,
    )
    columns = [
        *(key_column(key)._replace(names_row=True) for key in ("cluster", "group")),
        *(Column(stage, partial(_cell, stage=stage)) for stage in ("before", "after")),
        Column("all rows", lambda row: f"{row['overall_share']:.1%}"),
    ]
    if len(found) > 1:
        columns.insert(0, key_column("example", "case"))
    yield Table("shares", "The same shares as numbers", caption, pd.DataFrame(records), columns, folded=True)


def _cell(row: Row, stage: str) -> str:
    rows = row[f"{stage}_rows"]
    return "-" if pd.isna(rows) else f"{row[f'{stage}_share']:.1%} ({rows:,.0f})"


def picture(found: list[Example], omitted: str) -> Chart:
    looks, panels = _looks(found), []
    for example in found:
        rows = example.rows
        lied = rows.acts
        who = "who lied ({:,}), by the group that they claimed"
        who = f"the real rows, without the {wording.count(example.fakes, 'fake one')}" if example.fakes else who
        moved = ~lied & (rows.before != rows.after)
        sample = np.random.default_rng(0).permutation(len(rows)) < _MOST_POINTS
        for marked, column, text in [
            (lied, "reported", who),
            (moved, "group", "honest rows that changed cluster ({:,}), by group"),
        ]:
            drawn = rows[marked & (sample | (marked.sum() <= _MOST_POINTS))]
            groups = sorted(drawn.groupby(column), key=lambda group: -len(group[1]))  # the rarest ends up on top
            points = [(looks.get(name, _OTHERS), each[["x", "y"]].to_numpy()) for name, each in groups]
            draw = partial(plots.people, everyone=rows.loc[sample, ["x", "y"]].to_numpy(), marked=points)
            panels.append(Panel(f"{example.title}: {text.format(marked.sum())}", draw, 3.1))
    caption = f"Every point is one row of the data, in two principal components of the features. {_origin(found)}"
    if any(len(each.rows) > _MOST_POINTS for each in found):
        caption += f" Where there are more than {_MOST_POINTS:,} points, a random sample is drawn."
    legend = [*_legend(found, looks), ("everyone else", Style("#cfd3d9", "o", ""))]
    return Chart("people", "Who lied, and who was moved", caption + omitted, panels, legend, paired=True)
