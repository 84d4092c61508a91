"""Protected groups as real data has them: several attributes, tiny groups, and people who gave none."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfc import checks
from rfc.checks import Attribute, Categories
from rfc.checks.columns import Merging
from rfc.checks.merging import OTHERS, merged
from rfc.datasets.table import fold, listing
from rfc.errors import InputError
from rfc.spec.values import Flag, Natural, checked


def protected_groups(
    columns: ArrayLike, *, separate: bool = False, merge_small: int = 0, keep_missing: bool = False
) -> Categories:
    """Groups to pass as `sensitive_features`, for when plain columns and their intersections will not do.

    >>> people = pd.DataFrame({"sex": ["f", "m", "f", None], "race": ["a", "a", "b", "b"]})
    >>> groups = protected_groups(people, separate=True, keep_missing=True)
    >>> [attribute.labels for attribute in groups.each]
    [['sex=f', 'sex=m'], ['race=a', 'race=b']]

    Args:
        columns: One column, or a table with a column for each attribute.
        separate: Be fair on each attribute by itself, and not on their intersections.
        merge_small: Groups with fewer rows become one, which takes in the next smallest until it has that many.
        keep_missing: Take rows that gave no group. They get a cluster, and a guarantee holds whatever their groups are.
    """
    separate, keep_missing = checked(Flag, separate, "separate"), checked(Flag, keep_missing, "keep_missing")
    least, parts = checked(Natural, merge_small, "merge_small"), checks.columns_of(columns)
    names = [str(name) for name in getattr(columns, "columns", range(1, len(parts) + 1))]
    sets = [[part] for part in parts] if separate else [parts]
    found = [_attribute(each, keep_missing) for each in sets]
    found = [replace(each, name=name) for each, name in zip(found, names, strict=True)] if len(found) > 1 else found
    return replace(merged(found, least), index=checks.aligned(columns=columns))


def _attribute(columns: Sequence[Any], keep_missing: bool) -> Attribute:
    """Its `levels` are those of the rows."""
    arrays = [checks.column(each, "sensitive_features") for each in columns]
    given = ~np.any([checks.gaps(each) for each in arrays], axis=0) if keep_missing else np.ones(len(arrays[0]), bool)
    if not given.any():
        return Attribute("", np.full(len(given), -1), np.array([], str))
    found, levels = checks.intersect([each[given] for each in arrays]).storable(), np.full(len(given), -1)
    levels[given] = found.codes
    whole = found.names.dtype.kind == "f" and not (found.names % 1).any()  # as gaps leave a column of whole numbers
    return Attribute("", levels, found.names.astype(int) if whole else found.names)


def distinct(known: Sequence[Attribute]) -> list[Attribute]:
    """The first of each name. Any others are further ways to merge its groups, which a guarantee also keeps fair."""
    first: dict[str, Attribute] = {}
    for each in known:
        first.setdefault(each.name, each)
    return list(first.values())


def recognised(values: ArrayLike | Categories, known: Sequence[Attribute], n_rows: int) -> list[Attribute]:
    """The `known` attributes, with the `levels` of new rows. A group that they lack is refused."""
    names = [each.name for each in distinct(known)]
    groups = values if isinstance(values, Categories) else protected_groups(values, separate=len(names) > 1)
    reports = _matched(checks.sensitive(groups, n_rows), names)
    return [
        replace(each, levels=np.array([*_places(reports[each.name], each), -1])[reports[each.name].levels])
        for each in known
    ]


def as_known(groups: Categories, known: Sequence[Attribute]) -> Categories:
    """New rows' groups, named and merged as the `known` attributes are. What each row reported is kept."""
    attributes = distinct(recognised(groups, known, len(groups.codes)))
    reports = _matched(groups, [each.name for each in attributes])
    merging = Merging.of([replace(reports[each.name], name=each.name) for each in attributes], 0)
    return replace(checks.combined(attributes), merging=merging, dropped=groups.dropped)


def unreported(groups: Categories, known: Sequence[Attribute]) -> list[Any]:
    """The `known` groups that no row reports."""
    reports, absent = _matched(groups, [each.name for each in distinct(known)]), []
    for each in known:
        spellings = set(map(spelling, reports[each.name].names.tolist()))
        if not spellings.isdisjoint(map(spelling, each.merged)):
            spellings.add(spelling(OTHERS))
        pairs = zip(each.names.tolist(), each.labels, strict=True)
        absent += [label for name, label in pairs if spelling(name) not in spellings]
    return absent


def _matched(groups: Categories, names: list[str]) -> dict[str, Attribute]:
    """The reports for each of these attributes, by name, or else in order."""
    reports = [each.among(slice(None)) for each in groups.reports]
    if len(reports) != len(names):
        raise InputError(f"the model was fitted on {len(names)} protected attribute(s), not {len(reports)}")
    by_name = {each.name: each for each in reports}
    return by_name if by_name.keys() == set(names) else dict(zip(names, reports, strict=True))


def _places(new: Attribute, known: Attribute) -> list[int]:
    names = [str(name) for name in known.names.tolist()]
    exact = {name: at for at, name in enumerate(names)} | {name: names.index(OTHERS) for name in known.merged}
    loose = {spelling(name): at for name, at in exact.items()}
    places = [exact.get(str(name), loose.get(spelling(name), -1)) for name in new.names.tolist()]
    if -1 in places:
        raise InputError(f"the model knows no group {new.labels[places.index(-1)]!r}, only {listing(known.labels)}")
    return places


def spelling(name: object) -> str:
    """Equal for the ways in which two files may write one value."""
    return fold(unicodedata.normalize("NFKC", str(name))).removesuffix(".0").removesuffix(".")
