"""What reports can do to the clusters, the false records that they survive, and which group limits that."""

from collections.abc import Iterator

import pandas as pd

from rfc.judging.audit_answer import Answer, GroupLimit, GroupUse, Limits
from rfc.report.blocks import Block, Column, Table
from rfc.report.narrator.audit import names
from rfc.report.wording import count, people


def unsteered(answer: Answer) -> str:
    """Why lies cannot steer clusters that were made without the groups."""
    what = names.column(answer)
    if answer.group_use == GroupUse.DECLARED_BLIND:
        return (
            f"This rests on your word that the clusters were made without people's {what}, so lies cannot steer them."
        )
    return f"{names.name(answer.clusterer)} never sees people's {what}, so lies cannot steer it."


def survived(answer: Answer) -> str:
    most = answer.liars.guaranteed or answer.liars.wrong_records
    if most is None and answer.aggregate_only:
        return "False records could still hide that they are unfair."
    if not most:
        return "But a single false record could hide that they are unfair."
    return f"These clusters stay fair with up to {count(most, 'false record')}, whichever those are."


def as_feature(answer: Answer) -> str:
    return (
        f"{names.name(answer.clusterer)} takes {names.column(answer)} as a feature, so the lies are written into that "
        "column. If you never give it that column, leave it out with --drop."
    )


def limits(answer: Answer) -> Iterator[Block]:
    if answer.limits is None or not answer.limits.groups:
        return
    first, k = answer.limits.groups[0], answer.fairness.clusters
    limit = f"more than {count(first.at_best, 'liar')}" if first.at_best else "even one liar"
    text = (
        f"The group {_name(first)}, of {people(first.people)}, sets the limit: no {k} clusters can keep its share "
        f"against {limit}."
    )
    for merge in answer.limits.merges:
        text += f" --merge-small {merge.merge_small} leaves {merge.groups} groups, and allows {merge.liars:,}."
    yield text
    yield _table(answer.limits, k)


def _name(limit: GroupLimit) -> str:
    return names.name(f"{limit.attribute}={limit.group}" if limit.attribute else limit.group)


def _table(limits: Limits, k: int) -> Table:
    data = pd.DataFrame([dict(each, name=_name(each)) for each in limits.groups], dtype=object)
    columns = [
        Column("group", lambda row: row["name"], numeric=False),
        Column("people", lambda row: f"{row['people']:,}"),
        Column("in these clusters", lambda row: _records(row["wrong_records"])),
        Column(f"at best in {k}", lambda row: _records(row["at_best"])),
    ]
    caption = "The false records with which a group's share of every cluster stays fair, if nobody changes cluster."
    return Table("limits", "What each group is guaranteed", caption, data, columns, folded=len(data) > 12)


def _records(most: int | None) -> str:
    return "not sure to be fair" if most is None else f"{most:,}"
