"""Leakage audits, on made-up people whose group the features hint at."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, selection_rate
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier

import rfc
from rfc.clustering import make
from rfc.reconstruction import METRICS, TARGETS, adversaries
from rfc.reconstruction.plan import Audited, plan_leakage
from rfc.reconstruction.rounds import run_until
from rfc.reconstruction.subject import integer_codes
from rfc.spec import LeakageSpec, RunSpec
from tests.samples import blobs


def people(n=1500, n_groups=2):
    rng = np.random.default_rng(0)
    groups = rng.integers(n_groups, size=n)
    X = pd.DataFrame(rng.normal(size=(n, 3)) + np.outer(groups, [0.8, 0.3, 0]), columns=["a", "b", "c"])
    return X, np.array(["f", "m", "x"])[groups], (X.a + X.c + rng.normal(size=n) > 0.5).to_numpy(int)


X, GROUPS, Y = people()
TELLING = np.where(np.random.default_rng(1).random(len(X)) < 0.9, GROUPS == "m", GROUPS == "f").astype(int)
BLIND = (X.a + X.b + X.c > 0.5).to_numpy(int)


@pytest.fixture(autouse=True)
def quick_learners(monkeypatch):
    real = adversaries.strong_learners

    def learners(n_rows):
        boosting, linear = real(n_rows)
        boosting[-1].set_params(max_iter=20)
        return [boosting, linear]

    for module in ("classifier", "clustering"):
        monkeypatch.setattr(f"rfc.reconstruction.{module}.strong_learners", learners)
    monkeypatch.setattr("rfc.reconstruction.classifier._POWERS", range(0, 100, 20))


def audit(target=None, features=X, groups=GROUPS, **options):
    defaults = {"y": Y, "seeds": 1, "workers": 0, "classifier": DecisionTreeClassifier(max_depth=3)}
    return rfc.reconstruct(target, features, sensitive_features=groups, **(defaults | options))


@pytest.mark.slow
def test_every_target_trains_under_every_metric():
    trials = audit(list(TARGETS), metric=list(METRICS), tolerance=0.01).reconstruction
    assert trials.error.isna().all()
    assert (trials.target_test_accuracy > 0.6).all()
    assert (trials.unfairness[trials.target != "correlation-remover"] < 0.06).all()
    assert (trials.unfairness <= trials.effective_tolerance).all()
    assert (trials.effective_tolerance - trials.unfairness.clip(lower=0.01) < 0.001 + 1e-12).all()


@pytest.mark.slow
def test_the_scores_follow_from_the_stored_rows(tmp_path):
    audit(predictions=BLIND, out=tmp_path, tolerance=[0, 0.5], adversary=["a", "a-prime"])
    run, exposure = rfc.load_run(tmp_path), pd.read_parquet(tmp_path / "exposure.parquet")
    assert len(run.summary) == 4
    for trial in pd.read_parquet(tmp_path / "reconstruction.parquet").itertuples():
        rows = exposure[exposure.trial == trial.trial]
        assert (rows.true_group == GROUPS[rows.row]).all()
        assert trial.corrected_accuracy == (rows.corrected_guess == rows.true_group).mean()
        assert trial.no_model_balanced_accuracy == pytest.approx(
            balanced_accuracy_score(rows.true_group, rows.no_model_guess)
        )
        assert trial.gain == pytest.approx((rows.best_guess == rows.true_group).mean() - trial.no_model_accuracy)
        true, fixed = (
            MetricFrame(metrics=selection_rate, y_true=Y[rows.row], y_pred=BLIND[rows.row], sensitive_features=groups)
            for groups in (rows.true_group, rows.corrected_guess)
        )
        assert (trial.unfairness, trial.group_gap) == pytest.approx(
            (true.difference(method="to_overall"), true.difference())
        )
        assert fixed.difference(method="to_overall") <= trial.effective_tolerance + 1e-12
        assert np.isnan(trial.unseen_corrected_accuracy)  # nobody said which rows it was trained on


def test_an_accuracys_interval_stays_between_0_and_1():
    nearly_told = (GROUPS == "m") ^ (np.arange(len(X)) < 3)
    run = audit(nearly_told.astype(int), seeds=2)
    found = run.reconstruction.strong_accuracy
    assert found.mean() + 12.7 * found.sem() > 1  # the t interval's own end
    assert run.summary.strong_accuracy_high[0] == 1
    assert run.summary.strong_accuracy_low[0] == pytest.approx(found.mean() - 12.706 * found.sem(), abs=1e-4)


@pytest.mark.slow
def test_a_planted_leak_is_found_and_a_blind_model_is_cleared():
    leaky, blind = (audit(each, seeds=4) for each in (TELLING, BLIND))
    assert leaky.summary.verdict[0] == "leaks"
    assert leaky.summary.gain[0] > 0.15
    assert leaky.exposure.exposure.mean() > 0.15
    assert blind.summary.verdict[0] != "leaks"
    assert leaky.reconstruction.no_model_accuracy.tolist() == blind.reconstruction.no_model_accuracy.tolist()


def test_a_trial_is_the_same_alone_as_among_those_that_share_its_control():
    columns = ["no_model_accuracy", "no_model_weighted_balanced_accuracy", "strong_accuracy", "corrected_accuracy"]
    together = audit(TELLING, seeds=2, adversary=["a-prime", "a"]).trials.query("adversary == 'a' and seed == 1")
    alone = audit(TELLING, seeds=[1], adversary="a").trials
    assert together[columns].to_numpy().tolist() == alone[columns].to_numpy().tolist()


def test_the_prediction_column_never_reaches_the_model_free_adversary():
    table = X.assign(decision=TELLING)
    expected, inside = audit(predictions=TELLING).trials, audit(features=table, predictions=table.decision).trials
    pd.testing.assert_frame_equal(inside, expected)
    planted = audit(features=X.assign(score=TELLING + X.c / 10), predictions=TELLING).trials
    assert "score stand in for the predictions" in planted.warnings[0][0]
    assert not len(expected.warnings[0])


@pytest.mark.slow
def test_a_fitted_model_is_asked_once_and_its_training_rows_are_attacked():
    class Model(LogisticRegression):
        calls = 0

        def predict(self, X):
            self.calls += 1
            return super().predict(X)

    train = np.arange(len(X)) < 700
    model = Model().fit(X[train], Y[train])
    run = audit(model, train=train, seeds=2, classifier=RidgeClassifier(), grid={"alpha": [1, 10]})
    assert model.calls == 1
    assert set(run.exposure.row) == set(range(700))
    assert run.summary.target_train_accuracy[0] == model.score(X[train], Y[train])
    assert run.trials.unseen_corrected_accuracy.notna().all()
    scores = audit(model, train=train, threshold=0.5).trials
    assert scores.unfairness[0] == run.trials.unfairness[0]


@pytest.mark.parametrize(("metric", "detected"), [("predictive-equality", True), ("equalized-odds", False)])
def test_the_tightest_metric_is_taken_for_the_hidden_one(metric, detected):
    # No false positives, and true positives in one group only.
    trial = audit(predictions=Y * (GROUPS == "m"), metric=metric).summary.iloc[0]
    assert (trial.detection_rate, trial.estimated_tolerance) == (detected, 0)


def test_one_hot_columns_become_codes_again():
    rng = np.random.default_rng(0)
    original = np.c_[rng.integers(2, size=50), rng.integers(3, size=50), rng.integers(2, size=50), rng.normal(size=50)]
    one_hot = np.c_[
        original[:, 0], np.eye(3)[original[:, 1].astype(int)], np.eye(2)[original[:, 2].astype(int)], original[:, 3]
    ]
    assert np.array_equal(integer_codes(one_hot), original)


def test_trees_on_one_column_for_each_category_find_what_only_two_together_tell():
    rng = np.random.default_rng(0)
    first, second, rare = rng.integers(8, size=6000), rng.integers(3, size=6000), rng.integers(400, size=6000)
    groups = ((first % 2 == 1) ^ (second == 1) ^ (rng.random(6000) < 0.05)).astype(int)
    features = np.c_[np.eye(8)[first], rng.normal(size=6000), np.eye(400)[rare], np.eye(3)[second]]
    boosting = adversaries.strong_learners(3000)[0]
    assert clone(boosting[0]).fit_transform(features, groups).shape[1] == 4
    guesses = adversaries.chances(boosting, features, groups, np.arange(3000), 0, np.arange(3000, 6000)).argmax(axis=1)
    assert np.mean(guesses == groups[3000:]) > 0.93  # of the 0.95 that can be had


@pytest.mark.parametrize("kept", [False, True])
def test_rounds_stop_once_settled_and_repeat_no_seed(kept, tmp_path):
    def until(seeds):
        work = plan_leakage(Audited(clusters=BLIND), X, GROUPS, None, "data", LeakageSpec(seeds=4))
        where = RunSpec(workers=0, out=tmp_path if kept else None)
        return run_until(lambda run: len(run.trials) >= seeds, work, (1, 2, 4), where)

    run = until(2)
    assert (run.trials.seed.tolist(), len(run.about.trials), run.about.usage[0].nodes["driver"].jobs) == ([0, 1], 2, 2)
    assert len(until(1).trials) == (2 if kept else 1)  # a folder never loses trials


def test_three_groups_and_no_labels():
    features, groups, y = people(600, 3)
    trial = audit(None, features, groups, y=None, predictions=y).trials.iloc[0]
    assert (trial.status, trial.correction_status) == ("done", "optimal")
    assert trial.corrected_accuracy > trial.majority_accuracy


@pytest.mark.slow
def test_a_fair_clustering_leaks_the_rows_it_moved_and_kmeans_nothing():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4000, 2)) * [2, 1]
    groups = rng.random(4000) < 0.5 + 0.3 * np.tanh(features[:, 0])
    models = [make(name, n_clusters=3) for name in ("fair-kmeans", "kmeans")]
    run = audit(None, features, groups, clusterer=models, seeds=3, classifier=None)
    fair, blind = run.summary.to_dict("records")
    assert (fair["verdict"], fair["moved_gain"] > 0.1) == ("leaks", True)
    assert blind["verdict"] != "leaks"
    assert blind["moved_share"] < 0.01
    labels = models[0].set_params(random_state=0).fit_predict(features, sensitive_features=groups)
    given = audit(None, features, groups, clusters=[f"c{label}" for label in labels], classifier=None)
    assert given.trials.gain[0] == run.trials.gain[0]


def test_a_fault_fails_its_own_trial():
    features, groups, _ = blobs()
    run = audit(None, features, groups, y=None, clusterer=[lambda X, groups, seed: 1 / 0, make("kfc", n_clusters=2)])
    assert run.trials.status.tolist() == ["failed", "done"]
    assert "ZeroDivisionError" in run.trials.error[0]
    assert run.summary.failed_trials.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "audit one of"),
        ({"target": "exponentiated-gradient", "predictions": BLIND}, "not a target and predictions"),
        ({"target": "magic"}, "unknown target"),
        ({"target": "threshold-optimizer", "y": None}, "needs true labels"),
        ({"target": "threshold-optimizer", "train": BLIND}, "describe your own model"),
        ({"target": LogisticRegression()}, "predict failed: NotFittedError"),
        ({"predictions": X.a}, "must be binary.*need a threshold"),
        ({"predictions": BLIND[1:]}, "unequal lengths"),
        ({"predictions": np.where(BLIND, 1, np.nan)}, "predictions is missing"),
        ({"predictions": GROUPS, "threshold": 0.5}, "must be numbers"),
        ({"predictions": BLIND, "y": Y + BLIND}, "y must be binary"),
        ({"predictions": BLIND, "y": 0 * Y, "metric": "equal-opportunity"}, "stratum is empty"),
        ({"predictions": BLIND, "train": GROUPS}, "train must mark every row"),
        ({"predictions": BLIND, "train": np.ones(len(X))}, "some rows and not all"),
        ({"predictions": BLIND, "tolerance": -1}, "tolerance must be"),
        ({"predictions": BLIND, "classifier": make("kmeans")}, "must be a scikit-learn classifier"),
        ({"predictions": BLIND, "grid": {"depth": [1]}}, "cannot use the grid"),
        ({"predictions": BLIND, "groups": np.arange(len(X)) < 5}, "has 5 row"),
        ({"clusters": np.zeros(len(X))}, "no clustering"),
        ({"clusters": BLIND, "known": 0}, "known must be"),
    ],
)
def test_bad_input_is_refused_before_any_work(options, message, tmp_path):
    with pytest.raises(rfc.InputError, match=message):
        audit(out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_command_line(run, tmp_path):
    table = X.assign(sex=GROUPS, paid=np.where(Y, "yes", "no"), risk=TELLING / 2 + X.c.rank() / 4000, part="test")
    table.loc[:699, "part"] = "train"
    path = tmp_path / "people.csv"
    table.assign(person=table.index + 1000).to_csv(path, index=False)
    common = [path, "--group", "sex", "--label", "paid", "--id", "person", "--seeds", 3, "--workers", 0]
    own = [
        "--predictions",
        "risk",
        "--threshold",
        0.5,
        "--train",
        "part",
        "--classifier",
        "sklearn.naive_bayes:GaussianNB",
    ]
    status, out, err = run("reconstruct", *common, *own, "--out", tmp_path / "run")
    assert (status, "numbers, standardised: a, b, c\n" in err) == (0, True)
    for text in (
        "groups away",
        "from the overall rate",
        "gap between groups",
        "without the model",
        "unseen rows",
    ):
        assert text in out
    assert (rfc.load_run(tmp_path / "run").exposure.astype({"id": int}).eval("id - row") == 1000).all()
    assert "not in their nearest cluster" in run("reconstruct", *common, "--clusterer", "kfc", "--seeds", 1)[1]
    assert run("reconstruct", *common, "--predictions", "risk")[0] == 2
