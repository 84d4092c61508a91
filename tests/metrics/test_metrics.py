import itertools
import math

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import rfc
from rfc import metrics
from rfc.metrics import silhouettes


def by_the_book(X, labels, groups, y):
    """Every definition as plain loops."""
    clusters, names = sorted(set(labels)), sorted(set(groups))
    n = {(c, g): int(((labels == c) & (groups == g)).sum()) for c in clusters for g in names}
    size = {c: sum(n[c, g] for g in names) for c in clusters}
    total = {g: sum(n[c, g] for c in clusters) for g in names}
    p = {(c, g): n[c, g] / total[g] for c, g in n}
    pairs = list(itertools.combinations(names, 2))
    ratios = [(n[c, g] / size[c]) / (total[g] / len(labels)) for c, g in n]
    each = sk.silhouette_samples(X, labels)
    costs = np.array([((row - X[labels == c].mean(axis=0)) ** 2).sum() for row, c in zip(X, labels, strict=True)])

    def h(shares):
        return -sum(f * math.log(f) for f in shares if f)

    def kl(a, b):
        return sum(p[c, a] * math.log(p[c, a] / p[c, b]) if p[c, b] else math.inf for c in clusters if p[c, a])

    return {
        "balance": min(min(r, 1 / r) if r else 0 for r in ratios),
        "entropy": np.mean([h(n[c, g] / size[c] for c in clusters) for g in names]),
        "min_cluster_ratio": min(n[c, a] / n[c, b] for a, b in pairs for c in clusters if n[c, b]),
        "cluster_l1": max(sum(abs(p[c, a] - p[c, b]) for c in clusters) / 2 for a, b in pairs),
        "cluster_kl": max(kl(a, b) for a, b in pairs),
        "silhouette_diff": max(((each[groups == a].mean() - each[groups == b].mean()) / 2 for a, b in pairs), key=abs),
        "group_entropy": [h(p[c, g] for c in clusters) for g in names],
        "nmi": sk.normalized_mutual_info_score(y, labels),
        "ari": sk.adjusted_rand_score(y, labels),
        "acc": max(np.mean(np.array(match)[labels] == y) for match in itertools.permutations(range(5))),
        "silhouette": each.mean(),
        "occupied_clusters": len(clusters),
        "largest_cluster_share": max(size.values()) / len(labels),
        "kmeans_cost": costs.sum(),
        "social_fairness_ratio": max(
            costs[groups == a].mean() / costs[groups == b].mean() for a in names for b in names
        ),
    }


@pytest.mark.parametrize("seed", range(30))
def test_every_metric_matches_its_definition(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(12, 90)
    X, y, labels = rng.normal(size=(n, 3)), rng.integers(3, size=n), rng.choice([0, 1, 3, 4], n)
    groups = rng.choice(["z", "a", "m", "b"][: 2 + seed % 3], n)
    scores = metrics.score(labels, sensitive_features=groups, X=X, y=y)
    expected = by_the_book(X, labels, groups, y)
    assert scores.keys() == expected.keys()
    for name, value in expected.items():
        assert scores[name] == pytest.approx(value, abs=1e-9), name
    for name in ("balance", "entropy", "min_cluster_ratio", "cluster_l1", "cluster_kl", "group_entropy"):
        assert getattr(metrics, name)(labels, sensitive_features=groups) == scores[name]
    for name in ("nmi", "ari", "acc"):
        assert getattr(metrics, name)(y, labels) == scores[name]
    assert metrics.silhouette(X, labels) == scores["silhouette"]
    assert metrics.silhouette_diff(X, labels, sensitive_features=groups) == scores["silhouette_diff"]


def test_the_worst_cell_is_named():
    labels, groups = ["x"] * 4 + ["y"] * 6, list("aabb" + "aaaaab")
    worst = metrics.worst_cell(labels, sensitive_features=groups)
    assert worst == {"cluster": "y", "group": "b", "count": 1, "cluster_size": 6, "share": 1 / 6, "overall_share": 0.3}
    assert metrics.balance(labels, sensitive_features=groups) == pytest.approx((1 / 6) / 0.3)


def test_one_cluster_is_balanced_and_has_no_silhouette():
    scores = metrics.score(["c"] * 4, sensitive_features=pd.Series([0, 0, 0, 1]), X=np.eye(4))
    assert (scores["balance"], scores["occupied_clusters"]) == (1, 1)
    assert np.isnan([scores["silhouette"], scores["silhouette_diff"], scores["nmi"]]).all()


@pytest.mark.slow
@pytest.mark.parametrize("width", [3, 100])  # in double precision, and in single
def test_large_data_uses_a_seeded_sample_in_blocks(width, monkeypatch):
    monkeypatch.setattr(silhouettes, "SAMPLE_ROWS", 700)
    monkeypatch.setattr(silhouettes, "_KEPT_ROWS", 100)
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(900, width)), rng.integers(3, size=900)
    X += labels[:, None]
    rows = silhouettes.sample_rows(np.arange(900), seed=4)
    assert len(set(rows)) == 700
    assert metrics.silhouette(X, labels, random_state=4) == pytest.approx(sk.silhouette_score(X[rows], labels[rows]))


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([0, 1], "unequal lengths"),
        (["a", "a", "a"], "single group 'a'"),
        (["a", None, "b"], "missing in 1 row"),
        (["a", math.nan, "b"], "missing in 1 row"),
        (pd.Series([1, None, 2], dtype="Int64"), "missing in 1 row"),
        (["1", 1, 2], "mixes text and numbers"),
        (np.zeros((3, 2, 2)), "one value per row"),
        ([["a & b", "c"], ["a", "b & c"], ["a", "c"]], "the same name"),
        (None, "one value per row"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises(rfc.InputError, match=message):
        metrics.balance([0, 0, 1], sensitive_features=groups)


@pytest.mark.parametrize("seed", range(20))
def test_every_score_lies_within_its_bounds(seed):
    rng = np.random.default_rng(seed)
    labels, groups, y = (rng.permutation(np.arange(12) % rng.integers(2, 5)) for _ in range(3))
    for name, value in metrics.score(labels, sensitive_features=groups, y=y, X=rng.normal(size=(12, 2))).items():
        least, most = metrics.METRICS[name].bounds
        assert least - 1e-12 <= np.min(value) <= np.max(value) <= most + 1e-12, name


@pytest.mark.parametrize("seed", range(30))
def test_agreement_with_classes_is_scikit_learns_also_with_one_class_or_none_shared(seed):
    rng = np.random.default_rng(seed)
    y, labels = (rng.permutation(np.arange(9) % rng.choice([1, 2, 3, 9])) for _ in range(2))
    assert metrics.nmi(y, labels) == pytest.approx(sk.normalized_mutual_info_score(y, labels), abs=1e-12)
    assert metrics.ari(y, labels) == pytest.approx(sk.adjusted_rand_score(y, labels), abs=1e-12)
