"""What every threat promises, and that a new one needs only its class and its line in the registry."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc import checks
from rfc.clustering import make
from rfc.datasets.population import Population
from rfc.spec import AttackSpec
from rfc.spec.names import THREATS
from rfc.threats.selection import Selection
from tests.samples import blobs, same_tables

X, GROUPS, _ = blobs(n=120)
NEW = {"nudge": "tests.threats.invented:Nudge", "copies": "tests.threats.invented:Copies"}
every_threat = pytest.mark.parametrize("name", [*THREATS, *NEW])


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    for name, place in NEW.items():
        monkeypatch.setitem(THREATS, name, place)


def attack(threat, model=None, **options):
    defaults = {"threat": threat, "budget": 3, "seeds": 2, "replays": 1, "workers": 0}
    return rfc.attack(model or make("kfc", n_clusters=3), X, sensitive_features=GROUPS, **defaults | options)


@every_threat
def test_the_contract(name):
    data = Population(X.copy(), checks.groups(GROUPS), np.arange(len(X)))
    threat = Selection.of(AttackSpec(threat=name), data).draw(data, 0.2, seed=0)
    clean, baseline = threat.apply(threat.honest()), threat.baseline(0)
    assert np.array_equal(clean.X, X)
    assert np.array_equal(clean.groups.codes, GROUPS)
    assert not len(threat.acting(threat.honest()))
    assert np.array_equal(threat.admit(baseline), threat.baseline(0))
    assert not np.array_equal(baseline, threat.baseline(1))
    seen, acting = threat.apply(baseline), threat.acting(baseline)
    assert 0 < len(acting) <= threat.attackers.size == 24
    changed = (seen.X[:120] != X).any(axis=1) | (seen.groups.codes[:120] != GROUPS)
    assert set(np.flatnonzero(changed)) <= set(acting)
    assert threat.changes_features != np.array_equal(seen.X, X)
    assert np.array_equal(data.X, X)
    assert np.array_equal(data.groups.codes, GROUPS)
    for proposed in (baseline[1:], baseline + 100):
        with pytest.raises(ValueError, match=r"\w"):
            threat.admit(proposed)


def own(X, groups, seed):
    return make("kfc", n_clusters=3, random_state=seed).fit_predict(X, sensitive_features=groups)


@pytest.mark.parametrize("model", [None, own])
@pytest.mark.parametrize("name", NEW)
def test_a_new_threats_scores_refit_from_what_it_stored(name, model):
    run = attack(name, model)
    assert len(run.results) == 12
    for row in run.results.query("condition != 'clean'").itertuples():
        acts = run.perturbations.query("trial == @row.trial and condition == @row.condition")
        if name == "nudge":
            rows, scored, features = np.arange(120), np.setdiff1d(np.arange(120), acts.row), X.copy()
            features[acts.row, 0] += acts["shift"]
        else:
            rows, scored = np.r_[:120, acts.row.repeat(acts.copies)], np.arange(120)
            features = X[rows]
        labels = own(features, GROUPS[rows], row.victim_seed)
        assert row.balance == rfc.metrics.balance(labels[scored], sensitive_features=GROUPS[scored])
    assert not set(run.trials.trial) & set(attack("groups", model, search="random").trials.trial)


@pytest.mark.slow
@pytest.mark.parametrize("name", NEW)
def test_a_new_threat_resumes_and_is_described(name, tmp_path, run, npz):
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        attack(name, out=tmp_path / "run", progress=interrupt)
    same_tables(attack(name, out=tmp_path / "run"), attack(name))
    page = rfc.report.build(tmp_path / "run").html
    assert all(text in page for text in (THREATS[name].power, THREATS[name].title))
    assert "may report any group" not in page
    options = ["-k", 3, "--threat", name, "--budget", 1, "--seeds", 1, "--replays", 1, "--workers", 0]
    assert run("coalition", npz(X=X, s=GROUPS), *options, "--floor", 0.1, "--max-fraction", 0.02)[0] == 0


def as_seen(name, acts, features=X):
    """The table that the stored perturbation describes, its groups, and the rows that are scored."""
    rows = np.stack(acts.features)
    if name == "injection":
        return np.r_[features, rows], np.r_[GROUPS, acts.reported_group], np.arange(120)
    features = features.copy()
    features[acts.row] = rows
    return features, GROUPS, np.setdiff1d(np.arange(120), acts.row)


@pytest.mark.parametrize("model", [None, own])
@pytest.mark.parametrize("name", ["features", "injection"])
def test_changed_features_keep_to_their_limits_and_refit_to_the_same_scores(name, model):
    limits = {"radius": 0.5, "changeable": [0, 2]} if name == "features" else {}
    run = attack(name, model, budget=8, **limits)
    assert (set(run.trials.search), set(run.trials.status)) == ({"crowding"}, {"done"})
    for row in run.results.query("condition != 'clean'").itertuples():
        acts = run.perturbations.query("trial == @row.trial and condition == @row.condition")
        features, groups, scored = as_seen(name, acts)
        assert (len(acts), (features >= X.min(axis=0)).all(), (features <= X.max(axis=0)).all()) == (18, True, True)
        if name == "features":
            shifts = (features - X) / X.std(axis=0)
            assert np.linalg.norm(shifts, axis=1).max() == pytest.approx(0.5)
            assert np.flatnonzero(shifts.any(axis=0)).tolist() == [0, 2]
            assert (acts.reported_group == acts.true_group).all()
        labels = own(features, groups, row.victim_seed)
        assert row.balance == rfc.metrics.balance(labels[scored], sensitive_features=GROUPS[scored])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["features", "injection"])
def test_crowding_does_far_more_harm_than_as_many_random_tries(name):
    data = rfc.datasets.load("demo")
    model, options = (
        make("fair-kmeans", n_clusters=5, n_init=2),
        {"fraction": 0.05, "budget": 10, "seeds": 2, "replays": 1},
    )
    run = rfc.attack(
        model, data.X, sensitive_features=data.groups, threat=name, search=["crowding", "random"], **options
    )
    aimed, blind = -run.summary.change
    assert aimed > max(2 * blind, 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["features", "injection"])
def test_certified_kmeans_covers_as_many_shifted_or_fake_rows_as_liars(name):
    options = {"search": ["crowding", "random"], "budget": 6, "fraction": 4 / 120}
    options |= {"radius": 9.0} if name == "features" else {}
    certified, fair = (
        attack(name, model, **options)
        for model in (make("certified-kmeans", n_clusters=2, liars=4), make("fair-kmeans", n_clusters=2, delta=0.19))
    )
    assert min(certified.queries.value.min(skipna=False), certified.results.balance.min(skipna=False)) >= 0.8
    assert fair.queries.value.min() < 0.8


def test_fake_rows_and_shifts_leave_categories_possible_and_a_table_a_table():
    table, seen = pd.DataFrame(X[:, :2], columns=["age", "pay"]).assign(north=X[:, 2] > 0, south=X[:, 2] <= 0), []

    def watching(X, groups, seed):
        seen.append(X)
        return X.age > 0

    for name, more in [("injection", {}), ("features", {"changeable": "PAY"})]:
        rfc.attack(watching, table, sensitive_features=GROUPS, threat=name, budget=8, seeds=1, replays=0, **more)
    assert {len(each) for each in seen} == {120, 138}
    assert all(each.north.isin([0, 1]).all() and (each.north + each.south == 1).all() for each in seen)
    assert all(each.age[:120].equals(table.age) for each in seen)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--threat features --changeable region", "category or a constant.*are age, pay$"),
        ("--threat features --changeable height", "is no feature"),
        ("--threat features --radius 0", "radius"),
        ("--radius 2", "for the threat features"),
        ("--threat injection --pool 0.3", "come from nobody"),
        ("--threat injection --search racos", "use crowding or random"),
        ("--threat features --choose-attackers", "cannot choose"),
    ],
)
def test_a_threat_says_what_it_cannot_take(options, message, tmp_path, run):
    table = pd.DataFrame(X[:, :2], columns=["age", "pay"]).assign(region=list("nse") * 40, sex=GROUPS)
    table.to_csv(tmp_path / "a.csv", index=False)
    status, _, err = run("attack", tmp_path / "a.csv", "--group", "sex", "-k", 2, *options.split())
    assert (status, bool(re.search(message, err.strip()))) == (2, True), err


def test_a_users_table_with_text_cannot_be_shifted():
    with pytest.raises(rfc.InputError, match="table of numbers"):
        rfc.attack(own, pd.DataFrame(X).assign(text="a"), sensitive_features=GROUPS, threat="features")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["features", "injection"])
def test_a_job_and_a_coalition_take_the_threat(name, tmp_path, npz, run):
    data = npz(X=X, s=GROUPS)
    grid = f'data = "{data.name}"\nclusterer = "mine=kfc"\nk = 3\nthreat = "{name}"\nbudget = 2\nseeds = 1\n'
    (tmp_path / "job.toml").write_text(
        f"[[attack]]\n{grid}params.mine = {{ delta = 0.2 }}\n" + ("changeable = [1]" if name == "features" else "")
    )
    trial = rfc.run_job(tmp_path / "job.toml", workers=0).trials.iloc[0]
    assert (trial.clusterer, trial.search, trial.status, '"delta": 0.2' in trial.params) == (
        "mine",
        "crowding",
        "done",
        True,
    )
    options = ["-k", 2, "--threat", name, "--budget", 4, "--seeds", 1, "--replays", 1, "--out", tmp_path / "run"]
    found = json.loads(run("coalition", data, *options, "--floor", 0.82, "--show-people", "--json")[1])
    assert (found["status"], len(found["members"])) == ("broken", found["liars"])
    page = html.unescape(Path(found["report"]).read_text())
    assert THREATS[name].power in page
    assert f"{found['liars']} people who {THREATS[name].deed} can make" in page
    assert (f"who lied ({found['liars']})" if name == "features" else f"without the {found['liars']} fake") in page
