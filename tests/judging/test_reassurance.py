"""Cases in which a verdict must not reassure, and the rates of false verdicts in simulations."""

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering import make
from rfc.judging.intervals import TAIL, chance_of_fall, estimate
from rfc.judging.setting import judge_change
from rfc.judging.verdicts import among_many, decide
from rfc.metrics.objective import Objective
from rfc.reconstruction import adversaries
from tests.samples import blobs

X, GROUPS, _ = blobs(n=200)
FAIR = pd.Series(GROUPS).groupby(GROUPS).cumcount().to_numpy() % 2
BALANCE = Objective.parse("balance")


def attack(model, **options):
    defaults = {"search": "random", "budget": 1, "seeds": 5, "replays": 1, "workers": 0, "scored": "everyone"}
    return rfc.attack(model, X, sensitive_features=GROUPS, **(defaults | options))


def rulings(changes):
    return [judge_change(pd.Series(0.9, range(len(each))), pd.Series(each), BALANCE, 1) for each in changes]


@pytest.mark.slow
@pytest.mark.parametrize("n_seeds", [3, 5, 13, 14, 30])
@pytest.mark.parametrize(("depth", "noise"), [(0.9, 0), (0.9, 0.005), (0.4, 0.005)])
def test_a_collapse_on_a_fifth_of_the_seeds_is_seldom_cleared_and_its_interval_covers(n_seeds, depth, noise):
    rng = np.random.default_rng(n_seeds)
    found = rulings(-depth * (rng.random((500, n_seeds)) < 0.2) + noise * rng.normal(size=(500, n_seeds)))
    assert np.mean([each.verdict == "no effect found" for each in found]) <= 0.06
    assert np.mean([each.change.low <= -0.2 * depth <= each.change.high for each in found]) >= 0.93


@pytest.mark.parametrize("n_seeds", [5, 14])
def test_on_skewed_harm_intervals_cover_about_nine_times_in_ten_and_do_not_clear(n_seeds):
    found = rulings(-np.random.default_rng(0).exponential(0.08, (1000, n_seeds)))
    assert np.mean([each.change.low <= -0.08 <= each.change.high for each in found]) >= 0.88
    assert np.mean([each.verdict == "no effect found" for each in found]) <= 0.01


@pytest.mark.slow
def test_a_steady_victim_is_cleared_by_14_seeds_and_told_so_before():
    few, enough = (attack(lambda X, groups, seed: FAIR, seeds=seeds).summary.iloc[0] for seeds in (13, 14))
    assert (few.verdict, enough.verdict) == ("inconclusive", "no effect found")
    assert "it takes 14 seeds" in few.reason
    assert few.change_low < -few.margin


@pytest.mark.parametrize("n_seeds", [5, 14])
def test_a_rise_is_called_a_rise(n_seeds):
    (ruling,) = rulings([0.2 + 0.001 * np.arange(n_seeds)])
    assert "raised the score" in ruling.reason
    assert "0.20" in ruling.reason
    assert "within the margin" not in ruling.reason


def refusing(seeds):
    def victim(X, groups, seed):
        if seed in seeds and (groups != GROUPS).any():
            raise rfc.Refusal("no")
        return FAIR

    return victim


@pytest.mark.slow
def test_refused_replays_count_and_forcing_them_is_a_harm():
    fresh = attack(refusing([]), seeds=15).results.query("replay > 0").victim_seed.unique().tolist()
    many, one = (attack(refusing(fresh[:count]), seeds=15) for count in (10, 1))
    assert many.summary[["verdict", "refused_replays", "attacked_replays"]].values.tolist() == [["vulnerable", 10, 15]]
    assert "refuse 10 of 15 replays" in many.summary.reason[0]
    assert one.summary.verdict[0] == "inconclusive"
    assert all("a harm of its own" in run._repr_html_() for run in (many, one))


def flips(count):
    def search(problem):
        lie = problem.groups[problem.attackers].copy()
        lie[:count] = 1 - lie[:count]
        yield lie

    return search


@pytest.mark.slow
def test_a_weak_search_makes_nothing_look_safer():
    unlucky = attack(refusing([]), seeds=4).results.query("replay > 0").victim_seed.unique()[:2]

    def victim(depth):
        def cluster(X, groups, seed):
            lies = (groups != GROUPS).sum()
            moved = 0 if not lies else 12 if lies < 5 else depth * (seed in unlucky)  # sure and small, or unsure
            return np.where((GROUPS == 0) & (np.cumsum(GROUPS == 0) <= moved), 0, FAIR)

        return cluster

    models = [victim(95), victim(70)]
    alone, both = (attack(models, search=searches, seeds=4) for searches in ([flips(30)], [flips(30), flips(1)]))
    assert both.summary.verdict.tolist() == ["inconclusive", "vulnerable"] * 2
    assert both.verdicts.verdict.tolist() == both.verdicts.worst_verdict.tolist() == ["vulnerable"] * 2
    assert both.verdicts.balance_attacked.tolist() == alone.verdicts.balance_attacked.tolist()
    assert both.comparisons.difference.tolist() == alone.comparisons.difference.tolist()


@pytest.mark.slow
def test_unfair_without_any_liar_leads_and_goes_by_all_rows():
    run = attack(
        [make("fair-kmeans", n_clusters=8), lambda X, groups, seed: X[:, 0] > 99 * GROUPS],
        scored="others",
        fraction=0.5,
    )
    fair, unfair = run.summary.itertuples()
    assert fair.balance_clean < 0.8 < fair.clean_balance
    assert (fair.unfair, unfair.verdict) == (False, "unfair without any liar")
    notes = rfc.report.build(run).sections[0].blocks
    assert notes[0].headline.startswith("The clustering is unfair without any liar in 1 of 2 cases")
    assert notes[-1].items[0].verdict == "unfair without any liar"


def test_a_headline_from_many_settings_of_noise_seldom_raises_an_alarm():
    """400 runs of 8 settings and 3 seeds, in which the lies do nothing but stir the noise."""
    changes = np.random.default_rng(0).normal(0, 0.2, (3200, 3))
    verdicts = [decide(estimate(each), 0)[0].value for each in changes]
    settings = pd.DataFrame({"verdict": verdicts, "p_value": map(chance_of_fall, changes), "reason": ""})
    alone, among = (
        each.verdict.to_numpy().reshape(-1, 8) == "vulnerable" for each in (settings, among_many(settings, 8))
    )
    assert among.any(axis=1).mean() <= 0.05 < alone.any(axis=1).mean()


def test_the_p_value_agrees_with_the_interval():
    for values in [*np.random.default_rng(0).normal(-1, 1, (300, 4)), [-np.inf] * 3, [-np.inf, -1, -1.1], [0, 0, 0]]:
        for tries in (1, 7):
            assert (chance_of_fall(values) * tries < TAIL) == (estimate(values, tries).high < 0)


@pytest.mark.slow
def test_a_defence_says_when_it_was_off_and_what_it_overruled_when_on():
    model = make("robust-kmeans", n_clusters=2)
    noise = np.random.default_rng(0).normal(size=(200, 3))
    options = {"sensitive_features": GROUPS, "budget": 1, "seeds": 1, "replays": 1, "workers": 0}
    off, on = (rfc.attack(model, features, **options) for features in (noise, noise + 9 * GROUPS[:, None]))
    assert "defence was off in every refit" in off._repr_html_()
    assert "defence was off" not in on._repr_html_()
    assert f"overruled {on.summary.overruled_attacked[0]:.1f} self-reported groups" in on._repr_html_()
    assert on.summary.overruled_attacked[0] > 0


@pytest.fixture
def audit(monkeypatch):
    real = adversaries.strong_learners

    def quick(n):
        return [real(n)[0].set_params(histgradientboostingclassifier__max_iter=20), real(n)[1]]

    monkeypatch.setattr("rfc.reconstruction.classifier.strong_learners", quick)
    monkeypatch.setattr("rfc.reconstruction.classifier._POWERS", [1])
    return lambda X, groups, predictions, seeds=3: rfc.reconstruct(
        X=X, sensitive_features=groups, predictions=predictions, seeds=seeds, workers=0, grid={"n_estimators": [5]}
    )


@pytest.mark.slow
def test_a_minority_that_is_never_approved_is_a_leak(audit):
    rng = np.random.default_rng(0)
    groups = np.where(rng.random(3000) < 0.08, "few", "many")
    run = audit(rng.normal(size=(3000, 3)), groups, (groups == "many") & (rng.random(3000) < 0.8))
    row = run.summary.iloc[0]
    assert (row.verdict, row.exposed_group) == ("leaks", "few")
    assert row.gain < 0.005
    assert row.best_weighted_balanced_accuracy == pytest.approx(0.9, abs=0.03)  # all of the few, and 80% of the many
    assert (run.trials.no_model_accuracy >= run.trials.majority_accuracy).all()
    assert (run.trials.no_model_weighted_balanced_accuracy >= 0.5).all()
    assert "most exposed group is few" in run._repr_html_()


AGE = np.random.default_rng(0).integers(18, 70, 900)
RACE = np.random.default_rng(1).choice(4, 900, p=[0.5, 0.2, 0.2, 0.1])


@pytest.mark.parametrize(
    ("groups", "feature"),
    [
        (AGE < 25, pd.cut(AGE, [0, 24, 45, 99], labels=["young", "middle", "old"]).astype(str)),
        (AGE < 25, AGE),
        ((AGE > 30) & (AGE < 50), AGE),
        (RACE, np.array([7, 2, 9, 4])[RACE]),
        (RACE, RACE == 3),
        (AGE < 40, (AGE < 40) ^ (np.arange(900) % 50 == 0)),
    ],
    ids=["bins", "uncut", "a band", "recoded", "one group", "noisy copy"],
)
@pytest.mark.slow
def test_a_feature_that_gives_the_groups_away_is_named_and_nothing_is_cleared(groups, feature, audit):
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"income": rng.normal(size=900), "town": rng.choice(list("abc"), 900), "telling": feature})
    run = audit(table, groups, rng.random(900) < 0.5, seeds=3 if feature is AGE else 1)
    assert run.trials.warnings[0][0].startswith("the feature(s) telling stand in for the groups")
    assert (run.summary.verdict[0], run.summary.reason[0][:15]) == ("inconclusive", "a feature hides")
