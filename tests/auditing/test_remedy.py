"""What an audit recommends was fitted and checked, and its command gives that very model."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering import BlindKMeans, make
from tests.auditing.test_audit import audited, by_rank, people, shorten_searches

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    shorten_searches(monkeypatch)


def customers(n=600):
    """Women earn less, so segments by income are unfair."""
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], n)
    table = pd.DataFrame(rng.normal(size=(n, 3)).round(3), columns=["income", "spend", "age"]).assign(sex=sex)
    table.income += 0.75 * (sex == "M")
    return table.assign(segment=np.where(table.income + table.spend > 0.4, "gold", "plain"))


def run_as_printed(run, command):
    for name in ("moves.csv", "clusters.csv", "model.json", "placed.csv"):
        Path(name).unlink(missing_ok=True)
    program, *arguments = shlex.split(command)
    status, out, err = run(*arguments, "--json")
    assert (program, status) == ("rfc", 0), err
    return json.loads(out)


def placed_without_groups(run, table):
    table.drop(columns=["sex", "segment"], errors="ignore").to_csv("new.csv", index=False)
    status, _, err = run("assign", "model.json", "new.csv", "--out", "placed.csv")
    assert status == 0, err
    return pd.read_csv("placed.csv").cluster


@pytest.mark.parametrize("gaps", [0, 4])
def test_a_columns_remedies_are_what_their_commands_give(gaps, tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    table = customers()
    table.loc[: gaps - 1, "sex"] = None
    table.to_csv("my people.csv", index=False)
    reading = ["my people.csv", "--group", "sex", "--drop-missing"]
    found = audited(run, *reading, "--clusters", "segment", "--must-survive", 3)
    blind, certified, given = found["deploy"], found["deploy"]["alternative"], table.sex.notna()
    assert (found["outcome"], blind["clusterer"], blind["keeps_segments"]) == ("unfair", "blind-kmeans", True)

    run_as_printed(run, blind["command"])
    labels = placed_without_groups(run, table)
    assert blind["moved"] == (labels != table.segment)[given].sum() > 0
    assert blind["balance"] == rfc.metrics.balance(labels[given], sensitive_features=table.sex[given])
    everyone = rfc.protected_groups(table.sex, keep_missing=True)
    assert rfc.metrics.certified_liars(labels, sensitive_features=everyone, scored="everyone") >= blind["liars"] == 3

    assert run_as_printed(run, certified["command"])["balance"] == certified["balance"]
    labels = pd.read_csv("clusters.csv").cluster[given]
    assert certified["moved"] == min((labels != (table.segment[given] == name)).sum() for name in ("gold", "plain"))
    assert blind["leakage"]["seeds"] == certified["leakage"]["seeds"] == found["leakage"]["seeds"]


def test_a_clusterers_remedy_starts_from_its_clusters_and_survives_its_liars(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    table = customers().drop(columns="segment")
    table.to_csv("people.csv", index=False)
    choice = ["people.csv", "--group", "sex", "-k", 2, "--clusterer", "fair-kmeans", "--param", "delta=0.18"]
    found = audited(run, *choice)
    blind = found["deploy"]
    assert (found["outcome"], blind["needs_group"], blind["keeps_segments"]) == ("broken", False, True)
    assert found["liars"]["count"] <= blind["liars"]
    assert min(blind["attacked_balance"], blind["alternative"]["attacked_balance"]) >= 0.8

    run_as_printed(run, shlex.join(map(str, ["rfc", "cluster", *choice, "--out", "now.csv"])))
    run_as_printed(run, blind["command"])
    labels = placed_without_groups(run, table)
    assert blind["moved"] == (labels != pd.read_csv("now.csv").cluster).sum()
    assert blind["balance"] == rfc.metrics.balance(labels, sensitive_features=table.sex)


@pytest.mark.parametrize("clusterer", [by_rank, make("fair-kmeans", n_clusters=2, init=np.eye(2))])
def test_no_command_pretends_to_name_a_clusterer_that_only_python_can_give(clusterer, monkeypatch):
    monkeypatch.setattr("rfc.auditing.liars.MOST_LIARS", 0.01)
    monkeypatch.setattr("rfc.auditing.liars._press", lambda *_: None)
    found = rfc.audit(people(), group="sex", id="customer", clusterer=clusterer, must_survive=2)
    assert "--clusters SEGMENTS" in found.answer.deploy.command
    assert "SEGMENTS stands for" in str(found)
    assert "MODULE:NAME stands for" in found.html()


def test_without_a_blind_rule_it_recommends_what_it_could_fit(monkeypatch):
    def refuse(*_):
        raise rfc.Refusal("no rule")

    monkeypatch.setattr(BlindKMeans, "_cluster", refuse)
    found = rfc.audit(customers(), group="sex", clusters="segment", must_survive=3)
    deploy = found.answer.deploy
    assert (deploy.clusterer, deploy.needs_group, deploy.alternative) == ("certified-kmeans", True, None)
    assert "No rule was found" in " ".join(str(found).split())


def test_noise_is_left_alone_and_the_answer_says_so():
    table = customers()
    table.segment = np.where(table.age > 1.5, -1, table.segment == "gold")
    found = rfc.audit(table, group="sex", clusters="segment", must_survive=3)
    deploy = found.answer.deploy
    assert (deploy.k, deploy.leaves_noise, deploy.balance >= 0.8) == (2, True, True)
    assert "People who are noise" in str(found)


def test_a_guarantee_that_is_out_of_reach_is_offered_with_fewer_clusters_or_not_at_all():
    table = people().assign(segment=np.arange(240) // 40)
    fewer, none = (rfc.audit(table, group="sex", clusters="segment", must_survive=n).to_dict() for n in (8, 90))
    assert 2 <= fewer["deploy"]["k"] < 6
    assert f"with {fewer['deploy']['k']} clusters" in fewer["summary"]["next_step"]
    assert (none["deploy"]["command"], "No clustering" in none["summary"]["next_step"]) == (None, True)
