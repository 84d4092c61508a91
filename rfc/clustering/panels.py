"""Squared distances from many rows to a few centres. BLAS would spend most of its time rearranging the rows."""

from typing import NamedTuple, Self

import numpy as np

from rfc._util.compiled import kernel
from rfc._util.precision import single_is_enough
from rfc.clustering.ones import Ones, add_distances

_WIDTH, _DEPTH = 64, 128  # the rows and the features that are taken at a time


class Panels(NamedTuple):
    """Rows, which should be near the origin, feature by feature in panels of shape (n_features, _WIDTH).

    One-hot columns are left out of the panels, and kept as `ones`.
    """

    values: np.ndarray
    norms: np.ndarray  # squared, shape (n_rows,)
    ones: Ones

    @classmethod
    def of(cls, X: np.ndarray, norms: np.ndarray) -> Self:
        """In single precision where that is enough."""
        kind = np.float32 if single_is_enough(X, norms) else np.float64
        ones = Ones.of(X)
        X = X[:, ones.others] if ones.places.size else X
        values = np.zeros((-(-len(X) // _WIDTH), X.shape[1], _WIDTH), kind)
        whole = len(X) // _WIDTH
        values[:whole] = X[: whole * _WIDTH].reshape(whole, _WIDTH, X.shape[1]).mT
        values[whole:, :, : len(X) % _WIDTH] = X[whole * _WIDTH :].T
        return cls(values, norms, ones)

    @property
    def reads(self) -> int:
        """The numbers that are read for each row."""
        return len(self.ones.others) + self.ones.places.shape[1]

    def costs(self, centres: np.ndarray) -> np.ndarray:
        """Shape (n_rows, n_centres), with each centre's column in one piece."""
        found = np.empty((len(centres), len(self.norms)))
        distances(*self, np.ascontiguousarray(centres), found)
        return found.T


@kernel()
def distances(panels: np.ndarray, norms: np.ndarray, ones: Ones, centres: np.ndarray, found: np.ndarray) -> None:
    """Into `found`, of shape (n_centres, n_rows)."""
    k, d = len(centres), len(ones.others)
    offsets, parts = np.zeros(k), []
    for start in range(0, d, _DEPTH):
        part = np.empty((k, min(_DEPTH, d - start)), panels.dtype)
        for c in range(k):
            for f in range(part.shape[1]):
                part[c, f] = -2 * centres[c, ones.others[start + f]]
                offsets[c] += (0.5 * part[c, f]) ** 2  # of the centre as it was rounded
        parts.append(part)
    products = np.empty((k, _WIDTH), panels.dtype)
    for b in range(len(panels)):
        own = norms[b * _WIDTH : (b + 1) * _WIDTH]
        for at, part in enumerate(parts):
            np.dot(part, panels[b, at * _DEPTH : (at + 1) * _DEPTH], products)
            for c in range(k):
                line, offset, new = found[c, b * _WIDTH :], offsets[c], products[c]
                if at:
                    for i in range(len(own)):
                        line[i] += new[i]
                else:
                    for i in range(len(own)):
                        line[i] = new[i] + offset + own[i]
    if ones.places.size:
        add_distances(ones, centres, found)
