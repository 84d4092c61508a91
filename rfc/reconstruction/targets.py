"""Fair classifiers from Fairlearn, each over a decision tree of depth 8."""

from collections.abc import Callable

import numpy as np
from sklearn.tree import DecisionTreeClassifier

# From the features and groups of any rows to their predictions.
Predict = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _tree(seed: int) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_depth=8, random_state=seed)


def exponentiated_gradient(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, metric: str, tolerance: float, seed: int
) -> Predict:
    from fairlearn import reductions

    moment = {
        "statistical-parity": reductions.DemographicParity,
        "predictive-equality": reductions.FalsePositiveRateParity,
        "equal-opportunity": reductions.TruePositiveRateParity,
        "equalized-odds": reductions.EqualizedOdds,
    }[metric]
    model = reductions.ExponentiatedGradient(_tree(seed), moment(difference_bound=tolerance))
    model.fit(X, y, sensitive_features=groups)
    return lambda X, groups: model.predict(X, random_state=seed)


def threshold_optimizer(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, metric: str, tolerance: float, seed: int
) -> Predict:
    """It needs each row's group to predict. Its `tol` bounds the gap between groups, which is the stricter reading."""
    from fairlearn.postprocessing import ThresholdOptimizer

    constraint = {
        "statistical-parity": "demographic_parity",
        "predictive-equality": "false_positive_rate_parity",
        "equal-opportunity": "true_positive_rate_parity",
        "equalized-odds": "equalized_odds",
    }[metric]
    relaxed = min(tolerance, 1) if tolerance and metric != "equalized-odds" else None  # Fairlearn cannot relax that
    model = ThresholdOptimizer(
        estimator=_tree(seed), constraints=constraint, predict_method="predict_proba", tol=relaxed
    )
    model.fit(X, y, sensitive_features=groups)
    return lambda X, groups: model.predict(X, sensitive_features=groups, random_state=seed)


def correlation_remover(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, metric: str, tolerance: float, seed: int
) -> Predict:
    """It has no metric or tolerance, and needs each row's group to predict."""
    from fairlearn.preprocessing import CorrelationRemover

    indicators = np.eye(groups.max() + 1)[:, 1:]
    remover = CorrelationRemover(sensitive_feature_ids=list(range(indicators.shape[1])))
    tree = _tree(seed).fit(remover.fit_transform(np.c_[indicators[groups], X]), y)
    return lambda X, groups: tree.predict(remover.transform(np.c_[indicators[groups], X]))
