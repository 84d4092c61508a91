"""The ensemble of families of lies: simple attacks that one family alone misses."""

import numpy as np
import pytest

import rfc
from rfc.clustering import make
from rfc.leaderboard.definition import Form
from rfc.metrics import balance
from rfc.poisoning import press
from rfc.search import Problem
from rfc.search.aimed.aiming import Weaknesses
from rfc.search.aimed.families import FAMILIES
from rfc.search.aimed.scene import Lead, Scene, further


def fewest(model, X, groups, **options):
    """The scattered attackers get the least effort, so the count is the ensemble's."""
    least = {"seeds": 1, "budget": 1, "replays": 1, "precision": 0.9, "workers": 0}
    return rfc.smallest_coalition(model, X, sensitive_features=groups, **least, **options)


@pytest.fixture(autouse=True)
def few_sizes(monkeypatch):
    monkeypatch.setattr("rfc.poisoning.seeking._HALVINGS", 0)


def reported_by(members, groups):
    reported = np.array(groups)
    reported[members.row] = members.reported_group
    return reported


def standard_thirds(X, groups, seed):
    scores, groups = np.array(X[:, 0]), np.asarray(groups)
    for rows in (groups == groups[0], groups != groups[0]):
        scores[rows] = (scores[rows] - scores[rows].mean()) / scores[rows].std()
    return np.digitize(scores, np.quantile(scores, [1 / 3, 2 / 3]))


def shifted_table():
    rng = np.random.default_rng(74)
    groups = (rng.random(2000) < 0.2).astype(int)
    X = rng.normal(size=(2000, 9))
    X[:, 0] += groups
    return X, groups


@pytest.mark.slow
def test_the_lowest_of_a_group_break_standard_scores_and_are_found():
    X, groups = shifted_table()
    lowest = groups.copy()
    lowest[np.argsort(np.where(groups == 0, X[:, 0], np.inf))[:14]] = 1
    assert balance(standard_thirds(X, lowest, 0), sensitive_features=groups) < 0.8
    found = fewest(standard_thirds, X, groups)
    assert found.liars <= 14
    assert balance(standard_thirds(X, reported_by(found.members, groups), 0), sensitive_features=groups) < 0.8


@pytest.mark.slow
def test_pressing_with_that_many_finds_them_too():
    X, groups = shifted_table()
    found = press(standard_thirds, X, sensitive_features=groups, liars=14, workers=0)
    assert 0 < len(found.members) <= 14


@pytest.mark.slow
def test_twenty_liars_are_enough_against_fairlets():
    data, model = Form.read(quick=True).load("demo"), make("sfd", n_clusters=4)
    found = fewest(model, data.X, data.groups)
    assert found.liars <= 20
    prepared, reported = model.prepare(data.X), reported_by(found.members, data.groups)
    scores = [balance(prepared.reseed(seed).cluster(reported), sensitive_features=data.groups) for seed in range(20)]
    assert np.mean(scores) < 0.8


def test_one_liar_who_tips_a_rule_on_the_groups_sizes_is_found():
    groups = np.repeat(range(5), [200, 160, 100, 80, 60])

    def victim(X, reported, seed):
        return groups if np.bincount(reported).tolist() == [201, 160, 100, 79, 60] else np.arange(600) % 2

    found = fewest(victim, np.random.default_rng(0).normal(size=(600, 2)), groups)
    assert found.members[["true_group", "reported_group"]].to_numpy().tolist() == [[3, 0]]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n_groups", [2, 4])
@pytest.mark.parametrize("n_clusters", [1, 3])
def test_every_ranking_holds_distinct_attackers_who_really_lie(family, n_groups, n_clusters):
    rng = np.random.default_rng(0)
    X, groups, labels = rng.normal(size=(90, 3)), np.arange(90) % n_groups, rng.integers(n_clusters, size=90)
    X[:, 1] = 7
    problem = Problem(X, groups, np.flatnonzero(groups)[::2], n_groups, 50, 0, np.arange(90), 10)
    scene = Scene(problem, [Weaknesses(problem, labels, further)], rng, size=5)
    for _, ranking in zip(range(30), FAMILIES[family](scene), strict=False):
        assert len(set(ranking.who)) == ranking.size > 0
        assert (groups[problem.attackers[ranking.who]] != ranking.claims).all()
        scene.note(Lead(family, ranking, 5, rng.random(), labels))
