"""blind-kmeans places people without their groups, keeps the guarantee, and is honest about people yet to come."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import rfc
from rfc import checks
from rfc.clustering import BlindKMeans, make
from rfc.clustering.certified import proven_liars
from rfc.metrics import balance, certified_liars


def population(n, seed, shares=(0.4, 0.6), d=3):
    """The first feature is the widest and tells of the group, so that k-means is unfair."""
    rng = np.random.default_rng(seed)
    groups = rng.choice(len(shares), n, p=shares)
    X = rng.normal(size=(n, d))
    X[:, 0] = 2 * X[:, 0] + 2 * (groups == 0)
    return X, groups


def blind(k=3, **params):
    return make("blind-kmeans", **{"n_clusters": k, "random_state": 0, "n_init": 2} | params)


def test_a_person_goes_to_the_best_linear_score_whoever_else_is_placed():
    X, groups = population(2000, 0)
    model = blind(liars=5).fit(X, sensitive_features=groups)
    assert (
        balance(make("kmeans", n_clusters=3).fit_predict(X, sensitive_features=groups), sensitive_features=groups) < 0.6
    )
    assert np.array_equal(model.labels_, (X @ model.rule_.weights.T + model.rule_.intercepts).argmax(axis=1))
    assert np.array_equal(model.labels_, model.predict(X))
    assert np.array_equal(model.labels_, model.assign(X, sensitive_features=1 - groups))
    assert [model.predict(X[[row]])[0] for row in range(20)] == model.labels_[:20].tolist()
    assert certified_liars(model.labels_, sensitive_features=groups, scored="everyone") >= 5


@pytest.mark.slow
def test_every_truth_that_two_lies_could_hide_keeps_the_floor():
    X, reported = population(60, 1)
    labels = blind(2, liars=2, floor=0.7).fit_predict(X, sensitive_features=reported)
    cells = np.zeros((2, 2))
    for liars in combinations(range(60), 2):
        truth = reported.copy()
        truth[list(liars)] ^= 1
        cells[:] = np.bincount(2 * labels + truth).reshape(2, 2)
        ratios = cells / cells.sum(axis=1, keepdims=True) / (cells.sum(axis=0) / 60)
        assert min(ratios.min(), 1 / ratios.max()) >= 0.7 - 1e-12


def test_separate_attributes_and_missing_groups_are_covered():
    X, sex = population(3000, 2)
    age = np.where(X[:, 1] + np.random.default_rng(0).normal(size=3000) > 0, "old", "young").astype(object)
    age[:40] = None
    table = pd.DataFrame(X, columns=list("abc")).assign(sex=sex, age=age)
    data = rfc.datasets.load(table, group=["sex", "age"], separate=True, keep_missing=True)
    labels = blind(liars=5).fit_predict(data.X, sensitive_features=data.sensitive_features)
    assert certified_liars(labels, sensitive_features=sex, scored="everyone") >= 5
    for cluster in range(3):
        for inside, outside in [("old", "young"), ("young", "old")]:
            truth = age.copy()
            truth[:40] = np.where(labels[:40] == cluster, inside, outside)
            assert certified_liars(labels, sensitive_features=truth, scored="everyone") >= 5


def test_only_rfc_s_own_class_has_the_proof():
    class Heir(BlindKMeans):
        pass

    groups, patched = checks.sensitive(population(500, 0)[1]), blind(liars=3)
    patched.prepare = lambda X: None
    assert [proven_liars(each, groups, 0.8) for each in (blind(liars=3), Heir(3, liars=3), patched)] == [3, None, None]


@pytest.mark.slow
@pytest.mark.parametrize(("n", "d"), [(3000, 60), (200, 10)])
def test_the_bound_covers_the_population_s_balance(n, d):
    """With no liars to spare, and with many features that could be fitted to these rows' groups."""
    everyone, their_groups = population(50_000, 1000, d=d)
    fits, misses = 10, 0
    for seed in range(fits):
        X, groups = population(n, seed, d=d)
        model = blind(liars=0).fit(X, sensitive_features=groups)
        misses += model.future_balance_ > balance(model.predict(everyone), sensitive_features=their_groups)
        assert (model.future_balance_ >= 0.8) == (n == 3000)
    assert misses <= binom.ppf(0.9, fits, 0.05)


@pytest.mark.slow
def test_it_says_how_many_rows_the_bound_needs():
    X, groups = population(600, 3, (0.2, 0.8))
    few = blind(liars=2).fit(X, sensitive_features=groups)
    assert few.future_balance_ < 0.8
    X, groups = population(round(1.1 * few.rows_needed_), 4, (0.2, 0.8))
    enough = blind(liars=2).fit(X, sensitive_features=groups)
    assert enough.future_balance_ >= 0.8
    assert enough.rows_needed_ is None
    half = slice(few.rows_needed_ // 2)
    assert blind(liars=2).fit(X[half], sensitive_features=groups[half]).future_balance_ < 0.8


def test_it_keeps_segments_and_their_names():
    X, groups = population(4000, 5)
    segments = np.array(["low", "mid", "high"])[np.digitize(X[:, 1] + 0.3 * X[:, 0], [-0.3, 0.8])]
    model = blind(liars=5, init=segments).fit(X, sensitive_features=groups)
    moved = (model.labels_ != segments).sum()
    assert balance(segments, sensitive_features=groups) < 0.8 <= model.future_balance_
    assert np.array_equal(model.labels_, model.predict(X))
    assert moved == sum(model.moved_.values())
    assert moved < (segments != np.array(["low", "mid", "high"])[np.digitize(X[:, 1], [-0.43, 0.43])]).sum()
    again = blind(liars=5, init=model.rule_).fit(X, sensitive_features=groups)
    assert (again.labels_ == model.labels_).mean() > 0.98
    with pytest.raises(rfc.InputError, match="init has 3 segments"):
        blind(4, init=segments).fit(X, sensitive_features=groups)


@pytest.mark.slow
def test_a_refusal_names_the_cell_and_what_would_work():
    X, groups = np.arange(200.0)[:, None], ["f"] * 100 + ["m"] * 100
    with pytest.raises(rfc.Refusal, match=r"cluster \d has \d+ of group '[fm]'.*lower floor.*certified-kmeans would"):
        blind(2, liars=2).fit(X, sensitive_features=groups)
