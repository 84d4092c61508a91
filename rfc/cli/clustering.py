"""The words for each finding about one clustering."""

from collections import defaultdict

import numpy as np

from rfc.checks import Categories
from rfc.datasets.table import listing
from rfc.deploy.results import Certificate, Future, Headcount, Promise, ScoredClusters
from rfc.judging.audit_answer import Cell
from rfc.judging.setting import CROWDED_SHARE
from rfc.metrics.counts import entropy_caveats, ratio_direction
from rfc.report.blocks import Block, Table
from rfc.report.narrator.sentences import crowded
from rfc.report.wording import count, number

_MOST_CLUSTERS = 60
_LEAST_CELL = 10  # rows. In a smaller one, each person moves the balance by over 0.1


def scores(found: ScoredClusters, groups: Categories) -> Table:
    rows = []
    for name, value in found.scores.items():
        if not isinstance(value, list):
            rows.append([name, number(value)])
        elif groups.plain:
            own = zip(groups.names.tolist(), value, strict=True)
            rows += [[f"{name} of {listing([group])}", number(each)] for group, each in own]
    direction = ", or ".join(ratio_direction(each.labels) for each in groups.each)
    caption = f"min_cluster_ratio is that of {direction}. Higher need not be fairer."
    return Table.of_text(["score", "value"], rows, caption=caption)


def largest_share(found: Headcount) -> float:
    return max(size.rows for size in found.sizes) / found.rows


def cautions(found: Headcount, groups: Categories) -> list[str]:
    """What makes the scores easy to misread."""
    lines = [text for each in groups.each for text in entropy_caveats(groups.counts @ each.members)]
    if largest_share(found) > CROWDED_SHARE:
        lines.append(crowded(largest_share(found)))
    return list(dict.fromkeys(lines))


def headcount(found: Headcount) -> list[Block]:
    """The rows of each cluster and group, and the balance."""
    if found.worst is None or found.bounds is None:
        rows = [[listing([size.cluster]), f"{size.rows:,}"] for size in found.sizes[:_MOST_CLUSTERS]]
        known = "no group" if found.no_group == found.rows else "only one group"
        caption = "\n".join([*_cut_short(found), f"These rows hold {known}, so they have no balance."])
        return [Table.of_text(["cluster", "rows"], [*rows, ["all", f"{found.rows:,}"]], caption=caption)]
    by_attribute = defaultdict(list)
    for cell in found.cells:
        by_attribute[cell.attribute].append(cell)
    worst = found.worst
    text = (
        f"The balance is {found.balance:.3f}. The worst is cluster {worst.cluster!r} for group {_label(worst)!r}: "
        f"{worst.count:,} of its {worst.cluster_size:,} rows ({worst.share:.1%}), against {worst.overall_share:.1%} of "
        "all rows."
    )
    if found.no_group:
        text += (
            f"\nThat leaves out {count(found.no_group, 'row')} with no group. With them, the true balance is between "
            f"{found.bounds[0]:.3f} and {found.bounds[1]:.3f}."
        )
    return [*(_counts(found, cells) for cells in by_attribute.values()), text]


def _label(cell: Cell) -> object:
    return f"{cell.attribute}={cell.group}" if cell.attribute else cell.group


def _cut_short(found: Headcount) -> list[str]:
    if len(found.sizes) <= _MOST_CLUSTERS:
        return []
    return [f"Only the first {_MOST_CLUSTERS} of {len(found.sizes):,} clusters are listed."]


def _counts(found: Headcount, cells: list[Cell]) -> Table:
    """Of one attribute."""
    groups = list(dict.fromkeys(map(_label, cells)))
    people = {(cell.cluster, _label(cell)): cell.count for cell in cells}
    table = np.array([[people.get((size.cluster, group), 0) for group in groups] for size in found.sizes])
    small = np.outer(table.sum(axis=1), table.sum(axis=0)) < _LEAST_CELL * table.sum()
    missing = found.rows - int(table.sum())

    def line(name: object, held: np.ndarray, size: int, marks: np.ndarray) -> list[str]:
        shown = [f"{n:,} ({n / max(held.sum(), 1):.1%})" for n in held]
        shown = [f"{text} *" if mark else text for text, mark in zip(shown, marks, strict=True)]
        if missing:
            shown.append(f"{size - held.sum():,}")
        return [listing([name]), *shown, f"{size:,}"]

    rows = [line(size.cluster, table[at], size.rows, small[at]) for at, size in enumerate(found.sizes[:_MOST_CLUSTERS])]
    rows.append(line("all", table.sum(axis=0), found.rows, np.zeros(len(groups), bool)))
    headers, notes = ["cluster", *(listing([group]) for group in groups)], _cut_short(found)
    if missing:
        headers.append("no group")
        notes.append(f"{count(missing, 'row')} gave no group.")
    if small.any():
        notes.append(
            f"* Too small to mean much: {count(int(small.sum()), 'cell')} would hold under {_LEAST_CELL} people even "
            "at the overall share, so one person more or less changes the balance a lot."
        )
    return Table.of_text([*headers, "rows"], rows, caption="\n".join(notes))


def promise(kept: Promise | None, no_group: int, start: str = "group-blind k-means") -> str:
    """`start` is what a fit's cost and moves are measured from."""
    if kept is None:
        return "Nothing is guaranteed against liars."
    lines = [
        f"Guaranteed: the true balance is at least {kept.floor:g}, whoever lies and whatever they report, as long as "
        f"at most {kept.liars:,} do. That covers a refit too.",
        f"It is about the groups {listing(kept.groups)}.",
    ]
    if no_group:
        lines.append(f"It holds whatever the groups are of the {count(no_group, 'row')} that gave none.")
    if kept.moved is not None:
        moved = listing([f"{people:,} of group {listing([group])}" for group, people in kept.moved.items()], 50)
        lines.append(f"Against {start}, its cost changes by {kept.extra_cost:+z.1%}, and it moves {moved}.")
    return "\n".join(lines)


def future(found: Future | None) -> str:
    if found is None:
        return ""
    text = "It places people without their group. "
    bound = np.floor(found.balance * 1000) / 1000
    if bound:
        text += f"For people yet to come, the balance is at least {bound:.3f}, with 95% confidence."
    else:
        text += "These rows allow no bound on the balance of people yet to come."
    if found.rows_needed is not None:
        text += f" To show {found.floor:g} would take about {found.rows_needed:,} rows."
    elif found.balance < found.floor:
        text += f" To show {found.floor:g}, try fewer clusters or liars."
    return text


def certificate(found: Certificate, no_group: int) -> Table:
    below = "may be below it already" if no_group else "below it already"
    rows = [
        [who, f"{case.least_balance:.3f}", below if case.most_liars is None else f"{case.most_liars:,}"]
        for who, case in [("among everyone", found.everyone), ("among those recorded rightly", found.others)]
    ]
    return Table.of_text(
        ["", f"least balance if {found.liars:,} are wrong", f"most that may be wrong for {found.floor:g}"],
        rows,
        "Certificate for these fixed clusters, if some recorded groups are wrong and nobody is moved:",
        "This does not cover a refit: fewer people may break the floor by lying before the clusters are made.\n"
        "rfc coalition finds how few.",
    )
