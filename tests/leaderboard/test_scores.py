"""The leaderboard's score against a sum over a fine grid, and its shared ranks against SciPy's paired test."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rfc.judging.leaderboard import COLUMNS, ranks, standings


def score(points):
    """Of settings that each have a quality, the liars that break it, and an obstacle."""
    rows = pd.DataFrame(points, columns=["quality", "coalition", "obstacle"]).astype({"coalition": float})
    rows = rows.assign(method="m", setting=list("abc")[: len(rows)], dataset="d", seed=0, most_liars=200)
    return standings(rows.reindex(columns=COLUMNS), ["d"], ranked=True).score.iloc[-1]


@pytest.mark.parametrize("seed", range(8))
def test_the_score_is_the_area_under_the_best_setting_at_each_quality(seed):
    rng = np.random.default_rng(seed)
    points = [
        (rng.uniform(0, 1.2), rng.choice([0, 1, 2, 17, 150, np.nan]), rng.choice([None, None, "unresponsive"]))
        for _ in range(3)
    ]
    grid, survived = np.linspace(0, 1, 20_001), np.zeros(20_001)
    for quality, liars, obstacle in points:
        if not obstacle:
            survived = np.maximum(survived, (grid <= quality) * (200 if np.isnan(liars) else liars - 1))
    assert score(points) == pytest.approx(np.mean(np.log(1 + survived) / np.log(201)), abs=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_methods_have_other_ranks_only_if_they_can_be_told_apart(seed):
    rng = np.random.default_rng(seed)
    levels = np.r_[0.9, rng.uniform(0.3, 0.4, 5)]
    cases = pd.DataFrame(levels[:, None] + rng.normal(scale=0.03, size=(6, 20)), list("abcdef"))
    cases.loc["nothing"] = 0.0
    found = ranks(cases)
    assert set(found.index) == set("abcdef")
    assert list(found[found == 1].index) == ["a"]
    for better, worse in combinations(found.index, 2):
        assert cases.loc[better].mean() >= cases.loc[worse].mean()
        if found[better] != found[worse]:
            assert stats.ttest_rel(cases.loc[better], cases.loc[worse]).pvalue < 0.05


def test_equal_methods_share_a_rank_and_the_next_is_counted_after_them():
    cases = pd.DataFrame([[0.5, 0.6, 0.7], [0.5, 0.6, 0.7], [0.1, 0.2, 0.31]], list("abc"))
    assert ranks(cases).to_dict() == {"a": 1, "b": 1, "c": 3}
