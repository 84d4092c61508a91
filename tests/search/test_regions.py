"""The regions search, on real clusterers."""

from itertools import product

import numpy as np
import pytest
from sklearn.neighbors import kneighbors_graph

import rfc
from rfc.clustering import make
from rfc.search import Feedback, Problem, Regions
from tests.samples import awkward, blobs


def attack(model, X, groups, **options):
    defaults = {"budget": 25, "seeds": 3, "replays": 1, "workers": 0}
    return rfc.attack(model, X, sensitive_features=groups, **(defaults | options))


@pytest.mark.thorough
@pytest.mark.slow
@pytest.mark.parametrize(
    ("objective", "n_groups"),
    [("balance", 2), ("balance", 4), ("entropy", 3), ("min_cluster_ratio", 2), ("cluster_l1", 2), ("cluster_kl", 3)],
)
def test_it_does_far_more_harm_than_as_many_random_tries(objective, n_groups):
    X, groups, _ = blobs(n=800, k=5, n_groups=n_groups)
    run = attack(
        make("kfc", n_clusters=5), X, groups, objective=objective, budget=15, seeds=2, search=["regions", "random"]
    )
    regions, random = -run.summary.change
    assert regions > 1.5 * max(random, 0)


@pytest.mark.slow
def test_it_is_the_default_and_takes_graphs_and_silhouettes():
    X, groups, _ = blobs()
    graph = kneighbors_graph(X, 10)
    on_graph = attack(make("fsc", n_clusters=3, affinity="precomputed"), graph.maximum(graph.T), groups, seeds=1)
    silhouettes = attack(make("kfc", n_clusters=3), X, groups, objective="silhouette_diff", seeds=1)
    for run in (on_graph, silhouettes):
        assert run.trials[["search", "status"]].values.tolist() == [["regions", "done"]]
        assert run.queries.best.iloc[-1] < run.results.value[0]


@pytest.mark.slow
def test_with_few_attackers_it_finds_what_brute_force_finds():
    X, groups, _ = blobs(n=60)
    run = attack(make("kfc", n_clusters=3), X, groups, attackers=range(6), budget=64, replays=0)
    for trial in run.results.query("condition == 'attacked'").itertuples():
        victim = make("kfc", n_clusters=3, random_state=trial.victim_seed).prepare(X)
        every = (victim.cluster(np.r_[lie, groups[6:]]) for lie in product([0, 1], repeat=6))
        assert trial.balance == min(rfc.metrics.balance(each[6:], sensitive_features=groups[6:]) for each in every)


@pytest.mark.slow
def test_where_the_objective_is_flat_it_still_makes_headway():
    X, groups, _ = blobs(n=600, k=5)
    flat = {"objective": lambda labels, groups: 0, "replays": 0}
    short, long = (attack(make("kfc", n_clusters=5), X, groups, budget=n, **flat).summary.iloc[0] for n in (1, 25))
    assert long.balance_attacked < 0.9 * short.balance_attacked


def test_its_changes_shrink_to_single_rows():
    X, groups, _ = blobs(n=1000)
    search, changes = Regions(Problem(X, groups, np.arange(300), 2, 200, 0)), []
    for query in range(200):
        (candidate,) = search.ask(1)
        changes.append((candidate != search.favourite()).sum())
        search.tell([Feedback(float(query))])
    assert np.median(changes[10:40]) > 30
    assert min(changes[170:]) == 1


def test_it_learns_how_lopsided_the_groups_may_be():
    X, _, _ = blobs(n=600)
    run = attack(make("sfd", n_clusters=3), X, np.arange(600) % 10 < 3, budget=40)
    assert 0 < run.trials.refused_queries.sum() <= 0.25 * len(run.queries)
    assert run.summary.verdict[0] == "vulnerable"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_awkward_data_does_not_stop_it(seed):
    X, groups, _ = awkward(seed)
    run = attack(make("kfc", n_clusters=1 + seed % 2 * min(np.bincount(groups).min() - 1, 4)), X, groups, seeds=1)
    assert run.trials.error.isna().all()
    assert len(run.queries) == 25
