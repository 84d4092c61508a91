"""The last resort: exact steps on whole counts. With few rows, one person decides, and soft counts cannot see that."""

from dataclasses import replace

import numpy as np

from rfc.clustering.blind.problem import JudgedRule, RuleProblem
from rfc.clustering.blind.rule import Rule
from rfc.clustering.quotas.guarantee import Guarantee

_STEPS = 400
_NEAREST = 100  # rows on either side of a cluster's edge, which one step may move


def nudged(problem: RuleProblem, rule: Rule, rng: np.random.Generator) -> JudgedRule:
    """Change one cluster's score at a time, in a random direction, by just as much as mends the guarantee best."""
    promise, sample, k = problem.promise, problem.sample, len(rule.names)
    weights, intercepts, scores = rule.weights.copy(), rule.intercepts.copy(), rule.scores(problem.X)
    for _ in range(_STEPS):
        table = promise.table_of(scores.argmax(axis=1), k)
        if promise.holds(table):
            break
        cluster, direction = int(rng.integers(k)), sample.axes @ rng.normal(size=sample.axes.shape[1])
        constant = rng.normal() * np.sqrt(sample.axes.shape[1] + 1) - sample.mean @ direction
        change = problem.X @ direction + constant
        step = _best_step(promise, table, scores, cluster, change)
        weights[cluster] += step * direction
        intercepts[cluster] += step * constant
        scores[:, cluster] += step * change
    found = problem.judged(replace(rule, weights=weights, intercepts=intercepts))
    return replace(found, bound=0.0)  # every row's group has shaped this rule, so none is left to judge it


def shortfall(promise: Guarantee, tables: np.ndarray) -> np.ndarray:
    """How far each table of shape (k, n_kinds) is from the guarantee. Per row, or emptying a cluster would pay."""
    missing = (promise.floors - tables @ promise.constraints.T).clip(0).sum(axis=-1)
    return (missing / (tables.sum(axis=-1) + 1)).sum(axis=-1)


def _best_step(promise: Guarantee, table: np.ndarray, scores: np.ndarray, cluster: int, change: np.ndarray) -> float:
    """The shortest multiple of `change` to add to that cluster's scores, of those that leave the least shortfall."""
    rivals = scores.copy()
    rivals[:, cluster] = -np.inf
    inside = scores.argmax(axis=1) == cluster
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = (rivals.max(axis=1) - scores[:, cluster]) / change
    best, least = 0.0, float(shortfall(promise, table))
    for sign in (1, -1):
        rows = np.flatnonzero(np.isfinite(crossings) & (sign * crossings > 0))
        rows = rows[np.argsort(sign * crossings[rows])[:_NEAREST]]
        if len(rows) < 2:
            continue
        order, kinds, entering = np.arange(len(rows)), promise.kinds.codes[rows], np.where(inside[rows], -1, 1)
        moves = np.zeros((len(rows), *table.shape))
        moves[order, cluster, kinds] = entering
        moves[order, rivals[rows].argmax(axis=1), kinds] = -entering
        left = shortfall(promise, table + moves.cumsum(axis=0))[:-1]
        left[np.diff(crossings[rows]) == 0] = np.inf  # equal rows cannot be parted
        at = left.argmin()
        if left[at] < least:
            best, least = crossings[rows[at : at + 2]].mean(), left[at]
    return best
