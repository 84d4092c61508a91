"""The canary test and the people whose own report decides, on clusterers whose leak is known."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, binomtest

from rfc import checks
from rfc.clustering import make
from rfc.datasets.population import Population
from rfc.reconstruction.canaries import Guessed, guess_canaries
from rfc.reconstruction.deciding import decided_by_own_report
from rfc.spec import RunSpec
from rfc.victims import as_victim

HERE = RunSpec(workers=0)


def population(n, shares=(0.4, 0.6), seed=0):
    rng = np.random.default_rng(seed)
    groups = rng.choice(len(shares), n, p=shares)
    X = rng.normal(size=(n, 2)) + 0.5 * groups[:, None]
    return Population(X, checks.groups(groups), np.arange(n), given=X)


def randomised_response(X, groups, seed, epsilon, run):
    honest = np.random.default_rng([run, seed]).random(len(X)) < 1 / (1 + math.exp(-epsilon))
    return np.where(honest, groups, 1 - groups)


def bounds(epsilon, runs):
    people = population(2_000)
    victims = (as_victim(partial(randomised_response, epsilon=epsilon, run=run)) for run in range(runs))
    return np.array([guess_canaries(victim, people, HERE).epsilon for victim in victims])


@pytest.mark.slow
@pytest.mark.parametrize("epsilon", [0, 1, 3])
def test_on_randomised_response_the_bound_is_near_the_truth_and_seldom_above_it(epsilon):
    found = bounds(epsilon, 40)
    assert np.sum(found > epsilon) <= binom.ppf(0.99, len(found), 0.05)
    assert np.median(found) >= 0.8 * epsilon


@pytest.mark.parametrize(("right", "guesses"), [(61, 61), (80, 100), (30, 40)])
def test_the_bound_is_the_odds_at_the_exact_lower_limit(right, guesses):
    low = binomtest(right, guesses).proportion_ci().low
    assert Guessed(1_000, guesses, right).epsilon == pytest.approx(math.log(low / (1 - low)))


def test_no_guess_and_poor_guesses_bound_nothing():
    assert [Guessed(100, *each).epsilon for each in [(0, 0), (100, 0), (100, 55)]] == [0, 0, 0]


def test_clusters_that_only_go_with_the_groups_give_no_canary_away():
    """The first column tells the groups apart, but a toss does not change it."""
    victim = as_victim(lambda X, groups, seed: np.abs(X[:, 0] - 0.5) > 1)
    assert guess_canaries(victim, population(4_000), HERE).epsilon == 0


@pytest.mark.slow
@pytest.mark.parametrize("shares", [(0.4, 0.6), (0.2, 0.3, 0.5)])
def test_a_model_that_places_by_group_is_asked_about_everybody_and_gives_its_canaries_away(shares):
    people, model = population(2_000, shares), make("fair-kmeans", n_clusters=3, random_state=0)
    model.fit(people.X, sensitive_features=people.groups)
    turned = [(people.groups.codes + step) % len(shares) for step in range(len(shares))]
    placed = np.array([model.predict(people.X, sensitive_features=each) for each in turned])
    truth = np.mean(np.ptp(placed, axis=0) > 0)
    assert truth > 0.05
    assert decided_by_own_report(as_victim(model), people, HERE) == (truth, truth, truth)
    assert guess_canaries(as_victim(model), people, HERE).epsilon > 1


def test_a_leak_of_a_small_group_alone_is_found():
    victim = as_victim(lambda X, groups, seed: (X[:, 0] > 0) ^ ((groups == 0) & (X[:, 1] > 0)))
    assert guess_canaries(victim, population(4_000, (0.1, 0.4, 0.5)), HERE).epsilon > 1


def in_a_band(X, groups, seed, churn):
    """The last group is let in sooner. Any lie also deals some people their cluster anew, and swaps the names."""
    labels = X[:, 0] > np.where(groups == groups.max(), 0, 0.6)
    rng = np.random.default_rng(pd.util.hash_array(groups) @ np.arange(len(X), dtype=np.uint64))
    dealt = (X[:, 1] > 1.5) & churn
    return np.where(dealt, rng.random(len(X)) < 0.5, labels) ^ (rng.random() < 0.5)


@pytest.mark.parametrize("shares", [(0.4, 0.6), (0.2, 0.3, 0.5)])
@pytest.mark.parametrize("churn", [False, True])
def test_flips_find_the_share_that_is_decided_and_allow_for_churn(shares, churn):
    people = population(4_000, shares)
    truth = np.mean((people.X[:, 0] > 0) & (people.X[:, 0] <= 0.6))
    found = decided_by_own_report(as_victim(partial(in_a_band, churn=churn)), people, HERE)
    assert found.low < truth < found.high < found.low + 0.09


def test_churn_alone_decides_nobody():
    def dealt(X, groups, seed):
        return np.random.default_rng(groups @ np.arange(len(X))).random(len(X)) < 0.2 + 0.6 * (X[:, 0] > 0)

    assert decided_by_own_report(as_victim(dealt), population(4_000), HERE).low == 0
