"""From one start to a rule: an augmented Lagrangian, on an assignment that is soft and grows sharper.

Soft counts on the sample give the slopes. Whole counts give only the level of each shortfall, so that the rule cannot
be bent to the groups of the rows that are held out.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from rfc.clustering.blind.aims import Aims
from rfc.clustering.blind.problem import JudgedRule, RuleProblem
from rfc.clustering.blind.rule import Rule
from rfc.clustering.blind.space import Space

_SOFTEST, _SHARPEST, _SHARPENING = 2e-4, 4e-6, 0.4  # of the ridge on theta
_LOOSEST, _STIFFEST, _STIFFENING = 3.0, 30.0, 1.5  # of the penalty on shortfalls
_FIRST_GAP = 3.0  # between a typical row's two best scores
_STEPS = 15  # of L-BFGS in a round
_MOVING_ROUNDS = 4  # in which the space follows the clusters' means
_MORE_ROOM = 1.03
_TRUST = 0.5  # of the way from the soft shortfalls to the true ones, in a round. The whole way would overshoot


class Descent:
    """Each call of `advance` is a round. `prospect` is the loss, with what its shortfalls are likely to add."""

    _theta: np.ndarray

    def __init__(self, problem: RuleProblem, aims: Aims, start: Rule) -> None:
        self.problem, self.aims, self.rounds, self.prospect = problem, aims, 0, np.inf
        scores = start.scores(problem.X[problem.sample.rows]).T
        second, first = np.sort(scores, axis=0)[-2:]
        gaps = (first - second)[first > second]
        self._follow(scores * _FIRST_GAP / np.median(gaps) if gaps.size else scores)
        self._prices = np.zeros((len(scores), len(aims.floors)))
        self._offsets = np.zeros_like(self._prices)
        self._ridge, self._stiffness = _SOFTEST, _LOOSEST

    def advance(self) -> JudgedRule:
        problem = self.problem
        if 0 < self.rounds < _MOVING_ROUNDS:
            self._follow(self._theta @ self._space.coordinates)
        options = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "ftol": 1e-7}
        best = minimize(self._objective, self._theta.ravel(), jac=True, method="L-BFGS-B", options=options)
        self._theta = best.x.reshape(self._theta.shape)
        found = problem.judged(self._space.rule(self._theta, problem.names))
        shares = _softmax(self._theta @ self._space.coordinates)
        short = self.aims.missed_by(found)
        soft = self.aims.shortfalls(shares @ problem.members.T * len(problem.X) / shares.shape[1])
        self._offsets += _TRUST * (short - soft - self._offsets)
        self._prices = self._raised(soft + self._offsets)
        self.prospect = found.loss + float((self._prices * short.clip(0)).sum())
        self._ridge = max(self._ridge * _SHARPENING, _SHARPEST)
        self._stiffness = min(self._stiffness * _STIFFENING, _STIFFEST)
        self.rounds += 1
        if self.aims.in_reach and self.rounds > _MOVING_ROUNDS and found.bound < problem.promise.floor:
            self.aims = replace(self.aims, room=self.aims.room * _MORE_ROOM)
        return found

    def _follow(self, scores: np.ndarray) -> None:
        """Let the rule vary along what lowers the loss near these scores, and along what tells of the groups."""
        problem = self.problem
        self._space = Space.along(
            problem.sample, np.c_[problem.loss.directions(scores.argmax(axis=0)), problem.predicting]
        )
        self._theta = self._space.nearest(scores)
        # Single precision is enough for slopes, and quicker.
        self._coordinates = self._space.coordinates.astype(np.float32, order="C")
        self._columns = np.vstack([problem.members, problem.loss.columns(self._space)]).astype(np.float32, order="C")

    def _raised(self, shortfalls: np.ndarray) -> np.ndarray:
        return (self._prices + self._stiffness * self.problem.loss.scale * shortfalls).clip(0, self.aims.caps)

    def _objective(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        theta, Z = flat.reshape(self._theta.shape).astype(np.float32), self._coordinates
        scale, total = self.problem.loss.scale, len(self.problem.X)
        shares = _softmax(theta @ Z)
        counts, sums = np.hsplit((shares @ self._columns.T).astype(float) / Z.shape[1], [len(self.problem.members)])
        loss, by_sums = self.problem.loss.smooth(sums)
        short = self.aims.shortfalls(total * counts) + self._offsets
        prices = self._raised(short)
        loss += (prices * short - (prices - self._prices) ** 2 / (2 * self._stiffness * scale)).sum()
        by_shares = (
            np.c_[total * self.aims.gradient(total * counts, prices), by_sums].astype(np.float32) @ self._columns
        )
        by_shares -= np.einsum("ci,ci->i", shares, by_shares)
        by_shares *= shares
        gradient = (by_shares @ Z.T).astype(float).ravel() / Z.shape[1]
        return loss / scale + self._ridge * flat @ flat / 2, gradient / scale + self._ridge * flat


def _softmax(scores: np.ndarray) -> np.ndarray:
    shares = scores - scores.max(axis=0)
    np.exp(shares.clip(-30, out=shares), out=shares)  # smaller numbers are slow to work with
    shares /= shares.sum(axis=0)
    return shares
