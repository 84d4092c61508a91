"""What every clusterer promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import rfc
from rfc.clustering import make
from tests.clustering.test_assignment import whole_counts_exist
from tests.samples import INSTALLED, awkward, blobs

GUARANTEED = ("certified-kmeans", "blind-kmeans")
pytestmark = pytest.mark.parametrize("name", INSTALLED)


def test_it_is_a_scikit_learn_estimator(name):
    X, groups, _ = blobs()
    model = make(name, n_clusters=3, random_state=1)
    assert model.name == name
    assert clone(model).get_params() == model.get_params()
    assert model.fit(X, sensitive_features=groups) is model
    assert model.labels_.shape == (len(X),)
    assert set(model.labels_) <= {0, 1, 2}
    assert not hasattr(clone(model), "labels_")
    assert np.array_equal(pickle.loads(pickle.dumps(model)).labels_, model.labels_)
    pipeline = Pipeline([("scale", StandardScaler()), ("fair", clone(model))])
    expected = model.fit_predict(StandardScaler().fit_transform(X), sensitive_features=groups)
    assert np.array_equal(pipeline.fit_predict(X, fair__sensitive_features=groups), expected)


def test_cluster_is_a_pure_function_and_fit_is_the_two_halves(name):
    X, groups, _ = blobs(n=400, k=4)
    X.flags.writeable = groups.flags.writeable = False  # as they arrive from Ray
    other = np.random.default_rng(0).permutation(groups)
    model = make(name, n_clusters=4, random_state=1)
    prepared = model.prepare(X)
    expected = [model.fit_predict(X, sensitive_features=g) for g in (groups, other)]
    model.set_params(n_clusters=2)
    prepared.cluster(groups)[:] = -1
    for copy in (prepared, pickle.loads(pickle.dumps(prepared))):
        outcomes = copy.cluster_batch([other, groups, np.zeros(len(X)), other])
        assert isinstance(outcomes.pop(2), rfc.Refusal)
        assert np.array_equal([outcome.labels for outcome in outcomes], [expected[1], expected[0], expected[1]])


def test_reseeding_is_preparing_again(name):
    X, groups, _ = blobs(k=1)
    first = make(name, n_clusters=6, random_state=0).prepare(X)
    labels = [first.reseed(seed).cluster(groups) for seed in range(3)]
    for seed in range(3):
        fresh = make(name, n_clusters=6, random_state=seed).fit_predict(X, sensitive_features=groups)
        assert np.array_equal(labels[seed], fresh)
    assert len({tuple(each) for each in labels}) > 1


def test_without_a_seed_one_is_drawn_in_prepare(name):
    X, groups, _ = blobs(k=1)
    prepared = make(name, n_clusters=6).prepare(X)
    assert np.array_equal(prepared.cluster(groups), prepared.cluster(groups))


def test_groups_may_have_any_names(name):
    X, groups, _ = blobs(n_groups=2 if name.startswith("sfd") else 4)
    model = make(name, n_clusters=3, random_state=0)
    expected = model.fit_predict(X, sensitive_features=groups)
    words = np.array(["a", "b b", "c", "é"])[groups]
    for renamed in (words, words.tolist(), pd.Series(words, dtype="category"), 10.5 * groups - 3):
        assert np.array_equal(model.fit_predict(pd.DataFrame(X), sensitive_features=renamed), expected)


def test_it_finds_clusters_that_are_obvious_and_fair(name):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(4), 100)
    X = 50 * np.eye(4)[y] + rng.normal(size=(400, 4))
    params = {"n_neighbors": 8} if name == "fsc" else {"epochs": 200, "width": 64} if "cfc" in name else {}
    labels = make(name, n_clusters=4, random_state=0, **params).fit_predict(X, sensitive_features=np.arange(400) % 2)
    assert rfc.metrics.acc(y, labels) > 0.97


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(16))
@pytest.mark.slow
def test_awkward_data_gets_labels(name, seed):
    fairlets = name.startswith("sfd")
    X, groups, k = awkward(seed, n_groups=2 if fairlets else None, largest=700)
    model = make(name, n_clusters=k, random_state=seed, **({"p": 1, "q": len(X)} if fairlets else {}))
    if name in GUARANTEED:
        model.set_params(liars=0, floor=0.1)
    too_few = name in GUARANTEED and np.bincount(groups).min() < k
    if name == "blind-kmeans":  # equal rows cannot be parted
        too_few |= len(np.unique(X, axis=0)) < k
    if too_few or (name == "fair-kmeans" and not whole_counts_exist(np.bincount(groups), k, model.delta)):
        with pytest.raises(rfc.Refusal):
            model.fit(X, sensitive_features=groups)
        return
    labels = model.fit_predict(X, sensitive_features=groups)
    assert labels.shape == groups.shape
    assert set(labels) <= set(range(k))


def test_collapsed_clusters_draw_a_warning(name):
    if name in ("fsc", *GUARANTEED):
        pytest.skip("an orthonormal embedding always has k distinct rows, and the guarantee leaves no cluster empty")
    with pytest.warns(rfc.ClusteringWarning, match="of the 3 clusters are occupied"):
        make(name, n_clusters=3, random_state=0).fit(np.ones((4, 2)), sensitive_features=[0, 1, 0, 1])


def test_bad_input_gets_a_message(name):
    X, groups, _ = blobs(n=20)
    holed = X.copy()
    holed[3, 1] = np.nan
    for params, features, reported, message in [
        ({}, holed, groups, "NaN.*row 3, column 1"),
        ({}, X, np.ones(20), "single group"),
        ({}, X, groups[:-1], "19 values for 20 rows"),
        ({"n_clusters": 21}, X, groups, "more than the 20 rows"),
        ({"n_clusters": 2.5}, X, groups, "n_clusters must be a whole number"),
        ({"random_state": -1}, X, groups, "random_state must be"),
        ({"colour": 1}, X, groups, "unknown .* parameter 'colour'.*n_clusters"),
    ]:
        with pytest.raises(rfc.InputError, match=message):
            make(name, **params).fit(features, sensitive_features=reported)
