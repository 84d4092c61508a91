"""kfc and fair-kmeans against the linear program written plainly in PuLP."""

from pathlib import Path

import numpy as np
import pulp
import pytest
from scipy import sparse
from scipy.optimize import milp
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import KMeans

import rfc
from rfc.clustering import FairKMeans, make
from rfc.clustering.assignment import exact, highs, prices, radius, softmin
from rfc.clustering.assignment.newton import projected_step
from rfc.clustering.fair_kmeans import NearlyFairKMeans
from rfc.clustering.kmeans import Points
from tests.samples import awkward, blobs, cell_counts


def plain_program(costs, groups, delta, allowed=None):
    """The least fractional cost, or None if there is no fair assignment."""
    n, k = costs.shape
    scale = np.median(costs[costs > 0]) if costs.any() else 1
    allowed = np.ones((n, k), bool) if allowed is None else allowed
    if not allowed.any(axis=1).all():
        return None
    problem = pulp.LpProblem("fair", pulp.LpMinimize)
    x = {(i, c): problem.add_variable(f"x_{i}_{c}", 0) for i in range(n) for c in range(k) if allowed[i, c]}
    # The slack is 0 exactly where the program is feasible, which reads the same in PuLP 3 and 4.
    slack = problem.add_variable("slack", 0)
    for i in range(n):
        problem += pulp.lpSum(x[i, c] for c in range(k) if allowed[i, c]) == 1
    for c in range(k):
        size = pulp.lpSum(x[i, c] for i in range(n) if allowed[i, c])
        for g in set(groups):
            share = float(np.mean(groups == g))
            count = pulp.lpSum(x[i, c] for i in range(n) if allowed[i, c] and groups[i] == g)
            problem += count + slack >= share * (1 - delta) * size
            problem += count - slack <= share / (1 - delta) * size
    problem.setObjective(1 * slack)
    problem.solve(pulp.HiGHS(msg=False))
    if slack.value() > 1e-8:
        return None
    problem += slack <= 0
    problem.setObjective(pulp.lpSum(float(costs[cell] / scale) * variable for cell, variable in x.items()) + slack)
    problem.solve(pulp.HiGHS(msg=False))
    return sum(costs[cell] * variable.value() for cell, variable in x.items())


def assert_rounded_fairly(model, groups, costs):
    fractional, counts = model.fractional_counts_, cell_counts(model.labels_, groups, model.n_clusters)
    shares, sizes = np.bincount(groups) / len(groups), fractional.sum(axis=1, keepdims=True)
    assert fractional.sum(axis=0) == pytest.approx(np.bincount(groups))
    assert (fractional >= shares * (1 - model.delta) * sizes - 1e-5).all()
    assert (fractional <= shares / (1 - model.delta) * sizes + 1e-5).all()
    if type(model) is FairKMeans:
        assert rfc.metrics.balance(model.labels_, sensitive_features=groups) >= 1 - model.delta - 1e-9
        return
    assert np.abs(counts - fractional).max() < 1
    assert np.abs(counts.sum(axis=1) - sizes[:, 0]).max() < 1 - 1e-9
    assert costs[np.arange(len(costs)), model.labels_].sum() <= model.fractional_cost_ + 1e-6 * costs.sum()


def whole_optimum(costs, groups, delta):
    """The least cost of labels that keep the shares and leave no cluster empty, or None if there are none."""
    (n, k), member = costs.shape, np.eye(groups.max() + 1)[groups].T
    shares = member.mean(axis=1, keepdims=True)
    rules = np.vstack([member - shares * (1 - delta), shares / (1 - delta) - member, np.ones(n)])
    floors = np.repeat(np.r_[np.zeros(len(rules) - 1), 1], k)
    constraints = [(np.kron(rules, np.eye(k)), floors, np.inf), (np.kron(np.eye(n), np.ones(k)), 1, 1)]
    return milp(costs.ravel(), integrality=1, bounds=(0, 1), constraints=constraints).fun


def whole_counts_exist(sizes, k, delta):
    shares, unit = sizes[:, None] / sizes.sum(), np.eye(len(sizes))
    rules = np.vstack([unit - shares * (1 - delta), shares / (1 - delta) - unit, np.ones(len(sizes))])
    floors = np.tile(np.r_[np.zeros(len(rules) - 1), 1], k)
    constraints = [(np.kron(np.eye(k), rules), floors, np.inf), (np.tile(unit, k), sizes, sizes)]
    return milp(np.zeros(k * len(sizes)), integrality=1, constraints=constraints).success


def fitted(model, X, groups):
    """Where fair-kmeans rightly refuses, the same fit with a last step that does not."""
    try:
        return model.fit(X, sensitive_features=groups)
    except rfc.Refusal:
        assert not whole_counts_exist(np.bincount(groups), model.n_clusters, model.delta)
        return NearlyFairKMeans(**model.get_params()).fit(X, sensitive_features=groups)


def delta_for(seed):
    return [0.1, 0.0, 0.3, 0.02, 0.1][seed % 5]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_fair_kmeans_has_the_least_fractional_cost(seed):
    X, groups, k = awkward(seed)
    model = make("fair-kmeans", n_clusters=k, delta=delta_for(seed), random_state=seed)
    model = fitted(model, X, groups)
    costs = cdist(X, model.cluster_centers_, "sqeuclidean")
    expected = plain_program(costs, groups, model.delta)
    assert model.fractional_cost_ == pytest.approx(expected, rel=1e-6, abs=1e-12 * (X**2).mean() ** 0.5)
    assert_rounded_fairly(model, groups, costs)


@pytest.mark.parametrize("seed", range(40))
def test_kfc_has_the_least_radius_and_then_the_least_cost(seed):
    X, groups, k = awkward(seed)
    params = {"n_clusters": k, "delta": delta_for(seed), "random_state": seed}
    model = make("kfc", **params).fit(X, sensitive_features=groups)
    distances = cdist(X, model.cluster_centers_)
    assert plain_program(distances, groups, model.delta, distances < model.radius_) is None
    expected = plain_program(distances, groups, model.delta, distances <= model.radius_)
    assert model.fractional_cost_ == pytest.approx(expected, rel=1e-6, abs=0)
    assert_rounded_fairly(model, groups, distances)
    published = make("kfc-published", **params).fit(X, sensitive_features=groups)
    assert published.radius_ == model.radius_
    for each in (model, published):
        assert distances[np.arange(len(X)), each.labels_].max() <= model.radius_


@pytest.mark.parametrize("name", ["kfc", "fair-kmeans"])
def test_the_path_for_large_and_wide_data_is_exact_too(name, monkeypatch):
    monkeypatch.setattr(prices, "_SAMPLE_ROWS", 60)
    monkeypatch.setattr(softmin, "_BLOCK_ROWS", 32)
    X, groups, _ = blobs(n=400, d=80, k=4, n_groups=3)
    groups[:3] = 3  # a tiny group, which a plain sample would miss
    model = fitted(make(name, n_clusters=4, random_state=0), X, groups)
    costs = cdist(X, model.cluster_centers_, "euclidean" if name == "kfc" else "sqeuclidean")
    allowed = costs <= getattr(model, "radius_", np.inf)
    assert model.fractional_cost_ == pytest.approx(plain_program(costs, groups, 0.1, allowed), rel=1e-6)
    assert_rounded_fairly(model, groups, costs)


@pytest.mark.parametrize("seed", range(6))
def test_whole_people_cost_little_more_than_the_integer_optimum_and_outliers_get_company(seed):
    X, groups, _ = blobs(seed, n=120, k=3)
    X[:5], groups[:5] = X[:5] + 30 * (seed % 2), 0
    model = make("fair-kmeans", n_clusters=3, random_state=0).fit(X, sensitive_features=groups)
    costs = cdist(X, model.cluster_centers_, "sqeuclidean")
    assert_rounded_fairly(model, groups, costs)
    assert len(set(model.labels_)) == 3
    assert model.inertia_ <= 1.05 * whole_optimum(costs, groups, 0.1)


def test_kfc_centres_are_farthest_first():
    X, groups, _ = blobs()
    centres = make("kfc", n_clusters=5, random_state=3).fit(X, sensitive_features=groups).cluster_centers_
    for c in range(1, 5):
        assert np.array_equal(centres[c], X[cdist(X, centres[:c]).min(axis=1).argmax()])


def test_kfc_published_is_fair_on_average():
    X, groups, _ = blobs(n=20_000)
    labels = make("kfc-published", n_clusters=3, random_state=0).fit_predict(
        X + 5 * groups[:, None], sensitive_features=groups
    )
    assert rfc.metrics.balance(labels, sensitive_features=groups) > 0.85


@pytest.mark.parametrize("outlier", [0, *range(10_000, 10_008)])  # which of them is hard depends on the CPU
def test_fair_kmeans_moves_its_centres_to_the_fair_clusters_means(outlier):
    X, groups, _ = blobs(n=3000, k=4)
    X[:20] += outlier * (groups[:20, None] == 0)  # prices far beyond the spread of the other costs
    model = make("fair-kmeans", n_clusters=4, random_state=0).fit(X, sensitive_features=groups)
    means = np.array([X[model.labels_ == c].mean(axis=0) for c in range(4)])
    blind = make("kmeans", n_clusters=4, random_state=0).fit(X, sensitive_features=groups).cluster_centers_
    assert np.abs(model.cluster_centers_ - means).max() < 0.1 * np.abs(blind - means).max()


@pytest.mark.parametrize("d", [3, 100])
def test_kmeans_ignores_groups_and_is_as_good_as_scikit_learns(d):
    X, groups, _ = blobs(n=600, d=d, k=9)
    model = make("kmeans", n_clusters=6, random_state=0).fit(X, sensitive_features=groups)
    costs = cdist(X, model.cluster_centers_, "sqeuclidean")
    assert np.array_equal(model.labels_, costs.argmin(axis=1))
    assert costs.min(axis=1).sum() <= 1.02 * KMeans(6, n_init=10, random_state=0).fit(X).inertia_
    assert np.array_equal(model.prepare(X).cluster(groups[::-1]), model.labels_)


def test_a_program_on_which_the_dual_simplex_gives_up_is_solved():
    lp = dict(np.load(Path(__file__).parent / "degenerate_program.npz"))
    values, rows, columns = entries = tuple(lp.pop(name) for name in ("values", "rows", "columns"))
    A = sparse.csr_array((values, (rows, columns)), shape=(len(lp["row_lower"]), len(lp["costs"])))
    expected = milp(lp["costs"], constraints=(A, lp["row_lower"], lp["row_upper"]), bounds=(0, lp["upper"])).fun
    assert lp["costs"] @ highs.solve(entries=entries, **lp)[0] == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("name", ["kfc", "fair-kmeans"])
def test_heavy_tails_get_the_least_cost_also_from_a_sample_that_misses_the_outliers(name, seed, monkeypatch):
    monkeypatch.setattr(prices, "_SAMPLE_ROWS", 15)
    rng = np.random.default_rng(seed)
    groups = np.r_[0, 1, (rng.random(98) < 0.4).astype(int)]
    tail = [rng.lognormal(10, 0.8, 100), rng.lognormal(0, 3, 100), rng.pareto(0.7, 100)][seed % 3]
    X = np.c_[tail / tail.std(), rng.normal(size=100)][:, : 1 + seed % 2]
    model = make(name, n_clusters=5, random_state=seed).fit(X, sensitive_features=groups)
    costs = cdist(X, model.cluster_centers_, "euclidean" if name == "kfc" else "sqeuclidean")
    allowed = costs <= model.radius_ if name == "kfc" else None
    assert model.fractional_cost_ == pytest.approx(plain_program(costs, groups, 0.1, allowed), rel=1e-5)
    assert_rounded_fairly(model, groups, costs)


def test_kfc_on_300_000_long_tailed_incomes():
    rng = np.random.default_rng(4)
    groups, X = (rng.random(300_000) < 0.4).astype(int), rng.lognormal(10, 0.8, (300_000, 1))
    X = (X - X.mean()) / X.std()
    model = make("kfc", n_clusters=5, random_state=4).fit(X, sensitive_features=groups)
    assert_rounded_fairly(model, groups, cdist(X, model.cluster_centers_))


def test_a_solver_that_gives_up_is_one_line(run, npz, tmp_path, monkeypatch):
    monkeypatch.setattr(highs, "_METHODS", [{"time_limit": 0.0}])
    X, groups, _ = blobs()
    status, _, err = run(
        "cluster", npz(X=X, s=groups), "-k", 3, "--clusterer", "fair-kmeans", "--out", tmp_path / "o.csv"
    )
    assert (status, err.count("\n"), "try another seed" in err) == (2, 1, True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("k", "n_groups"), [(3, 2), (5, 2), (5, 3)])
def test_fair_kmeans_fills_every_cluster_where_one_blob_holds_a_group_alone(seed, k, n_groups):
    rng = np.random.default_rng(seed)
    blob = rng.integers(3, size=300)
    X = 50 * rng.normal(size=(3, 2))[blob] + rng.normal(size=(300, 2))
    groups = np.where(blob == 0, 0, rng.integers(1, n_groups, 300))
    model = make("fair-kmeans", n_clusters=k, random_state=seed).fit(X, sensitive_features=groups)
    assert len(set(model.labels_)) == k
    assert_rounded_fairly(model, groups, cdist(X, model.cluster_centers_, "sqeuclidean"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["kfc", "fair-kmeans"])
def test_many_groups_get_the_least_radius_and_cost(name, seed, monkeypatch):
    for module in (exact, radius):
        monkeypatch.setattr(module, "MANY_RULES", 0)
    rng = np.random.default_rng(seed)
    groups = np.r_[:10, rng.integers(10, size=70)]
    X = rng.normal(size=(80, 3)) + rng.normal(size=(10, 3))[groups]
    model = fitted(make(name, n_clusters=5, delta=delta_for(seed), random_state=seed), X, groups)
    costs = cdist(X, model.cluster_centers_, "euclidean" if name == "kfc" else "sqeuclidean")
    most = getattr(model, "radius_", np.inf)
    assert model.fractional_cost_ == pytest.approx(plain_program(costs, groups, model.delta, costs <= most), rel=1e-6)
    assert name != "kfc" or plain_program(costs, groups, model.delta, costs < most) is None
    assert_rounded_fairly(model, groups, costs)


def test_kfc_recovers_from_a_likely_radius_that_proves_too_small(monkeypatch):
    X, groups, _ = blobs(n=90, n_groups=3)
    X += 9 * groups[:, None]
    X[:3] = X.mean(axis=0)  # every group is within reach early, but too few of it
    groups[:3] = range(3)
    model = make("kfc", n_clusters=4, random_state=0).fit(X, sensitive_features=groups)
    too_small = radius.usable(cdist(X, model.cluster_centers_), groups).min(axis=1).max()
    assert too_small < model.radius_
    monkeypatch.setattr("rfc.clustering.kfc.lower_bound", lambda *given: (too_small, True))
    assert clone(model).fit(X, sensitive_features=groups).fractional_cost_ == pytest.approx(model.fractional_cost_)


def test_a_newton_step_solves_the_dense_system():
    rng = np.random.default_rng(0)
    A, shares = prices.share_constraints(np.array([3, 3, 3]), 0.1), rng.dirichlet(np.ones(4), (3, 50))
    covariances = shares.sum(axis=1)[:, :, None] * np.eye(4) - shares.mT @ shares
    gradient, hessian = rng.normal(size=(4, 6)), np.einsum("ig,gcd,jg->cidj", A, covariances, A).reshape(24, 24) / 0.5
    step, promised, worst = projected_step(np.full((4, 6), 99.0), gradient, A, covariances, 0.5, 2.0)
    expected = np.linalg.solve(hessian + worst / 2 * np.eye(24), gradient.ravel())
    assert step.ravel() == pytest.approx(expected, abs=1e-4)
    assert promised == pytest.approx(expected @ (gradient.ravel() - hessian @ expected / 2), rel=1e-4)


@pytest.mark.parametrize(("scale", "outlier", "single"), [(1, 0, True), (1, 1e5, False), (1e40, 0, False)])
def test_large_data_takes_single_precision_only_where_that_changes_nothing(scale, outlier, single, monkeypatch):
    X, groups, _ = blobs(n=3000, d=150, k=4)
    X[:90] += outlier
    X *= scale
    assert (Points(X, 4).full.panels.values.dtype == np.float32) == single
    model = make("fair-kmeans", n_clusters=4, random_state=0).fit(X, sensitive_features=groups)
    costs = cdist(X, model.cluster_centers_, "sqeuclidean")
    assert model.inertia_ == pytest.approx(costs[np.arange(3000), model.labels_].sum(), rel=1e-6)
    monkeypatch.setattr("rfc._util.precision._SMALL", np.inf)
    assert clone(model).fit(X, sensitive_features=groups).inertia_ == pytest.approx(model.inertia_, rel=1e-4)
