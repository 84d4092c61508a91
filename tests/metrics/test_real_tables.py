"""Survey weights, probable groups, intervals and chance, each against something independent."""

from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, stats

import rfc
from rfc import checks, metrics
from rfc.metrics import bounds, cells, certificate, chance
from rfc.metrics.probable import Probable
from rfc.metrics.scores import WEIGHABLE


def rows_of(table):
    return np.divmod(np.repeat(np.arange(np.size(table)), np.ravel(table)), np.shape(table)[1])


def tallied(labels, groups, weights=None):
    return cells.mixes(checks.categories(labels, "labels"), checks.groups(groups), weights)


def test_a_whole_weight_is_as_many_copies_of_the_row():
    rng = np.random.default_rng(0)
    labels, groups, weights = rng.integers(4, size=300), rng.integers(3, size=300), rng.integers(6, size=300)
    weights[labels == 0] = 0
    X = rng.normal(size=(300, 2))
    found = metrics.score(labels, sensitive_features=groups, X=X, y=groups, sample_weight=weights)
    copies = {"labels": labels.repeat(weights), "sensitive_features": groups.repeat(weights)}
    for name, expected in metrics.score(**copies).items():
        assert found[name] == pytest.approx(expected if name in WEIGHABLE else np.nan, nan_ok=True)
    worst = metrics.worst_cell(labels, sensitive_features=groups, sample_weight=weights)
    for name in ("cluster", "group", "share", "overall_share"):
        assert worst[name] == pytest.approx(metrics.worst_cell(**copies)[name])


@pytest.mark.parametrize(
    "bad", [[1, -1, 1, 1], [1, np.nan, 1, 1], [1, "x", 1, 1], [0, 0, 0, 0], [1, 1], [1, np.inf, 1, 1]]
)
def test_weights_that_are_none_are_refused(bad):
    with pytest.raises(rfc.InputError, match="sample_weight"):
        metrics.balance([0, 0, 1, 1], sensitive_features=[0, 1, 0, 1], sample_weight=bad)


@pytest.mark.parametrize("seed", range(3))
def test_no_false_records_beat_the_weighted_certificate(seed):
    labels, groups = rows_of([[7, 6], [6, 7]])
    weights = np.random.default_rng(seed).uniform(1, 2, len(labels))
    promised = certificate.least_balance(labels, checks.groups(groups), 2, weights=weights)
    least = 1
    for false in combinations(range(len(labels)), 2):
        truth = groups ^ np.isin(np.arange(len(labels)), false)
        least = min(least, metrics.balance(labels, sensitive_features=truth, sample_weight=weights))
    assert least - 0.1 < promised <= least + 1e-12


def test_weighted_bounds_hold_whatever_the_missing_groups_are():
    rng = np.random.default_rng(1)
    labels, groups = rows_of([[9, 3], [5, 7]])
    weights, unknown = rng.uniform(1, 5, len(labels)), rng.permutation(len(labels))[:5]
    given = groups.astype(object)
    given[unknown] = None
    reported = rfc.protected_groups(given, keep_missing=True)
    truths = []
    for filling in np.ndindex((2,) * 5):
        groups[unknown] = filling
        truths.append(metrics.balance(labels, sensitive_features=groups, sample_weight=weights))
    least, most = metrics.balance_bounds(labels, sensitive_features=reported, sample_weight=weights)
    assert least == pytest.approx(min(truths))
    assert most == pytest.approx(max(truths))


def test_each_groups_own_certificate_is_that_of_its_column():
    labels, groups = rows_of([[400, 300, 20], [410, 290, 22]])
    (found,) = certificate.cells_of(labels, checks.groups(groups))
    each = certificate.most_liars_by_group(found, 0.8, np.ones(len(labels)))
    assert min(each) == each[2] == metrics.certified_liars(labels, sensitive_features=groups, scored="everyone")
    assert each[1] == metrics.certified_liars(labels, sensitive_features=groups == 1, scored="everyone") > 10 * each[2]


def test_intervals_are_clopper_and_pearsons():
    table = np.array([[0, 12], [30, 50], [7, 0]])
    (mix,) = tallied(*rows_of(table))
    for (row, column), count in np.ndenumerate(table):
        expected = stats.binomtest(count, table[row].sum()).proportion_ci()
        assert [end[row, column] for end in mix.intervals()] == pytest.approx(list(expected))


def test_probabilities_of_0_and_1_are_plain_groups():
    labels, groups = rows_of([[50, 30, 9], [40, 60, 12]])
    sure, exact = Probable(np.eye(3)[groups], np.arange(3)), metrics.balance(labels, sensitive_features=groups)
    assert cells.describe(checks.categories(labels, "labels"), sure)["balance"] == pytest.approx(exact)
    assert bounds.balance_range(labels, sure) == pytest.approx((exact, exact))


def test_the_limits_of_a_probable_cell_are_those_of_a_linear_program():
    rng = np.random.default_rng(0)
    levels = np.array([0.1, 0.5, 0.95])
    stratum = rng.integers(3, size=900)
    labels = (rng.random(900) < levels[stratum]).astype(int)
    chances = np.column_stack([levels[stratum], 1 - levels[stratum]])
    fewest, most = Probable(chances, np.arange(2)).limits(labels, np.ones(900))
    calibrated = {"A_eq": np.eye(3)[stratum].T, "b_eq": levels * np.bincount(stratum), "bounds": (0, 1)}
    for cluster in range(2):
        inside = 1.0 * (labels == cluster)
        assert fewest[cluster, 0] == pytest.approx(optimize.linprog(inside, **calibrated).fun)
        assert most[cluster, 0] == pytest.approx(-optimize.linprog(-inside, **calibrated).fun)


def test_the_bounds_hold_where_the_estimate_is_fooled():
    rng = np.random.default_rng(0)
    chances = rng.beta(4, 4, 20_000)
    groups = rng.random(20_000) < chances
    labels = (groups ^ (rng.random(20_000) < 0.2)).astype(int)  # as from an income that goes with the group
    probable = Probable(np.column_stack([1 - chances, chances]), np.arange(2))
    least, most = bounds.balance_range(labels, probable)
    assert cells.describe(checks.categories(labels, "labels"), probable)["balance"] > 0.8
    assert least <= metrics.balance(labels, sensitive_features=groups) < 0.5 < most


def test_the_chance_of_two_by_two_is_twice_fishers_tail():
    table = [[12, 5], [6, 14]]
    expected = 2 * stats.fisher_exact(table, alternative="greater").pvalue
    assert chance.chance(tallied(*rows_of(table)), 0.8) == pytest.approx(expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_shuffled_segments_are_rarely_beyond_chance(weighted):
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(5, size=400), rng.choice(3, 400, p=[0.7, 0.2, 0.1])
    weights = rng.lognormal(0, 0.8, 400) if weighted else None
    found = [chance.chance(tallied(rng.permutation(labels), groups, weights), 0.8) for _ in range(200)]
    assert np.mean(np.less_equal(found, chance.LEVEL)) <= chance.LEVEL


def test_a_tiny_segment_does_not_excuse_a_large_skewed_one():
    assert chance.chance(tallied(*rows_of([[2, 0], [400, 100], [300, 400]])), 0.8) < 1e-9


def test_as_many_people_as_it_says_would_settle_it():
    table = np.array([[14, 6], [10, 10], [9, 11]])
    found = tallied(*rows_of(table))
    assert chance.chance(found, 0.8) > chance.LEVEL
    times = chance.people_to_settle(found, 0.8, table.sum()) / table.sum()
    assert chance.chance(tallied(*rows_of(table * int(np.ceil(times)))), 0.8) <= chance.LEVEL
    assert chance.chance(tallied(*rows_of(table * int(0.7 * times))), 0.8) > chance.LEVEL
