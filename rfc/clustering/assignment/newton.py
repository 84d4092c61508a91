"""One Newton step for the multipliers, by conjugate gradients.

The Hessian has a row for each cluster and constraint, but it is never formed. It takes multipliers to prices, prices to
counts within each group, and counts back to constraints, and each of those is a small product.
"""

import numpy as np

from rfc._util.compiled import VECTORISED, kernel

_MOST_ITERATIONS = 30  # a small system is solved by then, and a large one has a good direction
_RESIDUAL = 1e-6


@kernel(fastmath=VECTORISED)
def _curved(vector: np.ndarray, constraints: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """The Hessian times a vector of shape (k, n_constraints), at a temperature of 1."""
    prices = np.dot(constraints.T, vector.T)
    counts = np.empty_like(prices)
    for group in range(len(prices)):
        for c in range(len(vector)):
            total = 0.0
            for d in range(len(vector)):
                total += covariances[group, c, d] * prices[group, d]
            counts[group, c] = total
    return np.dot(counts.T, constraints.T)


@kernel(fastmath=VECTORISED)
def projected_step(
    point: np.ndarray,
    gradient: np.ndarray,
    constraints: np.ndarray,
    covariances: np.ndarray,
    temperature: float,
    reach: float,
) -> tuple[np.ndarray, float, float]:
    """The step, damped to be about as long as `reach` at most, the gain that it promises, and the worst violation.

    Entries that it would make negative stop at 0, and the others are solved for again.
    """
    k, m = point.shape
    step, scales, worst, largest = np.zeros((k, m)), np.zeros((k, m)), 0.0, 0.0
    for c in range(k):
        for j in range(m):
            if point[c, j] > 0 or gradient[c, j] > 0:
                diagonal = 1e-300
                for group in range(len(covariances)):
                    diagonal += constraints[j, group] ** 2 * covariances[group, c, c]
                scales[c, j], worst, largest = diagonal, max(worst, abs(gradient[c, j])), max(largest, diagonal)
    damping = worst * temperature / reach + 1e-12 * largest
    free, goal, x = scales.ravel(), gradient.ravel(), step.ravel()  # `free` is 0 for an entry that is held
    for at in range(k * m):
        free[at] = 1 / (free[at] + damping) if free[at] else 0.0
    residual, direction, blocked = np.empty(k * m), np.zeros((k, m)), worst > 0
    along, start, first = direction.ravel(), point.ravel(), -1.0
    while blocked:
        pushed, before = _curved(step, constraints, covariances).ravel(), np.inf
        for at in range(k * m):
            residual[at] = goal[at] - pushed[at] - damping * x[at]
        for _ in range(_MOST_ITERATIONS):
            size = 0.0
            for at in range(k * m):
                size += free[at] * residual[at] ** 2
            first = size if first < 0 else first
            if size <= _RESIDUAL**2 * first:
                break
            for at in range(k * m):
                along[at] = free[at] * residual[at] + size / before * along[at]
            pushed, curvature, before = _curved(direction, constraints, covariances).ravel(), 0.0, size
            for at in range(k * m):
                pushed[at] += damping * along[at]
                curvature += along[at] * pushed[at]
            for at in range(k * m):
                x[at] += size / curvature * along[at]
                residual[at] -= size / curvature * pushed[at]
        blocked = False
        for at in range(k * m):
            if free[at] and start[at] + temperature * x[at] < 0:
                x[at], free[at], blocked = -start[at] / temperature, 0.0, True
    pushed, promised = _curved(step, constraints, covariances).ravel(), 0.0
    for at in range(k * m):
        promised += temperature * x[at] * (goal[at] - pushed[at] / 2)
        x[at] = temperature * x[at] if free[at] else -start[at]
    return step, promised, worst
