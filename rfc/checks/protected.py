"""The protected groups."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc._util.errors import InputError
from rfc.checks.columns import Categories, as_array, column
from rfc.checks.intersections import ONE_EACH, intersect
from rfc.checks.merging import merged_again

Groups: TypeAlias = ArrayLike | Categories  # as users pass them


def sensitive(values: ArrayLike | Categories, n_rows: int | None = None) -> Categories:
    """Encode the protected groups. Several columns make intersections."""
    if isinstance(values, Categories):  # lies may have emptied a group, or changed which are merged
        column(values.codes, "sensitive_features", n_rows)
        return merged_again(values).occurring()
    return intersect(columns_of(values), n_rows)


def columns_of(values: ArrayLike) -> list[np.ndarray]:
    """One protected attribute, or each of several."""
    values = values.to_frame() if isinstance(values, pd.MultiIndex) else values
    if isinstance(values, pd.DataFrame) and values.shape[1]:
        columns = [cells.to_numpy() for _, cells in values.items()]
    else:
        array = as_array(values)
        columns = list(array.T) if array.ndim == 2 and array.size else [array]
    if len(columns) > 1 and all(isinstance(each[0], float | np.floating) for each in columns if len(each)):
        numbers = pd.DataFrame(np.column_stack(columns)).apply(pd.to_numeric, errors="coerce").to_numpy()
        if np.nansum(numbers % 1) and np.allclose(numbers.sum(axis=1), 1, atol=0.02):
            raise InputError(f"sensitive_features holds probabilities; {ONE_EACH}")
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
        sizes = encoded.counts @ attribute.members
        if sizes.min(initial=k) < k:
            name = attribute.labels[sizes.argmin()]
            apart = ", --separate for fairness on each attribute by itself" if " & " in str(name) else ""
            raise InputError(
                f"the group {name!r} has {sizes.min():,} row(s), too few to appear in each of k = {k} clusters; use "
                f"--merge-small N to merge the groups of under N rows{apart}, or a lower k. In Python, see "
                "rfc.protected_groups"
            )
