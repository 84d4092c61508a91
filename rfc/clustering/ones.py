"""One-hot columns as the few places where each row has a one. A census table is nearly all such columns."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rfc._util.compiled import kernel

_PROBES = 200  # rows, which are enough to rule out most columns
_LEAST_SAVING = 3  # columns for each place in a row's list
_MOST_COLUMNS = 2**16 - 1


class Ones(NamedTuple):
    """The columns with two values, however they were centred or scaled: `lows`, and `steps` more in a row's `places`.

    Rows with the same categories share one list of places. A short list is filled with the number of columns.
    """

    kinds: np.ndarray  # (n_rows,): each row's list
    places: np.ndarray  # (n_lists, the most in one row)
    lows: np.ndarray  # (n_features,), and 0 for the other columns
    steps: np.ndarray  # (n_features + 1,), and 0 for the other columns and the last
    others: np.ndarray  # the numbers of the other columns, of which there is at least one

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        """It takes no column, unless most have two values and few of those are high in any one row."""
        n_rows, d = X.shape
        none = cls(np.empty(0, np.uint32), np.empty((0, 0), np.uint16), np.zeros(d), np.zeros(d + 1), np.arange(d))
        if not X.size or d > _MOST_COLUMNS or 2 * _two_values(X[:_PROBES])[0].sum() <= d:
            return none
        taken, lows, highs = _two_values(X)
        taken[0] &= not taken.all()
        rows, columns = np.divmod(np.flatnonzero(np.where(taken, lows, np.inf) < X), d)
        counts = np.bincount(rows, minlength=n_rows)
        if 2 * taken.sum() <= d or not 0 < _LEAST_SAVING * counts.max() <= taken.sum():
            return none
        places = np.full((n_rows, counts.max()), d, np.uint16)
        places[rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows]] = columns
        kinds = np.zeros(n_rows, np.intp)
        for column in places.T:
            kinds = pd.factorize(kinds * (d + 1) + column)[0]
        lists = np.empty((kinds.max() + 1, places.shape[1]), np.uint16)
        lists[kinds] = places
        return cls(
            kinds.astype(np.uint32), lists, lows * taken, np.r_[(highs - lows) * taken, 0], np.flatnonzero(~taken)
        )


def _two_values(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each column has at most two values, and its lowest and highest."""
    lows, highs = X.min(axis=0), X.max(axis=0)
    return ((lows == X) | (highs == X)).all(axis=0), lows, highs


@kernel()
def add_distances(ones: Ones, centres: np.ndarray, found: np.ndarray) -> None:
    """Add to `found`, of shape (n_centres, n_rows), these columns' part of ``|centre|^2 - 2 row . centre``."""
    (k, d), kinds, places = centres.shape, ones.kinds, ones.places
    table, by_list = np.zeros(d + 1), np.empty(len(places))
    for c in range(k):
        centre, shared = centres[c].copy(), 0.0
        for f in ones.others:
            centre[f] = 0
        for f in range(d):
            table[f] = -2 * ones.steps[f] * centre[f]
            shared += centre[f] * (centre[f] - 2 * ones.lows[f])
        for kind in range(len(places)):
            total = shared
            for at in range(places.shape[1]):
                total += table[places[kind, at]]
            by_list[kind] = total
        line = found[c]
        for i in range(len(kinds)):
            line[i] += by_list[kinds[i]]
