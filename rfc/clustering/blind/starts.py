"""Rules to start from, besides plain k-means."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.utils.extmath import randomized_svd

from rfc.clustering import lloyd
from rfc.clustering.blind.problem import RuleProblem
from rfc.clustering.blind.rule import Rule
from rfc.clustering.geometry import squared_norms

_ROWS = 2_000
_TAMED = 0.9  # the quantile of the rows' distances from the middle, to which further rows are drawn in


class _Neutral(NamedTuple):
    """Takes out of centred rows all that goes with their predicted groups."""

    predicting: np.ndarray
    explained: np.ndarray

    @classmethod
    def of(cls, problem: RuleProblem) -> Self:
        X = problem.sample.X
        return cls(problem.predicting, np.linalg.lstsq(X @ problem.predicting, X)[0])

    def rows(self, X: np.ndarray) -> np.ndarray:
        return X - X @ self.predicting @ self.explained

    def rule(self, rule: Rule) -> Rule:
        """From a rule for neutral rows to the same for centred ones."""
        weights = rule.weights - rule.weights @ self.explained.T @ self.predicting.T
        return Rule(weights, rule.intercepts, rule.names)


def tamed_kmeans(problem: RuleProblem, rng: np.random.Generator) -> list[Rule]:
    """k-means in which outliers get no cluster of their own, and the same without the groups' differences."""
    sample, k, neutral = problem.sample, len(problem.names), _Neutral.of(problem)
    X = sample.X[rng.permutation(len(sample.X))[: max(_ROWS, 50 * k)]]
    distances = np.sqrt(squared_norms(X))
    limit = np.quantile(distances, _TAMED)
    far = distances > limit
    X[far] *= limit / distances[far, None]
    plain = Rule.nearest(lloyd.best_of_starts(X, k, 3, rng)[1])
    fairer = neutral.rule(Rule.nearest(lloyd.best_of_starts(neutral.rows(X), k, 3, rng)[1]))
    return [plain.around(sample.mean), fairer.around(sample.mean)]


def slices(problem: RuleProblem, like: Rule) -> Rule:
    """Equal slices of the widest direction that says nothing of the groups, in the order most `like` another rule's."""
    k, neutral = len(problem.names), _Neutral.of(problem)
    X = neutral.rows(problem.sample.X)
    direction = randomized_svd(X, 1, random_state=0)[2][0]
    cuts = np.quantile(X @ direction, np.arange(1, k) / k)
    rule = Rule(np.outer(np.arange(k), direction), -np.r_[0, cuts.cumsum()], problem.names)
    rule = neutral.rule(rule).around(problem.sample.mean)
    overlap = np.bincount(like.place(problem.X) * k + rule.place(problem.X), minlength=k * k).reshape(k, k)
    order = linear_sum_assignment(overlap, maximize=True)[1]
    return Rule(rule.weights[order], rule.intercepts[order], problem.names)
