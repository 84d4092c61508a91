"""How few people can make it unfair?"""

import json
from collections.abc import Iterator

import pandas as pd

from rfc.datasets.table import listing
from rfc.judging.audit_answer import Answer, AuditOutcome, Doubt, GroupUse, HarmedCell, Liars
from rfc.report.blocks import Bars, Block, Column, Section, Table
from rfc.report.narrator import sentences
from rfc.report.narrator.audit import fairness, mistakes, names, records, segments, severity
from rfc.report.privacy import redaction
from rfc.report.wording import count, people

_THREAT = (
    "Liars may report any group, and change nothing else. They know the data and see the clusters after each try, "
    "which is one refit. Everybody is scored on their true group. A further test has a seed that had no part in "
    "finding the list."
)


def section(answer: Answer) -> Section:
    return Section("How few people can make it unfair?", [*_blocks(answer), *records.limits(answer)])


def facts(answer: Answer) -> Iterator[tuple[str, str]]:
    if answer.clusterer:
        given = ", ".join(f"{name}={json.dumps(value)[:80]}" for name, value in answer.parameters.items())
        yield "Clusterer", f"{answer.clusterer}({given})"
    if answer.clusterer and answer.group_use != GroupUse.BLIND:
        yield "Threat", _THREAT
    stress = answer.liars.stress
    if stress:
        text = (
            f"{stress.refits:,} refits over {stress.seeds} seeds: {stress.breaks:,} broke the floor, "
            f"{stress.refused:,} refused."
        )
        if stress.least_balance is not None:
            text += f" The least balance was {names.balance(stress.least_balance, answer.aggregate_only)}."
        yield f"Attacks by {stress.liars:,}", text
    if answer.failed_trials:
        yield "Failures", " ".join([f"{count(answer.failed_trials, 'trial')} failed.", *answer.liars.errors[:3]])


def harm(answer: Answer) -> str:
    cell = answer.liars.harm
    if answer.fairness.no_group:
        return "With their lies, the floor breaks for some groups that the people who gave none could have."
    if cell is None:
        return "With their lies, a group's share of a cluster breaks the floor."
    return f"With their lies, {fairness.skew(answer, cell, segments.described(answer, cell), cell.clean_share)}"


def _blocks(answer: Answer) -> Iterator[Block]:
    liars = answer.liars
    if answer.group_use == GroupUse.FEATURE:
        yield records.as_feature(answer)
    if answer.outcome == AuditOutcome.UNFAIR:
        yield "Nobody needs to: it is unfair already."
    elif answer.doubt == Doubt.MISSING:
        yield "Perhaps nobody needs to: the people who gave no group may make it unfair already."
    elif answer.doubt in (Doubt.CHANCE, Doubt.PROBABLE):
        yield "Perhaps nobody needs to: it may be unfair already."
    elif answer.group_use and answer.group_use.is_blind:
        yield f"{records.unsteered(answer)} {records.survived(answer)}"
    elif answer.clusterer is None:
        yield _untested(liars)
    elif liars.count:
        yield from _the_list(answer, liars.count)
    else:
        yield f"No list of up to {liars.sought_up_to:.0%} of the people was found that makes it unfair reliably."
    if liars.scattered:  # only in a stored audit
        yield f"If the liars are drawn at random, and then agree on what to report, it takes {liars.scattered:,}."
    yield from mistakes.blocks(answer)


def _untested(liars: Liars) -> str:
    text = "This could not be tested, because the method that made the clusters was not given."
    if liars.wrong_records is not None:
        text += (
            f" If nobody changes cluster, they stay fair with up to {count(liars.wrong_records, 'wrong record')}. "
            "Fewer people may be enough if they lie before the clusters are made. If that method saw no group, say "
            "--group-blind."
        )
    return text


def _the_list(answer: Answer, size: int) -> Iterator[Block]:
    liars = answer.liars
    held_up = sentences.held_up(liars.fresh_breaks, liars.fresh_seeds)
    yield f"{people(size)}, if they choose who lies. {sentences.UPPER_BOUND} {held_up}"
    if answer.outcome != AuditOutcome.BROKEN:  # whose reason says it
        yield harm(answer)
    if liars.harm:
        yield _before_and_after(answer, liars.harm)
    yield from severity.blocks(answer)
    if liars.claims:
        yield sentences.who_lies(liars.claims, liars.traits)
    if liars.members:
        yield from _members(answer)
    elif liars.claims:
        yield redaction.where_listed(liars.members_file)


def _before_and_after(answer: Answer, cell: HarmedCell) -> Bars:
    title = f"The share of {names.members(answer, cell)} in {names.cluster(answer, cell)}"
    return fairness.bars(answer, cell, title, [("before the lies", cell.clean_share), ("after them", cell.share)])


def _members(answer: Answer) -> Iterator[Block]:
    members, what = answer.liars.members, names.column(answer)
    if all(each.id is not None for each in members):
        yield f"The list: {listing([each.id for each in members])}."
    else:
        yield f"Their rows, counted from 0: {listing([each.row for each in members])}."
    columns = [
        _text("row, from 0", "row"),
        _text(f"true {what}", "true_group"),
        _text(f"reported {what}", "reported_group"),
    ]
    if any(each.id is not None for each in members):
        columns.insert(0, _text("identifier", "id"))
    caption = "They are the best placed to lie. Nothing says that any of them has."
    if answer.liars.members_file:
        caption += f" {answer.liars.members_file} in the folder lists all."
    data = pd.DataFrame(map(dict, members), dtype=object)
    yield Table("liars", f"The {people(len(members))}", caption, data, columns, folded=True)


def _text(header: str, key: str) -> Column:
    return Column(header, lambda row: "-" if row[key] is None else str(row[key]), numeric=False)
