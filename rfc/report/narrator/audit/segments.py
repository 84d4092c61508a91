"""What sets each cluster apart."""

from operator import itemgetter

import pandas as pd

from rfc.judging.audit_answer import Answer, Cell, Distinction, Segment
from rfc.report.blocks import Block, Column, Facts, Section, Table
from rfc.report.narrator.audit import names
from rfc.report.privacy.suppression import LEAST_CELL
from rfc.report.wording import people

_MOST_LISTED = 10  # more go into a table that is folded
_IN_BRIEF = 2


def section(answer: Answer) -> Section:
    told = {f"{names.cluster(answer, each)}, {people(each.people)}": _in_full(each) for each in answer.segments}
    blocks: list[Block] = []
    if len(told) > _MOST_LISTED:
        columns = [Column("cluster", itemgetter(0), numeric=False), Column("marked by", itemgetter(1), numeric=False)]
        blocks.append(f"The report describes each of {len(told):,}.")
        blocks.append(Table("segments", "Every cluster", "", pd.DataFrame(told.items()), columns, folded=True))
    else:
        blocks.append(Facts(told))
    if len(told) < answer.fairness.clusters:
        blocks.append(f"The others are left out, because they could give away a count of under {LEAST_CELL} people.")
    return Section("What sets the clusters apart", blocks)


def described(answer: Answer, cell: Cell, *more: str) -> str:
    """Such as "cluster 3 (high income, low age)", with any `more` in the brackets first."""
    parts = list(more)
    for segment in answer.segments:
        if segment.cluster == cell.cluster:
            parts += map(_in_brief, segment.distinctions[:_IN_BRIEF])
    place = names.cluster(answer, cell)
    return f"{place} ({', '.join(parts)})" if parts else place


def _in_full(segment: Segment) -> str:
    if segment.people < LEAST_CELL:
        return "too few to describe"
    return ", ".join(map(_with_figures, segment.distinctions)) or "no one column stands out"


def _in_brief(found: Distinction) -> str:
    column = names.name(found.column)
    if found.category is None:
        return f"{'high' if found.higher else 'low'} {column}"
    return f"{column} {'more' if found.higher else 'less'} often {names.name(found.category)}"


def _with_figures(found: Distinction) -> str:
    if found.typical is not None:
        return f"{_in_brief(found)} (about {names.name(found.typical)}, others {names.name(found.others_typical)})"
    if found.share is not None:
        return f"{_in_brief(found)} ({found.share:.0%}, others {found.others_share:.0%})"
    return _in_brief(found)
