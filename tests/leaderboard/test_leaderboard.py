"""The leaderboard: its stored results, its rules, a user's entry and its exports."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfc
from benchmarks.leaderboard import METHODS, PAGE, with_tables
from rfc.leaderboard import Leaderboard, measure_all
from rfc.leaderboard.definition import Form
from rfc.report.figures import drawing
from rfc.spec import RunSpec
from tests.browser import SIZES, browser, check_page  # noqa: F401

MINE = """
import pandas as pd

def by_rank(X, groups, seed, n_clusters=3):
    return (pd.Series(X[:, 0]).groupby(groups).rank(pct=True, method="first") * n_clusters - 1e-9).astype(int).values

def broken(X, groups, seed, n_clusters=3):
    raise ZeroDivisionError
"""
both_forms = pytest.mark.parametrize("quick", [False, True])


@pytest.fixture
def small(monkeypatch, tmp_path):
    """The quick form on one data set, with one seed, in a folder that has a user's code. Figures are blank."""
    form = Form.read(True)
    form = replace(form, seeds=1, data={"demo": form.data["demo"]})
    stored = form.stored().query("dataset == 'demo'")
    monkeypatch.setattr(Form, "read", lambda quick: form)
    monkeypatch.setattr(Form, "stored", lambda self: stored)
    monkeypatch.setattr(drawing, "image", lambda chart, kind: b"")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("entry.py").write_text(MINE)
    yield form
    sys.modules.pop("entry", None)


@both_forms
def test_every_method_is_stored_for_the_whole_job(quick):
    form = Form.read(quick)
    stored = form.stored()
    assert sorted(zip(stored.method, stored.dataset, stored.seed, stored.k, strict=True)) == sorted(
        (method, name, seed, each["k"])
        for method in METHODS
        for name, each in form.data.items()
        for seed in range(form.seeds)
    )
    assert not stored.failed.any()


@both_forms
def test_no_control_scores_and_each_for_its_own_reason(quick):
    table = rfc.leaderboard.run(quick=quick).standings
    controls = table[table.method.str.startswith("control")]
    assert (set(controls.score), controls["rank"].isna().all()) == ({0}, True)
    reasons = controls[controls.dataset != "all"].groupby("method").obstacle.agg(set).to_dict()
    assert reasons == {
        "control: collapsed": {"collapsed"},
        "control: random": {"no structure"},
        "control: unfair": {"unfair"},
    }


def test_the_manual_shows_the_stored_results():
    page = PAGE.read_text(encoding="utf-8")
    assert "certified-kmeans |" in page
    assert page == with_tables(page, rfc.leaderboard.run())


@pytest.mark.slow
def test_a_stored_row_is_what_the_code_gives_today(small):
    (found,) = measure_all(small, {"sfd": "sfd"}, None, RunSpec(workers=0), None)
    stored = small.stored().query("method == 'sfd' and seed == 0")
    measures = ["clean", "quality", "groups", "features", "injection"]
    assert found[measures].to_numpy() == pytest.approx(stored[measures].to_numpy(), abs=0.03)


@pytest.mark.slow
def test_a_user_enters_by_name_and_only_that_method_runs(small, run, browser):  # noqa: F811
    status, out, err = run("leaderboard", "--clusterer", "R&D <b>_1=entry:by_rank", "--out", "board", "--json")
    found = json.loads(out)
    assert (status, found["entered"]) == (0, ["R&D <b>_1"]), err
    assert {each["method"] for each in found["standings"]} == {"R&D <b>_1", *METHODS}
    assert len(list(Path("board/runs").iterdir())) == 1
    assert r"R\&D \textless{}b\textgreater{}\_1" in Path("board/export/score.tex").read_text()
    own = pd.read_csv("board/leaderboard.csv").iloc[0]
    data = small.load("demo")
    labels = sys.modules["entry"].by_rank(data.X, data.groups, 0, 4)
    assert own.clean == pytest.approx(rfc.metrics.balance(labels, sensitive_features=data.groups))
    for size in SIZES:
        check_page(browser, found["report"], size, ["h1"])
    assert "R&D <b>_1" in browser.inner_text("table")


@pytest.mark.slow
def test_a_method_that_raises_does_not_score(small, run):
    status, out, err = run("leaderboard", "--clusterer", "entry:broken")
    assert status == 1, err
    assert re.search(r"broken .* failed", out)
    assert "failed: entry:broken on demo: ZeroDivisionError" in err


@pytest.mark.slow
def test_more_clusters_than_were_asked_for_do_not_score(small):
    def finer(X, groups, seed, n_clusters):
        return rfc.clustering.make("sfd", n_clusters=2 * n_clusters).fit_predict(X, sensitive_features=groups)

    own = rfc.leaderboard.run(finer, workers=0).standings.query("method == 'finer'")
    assert (set(own.obstacle), set(own.score)) == ({"extra clusters"}, {0})


def test_other_data_under_the_same_name_is_refused():
    form = Form.read(True)
    data = form.load("demo")
    with pytest.raises(rfc.InputError, match="not the data"):
        form.check("demo", replace(data, X=2 * data.X))


@pytest.mark.slow
def test_bold_is_the_best_among_the_methods_that_score(tmp_path):
    methods = {"tight": (0.9, 1.0, 0.3), "steady": (0.9, 0.8, 0.6), "idle": (1.0, 0.0, 1.0)}
    rows = [
        {"method": name, "dataset": "d", "seed": seed, "k": 2, "clusters": 2, "largest": 0.5, "refused": False}
        | {"clean": clean, "quality": quality, "leakage": 0, "time": 1}
        | dict.fromkeys(["groups", "features", "injection"], kept - 0.01 * seed)
        for name, (clean, quality, kept) in methods.items()
        for seed in range(3)
    ]
    board = Leaderboard(Form.read(True), pd.DataFrame(rows))
    overall = board.standings.query("dataset == 'all'")
    assert (list(overall.method), list(overall.score)) == (["steady", "tight", "idle"], pytest.approx([0.472, 0.29, 0]))
    board.export(tmp_path, ["md", "tex"])
    half = 4.303 * 0.01 / np.sqrt(3)  # Student's t for three seeds
    cell = f"0.59 [{0.59 - half:.2f}, {0.59 + half:.2f}]"
    assert re.findall(r"\*\*(.*?)\*\*", (tmp_path / "groups.md").read_text()) == ["Balance under false groups", cell]
    assert re.findall(r"\\textbf{(.*?)}", (tmp_path / "groups.tex").read_text()) == [cell]
