"""Merging small groups. It rests on the reports, so lies can change which groups are merged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rfc._util.errors import Refusal
from rfc.checks.columns import Attribute, Categories, Merging, categories
from rfc.checks.intersections import combined

OTHERS = "(small groups)"


def merged(reports: Sequence[Attribute], least: int) -> Categories:
    """From attributes whose `levels` are those of the rows."""
    if not least:
        return combined(reports)
    merging = Merging.of(reports, least)
    marks = [_too_small(tally[:-1], least) for tally in merging.tallies]
    if any(small.any() and small.all() for small in marks):
        raise Refusal(f"merging the groups of under {least:,} rows would leave only one; choose a smaller number")
    return replace(combined(list(map(_joined, reports, marks))), merging=merging)


def _too_small(sizes: np.ndarray, least: int) -> np.ndarray:
    """Marks the groups of under `least` rows, and the next smallest too if they have fewer than that together."""
    small = sizes < least
    others = np.flatnonzero(~small)
    if 0 < sizes[small].sum() < least and len(others):
        small[others[sizes[others].argmin()]] = True
    return small


def _joined(reports: Attribute, small: np.ndarray) -> Attribute:
    if not small.any():
        return reports
    names = reports.names.astype(str).astype(object)
    renamed = categories(np.where(small, OTHERS, names), "a name")
    return Attribute(reports.name, np.r_[renamed.codes, -1][reports.levels], renamed.names, tuple(names[small]))


def merged_again(groups: Categories) -> Categories:
    """What merging gives if the `codes` were changed, or added to, since it was done.

    Whoever now claims the merged group reports a small group of that name.
    """
    if groups.merging is None or not groups.merging.least:
        return groups
    before = groups.merging.reports
    after = tuple(_as_claimed(reports, now, groups.codes) for reports, now in zip(before, groups.each, strict=True))
    if after == before:
        return groups
    return replace(merged(after, groups.merging.least), index=groups.index, dropped=groups.dropped)


def _as_claimed(reports: Attribute, now: Attribute, codes: np.ndarray) -> Attribute:
    reported, offered = reports.names.astype(str).tolist(), now.names.astype(str).tolist()
    shown = np.array([*(OTHERS if name in now.merged else name for name in reported), ""])
    claims = now.levels[codes]
    agrees = shown[:, None] == np.array([*offered, ""])
    honest = np.flatnonzero(agrees[reports.levels, claims[: len(reports.levels)]])
    if len(honest) == len(claims):
        return reports
    names = [*reported, OTHERS]
    levels = np.array([*map(names.index, offered), -1])[claims]
    levels[honest] = reports.levels[honest]
    invented = levels.max() == len(reported)
    return Attribute(reports.name, levels, np.array(names) if invented else reports.names).among(slice(None))


def with_gaps(groups: Categories, count: int) -> Categories:
    """With so many further rows, which gave no group."""
    if not count:
        return groups
    longer = [replace(each, levels=np.r_[each.levels, np.full(count, -1)]) for each in groups.reports]
    found = merged(longer, groups.merging.least if groups.merging else 0)
    return replace(found, dropped=max(groups.dropped - count, 0))


def remaining(groups: Categories, rows: np.ndarray) -> Categories:
    """What the table gives if all but these rows are dropped from it."""
    reports = [each.among(rows) for each in groups.reports]
    found = merged(reports, groups.merging.least if groups.merging else 0)
    return replace(found, dropped=groups.table_rows - len(rows))


def guarded(groups: Categories, liars: int) -> Categories:
    """The groups to keep fair, so that those are fair which merging the true groups would give.

    Each attribute is followed by the other ways to merge it that matter, under the same name. Every true group is a
    union of groups from those, and a union of fair groups is fair.
    """
    if groups.merging is None or not groups.merging.least:
        return groups
    ways: list[Attribute] = []
    for reports, tally in zip(groups.reports, groups.merging.tallies, strict=True):
        ways += [_joined(reports, small) for small in _ways(tally[:-1], groups.merging.least, liars, tally[-1])]
    return groups if len(ways) == len(groups.each) else combined(ways)


def _ways(sizes: np.ndarray, least: int, liars: int, gaps: int) -> list[np.ndarray]:
    """Each marks the groups that are joined, the first as reported.

    A group's true size is at most `liars` less than its reported one, and at most `liars + gaps` more.
    """
    reported, more = _too_small(sizes, least), liars + gaps
    surely = sizes + more < least
    if not more or surely.all():
        return [reported]
    if not surely.any() or sizes[surely].sum() + more >= least:
        possible = [surely]
    else:  # they are too few to stand alone, so they join one that could be the smallest of the others
        partners = np.flatnonzero(~surely & (sizes - liars <= sizes[~surely].min() + more))
        possible = [surely | (np.arange(len(sizes)) == partner) for partner in partners]
    return [reported, *(small for small in possible if not np.array_equal(small, reported))]
