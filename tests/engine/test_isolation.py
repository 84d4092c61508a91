"""With default options, users' code never runs in the calling process. test_ray.py has real workers that crash."""

import json
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.tree import DecisionTreeClassifier

import rfc
from rfc.clustering import FairKMeans, Prepared
from rfc.engine.workers.pool import InProcessPool
from rfc.leaderboard.definition import Form
from tests.samples import blobs

X, GROUPS, Y = blobs(n=120)
DATA = {"X": X, "sensitive_features": GROUPS}
QUICK = {"budget": 2, "seeds": 1, "replays": 1}
KMEANS = rfc.clustering.make("kmeans", n_clusters=2)
CALLS = []  # for each call of the code below, whether a worker made it


class Workers(InProcessPool):
    """Stands where Ray's actors would."""

    remote, working = True, False

    def wait(self):
        Workers.working = True
        try:
            return super().wait()
        finally:
            Workers.working = False


def halves(X, groups, seed):
    CALLS.append(Workers.working)
    return (pd.Series(np.asarray(X)[:, 0]).groupby(groups).rank(pct=True) > 0.5).to_numpy()


class Subclass(FairKMeans):
    def _analyse(self, X):
        CALLS.append(Workers.working)
        return super()._analyse(X)


class Tree(DecisionTreeClassifier):
    def fit(self, X, y):
        CALLS.append(Workers.working)
        return super().fit(X, y)


def objective(labels, groups):
    CALLS.append(Workers.working)
    return float(np.mean(labels == groups))


def search(problem):
    CALLS.append(Workers.working)
    yield np.zeros(len(problem.attackers), int)


@pytest.fixture(autouse=True)
def pools(isolating, monkeypatch):
    opened = []

    @contextmanager
    def actors(make_host, *options):
        opened.append(Workers(make_host()))
        yield opened[-1]

    @contextmanager
    def no_ray(*options):
        yield

    monkeypatch.setattr("rfc.engine.workers.opening._at_once", isolating)
    monkeypatch.setattr("rfc.engine.workers.opening._actors", actors)
    monkeypatch.setattr("rfc.engine.workers.connection.connect", no_ray)
    CALLS.clear()
    return opened


@pytest.mark.parametrize(
    "call",
    [
        lambda **where: rfc.attack(halves, **DATA, **QUICK, **where),
        lambda **where: rfc.attack(Subclass(2), **DATA, **QUICK, **where),
        lambda **where: rfc.attack(KMEANS, **DATA, objective=objective, **QUICK, **where),
        lambda **where: rfc.attack(KMEANS, **DATA, search=search, **QUICK, **where),
        lambda **where: rfc.reconstruct(clusterer=halves, **DATA, seeds=1, **where),
        lambda **where: rfc.reconstruct(clusters=Y, classifier=Tree(), **DATA, seeds=1, **where),
    ],
    ids=["function", "subclass", "objective", "search", "leakage", "adversary"],
)
@pytest.mark.parametrize(("where", "in_a_worker"), [({}, True), ({"workers": 0}, False)])
def test_users_code_runs_in_a_worker_unless_none_is_wanted(call, where, in_a_worker):
    call(**where)
    assert set(CALLS) == {in_a_worker}


def test_rfc_cluster_fits_it_in_a_worker(run, npz, tmp_path):
    data, out = npz(X=X, s=GROUPS), tmp_path / "out.csv"
    _, printed, _ = run("cluster", data, "--clusterer", "tests.engine.test_isolation:halves", "--out", out, "--json")
    assert CALLS == [True]
    assert pd.read_csv(json.loads(printed)["out"]).cluster.tolist() == halves(X, GROUPS, 0).tolist()


@pytest.mark.slow
def test_every_fit_of_an_audit_is_in_a_worker(monkeypatch):
    monkeypatch.setattr("rfc.auditing.leaks._SEEDS", (1,))
    found = rfc.audit(pd.DataFrame(X).add_prefix("x").assign(sex=GROUPS), group="sex", clusterer=halves)
    assert found.to_dict()["liars"]["harm"]
    assert set(CALLS) == {True}


def test_a_short_run_of_our_own_code_starts_no_worker(pools):
    rfc.attack(KMEANS, **DATA, **QUICK)
    assert not pools


@pytest.mark.slow
@pytest.mark.parametrize("command", ["audit", "leaderboard"])
def test_on_a_cluster_our_own_fits_are_all_in_workers_too(command, monkeypatch):
    def watched(method):
        def call(*arguments, **options):
            CALLS.append(Workers.working)
            return method(*arguments, **options)

        return call

    monkeypatch.setattr(Prepared, "solve", watched(Prepared.solve))
    monkeypatch.setattr(KMeans, "fit", watched(KMeans.fit))
    monkeypatch.setattr("rfc.auditing.leaks._SEEDS", (1,))
    form = replace(Form.read(quick=True), clusters={"demo": 2}, rows=200)
    monkeypatch.setattr(Form, "read", lambda quick: form)
    monkeypatch.setattr(Form, "check", lambda *arguments: None)
    where = {"address": "127.0.0.1:1", "autoscale": True}  # nothing connects: the stand-in workers take its place
    if command == "audit":
        rfc.audit(pd.DataFrame(X).add_prefix("x").assign(sex=GROUPS), group="sex", k=2, **where)
    else:
        rfc.leaderboard.run("fair-kmeans", **where)
    assert set(CALLS) == {True}
