"""pandas objects, whose rows may be in another order than their positions suggest."""

from itertools import combinations
from typing import TypeVar

import pandas as pd

from rfc._util.errors import InputError
from rfc.checks.columns import Categories

T = TypeVar("T")


def aligned(**inputs: object) -> pd.Index | None:
    """Rows are matched by position, so pandas objects of one length must have the same index. Returns the first."""
    given = (
        (name, value) for name, value in inputs.items() if isinstance(value, pd.Series | pd.DataFrame | Categories)
    )
    indexed = [(name, value.index) for name, value in given if value.index is not None]
    for (first, one), (second, other) in combinations(indexed, 2):
        if len(one) == len(other) and not one.equals(other):
            raise _disagreement(first, second)
    return indexed[0][1] if indexed else None


def in_order(values: T, index: pd.Index | None, what: str) -> T:
    """A value for each row, in the rows' order. `index` is theirs, if they have one.

    A pandas object is aligned if it has the same labels, and taken by position if its own labels show no reordering.
    """
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    own = values.index
    if index is not None and own.nlevels > index.nlevels:  # as groupby(...).apply leaves it
        own = own.droplevel(list(range(own.nlevels - index.nlevels)))
    if index is not None and (own.equals(index) or len(own) != len(index)):
        return values
    same_labels = index is not None and index.is_unique and own.is_unique and own.isin(index).all()
    # Labels 0, 1, 2... beside rows that were shuffled could be those rows' own, or just new ones.
    if same_labels and not own.equals(pd.RangeIndex(len(own))):
        return values.iloc[own.get_indexer(index)]
    last = own.get_level_values(-1)
    if same_labels or not (last.is_unique and last.is_monotonic_increasing):
        raise _disagreement("X", what)
    return values


def _disagreement(first: str, second: str) -> InputError:
    return InputError(
        f"the indexes of {first} and {second} disagree, so their rows may be different people; "
        "align them, or pass .to_numpy() to match them by position"
    )
