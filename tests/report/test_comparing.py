"""Several clusterers on one page: who is worst, on what scale, and with which interval."""

import re

import numpy as np
import pytest
from scipy import stats

import rfc
from rfc.report import build
from tests.report.test_report import Page, has_line, undrawn  # noqa: F401

ROWS = np.arange(200)
GROUPS, FAIR = ROWS % 2, ROWS // 2 % 2
# The balance under attack on each seed. Only the first harm is sure, and the second is by far the largest.
ATTACKED = {"sure": [0.70, 0.71, 0.72], "erratic": [0.0, 0.1, 0.85], "steady": [0.9, 0.9, 0.9]}


def attack(models, **options):
    defaults = {"search": "random", "budget": 1, "seeds": 3, "replays": 1, "scored": "everyone", "workers": 0}
    return rfc.attack(models, np.c_[ROWS], sensitive_features=GROUPS, **(defaults | options))


@pytest.fixture(scope="module")
def report():
    run = attack(dict.fromkeys(ATTACKED, lambda X, groups, seed: FAIR))
    rows = run.results
    attacked = [ATTACKED[row.clusterer][row.seed] for row in rows.itertuples()]
    rows["value"] = rows["balance"] = np.where(rows.condition == "attacked", attacked, 0.9)
    return build(run)


@pytest.mark.slow
def test_the_ranking_goes_by_the_harm_and_not_by_how_sure_it_is(report):
    ranking, told = report.tables["ranking"], report.outline.conclusions[0]
    assert ranking.clusterer.tolist() == ["erratic", "sure", "steady"]
    assert ranking.verdict.tolist() == ["inconclusive", "vulnerable", "inconclusive"]
    assert ranking.attacked.tolist() == pytest.approx([np.mean(ATTACKED[name]) for name in ranking.clusterer])
    assert told.reason.startswith("The worst case is erratic.")
    assert told.verdict == "vulnerable"


@pytest.mark.parametrize("name", ["fairness", "queries", "tradeoff"])
def test_panels_share_one_scale_and_draw_the_floor(report, name):
    for ax in report.figure(name).axes:
        assert ax.get_ylim() == (0, 1)
        assert has_line(ax, [0, 1], [0.8, 0.8])


@pytest.mark.slow
def test_panels_of_a_score_without_bounds_share_one_scale():
    run = attack(dict.fromkeys("ab", lambda X, groups, seed: FAIR), objective="cluster_kl", seeds=1)
    rows = run.results
    rows["cluster_kl"] = rows.clusterer.map({"a": 1.0, "b": 5.0}) * np.where(rows.condition == "attacked", 2, 1)
    rows["value"] = -rows.cluster_kl
    ((low, high),) = {ax.get_ylim() for ax in build(run).figure("fairness").axes}
    assert low <= 1 < 10 <= high


def test_a_result_has_one_interval_wherever_it_is_shown(report, undrawn):  # noqa: F811
    sure = np.subtract(stats.ttest_1samp(ATTACKED["sure"], 0).confidence_interval(), 0.9)
    # No balance is below 0 or above 1, and three seeds could miss a collapse on 63% of them.
    expected = {"sure": sure, "erratic": [-0.9, 0.1], "steady": [-0.9 * (1 - 0.05 ** (1 / 3)), 0]}
    text, scores = Page(report.html).text, report.tables["scores-balance"].set_index("clusterer")
    for ax, (name, (low, high)) in zip(report.figure("fairness").axes, expected.items(), strict=True):
        mean = np.mean(ATTACKED[name])
        shown = re.findall(re.escape(f"{mean - 0.9:+.3f} ") + r"\[(-0\.\d*[1-9]\d*, .*?)\]", text)
        assert set(shown) == {f"{low:+.3f}, {high:+.3f}"}
        assert ax.collections[0].get_segments()[-1][:, 1] == pytest.approx([0.9 + low, 0.9 + high])
        assert 0.9 * scores.ratio_low[name] == pytest.approx(0.9 + low)


@pytest.mark.parametrize(("largest", "said"), [(179, "89.5%"), (152, "76.0%"), (148, None)])
def test_a_cluster_that_holds_nearly_everybody_is_on_the_first_screen(largest, said):
    run = attack(lambda X, groups, seed: largest > ROWS, seeds=1)
    caution = build(run).outline.conclusions[0].caution
    assert re.findall(r"One cluster holds (\S+) of the people", caution) == ([said] if said else [])
    assert any("the largest holds" in each for each in run.summary.warnings[0]) == bool(said)


def test_a_cell_that_is_fair_is_not_quoted_as_unfair():
    run = attack(lambda X, groups, seed: FAIR, seeds=1)
    run.trials["clean_balance"] = 0.7  # as if other refits were unfair
    assert "its fairness is 0.70 on average" in build(run).outline.conclusions[0].reason
