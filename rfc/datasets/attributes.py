"""Protected groups as real data has them: several attributes, tiny groups, and people who gave none."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfc import checks
from rfc.checks import Attribute, Categories
from rfc.datasets.table import fold, listing
from rfc.errors import InputError
from rfc.spec.values import Flag, Natural, checked

NOT_GIVEN, OTHERS = "(not given)", "(small groups)"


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
        keep_missing: Take rows that gave no group. They get a cluster, and count in no quota and no fairness score.
    """
    separate, keep_missing = checked(Flag, separate, "separate"), checked(Flag, keep_missing, "keep_missing")
    least, parts = checked(Natural, merge_small, "merge_small"), checks.columns_of(columns)
    names = [str(name) for name in getattr(columns, "columns", range(1, len(parts) + 1))]
    sets = [[part] for part in parts] if separate else [parts]
    found = [_merged(_attribute(each, keep_missing), least) for each in sets]
    found = [replace(each, name=name) for each, name in zip(found, names, strict=True)] if len(found) > 1 else found
    return replace(combined(found), index=checks.aligned(columns=columns))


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


def _merged(attribute: Attribute, least: int) -> Attribute:
    sizes = np.bincount(attribute.levels[attribute.levels >= 0])
    order, small = np.argsort(sizes, kind="stable"), np.count_nonzero(sizes < least)
    if not small:
        return attribute
    small = max(small, np.count_nonzero(sizes[order].cumsum() < least) + 1)
    if small >= len(sizes):
        raise InputError(f"merging the groups of under {least:,} rows would leave only one; choose a smaller number")
    names = attribute.names.astype(str).astype(object)
    merged, names[order[:small]] = tuple(names[np.sort(order[:small])]), OTHERS
    renamed = checks.categories(names, "a name")
    return Attribute("", np.r_[renamed.codes, -1][attribute.levels], renamed.names, merged)


def combined(attributes: Sequence[Attribute]) -> Categories:
    """From attributes whose `levels` are those of the rows to the kinds of row that occur."""
    if len(attributes) == 1 and attributes[0].levels.min() >= 0:
        kinds = Categories(attributes[0].levels, attributes[0].names)
    else:
        kinds = checks.intersect([np.r_[each.names.astype(str), [NOT_GIVEN]][each.levels] for each in attributes])
    example = np.zeros(len(kinds.names), np.intp)
    example[kinds.codes] = np.arange(len(kinds.codes))
    return checks.sensitive(replace(kinds, attributes=tuple(replace(a, levels=a.levels[example]) for a in attributes)))


def recognised(values: ArrayLike | Categories, known: Sequence[Attribute], n_rows: int) -> list[Attribute]:
    """The `known` attributes, with the `levels` of new rows. A group that they lack is refused."""
    groups = values if isinstance(values, Categories) else protected_groups(values, separate=len(known) > 1)
    found = checks.sensitive(groups, n_rows)
    if len(found.each) != len(known):
        raise InputError(f"the model was fitted on {len(known)} protected attribute(s), not {len(found.each)}")
    by_name = {each.name: each for each in found.each}
    matched = [by_name[each.name] for each in known] if by_name.keys() == {e.name for e in known} else found.each
    return [
        replace(theirs, levels=np.array([*_places(ours, theirs), -1])[ours.levels][found.codes])
        for ours, theirs in zip(matched, known, strict=True)
    ]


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
