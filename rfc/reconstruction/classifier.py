"""One trial against a fair classifier: Ferry et al.'s attack, and the controls that put it in proportion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier

from rfc.engine.workers import Cache
from rfc.reconstruction import constraints
from rfc.reconstruction.adversaries import (
    accuracy,
    balanced_accuracy,
    best_of,
    chances,
    or_majority,
    scored,
    split,
    strong_learners,
    weighted,
)
from rfc.reconstruction.correctors import Correction, correct
from rfc.reconstruction.subject import integer_codes
from rfc.reconstruction.trial import LeakageTrial, Reconstructed, Subject
from rfc.spec.names import ADVERSARIES, TARGETS

_POWERS, _FEW_POWERS = range(100), (1, 8, 32)  # more than two groups need a solver for each
_SOLVER_ROWS = 2_000  # in each half of the validation rows


@dataclass(frozen=True, eq=False)
class _Attack:
    """The correction of one adversary's guesses. `truth` sets only the tolerance and the exponent, and scores."""

    chances: np.ndarray
    truth: np.ndarray
    predictions: np.ndarray
    labels: np.ndarray | None

    def unfairness(self, rows: np.ndarray, metric: str) -> tuple[Fraction, float]:
        return constraints.unfairness(self.truth[rows], self.predictions[rows], self.labels_of(rows), metric)

    def labels_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.labels is None else self.labels[rows]

    def corrector(self, rows: np.ndarray, metric: str, tolerance: Fraction) -> Callable[[int], Correction]:
        """From an exponent to the correction. Confidences are scaled to [1, 2] before they are raised to it."""
        chances = self.chances[rows]
        leads, guess = chances.max(axis=1, keepdims=True) - chances, chances.argmax(axis=1)
        least = np.partition(leads, 1, axis=1)[:, 1].min()
        scaled = 1 + np.maximum(leads - least, 0) / (leads.max() - least or 1)
        fairly = partial(correct, metric=metric, tolerance=tolerance, groups=range(chances.shape[1]))
        return lambda power: fairly(guess, scaled**power, self.predictions[rows], self.labels_of(rows))

    def tune(self, halves: list[np.ndarray], metric: str, stated: Fraction) -> tuple[int, np.ndarray, np.ndarray]:
        """The best exponent on the validation rows. Also those rows, each half corrected with the other's exponent."""
        powers: Sequence[int] = _POWERS
        if self.chances.shape[1] > 2:
            powers, halves = _FEW_POWERS, [half[:: 1 + len(half) // _SOLVER_ROWS] for half in halves]
        guesses, hits = [], np.zeros((2, len(powers)))
        for half, rows in enumerate(halves):
            corrector = self.corrector(rows, metric, constraints.covering(stated, self.unfairness(rows, metric)[0]))
            guesses.append([corrector(power).groups for power in powers])
            hits[half] = [np.count_nonzero(guess == self.truth[rows]) for guess in guesses[half]]
        crossed = [guesses[half][hits[1 - half].argmax()] for half in (0, 1)]
        return powers[hits.sum(axis=0).argmax()], np.concatenate(halves), np.concatenate(crossed)


def audit(subject: Subject, trial: LeakageTrial, cache: Cache) -> Reconstructed:
    """The adversary who never sees the model is the same for every trial of a seed, so the `cache` keeps it."""
    assert trial.metric
    assert trial.adversary
    groups, labels, metric, seed = subject.groups.codes, subject.labels, trial.metric, trial.seed
    stated = constraints.exact(trial.tolerance or 0)
    rng = np.random.default_rng(seed)
    victims, known, halves = _parts(subject, rng)
    validation = np.concatenate(halves)
    predictions, coded = subject.predictions, integer_codes(subject.X)
    if predictions is None:
        assert labels is not None
        predict = TARGETS[trial.target](coded[victims], labels[victims], groups[victims], metric, float(stated), seed)
        predictions = np.asarray(predict(coded, groups), int)  # once, because it may be random

    output = [predictions]
    if subject.scores and trial.sees_scores:
        output += subject.scores.clues(subject.X, groups, known, rng)

    def fit(learner: BaseEstimator, sees_model: bool) -> np.ndarray:
        X = coded if isinstance(learner, RandomForestClassifier) else subject.X
        view = np.column_stack([X, *([] if labels is None else [labels]), *(output if sees_model else [])])
        return chances(learner, view, groups, known, seed)

    # Both controls choose among the same learners, the user's too, so that only the predictions tell them apart.
    own_learners, strong_ones = subject.classifiers.content, strong_learners(len(known))
    informed = ADVERSARIES[trial.adversary]
    own = [fit(each, informed) for each in own_learners]
    baseline = max(own, key=lambda each: balanced_accuracy(each[validation].argmax(axis=1), groups[validation]))

    def control(sees_model: bool) -> tuple[np.ndarray, np.ndarray]:
        """The best learner's probabilities, and the best guesses for the victims when every group counts alike."""
        tried = [fit(each, sees_model) for each in strong_ones]
        tried.append(own[0] if sees_model == informed else fit(own_learners[0], sees_model))
        alike = best_of(tried, groups, validation, groups[known])
        return best_of(tried, groups, validation), weighted(alike[victims], groups[known])

    no_model, no_model_weighted = cache.get(("no model", id(subject), seed), partial(control, False))
    strong, best_weighted = control(True)

    attack, strong_attack = (_Attack(each, groups, predictions, labels) for each in (baseline, strong))
    real, widest = attack.unfairness(victims, metric)
    effective = constraints.covering(stated, real)
    (power, unseen, crossed), (strong_power, _, strong_crossed) = (
        each.tune(halves, metric, stated) for each in (attack, strong_attack)
    )
    correction = attack.corrector(victims, metric, effective)(power)
    hidden_metric, hidden_tolerance = constraints.estimate_constraint(
        groups[known], predictions[known], attack.labels_of(known)
    )
    hidden_power = power if hidden_metric == metric else attack.tune(halves, hidden_metric, Fraction(0))[0]
    guesses = {
        "majority": np.full(len(victims), np.bincount(groups[known]).argmax()),
        "no_model": no_model[victims].argmax(axis=1),
        "baseline": baseline[victims].argmax(axis=1),
        "corrected": correction.groups,
        "estimated": attack.corrector(victims, hidden_metric, hidden_tolerance)(hidden_power).groups,
        "strong": strong[victims].argmax(axis=1),
        "strong_corrected": strong_attack.corrector(victims, metric, effective)(strong_power).groups,
        "no_model_weighted": no_model_weighted,
        "best_weighted": best_weighted,
    }
    # The best attack is chosen without looking at the victims.
    on_validation = {"strong": strong[unseen].argmax(axis=1), "strong_corrected": strong_crossed, "corrected": crossed}
    best = max(on_validation, key=lambda name: accuracy(on_validation[name], groups[unseen]))
    scores: dict[str, object] = {
        "effective_tolerance": float(effective),
        "unfairness": float(real),
        "group_gap": widest,
        "power": power,
        "correction_status": correction.status,
        "correction_gap": correction.gap,
        "changed_rows": correction.changed,
        "estimated_metric": hidden_metric,
        "estimated_tolerance": float(hidden_tolerance),
        "metric_detected": hidden_metric == metric,
        "best_attack": best,
    }
    guesses = or_majority(guesses | {"best": guesses[best]}, groups[victims])
    for name, guess in guesses.items():
        scores |= scored(name, guess, groups[victims])
    if subject.predictions is None or subject.train is not None:  # or nobody knows which rows it trained on
        scores |= scored("unseen_baseline", baseline[unseen].argmax(axis=1), groups[unseen])
        scores |= scored("unseen_corrected", crossed, groups[unseen])
        if labels is not None:
            scores["target_train_accuracy"] = accuracy(predictions[victims], labels[victims])
            scores["target_test_accuracy"] = accuracy(predictions[validation], labels[validation])
    return Reconstructed(scores, victims, guesses, no_model[victims], strong[victims])


def _parts(subject: Subject, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The rows to attack, those whose groups the adversary knows, and two halves for validation."""
    cells = subject.groups.codes * 2 + (0 if subject.labels is None else subject.labels)
    if subject.train is None:
        victims, known, *halves = split(cells, np.arange(len(cells)), (1 / 3, 2 / 3, 5 / 6), rng)
        return victims, known, halves
    known, *halves = split(cells, np.flatnonzero(~subject.train), (1 / 2, 3 / 4), rng)
    return np.flatnonzero(subject.train), known, halves
