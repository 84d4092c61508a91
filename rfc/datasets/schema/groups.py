"""From columns to protected groups: cut, intersected and named."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from rfc import checks
from rfc._util.errors import InputError
from rfc.checks import MAX_GROUPS, Categories
from rfc.datasets.attributes import protected_groups
from rfc.datasets.cells.garbling import check_spellings
from rfc.datasets.cells.levels import GAP, levels_of
from rfc.datasets.schema import Cut, Schema
from rfc.datasets.schema.people import People
from rfc.datasets.table import listing


def groups_of(people: People, schema: Schema, numbers: Mapping[str, np.ndarray], merge_small: int) -> Categories:
    """`numbers` has those of the columns that are cut."""
    parts = {}
    for name, own, group in zip(people.groups, schema.group_columns, schema.groups, strict=True):
        codes, names = _bands(group, numbers[name]) if isinstance(group, Cut) else levels_of(people.columns[name])
        if len(names) > MAX_GROUPS and not schema.merge_small:
            numeric = people.amounts[name].are_numbers
            hint = f"cut it with --cut {name}=POINT" if numeric else "choose another column, or use --merge-small N"
            raise InputError(f"column {name!r} has {len(names):,} values, too many for groups; {hint}")
        check_spellings(name, names)
        parts[own] = names[codes] if codes.min() >= 0 else np.r_[names.astype(object), [None]][codes]
    if schema.separate or merge_small or people.keep_missing:
        options = {"separate": schema.separate, "keep_missing": people.keep_missing}
        groups = replace(protected_groups(pd.DataFrame(parts), merge_small=merge_small, **options), index=None)
    else:
        groups = checks.intersect(list(parts.values()))
    most = max(len(each.names) for each in groups.each)
    if most > MAX_GROUPS and merge_small == schema.merge_small:  # or else a saved model is yet to merge them
        raise InputError(
            f"{' and '.join(people.groups)} make {most:,} groups, but at most {MAX_GROUPS} will do; "
            "use --separate or --merge-small N"
        )
    return replace(groups, dropped=int(np.count_nonzero(~people.kept)))


def _bands(cut: Cut, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    name, marks = cut.column, [f"{point:.15g}" for point in cut.points]
    names = [f"{name}<{marks[0]}", *(f"{a}<={name}<{b}" for a, b in pairwise(marks)), f"{name}>={marks[-1]}"]
    return np.where(np.isnan(numbers), GAP, np.searchsorted(cut.points, numbers, side="right")), np.array(names)


def about_groups(groups: Categories, columns: list[str]) -> list[str]:
    """Lines of the notice."""
    lines = []
    for each in groups.each:
        sizes = groups.counts @ each.members
        named = [f"{name} ({size:,})" for name, size in zip(each.names, sizes, strict=True)]
        lines.append(f"groups from {listing([each.name] if each.name else columns)}: {listing(named)}")
        if each.merged:
            lines.append(f"merged as small groups: {listing(each.merged)}")
        if sizes.sum() < len(groups.codes):
            lines.append(f"kept {len(groups.codes) - sizes.sum():,} row(s) that gave no group there")
    return lines
