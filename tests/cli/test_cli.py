import itertools
import json
import re
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering import CLUSTERERS, make
from rfc.datasets import NAMED
from rfc.search import SEARCHES
from tests.samples import blobs
from tests.victims.scripted import Scripted

X, GROUPS, Y = blobs()
QUICK = ["--search", "random", "--budget", "3", "--seeds", "2", "--replays", "1", "--workers", "0"]


@pytest.mark.slow
def test_attack_prints_the_scores_that_it_saves(run, npz, tmp_path):
    data = npz("{0} [red]", X=X, s=GROUPS, y=Y)
    status, out, err = run(
        "attack", data, "--clusterer", "kfc,sfd", "--fraction", "0.1,0.2", *QUICK, "--out", tmp_path / "r"
    )
    assert status == 0
    assert "queries 24/24" in err
    summary = rfc.load_run(tmp_path / "r").summary
    assert len(summary) == 4
    for row in summary.itertuples():
        assert f"{row.clusterer} on {{0}} [red]" in out
        assert f"{row.balance_attacked:.3f}   {row.change:+.3f} [" in out


@pytest.mark.slow
def test_published_settings_and_params_are_recorded(run, tmp_path):
    params = ["--param", "kfc.delta=.2", "--param", "delta=0.3", "--param", "sfd.q=6"]
    clusterers = "sfd,sfd-published,kfc,kfc-published"
    assert run("attack", "digits", "--clusterer", clusterers, *params, *QUICK, "--seeds", 1, "--out", tmp_path)[0] == 0
    sfd, sfd_published, kfc, kfc_published = map(json.loads, rfc.load_run(tmp_path).trials.params)
    assert (sfd["n_clusters"], sfd["p"], sfd["q"], sfd_published["p"], sfd_published["q"]) == (10, 2, 6, 1, 5)
    assert (kfc["delta"], kfc_published["delta"]) == (0.2, 0.3)


def test_a_failed_trial_exits_with_1(run, npz, monkeypatch):
    monkeypatch.setitem(CLUSTERERS, "raises", lambda: Scripted("raises"))
    status, out, err = run("attack", npz(X=X, s=GROUPS), "-k", 2, "--clusterer", "raises,kmeans", *QUICK)
    assert status == 1
    assert "2 trials failed: ZeroDivisionError: out of luck" in err
    assert "balance: " in out


@pytest.mark.parametrize(("suffix", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_cluster_writes_one_row_per_row(run, npz, tmp_path, suffix, read):
    out = tmp_path / "new" / f"clusters.{suffix}"
    arguments = ["cluster", npz(X=X, s=GROUPS), "-k", 4, "--clusterer", "kfc", "--seed", 3, "--out", out]
    status, printed, _ = run(*arguments)
    expected = make("kfc", n_clusters=4, random_state=3).fit_predict(X, sensitive_features=GROUPS)
    assert status == 0
    assert read(out).to_dict("list") == {
        "row": list(range(240)),
        "group": GROUPS.tolist(),
        "cluster": expected.tolist(),
    }
    assert f"{rfc.metrics.balance(expected, sensitive_features=GROUPS):.3f}" in printed
    assert run(*arguments)[::2] == (
        2,
        f"error: {out} already exists and is never overwritten; choose another output file\n",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give the number of clusters with -k"),
        (["-k", 999], "more than the 240 rows"),
        (["-k", 2, "--clusterer", "fcs"], "the known ones are sfd, sfd-published, fsc"),
        (["-k", 2, "--fraction", "15%"], "--fraction takes numbers"),
        (["-k", 2, "--fraction", "nan"], "fraction must be"),
        (["-k", 2, "--param", "delta"], "NAME=VALUE"),
        (["-k", 2, "--param", "delta=wide"], "delta must be"),
        (["-k", 2, "--param", "detla=0.1"], "unknown parameter 'detla'; the known ones are delta"),
        (["-k", 2, "--param", "sfd.p=1"], "the clusterers are fair-kmeans"),
        (["-k", 2, "--param", "random_state=1"], "--seeds"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, npz, arguments, message):
    status, out, err = run("attack", npz(X=X, s=GROUPS), *QUICK, *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_help_names_everything(run):
    text = "".join(run("attack", "--help")[1].split())
    assert all(",".join(names) in text for names in (CLUSTERERS, SEARCHES))
    listed = run("datasets")[1]
    assert all(f"{name}: {source.size}" in listed and source.terms in listed for name, source in NAMED.items())


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import rfc.cli; rfc.cli.app(['--help'], standalone_mode=False)", "ray torch nevergrad matplotlib sklearn"),
        (
            "import rfc, numpy; rfc.attack(rfc.clustering.make('kmeans', n_clusters=2), numpy.eye(20), "
            "sensitive_features=[0, 1] * 10, search='random', budget=1, seeds=1, workers=0)",
            "ray torch nevergrad matplotlib",
        ),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, unwanted):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert "rfc" in loaded
    assert not np.isin(unwanted.split(), loaded).any()


def test_a_long_fit_shows_its_stages(run, npz, tmp_path, monkeypatch):
    X, groups, _ = blobs(n=600)
    data = npz(X=X, s=groups)
    assert "%" not in run("cluster", data, "-k", 5, "--clusterer", "fair-kmeans", "--out", tmp_path / "quick.csv")[2]
    monkeypatch.setattr("rfc.cli.progress.time", SimpleNamespace(monotonic=partial(next, itertools.count(step=10))))
    err = run("cluster", data, "-k", 5, "--clusterer", "blind-kmeans", "--out", tmp_path / "slow.csv")[2]
    assert len(re.findall(r"trying starts: \d+% after \d+ s", err)) == 1
    assert "tuning the scores: 100%" in err
