"""From columns to protected groups: cut, intersected and named."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rfc import checks
from rfc.checks import MAX_GROUPS, Categories
from rfc.datasets.attributes import protected_groups
from rfc.datasets.encoding import Encoding
from rfc.datasets.values import Columns, WordsAmongNumbers
from rfc.errors import InputError


def cut_points(name: str, points: Any) -> list[float]:
    listed = points if isinstance(points, Iterable) and not isinstance(points, str) else str(points).split(",")
    try:
        numbers = sorted({float(point) for point in listed})
    except (TypeError, ValueError):
        numbers = []
    if not numbers or not all(map(math.isfinite, numbers)):
        raise InputError(f"the cut points of {name!r} must be numbers such as 25,65, not {points!r}")
    return numbers


def levels_of(
    columns: Columns, name: str, points: list[float] | None, called: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's level (-1 where it is missing), and their names. In those of a cut, the column is `called` so."""
    if points is None:
        return columns[name].levels
    try:
        numbers = columns[name].numbers(columns.decimal)
    except WordsAmongNumbers as error:
        raise columns.refusal([error], features=False) from None
    if numbers is None:
        raise InputError(f"column {name!r} does not hold numbers, so it cannot be cut")
    name, marks = called or name, [f"{point:.15g}" for point in points]
    names = [f"{name}<{marks[0]}", *(f"{a}<={name}<{b}" for a, b in pairwise(marks)), f"{name}>={marks[-1]}"]
    return np.where(np.isnan(numbers), -1, np.searchsorted(points, numbers, side="right")), np.array(names)


def build_groups(columns: Columns, like: Encoding, cuts: Mapping[str, list[float] | None]) -> Categories:
    """`cuts` has every group column as this table spells it, with its points if any."""
    parts = {}
    for own, (name, points) in zip(like.groups, cuts.items(), strict=True):
        codes, names = levels_of(columns, name, points, own)
        if len(names) > MAX_GROUPS and not like.merge_small:
            numeric = columns[name].numbers(".", strict=False) is not None
            hint = f"cut it with --cut {name}=POINT" if numeric else "choose another column, or use --merge-small N"
            raise InputError(f"column {name!r} has {len(names):,} values, too many for groups; {hint}")
        parts[own] = names[codes] if codes.min() >= 0 else np.r_[names.astype(object), [None]][codes]
    if like.separate or like.merge_small or like.keep_missing:
        options = {"separate": like.separate, "keep_missing": like.keep_missing}
        groups = replace(protected_groups(pd.DataFrame(parts), merge_small=like.merge_small, **options), index=None)
    else:
        groups = checks.intersect(list(parts.values()))
    if (most := max(len(each.names) for each in groups.each)) > MAX_GROUPS:
        raise InputError(
            f"{' and '.join(cuts)} make {most:,} groups, but at most {MAX_GROUPS} will do; "
            "use --separate or --merge-small N"
        )
    return groups
