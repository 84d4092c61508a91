"""How fair is it now?"""

import math
from collections.abc import Iterator

import pandas as pd

from rfc.judging.audit_answer import Answer, AuditOutcome, Cell, Doubt, GroupUse
from rfc.report.blocks import Bars, Block, Column, Row, Section, Table
from rfc.report.narrator import sentences
from rfc.report.narrator.audit import names, segments
from rfc.report.privacy.suppression import LEAST_CELL
from rfc.report.wording import people

_FRAGILE = 50  # people in a cluster
_MOST_BARS = 24


def section(answer: Answer) -> Section:
    fairness = answer.fairness
    blocks: list[Block] = [" ".join(_as_it_stands(answer))]
    if fairness.bounds and (fairness.no_group or fairness.probable):
        blocks.append(possible_range(answer))
    if fairness.worst:
        blocks.append(_in_each_cluster(answer, fairness.worst))
    if fairness.cells:
        blocks.append(_cells(answer))
    return Section("How fair is it now?", blocks)


def facts(answer: Answer) -> Iterator[tuple[str, str]]:
    fairness = answer.fairness
    text = (
        f"{names.balance(fairness.balance, rough=fairness.worst is None)}, against a floor of {answer.floor:g}. It is "
        "the least ratio, either way round, between a group's share of a cluster and its overall share."
    )
    if fairness.seed is not None:
        text += f" The clusters are those of seed {fairness.seed}."
    yield "Balance", text


def rule(answer: Answer) -> str:
    return (
        "A cluster is a set of people who are treated alike. Fair means that, in every cluster, each group has "
        f"between {100 * answer.floor:.4g}% and {100 / answer.floor:.4g}% of the share that it has overall."
    )


def worst(answer: Answer) -> str:
    cell = answer.fairness.worst
    if cell is None:
        return (
            f"Its balance is {names.balance(answer.fairness.balance, rough=True)}, and the floor is {answer.floor:g}. "
            f"The worst place is not described, because that could give away a count of under {LEAST_CELL} people."
        )
    text = skew(answer, cell, segments.described(answer, cell, people(cell.cluster_size)))
    return text[0].upper() + text[1:]


def skew(answer: Answer, cell: Cell, where: str, clean: float = math.nan) -> str:
    return sentences.skew(names.members(answer, cell), where, cell.share, cell.overall_share, clean, answer.floor)


def possible_range(answer: Answer) -> str:
    assert answer.fairness.bounds
    least, most = answer.fairness.bounds
    if answer.fairness.probable:
        return (
            "The groups are only probable. The estimate holds if, among people with the same probabilities, the "
            "cluster says nothing more about the group, which fails if it is made from such things as income. "
            f"Without that assumption, the balance is between {least:.3f} and {most:.3f}, and the floor is "
            f"{answer.floor:g}. Both need the probabilities to be right on average."
        )
    return (
        f"{people(answer.fairness.no_group)} gave no {names.column(answer)}. Depending on theirs, the balance is "
        f"between {least:.3f} and {most:.3f}, and the floor is {answer.floor:g}."
    )


def by_chance(answer: Answer) -> str:
    text = "But with so few people, groups that are shuffled at random can give as skewed a cluster."
    needed = answer.fairness.people_to_settle
    if needed:
        text += f" About {people(needed)} in the same shares would settle it."
    return text


def _as_it_stands(answer: Answer) -> Iterator[str]:
    fairness, unfair = answer.fairness, answer.outcome == AuditOutcome.UNFAIR
    if unfair:
        yield "It is not fair."
    elif answer.doubt == Doubt.MISSING:
        yield "That is not settled. This is the worst among those who gave a group."
    elif answer.doubt == Doubt.PROBABLE:
        yield "That is not settled. This is the worst by the estimate."
    elif answer.doubt == Doubt.CHANCE:
        yield "That is not settled."
    else:
        yield "It is fair while nobody lies, even where it comes closest."
    yield worst(answer)
    if fairness.weighted:
        yield "All shares are weighted."
    if answer.group_use == GroupUse.BLIND:
        if fairness.seed is not None:
            yield "Its random_state is not set, so these are the least fair of a few fits. Set it to audit your own."
    elif unfair and (fairness.seed or (fairness.balance >= answer.floor and not fairness.no_group)):
        yield "The clusters depend on chance. The first fit was fair, but on average they are not."
    if answer.doubt == Doubt.CHANCE:
        yield by_chance(answer)
    elif unfair and fairness.chance is not None:
        yield "Chance does not explain that."
    elif fairness.worst and fairness.worst.cluster_size < _FRAGILE:
        yield "That cluster is so small that each person moves its shares a lot."


def _in_each_cluster(answer: Answer, cell: Cell) -> Bars:
    """That group's share of each cluster, or of those where it is furthest from its overall share."""
    same = [each for each in answer.fairness.cells if (each.attribute, each.group) == (cell.attribute, cell.group)]
    far = sorted(same, key=lambda each: (each != cell, -abs(each.share - each.overall_share)))[:_MOST_BARS]
    shares = [(names.cluster(answer, each), each.share) for each in same if each in far]
    return bars(answer, cell, f"The share of {names.members(answer, cell)}", shares)


def bars(answer: Answer, cell: Cell, title: str, shares: list[tuple[str, float]]) -> Bars:
    """Shares of the cell's group, against those that are fair."""
    low, high = cell.overall_share * answer.floor, min(cell.overall_share / answer.floor, 1)
    caption = f"The shaded band is fair: {low:.1%} to {high:.1%}. Overall they are {cell.overall_share:.1%}."
    return Bars(title, caption, shares, low, high)


def _interval(row: Row) -> str:
    return "-" if row["share_low"] is None else f"{row['share_low']:.1%} to {row['share_high']:.1%}"


def _cells(answer: Answer) -> Table:
    cells = answer.fairness.cells
    data = pd.DataFrame([dict(cell, place=names.cluster(answer, cell)) for cell in cells], dtype=object)
    columns = [
        Column("cluster", lambda row: row["place"], numeric=False),
        Column("group", lambda row: names.name(row["group"]), numeric=False),
        Column("people", lambda row: f"{row['count']:,}"),
        Column("of the cluster", lambda row: f"{row['share']:.1%}"),
        Column("range" if answer.fairness.probable else "95% interval", _interval),
        Column("overall", lambda row: f"{row['overall_share']:.1%}"),
    ]
    title = "The clusters and groups that can be shown" if answer.hidden_cells else "Every cluster and group"
    return Table("cells", title, "Before any lie.", data, columns, folded=True)
