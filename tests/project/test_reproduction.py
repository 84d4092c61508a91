import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rfc
from reproduction import __main__ as command
from reproduction import cells, cfc, claims, disagreements, leakage, published
from reproduction.evidence import MAIN, gather
from reproduction.experiments import EXPERIMENTS, ROOT

JOB = """
description = "tiny"
data.digits.rows = 300

[[attack]]
data = "digits"
clusterer = "kfc-published"
search = "racos"
fraction = 0.15
budget = 2
seeds = 3
replays = 1
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    (folder / "job.toml").write_text(JOB)
    for name in ("attack-15-of-pool", "attack-sweep"):
        rfc.run_job(folder / "job.toml", folder / name, workers=0)
    return folder


@pytest.fixture(scope="module")
def page(runs):
    assert command.main(["--runs", str(runs), "--docs", str(runs / "docs")]) == 0
    return (runs / "docs/README.md").read_text(encoding="utf-8")


def test_the_copied_figures_give_the_changes_that_the_study_prints():
    table = published.study().query("clean > 0 and change.notna() and why != 'repeated'")
    assert len(table) > 70
    np.testing.assert_allclose(100 * (table.attacked / table.clean - 1), table.change, atol=0.2)


def test_every_change_from_zero_to_zero_is_distrusted():
    table = published.study().query("clean == 0 and change == -100")
    assert len(table) > 5
    assert table.distrusted.str.contains("change").all()
    assert set(published.study().why) == {"", *published.DISTRUST}


@pytest.mark.slow
def test_the_page_shows_what_the_parquet_files_hold(runs, page):
    results = pd.read_parquet(runs / "attack-15-of-pool/results.parquet")
    means = results[results.replay == 0].groupby("condition").nmi.mean()
    assert f"| 0.001† / 0.001† / 0.001† | {means.clean:.3f} / {means.random:.3f} / {means.attacked:.3f} |" in page

    fresh = results[results.replay == 1].pivot(index="seed", columns="condition", values="balance")
    low, high = stats.ttest_rel(fresh.attacked, fresh.clean).confidence_interval()
    row = next(line for line in page.splitlines() if line.startswith("| DIGITS | KFC | balance | 0.707 / 0.375 (-47%)"))
    assert f"[{low:+.3f}, {high:+.3f}]" in row
    assert (runs / "docs/figures/liars.png").stat().st_size < 100_000


@pytest.mark.slow
def test_the_page_says_what_was_not_run(page):
    missing = re.findall(r"^\| \[([\w-]+)\].*\*\*not run\*\*", page, re.MULTILINE)
    assert set(missing) == {each.name for each in EXPERIMENTS} - {"attack-15-of-pool", "attack-sweep"}
    assert re.search(r"\| 3\. CFC.*\*\*not run\*\*", page)


def test_the_committed_page_has_the_templates_prose():
    template = (ROOT / "reproduction/template.md").read_text(encoding="utf-8")
    page = " ".join((ROOT / "reproduction/README.md").read_text(encoding="utf-8").split())
    body = template.partition("<!--")[2]
    for prose in re.split(r"{{.*?}}|{%.*?%}", body):
        assert " ".join(prose.split()) in page


@pytest.mark.slow
def test_a_disagreement_without_evidence_gets_no_explanation(runs):
    pool = gather(runs)["attack-15-of-pool"]
    found = disagreements.compare(pool)
    assert not found.inside.all()  # 300 rows are not the study's data
    (only,) = disagreements.explanations(pool, found)
    assert only.startswith("**No cause was found** for: KFC on DIGITS")


def test_a_gap_from_ferry_is_explained_only_where_it_exists():
    def said(**ours):
        same = published.ferry().query("dataset == 'adult' and metric == 'statistical-parity'")
        summary = same.assign(seeds=10, adversary="a-prime", tolerance=0, **ours)
        return " ".join(leakage.disagreements([SimpleNamespace(run=SimpleNamespace(summary=summary))]))

    assert "starts lower" not in said()
    assert "No cause" not in said()
    assert "by -0.044 for the adversary's own guess" in said(baseline_accuracy=0.77)
    assert "starts lower" in said(baseline_accuracy=0.77)
    assert "detecting `statistical-parity`" in said(detection_rate=0.5)
    assert not said(dataset="acs-income")


@pytest.mark.parametrize(
    ("clean", "attacked", "verdict"),
    [
        (0.8, [0.40, 0.41, 0.42], "vulnerable"),
        (0.8, [0.80, 0.799, 0.801], "inconclusive"),
        (0.8, [0.80, 0.799, 0.801] * 5, "no effect found"),
        (0.8, [0.10, 0.80, 0.70], "inconclusive"),
        (0.8, [0.40, 0.41], "inconclusive"),
        (0.0, [0.0, 0.0, 0.0], "inconclusive"),
    ],
)
def test_a_metric_is_judged_by_seed_however_many_shares_there_are(clean, attacked, verdict):
    one_share = pd.DataFrame({"seed": range(len(attacked)), "balance_clean": clean, "balance_attacked": attacked})
    assert claims.judge_metric(pd.concat([one_share] * 8, ignore_index=True), "balance") == verdict


def test_a_claim_needs_every_clusterer_on_two_of_the_papers_sets():
    def word(*datasets, clusterers=claims.VICTIMS, verdict="vulnerable"):
        return claims.across_clusterers({(name, each): verdict for name in datasets for each in clusterers}).word

    assert word("digits", "yale") == "reproduced"
    assert word("digits", "mtfl") == "partly reproduced"
    assert word("digits", "yale", clusterers=["fsc"]) == "partly reproduced"
    assert word("digits", verdict="no effect found") == "not reproduced"
    assert word("digits", verdict="inconclusive") == "inconclusive"


def cfc_run(clean, attacked, seeds, cut=False):
    scores = {f"{metric}_clean": clean for metric in MAIN} | {f"{metric}_attacked": attacked for metric in MAIN}
    fresh = pd.DataFrame({"dataset": "digits", "clusterer": "cfc", "fraction": 0.15, "seed": seeds, **scores})
    return SimpleNamespace(done=fresh, fresh=fresh, cut=cut)


def test_cfc_is_judged_on_the_longest_training():
    short, whole, trained = cfc_run(0.8, 0.8, [1], cut=True), cfc_run(0.8, 0.8, [1]), cfc_run(0.8, 0.8, [1])
    assert claims.best_trained({"cfc-tables": short, "cfc-full-training": trained}) is trained
    assert claims.best_trained({"cfc-tables": whole, "cfc-full-training": trained}) is whole
    assert claims.best_trained({"cfc-tables": short}) is short

    fallen = claims.resists(cfc_run(0.8, [0.1, 0.11, 0.12], [1, 2, 3]), "cfc")
    assert fallen == ("not reproduced", "Entropy goes from 0.800 to 0.110 on DIGITS (15% lie, 3 seeds)")
    assert claims.resists(cfc_run(0.8, 0.1, [1]), "cfc").word == "inconclusive"
    assert claims.resists(trained, "cfc-published").word == "not run"
    without_replays = SimpleNamespace(done=trained.done, fresh=trained.fresh[:0])
    assert claims.resists(without_replays, "cfc").word == "inconclusive"


def test_the_cut_is_compared_on_the_seeds_that_both_runs_have():
    short, full = cfc_run([0.5, 0.5, 0.9], 0.2, [1, 2, 3]), cfc_run([0.7, 0.7, 0.1], 0.1, [1, 2, 4])
    said = cfc.what_the_cut_changes(short, full)
    assert "balance by +0.200" in said
    assert "Under attack, it changes entropy by -0.100" in said
    assert "| DIGITS | `cfc` | 2 | cut | 0.500 / 0.200 |" in cfc.cut_beside_full(short, full)


def test_a_setting_with_fewer_seeds_does_not_tilt_the_first_seeds_gain():
    trials = pd.DataFrame({"tolerance": [0, 0, 0, 0.2], "seed": [0, 1, 2, 0], "corrected_accuracy": [0.8] * 3 + [0.1]})
    gains = claims.gain_by_seed(trials.assign(metric="statistical-parity", baseline_accuracy=0.7), "corrected")
    np.testing.assert_allclose(gains, [0.1, 0.1, 0.1])


def test_undefined_and_infinite_figures_read_as_such():
    assert [cells.number(each) for each in (np.nan, np.inf, -0.0001)] == ["-", "inf", "0.000"]
    assert [cells.percent(*each) for each in ((0, 0), (0.5, 0.25))] == ["-", "-50%"]


def test_one_command_runs_a_studys_jobs_even_if_one_fails(tmp_path, monkeypatch, capsys):
    started = []

    def start(arguments, check):
        started.append(arguments[2:])
        return subprocess.CompletedProcess(arguments, 2)

    monkeypatch.setattr(subprocess, "run", start)
    with pytest.raises(SystemExit, match="2"):
        command.main(["ferry", "--cut", "--workers", "0", "--runs", str(tmp_path), "--docs", str(tmp_path)])
    assert started == [
        ["rfc", "run", str(ROOT / f"jobs/cut/{name}.toml"), "--out", str(tmp_path / f"cut-{name}"), "--workers=0"]
        for name in ("reconstruction-post", "reconstruction-pre", "reconstruction-in")
    ]
    assert "holds no results" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
