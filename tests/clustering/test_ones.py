"""One-hot columns as lists of places, against SciPy's distances and scikit-learn's k-means."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from rfc.clustering import FairKMeans, GroupBlindKMeans
from rfc.clustering.kmeans import View


def census(rng, n_rows=500, numbers=3):
    """In any order of columns, with a constant one and a category that some rows lack."""
    parts = [np.eye(levels)[rng.integers(levels, size=n_rows)] for levels in (9, 30, 5, 12)]
    X = np.column_stack([rng.normal(size=(n_rows, numbers)), *parts, np.full(n_rows, 7.0)])
    return np.delete(X, numbers, axis=1)[:, rng.permutation(X.shape[1] - 1)]


@pytest.mark.parametrize("numbers", [0, 3])
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("k", [1, 7])
def test_distances_are_those_of_the_whole_rows(numbers, scaled, k):
    rng = np.random.default_rng(k)
    X = census(rng, numbers=numbers)
    if scaled:
        X = (X - X.mean(axis=0)) * rng.uniform(0.1, 3, X.shape[1])
    view, centres = View.of(X), rng.normal(size=(k, X.shape[1]))
    assert view.panels.reads <= max(numbers, 1) + 4
    assert np.allclose(view.costs(centres), cdist(X, centres, "sqeuclidean"), rtol=1e-10)


def test_a_third_value_far_down_a_column_makes_it_a_number():
    X = census(np.random.default_rng(0))
    column = np.flatnonzero((X.min(axis=0) == 0) & (X.max(axis=0) == 1))[0]
    X[-1, column] = 0.5
    view = View.of(X)
    assert column in view.panels.ones.others
    assert np.allclose(view.costs(X[-3:]), cdist(X, X[-3:], "sqeuclidean"))


def test_yes_and_no_columns_that_are_often_high_stay_whole():
    X = np.random.default_rng(0).integers(2, size=(300, 40)).astype(float)
    assert View.of(X).panels.reads == 40


@pytest.mark.slow
def test_starts_on_a_sample_find_a_small_cluster_that_is_far_away():
    rng = np.random.default_rng(0)
    X = np.c_[census(rng, 24_000), 15.0 * (np.arange(24_000) >= 23_880) + rng.normal(size=24_000) / 4]
    prepared = GroupBlindKMeans(4, random_state=0).prepare(X)
    best = KMeans(4, n_init=5, random_state=0).fit(X).inertia_
    for seed in range(5):
        found = prepared.reseed(seed).solve(np.arange(len(X)) % 2)
        assert np.bincount(found.labels).min() == 120
        assert found.attributes["inertia_"] <= 1.005 * best


@pytest.mark.slow
def test_a_stray_row_in_the_sample_gets_no_cluster_of_its_own():
    X = np.random.default_rng(0).normal(size=(6_000, 2)) + 6 * np.eye(2)[np.arange(6_000) % 2]
    X[0] = 45  # alone, it would save more than halving a blob does
    prepared = FairKMeans(3, random_state=0).prepare(X)
    for seed in range(5):
        assert np.bincount(prepared.reseed(seed).cluster(np.arange(6_000) % 3 == 0)).min() > 500
