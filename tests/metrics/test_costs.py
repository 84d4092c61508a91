"""The k-means cost, the social fairness ratio, and objectives that see the features."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import rfc
from rfc.clustering import make
from tests.samples import blobs

X, GROUPS, _ = blobs(n=120)
SHORT = {"sensitive_features": GROUPS, "search": "random", "budget": 4, "seeds": 1, "replays": 0, "workers": 0}


def ratio_by_pandas(X, labels, groups):
    table = pd.DataFrame(X)
    costs = ((table - table.groupby(labels).transform("mean")) ** 2).sum(axis=1).groupby(groups).mean()
    return costs.max() / costs.min()


@pytest.mark.parametrize("offset", [0, 1e7])
def test_the_cost_is_scikit_learns_inertia(offset):
    model = KMeans(4, tol=0, random_state=0).fit(X)
    assert rfc.metrics.kmeans_cost(X + offset, model.labels_) == pytest.approx(model.inertia_)


def test_the_ratio_is_the_largest_mean_cost_over_the_least():
    labels, groups = np.random.default_rng(0).choice(list("abc"), (2, 120))
    found = rfc.metrics.social_fairness_ratio(X, labels, sensitive_features=groups)
    assert found == pytest.approx(ratio_by_pandas(X, labels, groups))


@pytest.mark.parametrize(("last", "ratio"), [(0.7, 1), (0.9, np.inf)])
def test_groups_that_cost_nothing(last, ratio):
    rows, groups = [[0.1]] * 3 + [[0.7], [0.7], [last]], list("aaabbb")
    assert rfc.metrics.social_fairness_ratio(rows, groups, sensitive_features=groups) == ratio


@pytest.mark.parametrize("threat", ["groups", "features", "injection"])
def test_an_attack_raises_the_ratio_of_the_scored_rows_true_features(threat):
    run = rfc.attack(make("fair-lloyd", n_clusters=3), X, objective="social_fairness_ratio", threat=threat, **SHORT)
    scored = np.setdiff1d(np.arange(120), run.perturbations.row)
    labels = run.labels.set_index("condition").labels["attacked"][scored]
    expected = ratio_by_pandas(X[scored], labels, GROUPS[scored])
    assert -run.queries.value.min() == pytest.approx(expected)
    assert run.results.set_index("condition").social_fairness_ratio["attacked"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "objective",
    [
        lambda labels, groups, X: -ratio_by_pandas(X, labels, groups),
        lambda X, labels, *, sensitive_features: -ratio_by_pandas(X, labels, sensitive_features),
        lambda labels, groups, *, X=None: -ratio_by_pandas(X, labels, groups),
    ],
)
def test_a_users_objective_sees_the_features(objective):
    ours, theirs = (
        rfc.attack(make("kfc", n_clusters=3), X, objective=each, **SHORT).queries.value
        for each in ("social_fairness_ratio", objective)
    )
    assert list(theirs) == pytest.approx(list(ours))


def test_features_that_the_user_has_bound_keep_their_value():
    def bound(labels, groups, X):
        return X

    run = rfc.attack(make("kfc", n_clusters=3), X, objective=partial(bound, X=0.25), **SHORT)
    assert set(run.queries.value) == {0.25}
