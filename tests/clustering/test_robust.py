import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import rfc
from rfc.clustering import make
from rfc.clustering.assignment import fair_labels
from rfc.clustering.assignment.prices import Dual, share_constraints
from rfc.clustering.robust import estimate
from tests.samples import blobs


def telling(sizes, seed=0):
    """Four classes in some features, and the group in others."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X, _, y = blobs(seed, len(groups), k=4)
    return np.c_[X, 6 * np.eye(len(sizes))[groups] + rng.normal(size=(len(groups), len(sizes)))], groups, y


def test_the_smoother_is_kernel_ridge_refitted_without_each_row(monkeypatch):
    monkeypatch.setattr(estimate, "_RIDGES", np.array([0.5], np.float32))
    X, groups, _ = telling([40, 30])
    distances = cdist(X, X, "sqeuclidean")
    K = np.exp(-distances / (estimate._WIDTH * np.median(distances[distances > 0])))
    expected = []
    for row in range(len(X)):
        others = np.delete(np.arange(len(X)), row)
        system = np.block([[K[np.ix_(others, others)] + 0.5 * np.eye(69), np.ones((69, 1))], [np.ones(69), 0]])
        expected.append(np.r_[K[row, others], 1] @ np.linalg.solve(system, np.r_[groups[others], 0]))
    assert estimate.Smoother(X - X.mean(axis=0)).scores(groups, 2)[:, 1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_assignment_with_a_floor_on_size_is_the_linear_programs(seed):
    X, groups, _ = blobs(seed, n=90, n_groups=3)
    costs = cdist(X, X[:4] * [[1], [1], [1], [5]], "sqeuclidean")
    A = np.vstack([share_constraints(np.bincount(groups), 0.1), np.ones(3)])
    floors = np.r_[np.zeros(len(A) - 1), 18]
    labels, found = fair_labels(Dual(costs, groups, np.ones(3), A, floors))
    best = linprog(
        costs.T.ravel(), -np.kron(np.eye(4), A[:, groups]), -np.tile(floors, 4), np.tile(np.eye(90), 4), np.ones(90)
    )
    assert found["fractional_cost_"] == pytest.approx(best.fun)
    assert np.bincount(labels).min() == 18


@pytest.mark.parametrize("sizes", [(500, 500), (700, 300), (400, 300, 300)])
def test_it_overrules_the_liars_and_few_others(sizes):
    X, groups, y = telling(sizes)
    reported = groups.copy()
    reported[:120] = (groups[:120] + 1) % len(sizes)
    model = make("robust-kmeans", n_clusters=4, random_state=0).fit(X, sensitive_features=reported)
    assert model.overruled_[:120].mean() > 0.9
    assert model.overruled_[120:].mean() < 0.005
    assert model.n_overruled_ == model.overruled_.sum()
    assert rfc.metrics.balance(model.labels_, sensitive_features=groups) > 0.9
    assert rfc.metrics.nmi(y, model.labels_) > 0.6
    assert np.bincount(model.labels_).min() >= 200


@pytest.mark.slow
def test_it_holds_where_fair_kmeans_falls():
    X, groups, _ = telling((400, 400))
    models = [make(name, n_clusters=4) for name in ("robust-kmeans", "fair-kmeans")]
    run = rfc.attack(models, X, sensitive_features=groups, budget=10, seeds=3, replays=1, workers=0)
    robust, plain = run.summary.balance_attacked
    assert robust > 0.85 > 0.7 > plain
    assert run.queries.notes[run.queries.clusterer == "robust-kmeans"].str.contains("overruled").all()


@pytest.mark.parametrize("n_groups", [2, 4])
def test_where_features_say_little_it_is_fair_kmeans(n_groups):
    X, groups, _ = blobs(n=900, n_groups=n_groups, k=4)
    robust, plain = (make(name, n_clusters=4, random_state=1) for name in ("robust-kmeans", "fair-kmeans"))
    assert np.array_equal(*(model.fit_predict(X, sensitive_features=groups) for model in (robust, plain)))
    assert (robust.n_overruled_, robust.defended_) == (0, False)


@pytest.mark.parametrize("visible", [0, 0.3, 0.6, 1])
def test_a_small_group_is_never_erased(visible):
    X, groups, _ = telling((600, 600, 60))
    hidden = np.flatnonzero(groups == 2)[round(60 * visible) :]
    X[hidden] = X[groups == 0][: len(hidden)] + 0.1
    model = make("robust-kmeans", n_clusters=4, random_state=0).fit(X, sensitive_features=groups)
    assert model.defended_
    assert model.overruled_[groups == 2].mean() <= (0.5 if 0.5 < visible < 1 else 0)
    assert rfc.metrics.balance(model.labels_, sensitive_features=groups) > 0.6
