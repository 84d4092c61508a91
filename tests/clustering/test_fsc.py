"""FSC against the dense textbook method."""

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

import rfc
from rfc.clustering import make
from rfc.clustering.fsc import spectrum
from rfc.clustering.fsc.graph import _nearest_by_blocks, neighbour_graph
from tests.samples import awkward, blobs


@threadpool_limits.wrap(limits=1)  # on a busy machine, threads that wait for each other make this many times slower
def assert_matches_textbook(model, groups, angle=1e-3):
    """The same objective always, and the same subspace where that is unique. Returns whether it is."""
    k, embedding = model.n_clusters, model.embedding_
    laplacian = csgraph.laplacian(model.affinity_matrix_.toarray())
    indicators = np.eye(groups.max() + 1)[groups]
    indicators -= indicators.mean(axis=0)
    fair = linalg.null_space(indicators.T)
    values, vectors = linalg.eigh(fair.T @ laplacian @ fair)
    assert embedding.T @ embedding == pytest.approx(np.eye(k), abs=1e-6)
    assert np.abs(indicators.T @ embedding).max() < 1e-7
    assert np.trace(embedding.T @ laplacian @ embedding) == pytest.approx(
        values[:k].sum(), rel=1e-6, abs=1e-9 * values[-1]
    )
    unique = values[k] - values[k - 1] > 0.01 * values[k] + 1e-9 * values[-1]
    if unique:
        assert linalg.subspace_angles(embedding, fair @ vectors[:, :k]).max() < angle
    return unique


@pytest.fixture(params=["factorised", "polynomial"])
def angle(request, monkeypatch):
    """Runs a test on both solvers, and gives the angle that each is accurate to."""
    monkeypatch.setattr(spectrum, "_DENSE_ROWS", 0)
    if request.param == "factorised":
        return 1e-3
    monkeypatch.setattr(spectrum, "_ALWAYS_FACTORISE", 0)
    monkeypatch.setattr(spectrum, "_WIDEST_BAND", -1)
    return 1e-2


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.slow
def test_awkward_data(seed, angle):
    X, groups, k = awkward(seed, largest=500)
    assert_matches_textbook(make("fsc", n_clusters=k, random_state=0).fit(X, sensitive_features=groups), groups, angle)


@pytest.mark.parametrize("n_groups", [2, 3, 30])
def test_a_connected_graph_has_the_same_subspace(n_groups, angle):
    X, groups, _ = blobs(n=700, k=1, n_groups=n_groups)
    model = make("fsc", n_clusters=5, n_neighbors=5, random_state=0).fit(X, sensitive_features=groups)
    assert assert_matches_textbook(model, groups, angle)


def ring(n):
    graph = sparse.csr_array((np.ones(n), (np.arange(n), np.roll(np.arange(n), 1))))
    return graph + graph.T


@pytest.mark.parametrize("k", [2, 5, 6, 7, 13])
@pytest.mark.parametrize("even", [True, False])
def test_identical_components_repeat_every_eigenvalue(k, even, angle):
    graph = sparse.block_diag([ring(60)] * 5 + [sparse.csr_array((2, 2))])
    groups = np.arange(302) % 2 if even else np.random.default_rng(0).integers(3, size=302)
    model = make("fsc", n_clusters=k, affinity="precomputed", random_state=0)
    assert_matches_textbook(model.fit(graph, sensitive_features=groups), groups, angle)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_weighted_graphs_with_loops_at_any_scale(scale, angle):
    X, groups, _ = blobs(n=400)
    graph = scale * np.exp(-cdist(X, X, "sqeuclidean") / 4)
    model = make("fsc", n_clusters=4, affinity="precomputed", random_state=0)
    assert_matches_textbook(model.fit(graph, sensitive_features=groups), groups, angle)


def test_more_components_than_clusters_draw_a_warning():
    graph, groups = sparse.block_diag([ring(10)] * 9), np.random.default_rng(0).integers(2, size=90)
    with pytest.warns(rfc.ClusteringWarning, match="9 connected components.*not unique"):
        model = make("fsc", n_clusters=3, affinity="precomputed").fit(graph, sensitive_features=groups)
    assert not assert_matches_textbook(model, groups)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("n", "d"), [(5, 1), (129, 3), (1500, 7), (300, 230)])
def test_the_graph_is_scikit_learns(metric, n, d):
    X = blobs(n=n, d=d)[0]
    expected = kneighbors_graph(X, 3, metric=metric)
    assert np.array_equal(neighbour_graph(X, 3, metric).toarray(), expected.maximum(expected.T).toarray())


@pytest.mark.parametrize("seed", range(16))
def test_neighbours_are_exact_despite_ties_and_single_precision(seed):
    X = awkward(seed, largest=900)[0]
    X[0] += 1e9 * np.ptp(X) * (seed >= 8)  # an outlier leaves single precision no digits for the rest
    distances = cdist(X, X, "cityblock" if seed % 3 else "euclidean")
    np.fill_diagonal(distances, np.inf)
    found = np.take_along_axis(distances, _nearest_by_blocks(X, 4, bool(seed % 3)), 1)
    np.testing.assert_allclose(found, np.sort(distances)[:, :4], rtol=1e-12)


@pytest.mark.parametrize(
    ("graph", "message"),
    [(np.ones((4, 3)), "square"), (np.triu(np.ones((4, 4))), "symmetric"), (-np.ones((4, 4)), "not negative")],
)
def test_bad_graphs(graph, message):
    with pytest.raises(rfc.InputError, match=message):
        make("fsc", n_clusters=2, affinity="precomputed").fit(sparse.csr_array(graph), sensitive_features=[0, 1, 0, 1])
