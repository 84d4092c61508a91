"""Classifiers that guess people's groups, and how their guesses are scored."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rfc.reconstruction.subject import attributes

FOREST_GRID = {"min_samples_split": [10, 50]}
_PRIOR_ROWS = 2


def forest() -> RandomForestClassifier:
    return RandomForestClassifier(max_depth=6, min_samples_split=10, class_weight="balanced")


def variants(classifier: BaseEstimator, grid: Mapping[str, Any] | None) -> list[BaseEstimator]:
    return [clone(classifier).set_params(**params) for params in ParameterGrid(grid or {})]


class _OneColumnEach(TransformerMixin, BaseEstimator):
    """Makes one column of each run of one-hot columns, in which categories with a like mix of groups are neighbours.

    Trees then grow several times sooner. A category with under `least` rows counts as having the usual mix.
    """

    def __init__(self, least: int) -> None:
        self.least = least

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.starts_ = [start for start, _ in attributes(X)]
        members = (y[:, None] == np.unique(y)).astype(float)
        members -= members.mean(axis=0)
        self.weights_ = np.ones(X.shape[1])
        for start, stop in pairwise([*self.starts_, X.shape[1]]):
            if stop > start + 1:
                self.weights_[start:stop] = self._order(X[:, start:stop], members)
        return self

    def _order(self, one_hot: np.ndarray, members: np.ndarray) -> np.ndarray:
        sizes = one_hot.sum(axis=0)
        mixes = one_hot.T @ members / (sizes + _PRIOR_ROWS)[:, None]
        direction = np.linalg.svd(mixes * np.sqrt(sizes)[:, None], full_matrices=False)[2][0]
        return (mixes @ direction + 1e-6 * np.arange(1, len(sizes) + 1)) * (sizes >= self.least)  # no two are equal

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.add.reduceat(X * self.weights_, self.starts_, axis=1)


def strong_learners(n_rows: int) -> list[BaseEstimator]:
    """Few rows need small leaves and short steps, and cannot spare any for stopping early."""
    rate, leaf = (0.18, 20) if n_rows > 2_000 else (0.07, 5)
    boosting = HistGradientBoostingClassifier(
        learning_rate=rate,
        max_iter=60,
        max_leaf_nodes=16,
        l2_regularization=1,
        min_samples_leaf=leaf,
        early_stopping=False,
    )
    linear = LogisticRegression(max_iter=500)
    # scikit-learn 1.10 replaces C by alpha, which is 1 / C. Python 3.11 has only earlier versions.
    penalty = {"alpha": 10.0} if "alpha" in linear.get_params() else {"C": 0.1}
    linear.set_params(**penalty)
    return [make_pipeline(_OneColumnEach(leaf), boosting), make_pipeline(StandardScaler(), linear)]


def chances(
    classifier: BaseEstimator,
    X: np.ndarray,
    groups: np.ndarray,
    known: np.ndarray,
    seed: int,
    asked: np.ndarray | slice = slice(None),
) -> np.ndarray:
    """Fit on the `known` rows, and give the `asked` ones' probabilities of each group, shape (n_asked, n_groups)."""
    model = clone(classifier)
    model.set_params(**{name: seed for name in model.get_params() if name.rpartition("__")[2] == "random_state"})
    model.fit(X[known], groups[known])
    X = X[asked]
    found = np.zeros((len(X), groups.max() + 1))
    if hasattr(model, "predict_proba"):
        found[:, model.classes_] = model.predict_proba(X)
    elif hasattr(model, "decision_function"):
        margins = model.decision_function(X)
        found[:, model.classes_] = softmax(np.c_[-margins, margins] if margins.ndim == 1 else margins, axis=1)
    else:
        found[np.arange(len(X)), model.predict(X)] = 1
    return found


def shares_alike(kinds: np.ndarray, groups: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, the groups' shares among the known rows of its kind. A known row's own fold is left out."""
    fold = np.full(len(kinds), 5)
    fold[known] = rng.integers(5, size=len(known))
    counts = np.zeros((6, kinds.max() + 1, groups.max() + 1))
    np.add.at(counts, (fold[known], kinds[known], groups[known]), 1)
    others = counts.sum(axis=0) - counts + _PRIOR_ROWS * counts.sum(axis=(0, 1)) / len(known)
    return (others / others.sum(axis=2, keepdims=True))[fold, kinds]


def best_of(
    candidates: Iterable[np.ndarray], groups: np.ndarray, rows: np.ndarray, known_groups: np.ndarray | None = None
) -> np.ndarray:
    """The probabilities whose guesses are most accurate on these rows; with `known_groups`, once `weighted`."""
    if known_groups is None:
        return max(candidates, key=lambda each: accuracy(each[rows].argmax(axis=1), groups[rows]))
    return max(candidates, key=lambda each: balanced_accuracy(weighted(each[rows], known_groups), groups[rows]))


def weighted(chances: np.ndarray, known_groups: np.ndarray) -> np.ndarray:
    """Guesses that count every group alike. By plain accuracy it never pays to name a small one."""
    return (chances / np.bincount(known_groups, minlength=chances.shape[1]).clip(1)).argmax(axis=1)


def or_majority(guesses: Mapping[str, np.ndarray], truth: np.ndarray) -> dict[str, np.ndarray]:
    """Where a learner does worse than the `majority` guess, that takes its place, so that a poor fit is no gain."""
    floored = dict(guesses)
    for name in ("no_model", "strong", "best", "no_model_weighted", "best_weighted"):
        score = partial(balanced_accuracy if name.endswith("weighted") else accuracy, truth=truth)
        floored[name] = max(guesses[name], guesses["majority"], key=score)
    return floored


def accuracy(guess: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean(guess == truth)) if len(truth) else np.nan


def balanced_accuracy(guess: np.ndarray, truth: np.ndarray) -> float:
    sizes = np.bincount(truth)
    return float(np.mean(np.bincount(truth, guess == truth)[sizes > 0] / sizes[sizes > 0])) if len(truth) else np.nan


def scored(name: str, guess: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    return {f"{name}_accuracy": accuracy(guess, truth), f"{name}_balanced_accuracy": balanced_accuracy(guess, truth)}


def split(groups: np.ndarray, rows: np.ndarray, shares: Iterable[float], rng: np.random.Generator) -> list[np.ndarray]:
    """Random parts of the rows, cut at these cumulative shares, with every group divided in proportion."""
    parts: list[list[np.ndarray]] = []
    for group in np.unique(groups[rows]):
        members = rng.permutation(rows[groups[rows] == group])
        parts.append(np.split(members, [max(round(share * len(members)), 1) for share in shares]))
    return [np.sort(np.concatenate(each)) for each in zip(*parts, strict=True)]
