"""From several protected columns to the kinds of row that occur."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc._util.errors import InputError
from rfc.checks.columns import Attribute, Categories, categories

NOT_GIVEN = "(not given)"
MAX_GROUPS = 50  # in a table, and of measurements
_MOST_NAMED_GROUPS = 1_000
ONE_EACH = "give each row one group, such as the argmax of its probabilities, or a band from pandas.cut"


def intersect(columns: Sequence[ArrayLike], n_rows: int | None = None) -> Categories:
    """The combinations that occur, named such as "Female & Black". A single column keeps its own names."""
    first, *others = (_attribute(values, n_rows) for values in columns)
    for other in others:
        codes, pairs = pd.factorize(first.codes * len(other.names) + other.codes)
        names = [f"{first.names[a]} & {other.names[b]}" for a, b in zip(*divmod(pairs, len(other.names)), strict=True)]
        if len(set(names)) < len(names):
            raise InputError("group values that contain ' & ' give two intersections the same name; rename them")
        if len(names) > _MOST_NAMED_GROUPS:
            raise InputError(f"the columns of sensitive_features make {len(names):,} groups, too many; {ONE_EACH}")
        by_name = categories(names, "sensitive_features")
        first = Categories(by_name.codes[codes], by_name.names)
    return first


def _attribute(values: ArrayLike, n_rows: int | None) -> Categories:
    found = categories(values, "sensitive_features", n_rows)
    measured = found.names.dtype.kind == "f" and (found.names % 1).any()
    if len(found.names) > (MAX_GROUPS if measured else _MOST_NAMED_GROUPS):
        raise InputError(
            f"sensitive_features has {len(found.names):,} different values, too many for groups; {ONE_EACH}"
        )
    return found


def combined(attributes: Sequence[Attribute]) -> Categories:
    """From attributes whose `levels` are those of the rows to the kinds of row that occur."""
    if len(attributes) == 1 and attributes[0].levels.min() >= 0:
        kinds = Categories(attributes[0].levels, attributes[0].names)
    else:
        kinds = intersect([np.r_[each.names.astype(str), [NOT_GIVEN]][each.levels] for each in attributes])
    example = np.zeros(len(kinds.names), np.intp)
    example[kinds.codes] = np.arange(len(kinds.codes))
    return replace(kinds, attributes=tuple(replace(a, levels=a.levels[example]) for a in attributes)).occurring()
