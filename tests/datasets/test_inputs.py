"""Per-row values from Python: they meet the right rows, keep their meaning, or are refused."""

import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import rfc
from rfc.clustering import make
from rfc.metrics import balance
from rfc.reconstruction.plan import Audited, plan_leakage
from rfc.spec import LeakageSpec
from tests.samples import blobs

ARRAY, CODES, _ = blobs(n=120)
X = pd.DataFrame(ARRAY, index=np.arange(120) * 3, columns=list("abcd"))
SEX = pd.Series(np.array(["F", "M"])[CODES], X.index)
MODEL = make("kfc", n_clusters=2, random_state=0)


def attack(model=MODEL, features=X, groups=SEX, **options):
    search = {} if "perturbation" in options else {"search": "random"}
    return rfc.attack(
        model, features, sensitive_features=groups, budget=1, seeds=1, replays=0, workers=0, **search | options
    )


def shuffled(values):
    return values.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "reorder", [shuffled, lambda s: s.sort_values(), lambda s: s.groupby(s).apply(lambda part: part), pd.DataFrame]
)
def test_labels_that_come_back_in_another_order_are_aligned_or_refused(reorder):
    def segregating(X, groups, seed):
        return reorder(pd.Series(groups, getattr(X, "index", None)))

    assert attack(segregating).summary.balance_clean[0] == 0
    blind = attack(segregating, ARRAY, CODES)
    assert blind.summary.balance_clean[0] == 0 if reorder is pd.DataFrame else "disagree" in blind.trials.error[0]


def test_labels_with_a_new_index_are_taken_by_position_unless_that_is_in_doubt():
    def fresh(X, groups, seed):
        return pd.Series(groups)

    assert attack(fresh).summary.balance_clean[0] == 0
    assert "disagree" in attack(fresh, shuffled(X.reset_index(drop=True)), CODES).trials.error[0]


def test_lies_attackers_and_reports_follow_their_index():
    lying = pd.Series(np.arange(120) < 20, X.index)
    reports = SEX.mask(lying, SEX.map({"F": "M", "M": "F"}))
    for options in [{"perturbation": shuffled(reports)}, {"attackers": shuffled(lying)}]:
        assert set(attack(**options).perturbations.row) == set(range(20))
        with pytest.raises(rfc.InputError, match="disagree"):
            attack(features=ARRAY, groups=SEX.to_numpy(), **options)
    prepared = MODEL.prepare(X).reseed(0)
    assert prepared.cluster(shuffled(SEX)).tolist() == prepared.cluster(CODES).tolist()


@pytest.mark.parametrize("extra", [{"a": 9.0}, {"new_income": "9"}])
def test_a_perturbation_cannot_change_features(extra):
    lies = pd.DataFrame({"row": [0, 1], "reported_group": "f", "note": "by hand"})
    assert attack(perturbation=lies).perturbations.query("condition == 'attacked'").reported_group.tolist() == ["F"] * 2
    with pytest.raises(rfc.InputError, match="only their group"):
        attack(perturbation=lies.assign(**extra))


def test_a_group_may_be_named_in_any_case():
    assert set(attack(attacker_group="f ").perturbations.true_group) == {"F"}


@pytest.mark.parametrize(
    "groups",
    [
        ["", *SEX[1:]],
        np.array([" ", *SEX[1:]]),
        np.array([np.nan, *SEX[1:]]),
        np.ma.array(CODES, mask=np.arange(120) == 0),
        pd.DataFrame({"sex": SEX.to_numpy(), "race": ["", *SEX[1:]]}),
        pd.Categorical([None, *SEX[1:]]),
    ],
)
def test_a_blank_group_is_refused_at_every_entry_point(groups):
    for call in [
        lambda: balance(CODES, sensitive_features=groups),
        lambda: MODEL.fit(ARRAY, sensitive_features=groups),
        lambda: MODEL.prepare(ARRAY).cluster(groups),
        lambda: attack(features=ARRAY, groups=groups),
        lambda: rfc.reconstruct(X=ARRAY, sensitive_features=groups, clusters=CODES, workers=0),
    ]:
        with pytest.raises(rfc.InputError, match=r"missing in 1 row\(s\), first in row 0"):
            call()


def test_a_masked_feature_is_refused():
    with pytest.raises(rfc.InputError, match="NaN"):
        MODEL.fit(np.ma.array(ARRAY, mask=ARRAY[3, 1] == ARRAY), sensitive_features=CODES)


@pytest.mark.parametrize(
    ("groups", "name"),
    [
        (pd.cut(CODES, [-1, 0, 1]), "(-1, 0]"),
        (pd.MultiIndex.from_arrays([SEX.to_numpy(), [7] * 120]), "F & 7"),
        (pd.Series(zip(SEX, [7] * 120, strict=True)), "F & 7"),
        (np.array([*enum.Enum("Sex", "F M")])[CODES], "Sex.F"),
        ([Decimal(int(code)) for code in CODES], "0"),
        (pd.period_range("2020", periods=2, freq="Y")[CODES], "2020"),
    ],
)
def test_any_kind_of_group_can_be_stored(groups, name, tmp_path):
    run = attack(features=ARRAY, groups=groups, y=groups, out=tmp_path)
    assert (run.rows.group == name).tolist() == (CODES == 0).tolist()
    work = plan_leakage(Audited(clusters=CODES), ARRAY, groups, None, "data", LeakageSpec(known=0.4))
    assert work.rows["group"].to_pylist() == run.rows.group.tolist()


@pytest.mark.parametrize("digits", [1, 9])
def test_probabilities_are_no_groups(digits):
    chances = np.random.default_rng(0).random(120).round(digits)
    for groups in [np.c_[chances, 1 - chances], pd.DataFrame({"f": chances, "m": 1 - chances})]:
        with pytest.raises(rfc.InputError, match="argmax"):
            balance(CODES, sensitive_features=groups)
    with pytest.raises(rfc.InputError, match="too many for groups"):
        balance(np.arange(2000) % 2, sensitive_features=np.arange(2000))


def subject_of(model, y, **options):
    work = plan_leakage(model, ARRAY, CODES, y, "data", LeakageSpec(**options))
    return work._subject, work.about().notice[-1]


GOOD = ARRAY[:, 0] > np.median(ARRAY[:, 0])


@pytest.mark.parametrize(
    ("good", "bad", "positive"),
    [
        (1, 2, 1),
        (1, -1, None),
        ("1", "2", 1),
        (1.0, 2.0, "1"),
        (0.0, 1.0, "0"),
        (False, True, "false"),
        ("yes", "no", None),
        ("approved", "denied", "Approved"),
    ],
)
def test_the_favourable_outcome_is_the_documented_one_and_is_named(good, bad, positive):
    values = np.where(GOOD, good, bad)
    subject, notice = subject_of(Audited(predictions=values), values, positive=positive)
    assert subject.labels.tolist() == subject.predictions.tolist() == GOOD.tolist()
    assert notice == f"taken as favourable: {good} in y; {good} in predictions"


def test_a_positive_value_that_is_nowhere_is_refused():
    with pytest.raises(rfc.InputError, match="no label or prediction has that value"):
        subject_of(Audited(predictions=GOOD), GOOD, positive="approved")


@pytest.mark.parametrize(("good", "bad", "positive"), [("approved", "denied", "approved"), (1, 2, 1), (1, 0, None)])
@pytest.mark.parametrize(
    ("learner", "method"), [(LogisticRegression, "predict_proba"), (LinearSVC, "decision_function")]
)
def test_a_threshold_applies_to_the_favourable_class(good, bad, positive, learner, method):
    y = np.where(GOOD, good, bad)
    subject, _ = subject_of(Audited(learner().fit(ARRAY, y)), y, positive=positive, threshold=0.8)
    scores = getattr(learner().fit(ARRAY, GOOD), method)(ARRAY).reshape(120, -1)[:, -1]
    assert subject.predictions.tolist() == (scores >= 0.8).tolist()


def test_the_ratio_names_its_direction(run, tmp_path):
    pd.DataFrame({"sex": SEX, "segment": GOOD}).to_csv(tmp_path / "t.csv", index=False)
    assert "that of 'F' to 'M'" in run("score", tmp_path / "t.csv", "--group", "sex", "--clusters", "segment")[1]
    found = attack(objective="min_cluster_ratio")
    assert "ratio of 'F' to 'M'" in found.trials.warnings[0][-1]
    assert "higher need not be fairer" in found._repr_html_()


def test_a_failed_trial_names_a_group_as_the_user_does():
    def picky(X, groups, seed):
        raise KeyError(min(groups))

    assert "F" in attack(picky).trials.error[0]
    with pytest.raises(rfc.Refusal, match="'F'"):
        MODEL.prepare(X).cluster(["F"] * 120)
