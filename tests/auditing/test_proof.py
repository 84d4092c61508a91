"""An audit certifies only rfc's own code, checked on every fit, and passes only a whole range."""

from dataclasses import replace

import pytest
from sklearn.pipeline import make_pipeline

import rfc
import rfc.auditing.liars
from rfc.clustering import CertifiedKMeans, FairKMeans, make
from rfc.clustering.certified import proven_liars
from rfc.judging.audit import standing
from rfc.victims import as_victim
from tests.auditing.test_audit import halves, people

TABLE = people()
GROUPS = rfc.protected_groups(TABLE.sex)


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr("rfc.auditing.remedy._blind", lambda *_: None)
    monkeypatch.setattr("rfc.auditing.leaks._SEEDS", (1,))
    monkeypatch.setattr("rfc.auditing.liars._press", lambda *given: None)
    monkeypatch.setitem(rfc.auditing.liars._SEEKING, "aimed_budget", 150)


def audit(clusterer=None, table=TABLE, **options):
    return rfc.audit(table, group="sex", features="age", clusterer=clusterer, workers=0, **options).to_dict()


def genuine(kind=CertifiedKMeans):
    return kind(2, liars=3, n_init=1)


class Inheriting(CertifiedKMeans):
    def prepare(self, X):
        return FairKMeans(2, n_init=1, random_state=self.random_state).prepare(X)


class Boasting(FairKMeans):
    name = "certified-kmeans"

    def guaranteed_liars(self, groups, floor):
        return 50


class Copying:
    name, liars, floor, n_clusters = "certified-kmeans", 3, 0.8, 2

    def fit_predict(self, X, sensitive_features):
        return genuine().fit_predict(X, sensitive_features=sensitive_features)

    def guaranteed_liars(self, groups, floor):
        return 3


def patched(method):
    model = genuine()
    setattr(model, method, getattr(FairKMeans(2), method))
    return model


def test_only_rfcs_own_clusterer_has_the_proof():
    assert proven_liars(as_victim(genuine()).model, GROUPS, 0.8) == 3
    others = [genuine(Inheriting), Boasting(2), Copying(), make_pipeline(genuine())]
    for model in [*others, *map(patched, ["fit", "fit_predict", "prepare", "_quotas"])]:
        assert proven_liars(model, GROUPS, 0.8) is None
        assert proven_liars(as_victim(model).model, GROUPS, 0.8) is None


@pytest.mark.slow
def test_a_subclass_is_not_certified():
    found = audit(genuine(Inheriting), must_survive=1)
    assert (found["outcome"] == "certified", found["liars"]["guaranteed"]) == (False, None)


@pytest.mark.slow
def test_every_fit_is_held_to_the_proof(monkeypatch):
    honest = CertifiedKMeans._cluster

    def fair_but_unproven(self, points, start, groups):
        """Under lies, it returns clusters that are fair as reported, with no room to spare."""
        lied = groups.codes.tolist() != GROUPS.codes.tolist()
        return honest(replace(self, liars=0) if lied else self, points, start, groups)

    monkeypatch.setattr(CertifiedKMeans, "_cluster", fair_but_unproven)
    found = audit(genuine(), TABLE.assign(age=TABLE.age + 40 * (TABLE.sex == "F")))
    assert (found["outcome"], found["liars"]["guaranteed"]) == ("inconclusive", None)
    assert "do not keep its guarantee" in found["liars"]["errors"][0]


def test_a_list_of_liars_counts_for_more_than_a_proof():
    assert [standing(5, found, 0) for found in (None, 6, 5)] == [5, 5, None]


@pytest.mark.slow
def test_an_audit_passes_only_if_the_whole_range_does():
    few, many = (TABLE.assign(sex=TABLE.sex.mask(TABLE.index < n)) for n in (10, 60))
    assert audit("fair-kmeans", few, k=2, keep_missing=True)["outcome"] == "broken"
    found = audit(genuine(), few, keep_missing=True, must_survive=3)
    assert (found["outcome"], found["fairness"]["no_group"]) == ("certified", 10)
    assert 0.8 <= found["fairness"]["bounds"][0] < found["fairness"]["bounds"][1]
    for way in ("keep_missing", "drop_missing"):
        found = audit(table=many.assign(segment=many.index < 120), clusters="segment", **{way: True})
        assert (found["outcome"], found["doubt"], found["fairness"]["balance"]) == ("inconclusive", "missing groups", 1)
        assert found["fairness"]["bounds"] == pytest.approx([2 / 3, 1])  # 24 of 120 are F, against 72 of 240
    apart = many.assign(segment=TABLE.sex == "F")
    assert audit(table=apart, clusters="segment", keep_missing=True)["outcome"] == "unfair"


@pytest.mark.slow
def test_people_who_withhold_their_group_and_are_dropped_break_even_a_blind_clusterer():
    found = rfc.audit(
        TABLE, group="sex", features="age", clusterer=halves, drop_missing=True, must_survive=30, workers=0
    )
    assert (found.outcome, set(found.members.reported_group)) == ("broken", {"(not given)"})
    left = TABLE.drop(found.members.row)
    assert rfc.metrics.balance(left.age > TABLE.age.mean(), sensitive_features=left.sex) < 0.8
    fewest = rfc.metrics.certified_liars(TABLE.age > TABLE.age.mean(), sensitive_features=TABLE.sex) + 1
    assert len(found.members) == fewest
    assert f"{fewest} of group F reporting (not given)" in found.text()


def test_an_attack_scores_the_least_that_missing_groups_allow():
    groups = rfc.protected_groups(TABLE.sex.mask(TABLE.index < 20), keep_missing=True)
    X, model = TABLE[["age"]].to_numpy(), make("kmeans", n_clusters=2)
    run = rfc.attack(model, X, sensitive_features=groups, scored="everyone", budget=2, seeds=1, replays=1, workers=0)
    labels = run.read("labels", run.trials.trial.tolist()).labels.iloc[0]
    assert run.results.balance.iloc[0] == rfc.metrics.balance_bounds(labels, sensitive_features=groups)[0] < 0.9
    assert "with no group allow" in run._repr_html_()
