"""Fairness constraints in exact arithmetic: each group's positive rate lies within a tolerance of the overall rate."""

import math
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from rfc._util.errors import InputError
from rfc.spec.names import CONSTRAINTS
from rfc.spec.values import NotNegative, checked

_STEP = Fraction(1, 1000)


def strata(metric: str, labels: np.ndarray | None) -> list[np.ndarray | slice]:
    """The rows of each constraint."""
    if CONSTRAINTS[metric] == (None,):
        return [slice(None)]
    if labels is None:
        raise InputError(f"{metric} needs the true labels")
    found: list[Any] = [np.flatnonzero(labels == label) for label in CONSTRAINTS[metric]]
    for label, rows in zip(CONSTRAINTS[metric], found, strict=True):
        if not rows.size:
            raise InputError(f"{metric} is a rate over the rows with label {label}, but that stratum is empty")
    return found


def exact(tolerance: float | Fraction) -> Fraction:
    """The number that was meant: 0.3 is 3/10 and 1/3 a third, although neither is a float."""
    checked(NotNegative, tolerance, "tolerance")
    if isinstance(tolerance, Rational):
        return Fraction(int(tolerance.numerator), int(tolerance.denominator))
    written = Fraction(str(tolerance))
    simple = written.limit_denominator(10**7)
    return simple if float(simple) == float(written) else written


def rounded_up(tolerance: Fraction | float) -> float:
    """A float that allows at least as much when it is passed back."""
    value = float(tolerance)
    while value < math.inf and exact(value) < tolerance:
        value = math.nextafter(value, math.inf)
    return value


def at_most(value: Fraction, denominator: int) -> Fraction:
    """The largest fraction up to `value` whose denominator is at most the given one.

    No ratio of counts that small lies between the two, so it decides every comparison alike, with small numbers.
    """
    near = value.limit_denominator(denominator)
    if near <= value:
        return near
    p, q = near.numerator, near.denominator  # its left neighbour r/s in the Farey sequence has p s - r q = 1
    s = denominator - (denominator - pow(p, -1, q)) % q
    return Fraction((p * s - 1) // q, s)


def allowed_rates(positives: int, n_rows: int, tolerance: Fraction) -> tuple[Fraction, Fraction]:
    overall = Fraction(positives, n_rows)
    return -at_most(-max(overall - tolerance, Fraction(0)), n_rows), at_most(
        min(overall + tolerance, Fraction(1)), n_rows
    )


def least_tolerance(positives: int, n_rows: int, n_groups: int) -> Fraction | float:
    """The least tolerance at which the rows can be split into that many groups. Infinite if there are too few rows.

    Write all rows as some copies of a bundle with a lower rate and some of one with a higher rate, starting from
    single negative and positive rows. Joining one of each, as in Euclid's algorithm, brings a rate closer and leaves
    fewer bundles. No split into as many parts has closer rates, so stop just before the bundles are too few.
    """
    if n_rows < n_groups:
        return math.inf
    bundles, copies = [(0, 1), (1, 1)], [n_rows - positives, positives]  # a bundle is (positives, rows)
    while min(copies):
        more = int(copies[1] > copies[0])
        less = 1 - more
        joins = min(copies[more], sum(copies) - n_groups) // copies[less]
        if not joins:
            return max(abs(Fraction(*bundle) - Fraction(positives, n_rows)) for bundle in bundles)
        bundles[less] = bundles[less][0] + joins * bundles[more][0], bundles[less][1] + joins * bundles[more][1]
        copies[more] -= joins * copies[less]
    return Fraction(0)


def unfairness(
    groups: np.ndarray, predictions: np.ndarray, labels: np.ndarray | None, metric: str
) -> tuple[Fraction, float]:
    """The furthest that a group's rate is from the overall rate, and the widest gap between two groups' rates."""
    furthest = widest = Fraction(0)
    for rows in strata(metric, labels):
        sizes, positives = np.bincount(groups[rows]), np.bincount(groups[rows], predictions[rows]).astype(int)
        rates = [Fraction(int(a), int(n)) for a, n in zip(positives, sizes, strict=True) if n]
        overall = Fraction(int(positives.sum()), int(sizes.sum()))
        furthest, widest = (
            max(furthest, max(rates) - overall, overall - min(rates)),
            max(widest, max(rates) - min(rates)),
        )
    return furthest, float(widest)


def covering(tolerance: Fraction, real: Fraction) -> Fraction:
    """A model seldom meets its stated tolerance exactly, so it is raised in steps of 0.001 until it does."""
    return tolerance + _STEP * max(math.ceil((real - tolerance) / _STEP), 0)


def estimate_constraint(groups: np.ndarray, predictions: np.ndarray, labels: np.ndarray | None) -> tuple[str, Fraction]:
    """A guess at a hidden constraint: the metric that is tightest on rows whose groups are known, and its value."""
    usable = list(CONSTRAINTS) if labels is not None and 0 < labels.sum() < len(labels) else ["statistical-parity"]
    measured = {metric: unfairness(groups, predictions, labels, metric)[0] for metric in usable}
    return min(measured.items(), key=lambda item: item[1])
