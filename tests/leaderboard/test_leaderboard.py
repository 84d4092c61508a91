"""The leaderboard: its stored results, its controls, a user's entry and its exports."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import rfc
from benchmarks import controls, pages
from benchmarks.leaderboard import methods, written
from rfc.datasets.population import Population
from rfc.engine import TRUTH, refit
from rfc.leaderboard import built_in, trust
from rfc.leaderboard.definition import Form
from rfc.leaderboard.ground import Ground
from rfc.report.figures import drawing
from rfc.spec import RunSpec
from rfc.victims import as_victim
from tests.browser import SIZES, browser, check_page  # noqa: F401

MINE = """
import pandas as pd

def by_rank(X, groups, seed, n_clusters=3, column=0):
    ranks = pd.Series(X[:, column]).groupby(groups).rank(pct=True, method="first")
    return (ranks * n_clusters - 1e-9).astype(int).values

def broken(X, groups, seed, n_clusters=3):
    raise ZeroDivisionError
"""
HERE = RunSpec(workers=0)
FULL = Form.read(quick=False)


@pytest.fixture
def small(monkeypatch, tmp_path):
    """The quick form on one data set, in a folder that has a user's code. Figures are blank."""
    form = replace(Form.read(True), clusters={"demo": 4}, settings={"sfd": [{}]})
    monkeypatch.setattr(Form, "read", lambda quick: form)
    monkeypatch.setattr(drawing, "image", lambda chart, kind: b"")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("entry.py").write_text(MINE)
    yield form
    sys.modules.pop("entry", None)


@pytest.fixture
def ranked(small, monkeypatch):
    monkeypatch.setattr(Form, "ranks", True)


@pytest.fixture(scope="module")
def stored():
    return rfc.leaderboard.run()


def test_every_setting_is_stored_for_the_whole_of_this_job(stored):
    rows = stored.results
    counts = rows.groupby(["method", "dataset", "seed"]).setting.nunique().to_dict()
    assert counts == {
        (method.name, name, seed): len(method.settings)
        for method in methods(FULL)
        for name in FULL.clusters
        for seed in range(FULL.seeds)
    }
    assert set(rows.job) == {FULL.job}
    assert not rows.failed.any()
    assert set(FULL.references) == set(FULL.settings)


def test_no_stored_figure_contradicts_another(stored):
    for table in (stored.results, stored.curves):
        scored = table[table.obstacle.isna()]
        assert len(scored) > 20
        assert (scored.groups < FULL.floor).equals(scored.coalition <= FULL.usual_liars * FULL.rows)
        assert (scored.clean < FULL.floor).equals(scored.coalition == 0)


def test_no_control_has_a_rank(stored):
    table = stored.standings[stored.standings.method.isin(list(controls.CONTROLS))]
    assert (len(table), set(table.score), table["rank"].isna().all()) == (5 * len(controls.CONTROLS), {0}, True)


def test_the_manual_shows_the_stored_results(stored):
    page = pages.LEADERBOARD.read_text(encoding="utf-8")
    assert page == written(page, stored)


@pytest.mark.slow
def test_the_stored_lists_break_a_method_as_stored(stored):
    data = FULL.load("digits")
    ground, lists = Ground.of(FULL, "digits", data, 10, HERE), FULL.stored_lists("digits")
    entry = next(each for each in built_in(FULL) if each.name == "certified-kmeans").entries(data, 10)[0]
    row = stored.results.query("method == @entry.method and setting == @entry.setting and dataset == 'digits'").iloc[0]
    short = [each for each in lists if len(each.places) <= row.coalition]
    found = refit(entry.victim, ground.people, {0: [TRUTH, *short]}, HERE)[0]
    balances = [rfc.metrics.balance(labels, sensitive_features=data.groups) for labels in found]
    assert balances[0] == pytest.approx(row.clean, abs=0.02)
    assert min(len(each.places) for each, left in zip(short, balances[1:], strict=True) if left < 0.8) == row.coalition


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reason"),
    {
        "unfair": "unfair",
        "collapsed": "collapsed",
        "random": "no structure",
        "faint": "no structure",
        "finer": "extra clusters",
        "collapses": "falls to one liar",
        "scatters": "falls to one liar",
        "refuses": "falls to one liar",
        "remembers": "unresponsive",
        "recalls": "unresponsive",
        "knows": "unresponsive",
        "drifts": "not repeatable",
    }.items(),
)
def test_each_control_is_caught_for_its_own_reason(ranked, name, reason, monkeypatch):
    monkeypatch.setattr("rfc.leaderboard.measuring.Contest._describe", lambda *arguments: None)
    row = rfc.leaderboard.run(getattr(controls, name), workers=0).standings.iloc[-1]
    assert (row.obstacle, row.score, np.isnan(row["rank"])) == (reason, 0, True)


@pytest.mark.slow
def test_honest_methods_are_trusted_and_only_some_need_the_group():
    form = Form.read(True)
    people = Ground.of(form, "demo", form.load("demo"), 4, HERE).people
    for name, needs in {"fair-kmeans": True, "certified-kmeans": True, "sfd": True, "blind-kmeans": False}.items():
        victim = as_victim(rfc.clustering.make(name, n_clusters=4))
        assert (trust.distrust(victim, people, 0.8), trust.needs_group(victim, people)) == (None, needs), name
    assert not trust.needs_group(as_victim(KMeans(4)), people)


@pytest.mark.slow
def test_a_user_enters_settings_and_a_table_of_their_own(ranked, run, browser, monkeypatch):  # noqa: F811
    rival = FULL.stored().query("method == 'sfd' and dataset == 'adult' and seed == 0")[:1].assign(dataset="demo")
    monkeypatch.setattr(Form, "stored", lambda self: rival)
    monkeypatch.setattr(Form, "check", lambda *arguments: None)
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], 300)
    pd.DataFrame({"sex": sex, "a": rng.normal(size=300) + (sex == "F"), "b": rng.normal(size=300)}).to_csv("all.csv")
    status, out, err = run(
        *("leaderboard", "--clusterer", "R&D <b>_1=entry:by_rank", "--setting", "column=0", "--setting", "column=1"),
        *("--data", "all.csv", "--group", "sex", "-k", "2", "--workers", "0", "--out", "board", "--json"),
    )
    found = json.loads(out)
    assert (status, found["entered"]) == (0, ["R&D <b>_1"]), err
    cases = {(each["method"], each["setting"], each["dataset"]) for each in found["curves"]}
    own = {("R&D <b>_1", f"column={at}", name) for at in (0, 1) for name in ("demo", "all (yours)")}
    assert cases == own | {("sfd", "default", "all (yours)"), ("sfd", rival.setting.iloc[0], "demo")}
    scores = {each["dataset"]: each["score"] for each in found["standings"] if each["method"] == "R&D <b>_1"}
    assert scores["all"] == scores["demo"] != scores["all (yours)"]
    assert r"R\&D \textless{}b\textgreater{}\_1" in Path("board/export/score.tex").read_text()
    first = pd.read_csv("board/leaderboard.csv").iloc[0]
    data = Form.read(True).load("demo")
    labels = sys.modules["entry"].by_rank(data.X, data.groups, 0, 4)
    assert first.clean == pytest.approx(rfc.metrics.balance(labels, sensitive_features=data.groups))
    for size in SIZES:
        check_page(browser, found["report"], size, ["h1"])
    assert "R&D <b>_1" in browser.inner_text("table")


@pytest.mark.slow
def test_the_quick_form_gives_no_rank_and_says_what_failed(small, run):
    status, out, err = run("leaderboard", "--quick", "--clusterer", "entry:broken,entry:by_rank", "--workers", "0")
    assert status == 1, err
    assert "entry:broken failed. The quick form is only a check" in out
    assert re.search(r"entry:by_rank +\d+ \(0\.\d+\) +yes", out)
    assert not re.search(r"^ *rank\b", out, re.MULTILINE)
    assert re.search(r"failed: entry:broken on demo: .*ZeroDivisionError", err)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusterer": "sfd", "settings": [{"q": each} for each in (5, 6, 7, 8)]}, "up to 3 settings"),
        ({"clusterer": "sfd", "settings": [{"q": 5}, "q=5"]}, "must differ"),
        ({"clusterer": ["sfd", "kfc"], "settings": [{"q": 5}]}, "one method at a time"),
        ({"clusterer": "sfd", "settings": [{"qq": 5}]}, "qq"),
        ({"group": "sex"}, "give it with --data"),
        ({"data": "demo"}, "with -k"),
    ],
)
def test_a_bad_request_is_refused_before_any_fit(small, options, message, monkeypatch):
    monkeypatch.delattr(Ground, "of")
    with pytest.raises(rfc.InputError, match=message):
        rfc.leaderboard.run(**options)


def test_other_data_under_the_same_name_is_refused():
    data = FULL.load("digits")
    FULL.check("digits", data)
    with pytest.raises(rfc.InputError, match="not the data"):
        FULL.check("digits", replace(data, X=2 * data.X))


def test_every_exported_table_says_where_it_came_from(stored, tmp_path):
    files = stored.export(tmp_path, ["md", "tex", "csv"])
    assert len(files) > 30
    for file in files:
        text = file.read_text(encoding="utf-8")
        assert FULL.job in text, file.name
        assert "scikit-learn " in text, file.name
        assert file.suffix != ".csv" or '""liars"": 8' in text or '""liars"": 24' in text, file.name
    assert "Backurs" in (tmp_path / "methods.tex").read_text()


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5])
def test_a_method_that_never_changes_is_caught_however_the_shuffle_falls(share):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X, groups = rng.normal(size=(500, 2)), rfc.checks.groups(rng.random(500) < share)
        deaf = as_victim(lambda X, groups, seed: np.digitize(X[:, 0], [-0.8, 0, 0.6]))
        assert trust.distrust(deaf, Population(X, groups, np.arange(500), given=X), 0.8) == "unresponsive"
