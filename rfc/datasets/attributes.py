"""Protected groups as real data has them: several attributes, tiny groups, and people who gave none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rfc import checks
from rfc.checks import Attribute, Categories
from rfc.checks.merging import merged
from rfc.spec.values import Flag, Natural, checked


def protected_groups(
    columns: ArrayLike, *, separate: bool = False, merge_small: int = 0, keep_missing: bool = False
) -> Categories:
    """Groups to pass as `sensitive_features`, for when plain columns and their intersections will not do.

    Parameters
    ----------
    columns : array-like of shape (n_rows,) or (n_rows, n_attributes)
        One column, or a table with a column for each attribute.
    separate : bool, default=False
        Be fair on each attribute by itself, and not on their intersections.
    merge_small : int, default=0
        Groups with fewer rows become one, which takes in the next smallest until it has that many.
    keep_missing : bool, default=False
        Take rows that gave no group. They get a cluster, and a guarantee holds whatever their groups are.

    Returns
    -------
    Categories
        What every clusterer and score takes as `sensitive_features`.

    Examples
    --------
    >>> people = pd.DataFrame({"sex": ["f", "m", "f", None], "race": ["a", "a", "b", "b"]})
    >>> groups = protected_groups(people, separate=True, keep_missing=True)
    >>> [attribute.labels for attribute in groups.each]
    [['sex=f', 'sex=m'], ['race=a', 'race=b']]
    """
    separate, keep_missing = checked(Flag, separate, "separate"), checked(Flag, keep_missing, "keep_missing")
    least, parts = checked(Natural, merge_small, "merge_small"), checks.columns_of(columns)
    names = [str(name) for name in getattr(columns, "columns", range(1, len(parts) + 1))]
    sets = [[part] for part in parts] if separate else [parts]
    found = [_attribute(each, keep_missing) for each in sets]
    if len(found) > 1:
        found = [replace(each, name=name) for each, name in zip(found, names, strict=True)]
    return replace(merged(found, least), index=checks.aligned(columns=columns))


def _attribute(columns: Sequence[np.ndarray], keep_missing: bool) -> Attribute:
    """Its `levels` are those of the rows."""
    arrays = [checks.column(each, "sensitive_features") for each in columns]
    given = ~np.any([checks.gaps(each) for each in arrays], axis=0) if keep_missing else np.ones(len(arrays[0]), bool)
    if not given.any():
        return Attribute("", np.full(len(given), -1), np.array([], str))
    found = checks.intersect([each[given] for each in arrays]).storable()
    levels = np.full(len(given), -1)
    levels[given] = found.codes
    whole = found.names.dtype.kind == "f" and not (found.names % 1).any()  # as gaps leave a column of whole numbers
    return Attribute("", levels, found.names.astype(int) if whole else found.names)
