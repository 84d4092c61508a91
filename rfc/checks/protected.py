"""The protected groups."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc.checks.columns import Categories, as_array, categories, column
from rfc.errors import InputError

Groups: TypeAlias = ArrayLike | Categories  # as users pass them
MAX_GROUPS = 50  # in a table, and of measurements
_MOST_NAMED_GROUPS = 1_000
_ONE_EACH = "give each row one group, such as the argmax of its probabilities, or a band from pandas.cut"


def intersect(columns: Sequence[ArrayLike], n_rows: int | None = None) -> Categories:
    """The combinations that occur, named such as "Female & Black". A single column keeps its own names."""
    first, *others = (_attribute(values, n_rows) for values in columns)
    for other in others:
        codes, pairs = pd.factorize(first.codes * len(other.names) + other.codes)
        names = [f"{first.names[a]} & {other.names[b]}" for a, b in zip(*divmod(pairs, len(other.names)), strict=True)]
        if len(set(names)) < len(names):
            raise InputError("group values that contain ' & ' give two intersections the same name; rename them")
        if len(names) > _MOST_NAMED_GROUPS:
            raise InputError(f"the columns of sensitive_features make {len(names):,} groups, too many; {_ONE_EACH}")
        by_name = categories(names, "sensitive_features")
        first = Categories(by_name.codes[codes], by_name.names)
    return first


def _attribute(values: ArrayLike, n_rows: int | None) -> Categories:
    found = categories(values, "sensitive_features", n_rows)
    measured = found.names.dtype.kind == "f" and (found.names % 1).any()
    if len(found.names) > (MAX_GROUPS if measured else _MOST_NAMED_GROUPS):
        raise InputError(
            f"sensitive_features has {len(found.names):,} different values, too many for groups; {_ONE_EACH}"
        )
    return found


def sensitive(values: ArrayLike | Categories, n_rows: int | None = None) -> Categories:
    """Encode the protected groups. Several columns make intersections."""
    if isinstance(values, Categories):  # lies may have emptied a group
        column(values.codes, "sensitive_features", n_rows)
        return values.occurring()
    return intersect(columns_of(values), n_rows)


def columns_of(values: ArrayLike) -> list[np.ndarray]:
    """One protected attribute, or each of several."""
    values = values.to_frame() if isinstance(values, pd.MultiIndex) else values
    if isinstance(values, pd.DataFrame) and values.shape[1]:
        columns = [cells.to_numpy() for _, cells in values.items()]
    else:
        columns = list(array.T) if (array := as_array(values)).ndim == 2 and array.size else [array]
    if len(columns) > 1 and all(isinstance(each[0], float | np.floating) for each in columns if len(each)):
        numbers = pd.DataFrame(np.column_stack(columns)).apply(pd.to_numeric, errors="coerce").to_numpy()
        if np.nansum(numbers % 1) and np.allclose(numbers.sum(axis=1), 1, atol=0.02):
            raise InputError(f"sensitive_features holds probabilities; {_ONE_EACH}")
    return columns


def groups(values: ArrayLike | Categories, n_rows: int | None = None) -> Categories:
    """`sensitive`, with the two groups or more that fairness needs."""
    encoded = sensitive(values, n_rows)
    several_groups(encoded, InputError)
    return encoded


def several_groups(encoded: Categories, error: type[InputError]) -> None:
    if max(len(each.names) for each in encoded.each) < 2:
        raise error(f"every row is in the single group {encoded.names.tolist()[0]!r}; fairness needs two")


def group_sizes(encoded: Categories, k: int) -> None:
    """A group with fewer rows than there are clusters makes every clustering unfair."""
    for attribute in encoded.each:
        if (sizes := encoded.counts @ attribute.members).min(initial=k) < k:
            name = attribute.labels[sizes.argmin()]
            apart = ", --separate for fairness on each attribute by itself" * (" & " in str(name))
            raise InputError(
                f"the group {name!r} has {sizes.min():,} row(s), too few to appear in each of k = {k} clusters; use "
                f"--merge-small N to merge the groups of under N rows{apart}, or a lower k. In Python, see "
                "rfc.protected_groups"
            )
