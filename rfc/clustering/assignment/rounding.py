"""From a fractional assignment to labels."""

import numpy as np

from rfc.clustering.assignment import highs
from rfc.clustering.assignment.exact import TOLERANCE, Flow
from rfc.clustering.geometry import unit_of


def _shares(flow: Flow, supplies: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How `rows` (sorted, and including all that moved) divide over the clusters."""
    shares = np.zeros((len(rows), flow.prices.shape[1]))
    shares[np.searchsorted(rows, flow.rows), flow.targets] = flow.amounts
    shares[np.arange(len(rows)), flow.home[rows]] = np.maximum(supplies - shares.sum(axis=1), 0)
    return shares


def round_counts(flow: Flow, costs: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels whose every cell count and cluster size is the floor or ceiling of its fractional value.

    Also returns the fractional counts, shape (k, n_groups). Rows flow into cells and cells into clusters, so the
    vertices of this program are whole, and its optimum costs no more than the fractional assignment.
    """
    n_groups, k = flow.prices.shape
    moved = np.unique(flow.rows)
    shares = _shares(flow, np.ones(len(moved)), moved)
    labels = flow.home.copy()
    labels[moved] = shares.argmax(axis=1)
    counts = np.bincount(labels * n_groups + groups, minlength=k * n_groups).astype(float)
    is_split = shares.max(axis=1) < 1 - 1e-9
    split, shares = moved[is_split], shares[is_split]
    if split.size:
        line, clusters = np.nonzero(shares)
        cells = clusters * n_groups + groups[split[line]]
        in_cells = np.bincount(cells, shares[line, clusters], k * n_groups)
        totals = np.r_[np.ones(len(split)), in_cells, in_cells.reshape(k, n_groups).sum(axis=1)]
        whole = np.abs(totals - totals.round()) < TOLERANCE
        totals[whole] = totals[whole].round()
        counts -= np.bincount(labels[split] * n_groups + groups[split], minlength=k * n_groups)
        counts += totals[len(split) : -k]
        extra = costs[split[line], clusters] - costs[split, labels[split]][line]
        chosen, _ = highs.solve(
            costs=extra / unit_of(np.abs(extra).max()),
            upper=np.ones(len(line)),
            entries=(
                np.ones(3 * len(line)),
                np.r_[line, len(split) + cells, len(split) + k * n_groups + clusters],
                np.tile(np.arange(len(line)), 3),
            ),
            row_lower=np.floor(totals),
            row_upper=np.ceil(totals),
        )
        labels[split[line[chosen > 0.5]]] = clusters[chosen > 0.5]
    return labels, counts.reshape(k, n_groups)


def round_at_random(flow: Flow, supply_of_row: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw each row's cluster on its own, in the proportions in which its supply was divided."""
    sizes = np.bincount(supply_of_row)
    cumulative = _shares(flow, sizes, np.arange(len(sizes))).cumsum(axis=1)
    draws = rng.random(len(supply_of_row)) * cumulative[supply_of_row, -1]
    return (cumulative[supply_of_row] > draws[:, None]).argmax(axis=1)
