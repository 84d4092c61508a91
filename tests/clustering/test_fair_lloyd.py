"""Socially fair k-means, against a general solver and its own definition."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from rfc.clustering import make


def table(n_groups, seed):
    """Groups of different sizes, places and spreads."""
    rng = np.random.default_rng(seed)
    groups = np.r_[np.arange(n_groups), rng.choice(n_groups, 150, p=rng.dirichlet(np.full(n_groups, 3)))]
    spreads, places = rng.uniform(0.7, 1.3, (n_groups, 2)), rng.normal(0, 1.5, (n_groups, 2))
    return places[groups] + spreads[groups] * rng.normal(size=(len(groups), 2)), groups


def group_costs(X, groups, labels, centres):
    return np.bincount(groups, ((X - centres.reshape(-1, 2)[labels]) ** 2).sum(axis=1)) / np.bincount(groups)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_groups", [2, 3, 6])
def test_rows_are_at_their_nearest_centre_and_no_centres_serve_the_worst_group_better(n_groups, seed):
    X, groups = table(n_groups, seed)
    model = make("fair-lloyd", n_clusters=3, tol=0, random_state=0).fit(X, sensitive_features=groups)
    labels, centres = model.labels_, model.cluster_centers_
    assert (labels == cdist(X, centres).argmin(axis=1)).all()
    assert model.group_costs_ == pytest.approx(group_costs(X, groups, labels, centres))
    bound = {"type": "ineq", "fun": lambda x: x[0] - group_costs(X, groups, labels, x[1:])}
    best = minimize(lambda x: x[0], np.r_[100, np.zeros(6)], method="SLSQP", constraints=bound, tol=1e-10)
    assert model.group_costs_.max() == pytest.approx(best.fun, rel=1e-4)


def test_the_worst_group_is_better_off_than_under_kmeans():
    gains = []
    for seed in range(6):
        X, groups = table(2, seed)
        fair, blind = (
            make(name, n_clusters=2, random_state=0).fit(X, sensitive_features=groups)
            for name in ("fair-lloyd", "kmeans")
        )
        gains.append(1 - fair.group_costs_.max() / group_costs(X, groups, blind.labels_, blind.cluster_centers_).max())
    assert min(gains) > -1e-9
    assert max(gains) > 0.05
