import numpy as np
import pytest
from scipy.spatial.distance import cdist

import rfc
from rfc.clustering import make, sfd, trees
from rfc.clustering.sfd.kmedoids import k_medoids
from tests.samples import awkward, blobs, cell_counts


def is_balanced(counts, p, q):
    return (counts.min(axis=1) * q >= counts.max(axis=1) * p).all()


@pytest.mark.parametrize("name", ["sfd", "sfd-published"])
@pytest.mark.parametrize("seed", range(48))
def test_fairlets_are_small_and_balanced_and_sfd_keeps_them_whole(name, seed):
    X, _, k = awkward(seed, n_groups=2, largest=400)
    rng = np.random.default_rng(seed)
    p, q = [(2, 5), (1, 5), (1, 1), (3, 4), (4, 6), (1, 2), (5, 17)][seed % 7]
    X = X[: len(X) // 2 * 2]
    least = -(-len(X) * p // (p + q))
    few = least if seed % 2 else rng.integers(least, len(X) // 2 + 1)  # half the cases sit on the edge
    groups = np.zeros(len(X), int)
    groups[np.argsort(X[:, 0] + X[:, 0].std() * rng.normal(size=len(X)))[:few]] = 1
    groups = 1 - groups if seed % 3 else groups
    model = make(name, n_clusters=k, p=p, q=q, random_state=seed).fit(X, sensitive_features=groups)
    fairlets = cell_counts(model.fairlets_, groups, model.fairlets_.max() + 1)
    assert is_balanced(fairlets, p, q)
    assert 2 <= fairlets.sum(axis=1).min() <= fairlets.sum(axis=1).max() <= p + q
    if name == "sfd":
        assert is_balanced(cell_counts(model.labels_, groups, k), p, q)


def test_the_guarantee_holds_when_fairlets_are_sampled(monkeypatch):
    monkeypatch.setattr(sfd, "_MAX_FAIRLETS", 30)
    X, groups, y = blobs(n=2000)
    labels = make("sfd", n_clusters=3, random_state=0).fit_predict(X, sensitive_features=groups)
    assert is_balanced(cell_counts(labels, groups, 3), 2, 5)
    assert rfc.metrics.acc(y, labels) > 0.85


@pytest.mark.parametrize("seed", range(10))
def test_no_single_swap_improves_the_medoids(seed):
    X, _, k = awkward(seed, largest=60)
    medoids, distances = k_medoids(X, k, np.random.default_rng(seed)), cdist(X, X)
    cost = distances[medoids].min(axis=0).sum()
    for slot in range(k):
        others = distances[np.delete(medoids, slot)].min(axis=0, initial=np.inf)
        assert np.minimum(distances, others).sum(axis=1).min() >= cost * (1 - 1e-3)


def test_the_grid_parts_rows_at_the_level_where_their_cells_differ():
    X = np.random.default_rng(0).normal(size=(200, 2))
    order, depths = trees.shifted_grid(X, np.random.default_rng(1))
    spread = np.ptp(X, axis=0)
    unit = (X - X.min(axis=0) + np.random.default_rng(1).random(2) * spread) / (2 * spread)
    assert sorted(order) == list(range(200))
    for level in range(12):
        cells = [tuple(cell) for cell in np.floor(unit[order] * 2 ** (level + 1))]
        assert [cells[i] != cells[i + 1] for i in range(199)] == (depths <= level).tolist()
        assert len(set(cells)) == 1 + (depths <= level).sum()


def test_lopsided_groups_are_refused_with_a_ratio_that_works():
    X, groups = blobs(n=100)[0], np.arange(100) < 13
    with pytest.raises(rfc.Refusal, match=r"13 and 87 rows .* 2/5; p=1 and q=7 would work"):
        make("sfd", n_clusters=2).fit(X, sensitive_features=groups)
    labels = make("sfd", n_clusters=2, p=1, q=7).fit_predict(X, sensitive_features=groups)
    assert is_balanced(cell_counts(labels, groups.astype(int), 2), 1, 7)
    with pytest.raises(rfc.Refusal, match="two groups, not 3"):
        make("sfd").fit(X, sensitive_features=np.arange(100) % 3)


@pytest.mark.parametrize("ordering", ["given", "reversed", "by class", "shuffled"])
def test_sfd_finds_digits_however_the_rows_are_ordered(mnist_usps, ordering):
    n = len(mnist_usps.X)
    rows = {
        "given": np.arange(n),
        "reversed": np.arange(n)[::-1],
        "by class": np.argsort(mnist_usps.labels, kind="stable"),
        "shuffled": np.random.default_rng(0).permutation(n),
    }[ordering]
    model = make("sfd", n_clusters=10, random_state=0)
    labels = model.fit_predict(mnist_usps.X[rows], sensitive_features=mnist_usps.groups[rows])
    assert rfc.metrics.nmi(mnist_usps.labels[rows], labels) >= 0.25
