"""From columns to protected groups: cut, intersected and named."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from rfc import checks
from rfc.checks import MAX_GROUPS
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


def levels_of(columns: Columns, name: str, points: list[float] | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's level (-1 where it is missing), and the levels' names."""
    if points is None:
        return columns[name].levels()
    try:
        numbers = columns[name].numbers(columns.decimal)
    except WordsAmongNumbers as error:
        raise columns.refusal([error], features=False) from None
    if numbers is None:
        raise InputError(f"column {name!r} does not hold numbers, so it cannot be cut")
    marks = [f"{point:.15g}" for point in points]
    names = [f"{name}<{marks[0]}", *(f"{a}<={name}<{b}" for a, b in pairwise(marks)), f"{name}>={marks[-1]}"]
    return np.where(np.isnan(numbers), -1, np.searchsorted(points, numbers, side="right")), np.array(names)


def build_groups(columns: Columns, cuts: Mapping[str, list[float] | None]) -> np.ndarray:
    """Each row's group name, from columns without gaps. `cuts` has every group column, with its points if any."""
    parts = []
    for name, points in cuts.items():
        codes, names = levels_of(columns, name, points)
        if len(names) > MAX_GROUPS:
            numeric = columns[name].numbers(".", strict=False) is not None
            hint = f"cut it with --cut {name}=POINT" if numeric else "choose another column"
            raise InputError(f"column {name!r} has {len(names):,} values, too many for groups; {hint}")
        parts.append(names[codes])
    groups = checks.intersect(parts)
    if len(groups.names) > MAX_GROUPS:
        raise InputError(f"{' and '.join(cuts)} make {len(groups.names):,} groups, but at most {MAX_GROUPS} will do")
    return groups.values
