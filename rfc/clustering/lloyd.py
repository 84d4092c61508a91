"""Plain k-means, compiled: scikit-learn's set-up alone would be most of an FSC query."""

import numpy as np

from rfc._util import stages
from rfc._util.compiled import kernel
from rfc.clustering.geometry import squared_norms
from rfc.clustering.ones import Ones
from rfc.clustering.panels import Panels, distances

_MAX_ITER = 300
_TOLERANCE = 1e-4  # stop once the centres move less than this share of a feature's mean variance


def best_of_starts(X: np.ndarray, k: int, n_init: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Labels and centres of the best of `n_init` runs from greedy k-means++ starts."""
    labels, centres, _ = min(runs(X, k, n_init, rng, 2 + int(np.log(k))), key=lambda run: run[2])
    return labels, centres


def runs(
    X: np.ndarray, k: int, n_init: int, rng: np.random.Generator, tries: int
) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """The labels, centres and cost of each. A start takes the best of so many `tries` for each centre."""
    X = np.array(X, order="C")
    panels = Panels.of(X, squared_norms(X))
    tolerance, found = _tolerance(X, panels), []
    for _ in range(n_init):
        start = _plus_plus(X, *panels, rng.random((k, tries)))
        found.append(_lloyd(X, *panels, start, tolerance))
        stages.report("trying starts", len(found), n_init)
    return found


def refine(X: np.ndarray, panels: Panels, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels and centres after Lloyd's iterations from the given centres."""
    return _lloyd(X, *panels, centres.copy(), _tolerance(X, panels))[:2]


def _tolerance(X: np.ndarray, panels: Panels) -> float:
    mean = np.ones(len(X)) @ X / len(X)
    return _TOLERANCE * max(panels.norms.mean() - mean @ mean, 0) / X.shape[1]


@kernel(fastmath={"reassoc", "nsz", "nnan"})
def _plus_plus(X: np.ndarray, panels: np.ndarray, norms: np.ndarray, ones: Ones, draws: np.ndarray) -> np.ndarray:
    """Each centre is the best of a few rows drawn in proportion to their squared distance from the others."""
    n, d = X.shape
    k, n_tries = draws.shape
    centres = np.empty((k, d))
    tried, lines = np.empty((n_tries, d)), np.empty((n_tries, n))
    nearest = np.full(n, np.inf)
    cumulative = np.arange(1.0, n + 1)
    for centre in range(k):
        for t in range(n_tries):
            # The first centre is one uniform draw, or every start would begin in the middle of the data.
            draw = draws[centre, t if centre else 0]
            row = min(np.searchsorted(cumulative, draw * cumulative[-1]), n - 1)
            for f in range(d):
                tried[t, f] = X[row, f]
        distances(panels, norms, ones, tried, lines)
        best, least = 0, np.inf
        for t in range(n_tries):
            total, line = 0.0, lines[t]
            for i in range(n):
                line[i] = min(nearest[i], max(line[i], 0.0))
                total += line[i]
            if total < least:
                best, least = t, total
        for f in range(d):
            centres[centre, f] = tried[best, f]
        total = 0.0
        for i in range(n):
            nearest[i] = lines[best, i]
            total += nearest[i]
            cumulative[i] = total
    return centres


@kernel()
def _lloyd(
    X: np.ndarray, panels: np.ndarray, norms: np.ndarray, ones: Ones, centres: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, float]:
    n, d = X.shape
    k = len(centres)
    labels, nearest = np.full(n, -1), np.zeros(n, np.int64)
    least, lines = np.empty(n), np.empty((k, n))
    sums, sizes = np.zeros((k, d)), np.zeros(k)
    shift, unneeded = np.inf, np.zeros(n)  # a row's own norm is the same for every centre
    for iteration in range(_MAX_ITER + 1):
        distances(panels, unneeded, ones, centres, lines)
        least[:] = np.inf
        for c in range(k):
            line = lines[c]
            for i in range(n):
                value = line[i]
                closer = value < least[i]
                nearest[i] = c if closer else nearest[i]
                least[i] = value if closer else least[i]
        if shift <= tolerance or iteration == _MAX_ITER:
            break
        for i in range(n):
            old, new = labels[i], nearest[i]
            if old != new:
                labels[i] = new
                sizes[new] += 1
                for f in range(d):
                    sums[new, f] += X[i, f]
                if old >= 0:
                    sizes[old] -= 1
                    for f in range(d):
                        sums[old, f] -= X[i, f]
        shift = 0.0
        for c in range(k):
            if sizes[c]:
                for f in range(d):
                    mean = sums[c, f] / sizes[c]
                    shift += (mean - centres[c, f]) ** 2
                    centres[c, f] = mean
    return nearest, centres, least.sum() + norms.sum()
