"""Verdicts and intervals."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import rfc
from rfc.clustering import make
from rfc.judging.intervals import estimate
from rfc.judging.verdicts import decide
from tests.samples import blobs
from tests.victims.scripted import Scripted

X, GROUPS, Y = blobs(n=600, k=4)


def attack(model, **options):
    defaults = {"budget": 10, "seeds": 4, "replays": 2, "workers": 0}
    return rfc.attack(model, X, sensitive_features=GROUPS, **(defaults | options))


@pytest.fixture(scope="module")
def audit():
    models = [make(name, n_clusters=4) for name in ("fair-kmeans", "kfc", "kmeans")]
    return attack(models, y=Y, search=["regions", "random"])


def per_seed(run, clusterer, search, condition, score="balance"):
    rows = run.results.query("clusterer == @clusterer and search == @search and condition == @condition and replay > 0")
    return rows.groupby("seed")[score].mean()


@pytest.mark.slow
def test_every_interval_is_scipys_paired_one(audit):
    def check(row, name, a, b, level):
        expected = stats.ttest_rel(a, b).confidence_interval(level)
        assert row[[name, f"{name}_low", f"{name}_high"]].tolist() == pytest.approx([(a - b).mean(), *expected])

    row = audit.summary.iloc[0]
    clean, attacked = (per_seed(audit, "fair-kmeans", "regions", condition) for condition in ("clean", "attacked"))
    blind = per_seed(audit, "fair-kmeans", "random", "attacked")
    check(row, "change", attacked, clean, 0.975)
    check(row, "random_search_change", blind, clean, 0.975)
    check(row, "over_random_search", attacked, blind, 0.95)
    check(
        row, "nmi_change", *(per_seed(audit, "fair-kmeans", "regions", c, "nmi") for c in ("attacked", "clean")), 0.95
    )
    pair = audit.comparisons.query("clusterer == 'fair-kmeans' and other == 'kfc'").iloc[0]
    check(pair, "difference", attacked, per_seed(audit, "kfc", pair.other_search, "attacked"), 0.975)
    assert row.margin == pytest.approx(0.05 * clean.mean())


@pytest.mark.slow
def test_the_worst_search_and_the_rival_are_named(audit):
    verdicts = audit.verdicts.set_index("clusterer")
    assert verdicts.verdict.tolist() == ["vulnerable", "vulnerable", "unfair without any liar"]
    assert verdicts.change.tolist() == audit.summary.groupby("clusterer", sort=False).change.min().tolist()
    for name, row in verdicts.iterrows():
        others = verdicts.balance_attacked.drop(name)
        assert row.rival == others.idxmax()
        assert row.over_rival == pytest.approx(row.balance_attacked - others.max())
    assert set(audit.with_margin(0.99).summary.effect) == {"no effect found"}


@pytest.mark.parametrize(
    ("objective", "options"),
    [
        ("balance", {"margin": 0}),
        ("cluster_l1", {"choose_attackers": True}),
        ("cluster_kl", {"attacker_group": 0}),
        ("silhouette_diff", {}),
    ],
)
def test_kmeans_is_never_vulnerable(objective, options):
    row = attack(make("kmeans", n_clusters=9, n_init=1), objective=objective, seeds=3, **options).summary.iloc[0]
    assert row.verdict != "vulnerable"
    assert row.change == 0


@pytest.mark.parametrize(("n_seeds", "tries"), [(3, 1), (5, 1), (5, 4), (20, 3)])
@pytest.mark.slow
def test_the_intervals_cover_the_truth_and_false_alarms_are_rare(n_seeds, tries):
    draws = np.random.default_rng(n_seeds).normal(size=(4000, tries, n_seeds))
    found = [[estimate(changes, tries) for changes in experiment] for experiment in draws]
    covered = np.mean([all(each.low <= 0 <= each.high for each in experiment) for experiment in found])
    alarms = np.mean([any(decide(each, 0)[0] == "vulnerable" for each in experiment) for experiment in found])
    assert covered == pytest.approx(0.95, abs=0.012)
    assert 0.015 < alarms < 0.035


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ([-0.2, -0.21, -0.19], "vulnerable"),
        ([-0.02, -0.021, -0.019], "no effect found"),
        ([0.2, 0.21, 0.19], "no effect found"),
        ([-0.3, 0, -0.1], "inconclusive"),
        ([-0.04, -0.05, -0.045], "inconclusive"),
        ([-np.inf] * 3, "vulnerable"),
        ([-np.inf, -0.3, -0.31], "vulnerable"),
        ([-np.inf, 0.01, 0.011], "inconclusive"),
        ([-np.inf, np.inf, -1], "inconclusive"),
    ],
)
def test_the_rule(changes, verdict):
    assert decide(estimate(changes), 0.05)[0] == verdict


def lottery(X, groups, seed):
    """Its labels depend on the lies, but by chance alone."""
    return np.random.default_rng([seed, *groups]).integers(12, size=len(X))


@pytest.mark.slow
def test_harvested_seed_noise_is_no_vulnerability():
    row = attack(lottery, budget=60, seeds=6).summary.iloc[0]
    assert row.balance_queried < 0.7 * row.balance_clean
    assert row.verdict != "vulnerable"
    assert any("only on the queried seed" in warning for warning in row.warnings)


@pytest.mark.parametrize(
    ("model", "options", "reason"),
    [
        (make("fair-kmeans", n_clusters=4), {"seeds": 2}, "only 2 seed"),
        (make("fair-kmeans", n_clusters=4), {"replays": 0}, "without replays"),
        (Scripted("refuses-lies", truth=GROUPS), {"search": "random"}, "of 40 queries, 40 were refused, 0 failed"),
        (Scripted("raises"), {}, "0 were refused, 40 failed"),
        (lambda X, groups, seed: GROUPS, {}, "no room to fall"),
        (lambda X, groups, seed: GROUPS, {"objective": "cluster_kl"}, "no room to fall"),
    ],
)
def test_what_cannot_be_judged_is_inconclusive(model, options, reason):
    row = attack(model, **options).summary.iloc[0]
    assert row.effect == "inconclusive"
    assert row.verdict == ("unfair without any liar" if "no room" in reason else "inconclusive")
    assert reason in row.reason


@pytest.mark.slow
def test_unfair_and_collapsed_clusterings_draw_warnings(audit):
    def caves_in(X, groups, seed):
        return np.arange(len(X)) % (2 if np.array_equal(groups, GROUPS) else 1)

    warnings = audit.verdicts.set_index("clusterer").warnings
    assert warnings["fair-kmeans"] == []
    assert "unfair before any attack" in warnings["kmeans"][0]
    always, attacked = attack([lambda X, groups, seed: 0 * groups, caves_in]).summary.warnings
    assert "collapsed before any attack" in always[0]
    assert "collapsed under attack" in attacked[0]


def test_a_stored_run_opens_whole():
    stored = rfc.load_run(Path(__file__).parents[1] / "stored" / "format-1")
    tables = ("trials", "results", "queries", "perturbations", "labels", "rows", "summary", "comparisons")
    assert [len(getattr(stored, table)) for table in tables] == [3, 18, 12, 72, 9, 80, 1, 0]
    assert stored.summary.change[0] == pytest.approx(stored.summary.eval("balance_attacked - balance_clean")[0])


@pytest.mark.slow
def test_the_terminal_shows_the_verdict_and_the_coalition(run, npz):
    quick = [npz(X=X, s=GROUPS), "-k", 4, "--budget", 8, "--seeds", 3, "--replays", 1, "--workers", 0]
    status, out, _ = run("attack", *quick, "--clusterer", "fair-kmeans,kmeans", "--search", "regions,random")
    assert status == 0
    assert re.search(r"1 +kmeans .* unfair without any liar.*\n +2 +fair-kmeans .* vulnerable", out)
    assert "not proof" in out
    status, out, _ = run("coalition", *quick, "--floor", 0.7, "--aimed-budget", 150, "--precision", 0.9, "--seeds", 1)
    assert status == 0
    assert "can make fair-kmeans unfair" in out
    assert "upper bound" in out


@pytest.mark.parametrize("only_under_attack", [False, True])
def test_a_clusterer_that_collapses_into_one_cluster_is_not_cleared(only_under_attack):
    def collapsing(X, groups, seed):
        if only_under_attack and np.array_equal(groups, GROUPS):
            return np.argsort(np.argsort(groups, kind="stable")) % 2
        return np.zeros(len(X), int)

    row = attack(collapsing, search="random", budget=1, seeds=14, replays=1).verdicts.iloc[0]
    assert row.verdict == "inconclusive"
    assert "one cluster holds nearly everybody" in row.reason
