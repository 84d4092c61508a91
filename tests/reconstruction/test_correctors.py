"""The correctors, against brute force and each other."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pulp
import pytest

import rfc
from rfc.reconstruction import METRICS, correct, correct_general
from rfc.reconstruction.constraints import at_most, least_tolerance
from rfc.reconstruction.correctors import many_groups

LABELS = {"statistical-parity": [(0, 1)], "predictive-equality": [(0,)], "equal-opportunity": [(1,)]}
LABELS["equalized-odds"] = [(0,), (1,)]


def distance(groups, predictions, labels, metric, n_groups):
    """The definition: how far the furthest group is from the overall rate. Infinite if a group is empty."""
    worst = Fraction(0)
    for wanted in LABELS[metric]:
        rows = [(g, int(p)) for g, p, y in zip(groups, predictions, labels, strict=True) if y in wanted]
        for group in range(n_groups):
            own = [p for g, p in rows if g == group]
            if not own:
                return math.inf
            worst = max(worst, abs(Fraction(sum(own), len(own)) - Fraction(sum(p for _, p in rows), len(rows))))
    return worst


def case(seed, n, n_groups):
    rng = np.random.default_rng([seed, n_groups])
    shape = (n, n_groups) if seed % 7 == 3 else n
    confidence = [rng.random(shape), np.ones(shape), rng.integers(3, size=shape), rng.uniform(1, 2, shape) ** 99][
        seed // 4 % 4
    ]
    predictions = (rng.random(n) < rng.choice([0, 0.2, 0.5, 0.5, 0.7, 1])).astype(int)
    guess = np.where(rng.random(n) < 0.5, predictions, rng.integers(n_groups, size=n))
    return guess, confidence, predictions, rng.permutation(n) % 2, list(METRICS)[seed % 4]


def cost_of(groups, guess, confidence):
    rows = np.flatnonzero(np.array(groups) != guess)
    return math.fsum(confidence[rows] if confidence.ndim == 1 else confidence[rows, np.array(groups)[rows]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_groups", "n", "seed"), [(2, 5 + s % 5, s) for s in range(64)] + [(3, 7, s) for s in range(32)]
)
def test_both_correctors_are_brute_force_also_at_the_edge(n_groups, n, seed):
    guess, confidence, predictions, labels, metric = case(seed, n, n_groups)
    every = [
        (distance(groups, predictions, labels, metric, n_groups), cost_of(groups, guess, confidence))
        for groups in product(range(n_groups), repeat=n)
    ]
    edges = sorted({far for far, _ in every if far < math.inf})
    edge = edges[seed % len(edges)] if edges else Fraction(1, 2)
    for corrector, tolerance in product([correct, correct_general], [edge, max(edge - Fraction(1, 10**12), 0), 0]):
        found = corrector(
            guess, confidence, predictions, labels, metric=metric, tolerance=float(tolerance), groups=range(n_groups)
        )
        best = min((cost for far, cost in every if far <= tolerance), default=None)
        assert found.least_tolerance == pytest.approx(float(edges[0]) if edges else math.inf)
        if best is None:
            assert (found.status, found.cost, found.groups.tolist()) == ("infeasible", 0, guess.tolist())
        else:
            assert (found.status, found.gap) == ("optimal", 0)
            assert distance(found.groups, predictions, labels, metric, n_groups) <= tolerance
            assert (
                cost_of(found.groups, guess, confidence) == pytest.approx(found.cost) == pytest.approx(best, rel=1e-8)
            )


@pytest.mark.parametrize(("n_groups", "seed"), [(2, s) for s in range(0, 48, 3)] + [(4, s) for s in (1, 6, 12, 15)])
def test_the_correctors_agree_on_larger_inputs(n_groups, seed):
    *arrays, metric = case(seed, 120, n_groups)
    options = {
        "metric": metric,
        "tolerance": [0.003, 0.02, 0.1][seed % 3] + (0.03 if n_groups > 2 else 0),
        "groups": range(n_groups),
    }
    fast, general = correct(*arrays, **options), correct_general(*arrays, **options)
    assert fast.status == general.status
    assert fast.cost == pytest.approx(general.cost, rel=1e-7)


@pytest.mark.parametrize("seed", [0, 4, 12, 24])
def test_the_reported_gap_holds_when_only_some_moves_are_tried(seed, monkeypatch):
    guess, confidence, _, _, _ = case(seed, 600, 3)
    predictions = (np.random.default_rng(seed).random(600) < 0.2 + 0.2 * guess).astype(int)
    best = correct(guess, confidence, predictions, tolerance=0.01)
    monkeypatch.setattr(many_groups, "_CORE_MOVES", 12)
    rough = correct(guess, confidence, predictions, tolerance=0.01)
    assert best.status == "optimal"
    assert distance(rough.groups, predictions, predictions, "statistical-parity", 3) <= Fraction(1, 100)
    assert rough.cost * (1 - rough.gap) * (1 - 1e-7) <= best.cost <= rough.cost * (1 + 1e-7)


def test_the_least_tolerance_works_and_nothing_less_does():
    rng = np.random.default_rng(0)
    for n in (1009, 10_007, 99_991):
        arrays = rng.integers(2, size=n), rng.random(n), rng.random(n) < 0.3
        least = correct(*arrays, tolerance=0).least_tolerance
        found = correct(*arrays, tolerance=least)
        assert distance(found.groups, arrays[2], arrays[2], "statistical-parity", 2) == pytest.approx(least)
        assert (found.status, correct(*arrays, tolerance=least * (1 - 1e-9)).status) == ("optimal", "infeasible")
        positives, sizes = int(arrays[2].sum()), np.arange(1, n // 2 + 1)
        misses = np.minimum(sizes * positives % n, -sizes * positives % n) / (n * sizes)
        assert float(least_tolerance(positives, n, 2)) == pytest.approx(misses.min())


def test_fractions_are_rounded_down_within_a_denominator():
    for value, most in product([Fraction(n, 97) for n in range(-100, 200, 7)], range(1, 14)):
        assert at_most(value, most) == max(Fraction(math.floor(value * q), q) for q in range(1, most + 1))


def test_a_decimal_tolerance_means_that_decimal():
    # Group 1's rate is 8/10 and the overall rate 1/2, although 0.8 - 0.5 > 0.3 in floating point.
    guess, predictions = np.repeat(["f", "m"], 10), np.repeat([0, 1, 0, 1], [8, 2, 2, 8])
    assert correct(guess, np.ones(20), predictions, tolerance=0.3).changed == 0
    fixed = correct(guess, np.zeros(20), predictions, tolerance=0.2999999)
    assert (fixed.changed, set(fixed.groups)) == (1, {"f", "m"})


@pytest.mark.parametrize("solver", [None, *(name for name in pulp.listSolvers(onlyAvailable=True) if "CBC" in name)])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_extra_constraints_against_brute_force(solver):
    guess, confidence, predictions, labels, metric = case(0, 11, 2)
    predictions = np.arange(11) % 2
    extras = {"known": {0: 1 - guess[0]}, "sizes": {1: (None, 4)}, "constraints": lambda m: [m(1, 1) + m(2, 0) == 1]}
    found = correct_general(guess, confidence, predictions, tolerance=0.1, solver=solver, **extras)
    allowed = (g for g in product((0, 1), repeat=11) if g[0] != guess[0] and sum(g) <= 4 and g[1] == g[2])
    best = min(cost_of(g, guess, confidence) for g in allowed if distance(g, predictions, labels, metric, 2) <= 0.1)
    assert (found.status, found.cost) == ("optimal", pytest.approx(best))
    assert (
        correct_general(guess, confidence, predictions, tolerance=1, sizes={0: (11, 11)}, solver=solver).status
        == "infeasible"
    )


@pytest.mark.slow
def test_a_solver_that_stops_short_is_not_called_optimal():
    rng = np.random.default_rng(1)
    guess = rng.integers(4, size=1500)
    arrays = guess, rng.random(1500), rng.random(1500) < 0.2 + 0.1 * guess
    assert correct_general(*arrays, tolerance=0.002, time_limit=1e-3).status == "unknown"
    loose = correct_general(*(each[:300] for each in arrays), tolerance=0.01, solver=pulp.HiGHS(msg=False, gapRel=0.9))
    assert loose.status == "feasible"
    assert loose.cost * (1 - loose.gap) <= correct(*(each[:300] for each in arrays), tolerance=0.01).cost <= loose.cost


@pytest.mark.parametrize("corrector", [correct, correct_general])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predictions": [0, 1, 0.5, 1]}, "predictions must be binary.*row 2 holds 0.5"),
        ({"predictions": [0, 1, None, 1]}, "predictions must be binary"),
        ({"predictions": [0, 1]}, "unequal lengths: predictions"),
        ({"confidence": [1, 1, 1]}, "unequal lengths: confidence"),
        ({"confidence": [1, np.nan, 1, 1]}, "NaN.*row 1"),
        ({"confidence": [1, 1, 1, -2]}, "negative.*row 3"),
        ({"confidence": list("abcd")}, "must hold numbers"),
        ({"metric": "equal-opportunity"}, "needs the true labels"),
        ({"metric": "equalized-odds", "labels": [0] * 4}, "label 1, but that stratum is empty"),
        ({"metric": "parity"}, "unknown metric"),
        ({"tolerance": -0.1}, "tolerance must be"),
        ({"tolerance": np.nan}, "tolerance must be"),
        ({"guess": list("aaaa")}, "name the possible groups"),
        ({"groups": [1, 2]}, "holds 0, which is not in groups"),
        ({"guess": pd.Series([0, 1, 0, 1], [3, 2, 1, 0]), "confidence": pd.Series([1] * 4)}, "indexes"),
    ],
)
def test_bad_input_gets_a_message(corrector, options, message):
    with pytest.raises(rfc.InputError, match=message):
        corrector(**{"guess": [0, 1, 0, 1], "confidence": [1] * 4, "predictions": [0, 1, 1, 1]} | options)
