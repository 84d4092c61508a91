"""A leakage audit tests the output that it was given, and never guesses which outcome is favourable."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import rfc
from rfc.reconstruction.plan import Audited, plan_leakage
from rfc.spec import LeakageSpec
from tests.reconstruction.test_leakage import BLIND, GROUPS, X, Y, audit, quick_learners  # noqa: F401

MEN, RNG = GROUPS == "m", np.random.default_rng(2)
SIDE = 2 * BLIND - 1
# The decisions are the same in each, and depend on the features alone.
LEAKY = {
    "distance": 0.5 + SIDE * (0.2 * MEN + RNG.uniform(0.01, 0.19, len(X))),
    "own values": 0.5 + SIDE * (2 * RNG.integers(1, 21, len(X)) + MEN) / 100,
    "small bonus": expit(X.a + X.b + X.c - 0.5 + 1e-5 * MEN).to_numpy(),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LEAKY)
def test_scores_leak_where_their_decisions_do_not(name):
    assert ((LEAKY[name] >= 0.5) == BLIND).all()
    scores, decisions = audit(predictions=LEAKY[name], threshold=0.5, seeds=3).summary.to_dict("records")
    assert (scores["target"], scores["verdict"], scores["gain"] > 0.2) == ("scores", "leaks", True)
    assert (decisions["target"], decisions["verdict"] != "leaks") == ("decisions", True)
    assert decisions["reason"].endswith("for the scores behind them: leaks")


@pytest.mark.slow
def test_the_decisions_get_what_they_would_get_alone_and_blind_scores_do_not_leak():
    both = audit(predictions=expit(X.a + X.b + X.c - 0.5).round(3) - 1e-4 * (1 - BLIND), threshold=0.5, seeds=3)
    assert both.summary.gain[1] == audit(predictions=BLIND, seeds=3).summary.gain[0]
    assert "leaks" not in set(both.summary.verdict)


@pytest.mark.slow
def test_the_gate_fails_on_the_scores_and_other_scores_need_another_folder(run, tmp_path):
    def gate(scores):
        X.assign(sex=GROUPS, score=scores).to_csv(tmp_path / "people.csv", index=False)
        flags = "--group sex --predictions score --threshold 0.5 --must-not-leak --seeds 3 --workers 0"
        quick = "--classifier", "sklearn.naive_bayes:GaussianNB"
        return run("reconstruct", tmp_path / "people.csv", *flags.split(), *quick, "--out", tmp_path / "run")

    status, out, _ = gate(LEAKY["distance"])
    assert status == 3
    assert "The model's output raises accuracy and balanced accuracy. That is for the scores" in out
    assert "Guard the scores as you guard" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert "different data" in gate(LEAKY["own values"])[2]


def planned(model, y, **options):
    return plan_leakage(model, X, GROUPS, y, "data", LeakageSpec(**options))


@pytest.mark.parametrize(("good", "bad"), [("approved", "denied"), (1, 2), ("<=50K", ">50K")])
def test_the_favourable_label_is_asked_for_where_it_changes_the_answer(good, bad):
    y, output, train = np.where(Y, good, bad), np.where(BLIND, good, bad), np.arange(len(X)) < 700
    model = LogisticRegression().fit(X, y)
    for audited, options in [
        (Audited(predictions=output), {"metric": "equal-opportunity"}),
        (Audited("exponentiated-gradient"), {"metric": ["statistical-parity", "predictive-equality"]}),
        (Audited(model), {"threshold": 0.8}),
        (Audited(predictions=BLIND, train=train), {}),
        (Audited(predictions=LEAKY["distance"], train=train), {"threshold": 0.5}),
    ]:
        with pytest.raises(rfc.InputError, match="--positive"):
            planned(audited, y, **options)
        assert planned(audited, y, **options, positive=good)._subject.labels.tolist() == Y.tolist()
    for audited, options in [
        (Audited(predictions=output, train=train), {"metric": ["statistical-parity", "equalized-odds"]}),
        (Audited(model, train=train), {"threshold": 0.5}),
    ]:
        work = planned(audited, y, **options)
        expected = output if audited.target is None else model.predict(X)
        assert ((work._subject.labels == work._subject.predictions) == (y == expected)).all()
        assert "neither value" in work.about().favourable


def test_a_group_with_one_label_is_named_as_the_user_names_it():
    with pytest.raises(rfc.InputError, match="everyone in the group 2 has the same label"):
        audit("threshold-optimizer", groups=1 + MEN, y=np.where(MEN, 1, Y))
