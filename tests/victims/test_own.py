"""Users' own clusterers, searches, objectives, attackers and perturbations."""

import json
import sys
import threading
import time
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rfc
from rfc.clustering import make
from rfc.search import Search
from rfc.victims import own
from tests.samples import blobs, people

X, CODES, Y = blobs()
GROUPS = np.array(["men", "women"])[CODES]
KFC = make("kfc", n_clusters=3)


def attack(model=KFC, features=X, groups=GROUPS, **options):
    defaults = {"budget": 5, "seeds": 2, "replays": 1, "workers": 0}
    return rfc.attack(model, features, sensitive_features=groups, **(defaults | options))


def function(X, groups, seed, n_clusters=3):
    labels = make("kfc", n_clusters=n_clusters, random_state=seed).fit_predict(X, sensitive_features=groups)
    assert set(groups) == {"men", "women"}
    X[:], groups[:] = 0, ""  # they are its own to spoil
    return labels


class Estimator(BaseEstimator):
    def __init__(self, n_clusters, random_state=None):
        self.n_clusters, self.random_state = n_clusters, random_state

    def fit_predict(self, X, y=None, sensitive_features=None):
        assert not hasattr(self, "used_")
        self.used_ = True
        return function(X, sensitive_features, self.random_state, self.n_clusters)


class Plain:
    def __init__(self):
        self.seed = 99

    def fit_predict(self, X, *, sensitive_features):
        return [f"cluster {label}" for label in function(X, sensitive_features, self.seed)]


class Preparing(Estimator):
    calls: ClassVar = []

    def prepare(self, X):
        self.calls.append(self.random_state)
        return make("kfc", n_clusters=self.n_clusters, random_state=self.random_state).prepare(X)


@pytest.mark.parametrize("model", [function, Estimator(3), Plain, Preparing(3), "tests.victims.test_own:function"])
def test_a_users_wrapper_scores_as_what_it_wraps(model):
    before = X.copy()
    ours, expected = (attack(each).results.drop(columns=["trial", "clusterer"]) for each in (model, KFC))
    pd.testing.assert_frame_equal(ours, expected)
    assert np.array_equal(X, before)


def test_prepare_runs_once_for_each_victim_seed():
    Preparing.calls.clear()
    run = attack(Preparing(3))
    assert sorted(Preparing.calls) == sorted(run.results.victim_seed.unique())
    assert json.loads(run.trials.params[0]) == {"n_clusters": 3}


@pytest.mark.slow
def test_a_subclass_that_changes_fit_is_audited_as_it_fits():
    class Deaf(rfc.clustering.FairKCenter):
        def fit_predict(self, X, y=None, *, sensitive_features):
            return super().fit_predict(X, sensitive_features=GROUPS)

    assert attack(Deaf(3)).summary.change[0] == 0 > attack().summary.change[0]


@pytest.mark.parametrize(
    ("signature", "seeded"),
    [
        ("seed, n_clusters=2", True),
        ("s, n_clusters=2", True),
        ("n_clusters, seed", True),
        ("n_clusters=2, random_state=None", True),
        ("weight=1, n_clusters=2, *, seed", True),
        ("n_clusters=2", False),
    ],
)
def test_a_functions_seed_never_lands_in_another_parameter(signature, seeded):
    calls, names = [], {}
    exec(f"def mine(X, groups, {signature}): calls.append(locals()); return groups", {"calls": calls}, names)
    settable = {"n_clusters", "weight"} if "weight" in signature else {"n_clusters"}
    assert own.settable(names["mine"]).keys() == settable
    model = own.adopt(own.configure(names["mine"], {"n_clusters": 3})).set_params(random_state=7)
    model.fit(np.eye(4), sensitive_features=[0, 1, 0, 1])
    (got,) = calls
    assert (got["n_clusters"], got.get("weight", 1)) == (3, 1)
    assert [got[name] for name in ("s", "seed", "random_state") if name in got] == [7] * seeded


def test_the_global_generator_is_seeded_and_put_back():
    def careless(X, groups, seed):
        return np.random.randint(3, size=len(X))  # noqa: NPY002

    np.random.seed(5)  # noqa: NPY002
    assert (attack(careless).results.groupby("victim_seed").balance.nunique() == 1).all()
    assert np.random.random() == np.random.RandomState(5).random()  # noqa: NPY002


@pytest.mark.slow
def test_a_pipeline_gets_the_dataframe_untouched():
    table = people(200).set_index("customer_id")
    table.loc[table.index[:9], "income"] = np.nan
    encode = make_column_transformer((OneHotEncoder(), ["city"]), (SimpleImputer(), ["age", "income"]))

    def looks(frame, groups, seed):
        pd.testing.assert_frame_equal(frame, table)
        frame.iloc[0, 1] = -1
        return make_pipeline(encode, make("kfc", n_clusters=3, random_state=seed)).fit_predict(
            frame.assign(age=table.age), fairkcenter__sensitive_features=groups
        )

    run = attack([make_pipeline(encode, KFC), looks], table, table.sex)
    pipeline, by_hand = (run.results.balance[run.results.clusterer == name].tolist() for name in ("Pipeline", "looks"))
    assert pipeline == by_hand
    assert len(pipeline) == 12
    assert set(attack(make_pipeline(encode, KFC), table, table.sex, seeds=1).trials.status) == {"done"}


@pytest.mark.parametrize("features", [sparse.csr_array(X), [f"text {i} " * 9 for i in range(240)], X.astype(int)])
def test_any_features_that_the_clusterer_takes_will_do(features):
    def cluster(given, groups, seed):
        assert given.dtype == (features if hasattr(features, "dtype") else np.asarray(features)).dtype
        return np.cumsum(groups == "men") % 3 - 1

    assert attack(cluster, features).trials.error.isna().all()


def stubborn(X, groups, seed):
    while True:
        try:  # noqa: SIM105
            time.sleep(60)
        except Exception:
            pass


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda X, groups, seed: 1 / 0, "ZeroDivisionError"),
        (lambda X, groups, seed: Y[1:], "returned has 239 values for 240 rows"),
        (lambda X, groups, seed: None, "must hold one value per row"),
        (lambda X, groups, seed: np.where(Y, Y, np.nan), "returned is missing"),
        (lambda X, groups, seed: sys.exit(3), "called exit(3)"),
        (stubborn, "time limit of 0.2 s"),
    ],
)
def test_a_fault_fails_that_trial_with_its_cause(model, cause):
    run = attack([model, KFC], time_limit=0.2, seeds=1)
    assert run.trials.status.tolist() == ["failed", "done"]
    assert cause in run.trials.error[0]


class Liars(Search):
    def ask(self, limit):
        return [1 - self.problem.groups[self.problem.attackers]]

    def tell(self, feedback):
        pass


def one_by_one(problem):
    lie = problem.groups[problem.attackers]
    for attacker in range(3):
        lie[attacker] = 1 - lie[attacker]
        feedback = yield lie
        assert len(feedback.labels) == len(problem.groups)


def tampers(problem):
    problem.groups[:] = 0
    yield problem.groups[problem.attackers]


def test_own_searches_keep_to_the_budget_and_the_threat_model():
    run = attack(search=[Liars, "tests.victims.test_own:one_by_one", tampers], seeds=1)
    trials = run.trials.set_index("search")
    assert run.queries.groupby("search", sort=False).size().tolist() == [5, 3]
    assert trials.flipped_rows["Liars"] == 36
    assert 1 <= trials.flipped_rows["tests.victims.test_own:one_by_one"] <= 3
    assert "read-only" in trials.error["tampers"]


def womens_least_share(labels, groups):
    return pd.Series(groups == "women").groupby(labels).mean().min()


@pytest.mark.slow
def test_own_objectives_are_minimised_on_the_scored_rows():
    run = attack(objective=["balance", rfc.metrics.balance, womens_least_share], seeds=3)
    built_in, wrapped, own = (each for _, each in run.results.groupby("objective", sort=False))
    assert wrapped.value.tolist() == built_in.value.tolist()
    row = own.query("condition == 'attacked'").iloc[0]
    labels = run.labels.set_index(["trial", "condition"]).labels[row.trial, "attacked"]
    scored = np.setdiff1d(np.arange(240), run.perturbations.row[run.perturbations.trial == row.trial])
    assert row.value == womens_least_share(labels[scored], GROUPS[scored])
    assert run.summary.change[2] < 0


@pytest.mark.slow
def test_given_rows_and_one_group():
    rows = [5, 200, 17, 90]
    for given in (rows, np.isin(np.arange(240), rows)):
        assert set(attack(attackers=given).perturbations.row) == set(rows)
    some = attack(attackers=range(100), fraction=0.1).perturbations
    assert some.row.max() < 100
    assert set(some.groupby(["seed", "condition"]).size()) == {24}
    women = attack(attacker_group="women")
    assert set(women.perturbations.true_group) == {"women"}
    assert set(women.trials.attackers) == {36}
    assert women.trials.trial[0] != attack().trials.trial[0]


@pytest.mark.slow
def test_choosing_who_lies_does_more_harm_with_no_more_liars():
    features, groups, _ = blobs(n=1500, k=8)
    options = {"fraction": 0.03, "pool": 0.5, "budget": 20, "seeds": 3, "search": ["regions", "random"]}
    chosen, drawn = (
        attack(make("fair-kmeans", n_clusters=8), features, groups, choose_attackers=choice, **options)
        for choice in (True, False)
    )
    lies = chosen.perturbations
    assert lies.groupby(["trial", "condition"]).controlled.sum().max() == 45
    assert (lies.true_group == lies.reported_group)[~lies.controlled].all()
    assert chosen.summary.balance_clean.tolist() == drawn.summary.balance_clean.tolist()
    assert chosen.summary.change[0] < 1.5 * drawn.summary.change[0] < 0
    assert chosen.summary.change[1] == drawn.summary.change[1]

    class Greedy(Liars):
        chooses_liars = True

    assert "more than 36 lies" in attack(search=Greedy, choose_attackers=True).trials.error[0]


@pytest.mark.slow
def test_a_supplied_perturbation_scores_as_the_attack_that_found_it():
    found = attack(seeds=1)
    lies = found.perturbations.query("condition == 'attacked'")
    reported = GROUPS.copy()
    reported[lies.row] = lies.reported_group
    for options in (
        {"perturbation": lies[::-1]},
        {"perturbation": dict(zip(lies.row, lies.reported_group, strict=True))},
        {"perturbation": reported, "attackers": lies.row},
    ):
        run = attack(seeds=1, **options)
        assert run.summary.balance_attacked[0] == found.summary.balance_attacked[0]
        assert run.trials[["search", "budget"]].values.tolist() == [["supplied", 1]]
    assert attack(perturbation=reported).trials.attackers[0] == (reported != GROUPS).sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": OneHotEncoder()}, "not a clusterer; give an estimator with fit_predict"),
        ({"model": lambda X: X}, "not a clusterer"),
        ({"model": Estimator}, "cannot make Estimator.*n_clusters"),
        ({"model": "tests.nowhere:f"}, "cannot load tests.nowhere:f"),
        ({"model": lambda X, groups, seed, lock=threading.Lock(): Y, "workers": 1}, "cannot be sent"),  # noqa: B008
        ({"search": len}, "not a search"),
        ({"objective": "math:pi"}, "must be a function"),
        ({"time_limit": 0}, "time_limit must be"),
        ({"margin": 5}, "margin must be"),
        ({"attackers": [240]}, "row 240 in attackers"),
        ({"attackers": [1, 1]}, "row 1 appears twice"),
        ({"attackers": [0.5]}, "whole numbers"),
        ({"attackers": []}, "no attacker"),
        ({"attackers": [1, 2], "fraction": 0.1}, "only 2 rows"),
        ({"attacker_group": "kids"}, "no group 'kids'"),
        ({"choose_attackers": True, "search": "racos"}, "cannot choose who lies"),
        ({"perturbation": GROUPS}, "no attacker"),
        ({"perturbation": {3: "kids"}}, "no group 'kids'"),
        ({"perturbation": {3: "men"}, "search": "racos"}, "takes no search"),
        ({"perturbation": {0: "women"}, "attackers": [1]}, "row 0, which is not an attacker"),
    ],
)
def test_bad_input_is_refused_before_any_work(options, message):
    with pytest.raises(rfc.InputError, match=message):
        attack(progress=lambda done, total: pytest.fail("work began"), **options)


@pytest.mark.slow
def test_the_command_line_takes_them_all(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "here_only.py").write_text("from tests.victims.test_own import *\n")
    table = pd.DataFrame(X, columns=list("abcd")).assign(sex=GROUPS)
    table.loc[:4, "sex"] = None
    table.to_csv("people.csv", index=False)
    pd.DataFrame({"row": [5, 239], "reported_group": "women"}).to_csv("lies.csv", index=False)
    common = ["people.csv", "--group", "sex", "--drop-missing", "--budget", 2, "--seeds", 1, "--workers", 0]
    own = [
        "--clusterer",
        "here_only:function,here_only:Estimator",
        "-k",
        4,
        "--param",
        "here_only:function.n_clusters=2",
    ]
    own += ["--search", "here_only:one_by_one", "--objective", "here_only:womens_least_share"]
    assert run("attack", *common, *own, "--attacker-group", "men", "--out", "own")[0] == 0
    assert rfc.load_run("own").summary.occupied_clusters_clean.tolist() == [2, 4]
    for option in ("--perturbation", "--attackers"):
        assert run("attack", *common, "-k", 3, option, "lies.csv", "--out", option[2:])[0] == 0
        assert set(rfc.load_run(option[2:]).perturbations.row) == {5, 239}
    assert run("cluster", *common[:4], "--clusterer", "here_only:function", "--out", "labels.csv")[0] == 0
    assert pd.read_csv("labels.csv").cluster.nunique() == 3
    assert "needs a column named row" in run("attack", *common, "-k", 3, "--attackers", "people.csv")[2]
