"""CFC's first stage, which ignores the groups: how often k-means puts two rows together."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rfc._util import stages
from rfc.clustering import lloyd
from rfc.clustering.geometry import squared_norms

_MOST_ROWS = 10_000  # for fitting one partition
_BLOCK_CELLS = 10_000_000


@dataclass(frozen=True, eq=False)
class Consensus:
    """The neighbour weights S^R in low rank: they are ``B @ core @ B.T``, where S is ``B @ B.T / r``.

    B stacks the one-hot labels of r partitions. Row i has its ones in the columns ``cells[i]``.
    """

    cells: np.ndarray  # (n_rows, r)
    core: np.ndarray  # (r k, r k)

    @classmethod
    def of(cls, partitions: np.ndarray, k: int, order: int) -> "Consensus":
        """`partitions` has shape (n_rows, r), and `order` is R."""
        n_rows, r = partitions.shape
        cells = (partitions + k * np.arange(r)).astype(np.int32)
        overlaps = np.zeros((r * k, r * k))
        if order > 1:
            for block in np.array_split(cells, 1 + n_rows * r * r // _BLOCK_CELLS):
                B = sparse.csr_array(
                    (np.ones(block.size), block.ravel(), r * np.arange(len(block) + 1)), (len(block), r * k)
                )
                overlaps += B.T @ B.toarray()
        # A constant factor only shifts the loss, and this one keeps high orders within single precision.
        return cls(cells, (np.linalg.matrix_power(overlaps / (r * n_rows), order - 1) / r).astype(np.float32))


def basic_partitions(X: np.ndarray, k: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Every row's cluster in `count` k-means runs, each fitted on half the rows and half the features."""
    n_rows, n_features = X.shape
    partitions = np.empty((n_rows, count), np.int32)
    for run in range(count):
        part = X[:, np.sort(rng.permutation(n_features)[: (n_features + 1) // 2])]
        rows = rng.permutation(n_rows)[: max(min(n_rows // 2, _MOST_ROWS), k)]
        with stages.listening(None):
            centres = lloyd.best_of_starts(part[rows], k, 1, rng)[1]
        partitions[:, run] = (squared_norms(centres) - 2 * part @ centres.T).argmin(axis=1)
        stages.report("finding the consensus", run + 1, count)
    return partitions
