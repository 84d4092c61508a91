"""What every threat promises, and that a new one needs only its class and its line in the registry."""

import numpy as np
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
NEW = {"nudge": "tests.threats:Nudge", "copies": "tests.threats:Copies"}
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


@pytest.mark.parametrize("name", NEW)
def test_a_new_threat_resumes_and_is_described(name, tmp_path, run, npz):
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        attack(name, out=tmp_path / "run", progress=interrupt)
    same_tables(attack(name, out=tmp_path / "run"), attack(name))
    page = rfc.report.build(tmp_path / "run").html
    assert all(text in page for text in (THREATS[name].power, THREATS[name].title, f"--threat {name}"))
    assert "may report any group" not in page
    options = ["-k", 3, "--threat", name, "--budget", 1, "--seeds", 1, "--replays", 1, "--workers", 0]
    assert run("coalition", npz(X=X, s=GROUPS), *options, "--floor", 0.1, "--max-fraction", 0.02)[0] == 0
