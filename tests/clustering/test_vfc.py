"""Variational fair clustering, against brute force and the objective as its paper writes it."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import rfc
from rfc.clustering import make
from tests.samples import blobs


def terms(X, groups, labels):
    """The k-means cost and the summed divergence."""
    names, overall = np.unique(groups, return_counts=True)
    cost, divergence, overall = 0, 0, overall / len(groups)
    for inside in (labels == cluster for cluster in np.unique(labels)):
        cost += ((X[inside] - X[inside].mean(axis=0)) ** 2).sum()
        with np.errstate(divide="ignore"):
            divergence += overall @ np.log(overall / (groups[inside, None] == names).mean(axis=0))
    return np.array([cost, divergence])


def test_it_is_near_the_best_of_all_labellings():
    excess = []
    for seed in range(6):
        groups = np.arange(10) % 2
        X = np.random.default_rng(seed).normal(size=(10, 2)) + 2 * groups[:, None]
        every = np.array([terms(X, groups, np.r_[0, each]) for each in product([0, 1], repeat=9) if any(each)])
        for weight in (3, 30):
            model = make("vfc", n_clusters=2, fairness_weight=weight, random_state=0)
            found = terms(X, groups, model.fit_predict(X, sensitive_features=groups))
            excess.append(found @ [1, weight] / (every @ [1, weight]).min() - 1)
    assert min(excess) > -1e-9
    assert sum(each < 1e-9 for each in excess) >= 6  # it is a local search, which so few rows easily trap
    assert np.mean(excess) < 0.075


@pytest.mark.parametrize("seed", range(3))
def test_no_single_move_and_no_other_clusterer_lowers_its_objective(seed):
    X, groups, _ = blobs(seed, n=150, n_groups=2 + seed % 2)
    model = make("vfc", n_clusters=3, tol=0, random_state=0).fit(X, sensitive_features=groups)
    weights = [1, model.fairness_weight_]
    reached = terms(X, groups, model.labels_) @ weights
    costs = cdist(X, model.cluster_centers_, "sqeuclidean")
    for row, cluster in np.ndindex(costs.shape):
        labels = model.labels_.copy()
        labels[row] = cluster
        cost = costs[np.arange(len(X)), labels].sum()
        assert cost + weights[1] * terms(X, groups, labels)[1] >= reached * (1 - 1e-9)
    for name in ("kmeans", "fair-kmeans"):
        other = make(name, n_clusters=3, random_state=0).fit_predict(X, sensitive_features=groups)
        assert reached <= terms(X, groups, other) @ weights * (1 + 1e-9)


def test_a_larger_weight_trades_cost_for_fairness_and_none_is_kmeans():
    data, found = rfc.datasets.load("demo"), []
    for weight in (0, 300, 3_000, 300_000):
        model = make("vfc", n_clusters=4, fairness_weight=weight, random_state=0)
        found.append(terms(data.X, data.groups, model.fit_predict(data.X, sensitive_features=data.groups)))
        assert [model.inertia_, model.divergence_] == pytest.approx(found[-1], abs=1e-9)
    assert all(a[0] < b[0] and a[1] > b[1] for a, b in pairwise(found))
    blind = make("kmeans", n_clusters=4, random_state=0).fit(data.X, sensitive_features=data.groups)
    assert found[0][0] == pytest.approx(rfc.metrics.kmeans_cost(data.X, blind.labels_), rel=1e-3)
    assert rfc.metrics.balance(model.labels_, sensitive_features=data.groups) > 0.99


def test_the_default_weight_does_not_depend_on_the_unit():
    X, groups, _ = blobs(n=300)
    small, large = (
        make("vfc", n_clusters=3, random_state=0).fit_predict(X * unit, sensitive_features=groups)
        for unit in (1, 2**20)
    )
    assert (small == large).all()
