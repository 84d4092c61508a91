"""certified-kmeans keeps its floor against every lie, refuses only what cannot be done, and costs little more."""

import re
import warnings
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import rfc
from rfc.clustering import make
from rfc.metrics import balance, certified_balance
from rfc.search import SEARCHES
from tests.metrics.test_certificate import textbook_balance
from tests.samples import awkward, blobs, cell_counts


def certified(k, liars, floor=0.8, seed=0):
    return make("certified-kmeans", n_clusters=k, liars=liars, floor=floor, random_state=seed)


def all_lies(groups, most):
    n_groups = groups.max() + 1
    for rows in (list(rows) for size in range(most + 1) for rows in combinations(range(len(groups)), size)):
        for steps in product(range(1, n_groups), repeat=len(rows)):
            reported = groups.copy()
            reported[rows] = (groups[rows] + steps) % n_groups
            yield rows, reported


@pytest.mark.parametrize(
    ("n", "n_groups", "liars", "floor"), [(24, 2, 1, 0.7), (20, 2, 2, 0.4), (27, 3, 1, 0.5), (14, 2, 1, 0.6)]
)
@pytest.mark.slow
def test_no_lie_within_the_budget_breaks_the_floor_and_a_refusal_was_foretold(n, n_groups, liars, floor):
    groups = np.arange(n) % n_groups
    prepared = certified(2, liars, floor).prepare(np.random.default_rng(n).normal(size=(n, 2)) + 2 * groups[:, None])
    warned, worst = bool(prepared.solve(groups).warnings), 1
    for rows, reported in all_lies(groups, liars):
        (outcome,) = prepared.cluster_batch([reported])
        if isinstance(outcome, rfc.Refusal):
            assert warned
            continue
        for scored in (np.arange(n), np.delete(np.arange(n), rows)):
            worst = min(worst, textbook_balance(cell_counts(outcome.labels[scored], groups[scored], 2)))
    assert Fraction(str(floor)) <= worst < 1


def survives(table, liars, floor):
    labels, groups = np.divmod(np.repeat(np.arange(table.size), table.ravel()), table.shape[1])
    given = {"sensitive_features": groups, "liars": liars}
    return (
        table.min() > 0
        and min(certified_balance(labels, **given, scored=who) for who in ("everyone", "others")) >= floor - 1e-12
    )


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.slow
def test_it_refuses_just_where_no_table_would_do_and_names_the_limits(seed):
    rng = np.random.default_rng(seed)
    sizes, floor = rng.integers(3, 15, 2), rng.choice([0.3, 0.5, 0.8])
    groups = np.repeat([0, 1], sizes)
    tables = [np.array([first, sizes - first]) for first in np.ndindex(*sizes)]
    most = max((m for m in range(4) if any(survives(table, m, floor) for table in tables)), default=None)
    X, asked = rng.normal(size=(len(groups), 2)), 0 if most is None else most + 1
    if most is not None:
        labels = certified(2, most, floor).fit_predict(X, sensitive_features=groups)
        assert survives(cell_counts(labels, groups, 2), most, floor)
    if most != 3:
        limit = "even with no liar" if most is None else f"at most {most} liar"
        with pytest.raises(rfc.Refusal, match=f"{limit}.*largest k that allows {asked} is 1"):
            certified(2, asked, floor).fit(X, sensitive_features=groups)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(48))
@pytest.mark.slow
def test_on_awkward_data_the_limits_that_it_names_are_met(seed):
    X, groups, k = awkward(seed, largest=600)
    floor = [0.8, 0.5, 0.9, 0.3][seed // 8 % 4]
    with pytest.raises(rfc.Refusal) as refusal:
        certified(k + 1, len(X), floor).fit(X, sensitive_features=groups)
    most = re.search(r"at most (\d+)", str(refusal.value))
    if most:
        for liars in {int(most[1]), int(most[1]) // 2}:
            labels = certified(k + 1, liars, floor, seed).fit_predict(X, sensitive_features=groups)
            assert survives(cell_counts(labels, groups, k + 1), liars, floor)
        with pytest.raises(rfc.Refusal) as refusal:
            certified(k + 1, int(most[1]) + 1, floor).fit(X, sensitive_features=groups)
        largest = int(re.search(r"is (\d+)\.", str(refusal.value))[1])
        assert certified(largest, int(most[1]) + 1, floor).fit(X, sensitive_features=groups).liars_ == int(most[1]) + 1


@pytest.mark.parametrize("n_groups", [2, 3])
def test_it_costs_hardly_more_than_the_plain_linear_program(n_groups):
    (X, groups, _), k, m, f = blobs(n=900, k=4, n_groups=n_groups), 4, 6, 0.8
    model = certified(k, m).fit(X, sensitive_features=groups)
    costs, rows, bounds = cdist(X, model.cluster_centers_, "sqeuclidean"), [], []
    for group, size in enumerate(np.bincount(groups)):
        own, fewer, more = (groups == group) * 1.0, (size - m) / 900, (size + m) / 900
        rows += [f * fewer - own, own - more / f, f * more - own, own - fewer / f]
        bounds += [-m, -m, 0, 0]
    each_once = sparse.kron(sparse.eye(900), np.ones((1, k)))
    least = linprog(costs.ravel(), np.kron(rows, np.eye(k)), np.repeat(bounds, k), each_once, np.ones(900)).fun
    assert model.fractional_cost_ == pytest.approx(least)
    assert model.inertia_ == pytest.approx(costs[np.arange(900), model.labels_].sum())
    assert least <= model.inertia_ <= 1.01 * least


@pytest.mark.slow
def test_no_search_breaks_it_and_a_few_more_liars_do():
    (X, groups, _), model = blobs(n=600, k=3), certified(3, 0.01)
    options = {"sensitive_features": groups, "budget": 8, "seeds": 1, "replays": 1, "workers": 0}
    for who in [{"choose_attackers": True}, {}]:
        run = rfc.attack(model, X, search=list(SEARCHES), fraction=0.01, **options, **who)
        assert min(run.queries.value.min(), run.results.balance.min()) >= 0.8
    found = rfc.smallest_coalition(
        model, X, **options | {"budget": 1}, precision=0.9, max_fraction=0.05, aimed_budget=200
    )
    assert found.guaranteed_liars == 6 < found.liars <= 12
    assert model.guaranteed_liars(groups, 0.9) is None


def test_a_fit_reports_its_price_and_warns_only_near_the_limit():
    X, groups, _ = blobs(n=600)
    names = np.array(["f", "m"])[groups]
    with warnings.catch_warnings(action="error"):
        model = certified(3, 5).fit(X, sensitive_features=names)
    blind = make("kmeans", n_clusters=3, random_state=0).fit(X, sensitive_features=names)
    assert model.extra_cost_ == pytest.approx(model.inertia_ / blind.inertia_ - 1)
    assert model.moved_ == {name: ((model.labels_ != blind.labels_) & (names == name)).sum() for name in "fm"}
    assert balance(blind.labels_, sensitive_features=names) < 0.8
    prices = rfc.deploy.price_of_guarantee(X, sensitive_features=names, n_clusters=3, steps=2)
    assert prices.clusterer.tolist() == ["kmeans", "fair-kmeans", "robust-kmeans", *["certified-kmeans"] * 3]
    assert prices.cost[0] == pytest.approx(blind.inertia_)
    assert prices.cost[3:].is_monotonic_increasing
    with pytest.warns(rfc.ClusteringWarning, match="could make a refit refuse"):
        certified(3, int(prices.liars.max())).fit(X, sensitive_features=names)
    with pytest.raises(rfc.Refusal):
        certified(3, int(prices.liars.max()) + 1).fit(X, sensitive_features=names)


@pytest.mark.parametrize("params", [{"liars": 2.5}, {"liars": -1}, {"liars": True}, {"floor": 0}, {"floor": 80}])
def test_bad_parameters(params):
    with pytest.raises(rfc.InputError, match="must be"):
        make("certified-kmeans", n_clusters=2, **params).fit(np.eye(8), sensitive_features=[0, 1] * 4)
