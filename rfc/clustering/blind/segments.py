"""Segments that exist, and the linear rule that comes nearest to them."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from rfc import checks
from rfc._util.errors import InputError
from rfc.checks import MatrixLike
from rfc.clustering.blind.rule import Rule
from rfc.clustering.blind.space import TuningRows
from rfc.clustering.geometry import cluster_means

_NEARLY_ALL = 0.995


class Segments(NamedTuple):
    codes: np.ndarray
    rule: Rule

    @classmethod
    def of(cls, init: Any, X: np.ndarray, sample: TuningRows) -> Self:
        if isinstance(init, Rule) or np.ndim(init) == 2:
            rule = init if isinstance(init, Rule) else Rule.nearest(np.asarray(init, float))
            return cls(rule.place(X), rule)
        segments = checks.categories(init, "init")
        means = Rule.nearest(cluster_means(X, segments.codes))
        rules, rows = [Rule(means.weights, means.intercepts, segments.names)], sample.rows

        def agreement(rule: Rule) -> float:
            return float(np.mean(rule.place(X[rows]) == segments.codes[rows]))

        if agreement(rules[0]) < _NEARLY_ALL and len(np.unique(segments.codes[rows])) == len(segments.names):
            rules.append(_logistic(sample, segments.codes[rows], segments.names))
        return cls(segments.codes, max(rules, key=agreement))


def _logistic(sample: TuningRows, codes: np.ndarray, names: np.ndarray) -> Rule:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it is only a start
        model = LogisticRegression(C=100, max_iter=200).fit(sample.X @ sample.axes, codes)
    weights, intercepts = model.coef_ @ sample.axes.T, model.intercept_
    if len(names) == 2:
        weights, intercepts = np.r_[-weights, weights], np.r_[-intercepts, intercepts]
    return Rule(weights, intercepts, names).around(sample.mean)


def check_init(init: Any, given: MatrixLike, X: np.ndarray, k: int) -> None:
    """`given` is X as the user passed it."""
    if init is None:
        return
    if isinstance(init, Rule) or np.ndim(init) == 2:
        fits = checks.features(init.weights if isinstance(init, Rule) else init).shape == (k, X.shape[1])
        if not fits:
            raise InputError(f"init must hold each row's segment, or {k} centres of {X.shape[1]} features")
        return
    checks.aligned(X=given, init=init)
    count = len(checks.categories(init, "init", len(X)).names)
    if count != k:
        raise InputError(f"init has {count:,} segments, and they are kept, so n_clusters cannot be {k}")
