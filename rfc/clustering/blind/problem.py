"""One fit's rows, groups and loss, and how a rule fares on them."""

from dataclasses import dataclass

import numpy as np

from rfc.clustering.blind.future import Outlook
from rfc.clustering.blind.losses import Loss
from rfc.clustering.blind.rule import Rule
from rfc.clustering.blind.space import TuningRows
from rfc.clustering.quotas.guarantee import Guarantee


@dataclass(frozen=True, eq=False)
class JudgedRule:
    """A rule with its counts, of shape (k, n_kinds), on all rows and on those that are held out.

    It `holds` if it keeps the guarantee. `bound` is on the balance of people yet to come.
    """

    rule: Rule
    table: np.ndarray
    held_out: np.ndarray
    loss: float
    holds: bool
    bound: float


class RuleProblem:
    """`members`, of shape (n_kinds, the sample's rows), marks each open row's kind, and estimates the others'.

    `predicting` holds the directions that tell of the groups.
    """

    def __init__(self, X: np.ndarray, sample: TuningRows, loss: Loss, promise: Guarantee, names: np.ndarray) -> None:
        self.X, self.sample, self.loss, self.promise, self.names = X, sample, loss, promise, names
        self.outlook = Outlook(promise, len(sample.held_out))
        kinds = promise.kinds
        known = np.eye(len(kinds.names))[kinds.codes[sample.rows[: sample.n_open]]]
        directions = sample.regression(known)
        self.members = np.vstack([known, sample.X[sample.n_open :] @ directions + known.mean(axis=0)]).T.copy()
        self.predicting = directions @ np.hstack([each.members[:, 1:] for each in kinds.each])

    def judged(self, rule: Rule) -> JudgedRule:
        labels, rows, kinds = rule.place(self.X), self.sample.held_out, self.promise.kinds
        table = self.promise.table_of(labels, self.promise.k)
        cells = labels[rows] * len(kinds.names) + kinds.codes[rows]
        held_out = np.bincount(cells, minlength=table.size).reshape(table.shape)
        loss = self.loss.of(labels[self.sample.rows])
        return JudgedRule(rule, table, held_out, loss, self.promise.holds(table), self.outlook.bound(held_out))
