"""One trial against a fair clustering. A row that is not in its nearest cluster was moved because of its group."""

import numpy as np
from sklearn.base import BaseEstimator

from rfc.clustering import GroupBlindKMeans
from rfc.clustering.geometry import cluster_means, squared_norms
from rfc.reconstruction.adversaries import (
    accuracy,
    balanced_accuracy,
    chances,
    or_majority,
    scored,
    shares_alike,
    split,
    strong_learners,
    weighted,
)
from rfc.reconstruction.trial import LeakageTrial, Reconstructed, Subject

_VALIDATION = 0.2  # of the known rows
_NEAREST = 12  # clusters beyond this many get no feature of their own
LEAST_MOVED = 30  # fewer moved rows get no score of their own


def audit(subject: Subject, trial: LeakageTrial, labels: np.ndarray) -> Reconstructed:
    assert trial.known
    X, groups, seed = subject.X - subject.X.mean(axis=0), subject.groups.codes, trial.seed
    labels = np.unique(labels, return_inverse=True)[1]
    rng = np.random.default_rng(seed)
    known, victims = split(groups, np.arange(len(X)), [trial.known], rng)
    taught, validation = split(groups, known, [1 - _VALIDATION], rng)

    # The control clusters the features itself, so that it lacks only what fairness added.
    own = GroupBlindKMeans(labels.max() + 1, random_state=seed).prepare(X).solve(groups).labels
    blind = np.c_[subject.X, _clues(X, np.unique(own, return_inverse=True)[1])[0]]
    clues, moved, routes = _clues(X, labels)
    learners = [*strong_learners(len(known)), *subject.classifiers.content]

    def adversary(sees_labels: bool) -> tuple[np.ndarray, np.ndarray]:
        """Its probabilities for the victims, and its guesses when every group counts alike."""

        def fit(learner: BaseEstimator, rows: np.ndarray, asked: np.ndarray) -> np.ndarray:
            features = np.c_[blind, clues, shares_alike(routes, groups, rows, rng)] if sees_labels else blind
            return chances(learner, features, groups, rows, seed, asked)

        tried, truth = [fit(learner, taught, validation) for learner in learners], groups[validation]
        plain = np.argmax([accuracy(each.argmax(axis=1), truth) for each in tried])
        alike = np.argmax([balanced_accuracy(weighted(each, groups[taught]), truth) for each in tried])
        found = fit(learners[plain], known, victims)
        return found, weighted(found if alike == plain else fit(learners[alike], known, victims), groups[known])

    (no_model, no_model_weighted), (with_model, best_weighted) = adversary(False), adversary(True)
    guesses = {
        "majority": np.full(len(victims), np.bincount(groups[known]).argmax()),
        "no_model": no_model.argmax(axis=1),
        "strong": with_model.argmax(axis=1),
        "best": with_model.argmax(axis=1),
        "no_model_weighted": no_model_weighted,
        "best_weighted": best_weighted,
    }
    truth, shifted = groups[victims], moved[victims]
    scores: dict[str, object] = {"moved_share": float(shifted.mean()), "best_attack": "strong"}
    if shifted.sum() >= LEAST_MOVED:
        on_moved = or_majority({name: guess[shifted] for name, guess in guesses.items()}, truth[shifted])
        for name in ("majority", "no_model", "best"):
            scores |= scored(f"moved_{name}", on_moved[name], truth[shifted])
    guesses = or_majority(guesses, truth)
    for name, guess in guesses.items():
        scores |= scored(name, guess, truth)
    return Reconstructed(scores, victims, guesses, no_model, with_model, moved=shifted)


def _clues(X: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features from a clustering, the rows that are not in their nearest cluster, and a code for each row's route.

    The adversary takes the clusters' means for the centres.
    """
    centres, rows = cluster_means(X, labels), np.arange(len(X))
    distances = squared_norms(centres) - 2 * X @ centres.T
    nearest, second = np.argsort(distances, axis=1, kind="stable")[:, :2].T
    detours = distances - distances[rows, labels][:, None]
    moved, largest = detours[rows, nearest] < 0, np.argsort(-np.bincount(labels), kind="stable")[:_NEAREST]
    # A row that stayed tells something too, if others like it were moved to its second choice.
    rival = np.where(moved, nearest, np.where(nearest == labels, second, nearest))
    features = np.c_[moved, detours[rows, rival], detours[:, largest], labels[:, None] == largest]
    return features, moved, np.unique((labels * len(centres) + rival) * 2 + moved, return_inverse=True)[1]
