"""What the clusters are, whom lies harm, what honest mistakes do, and what one person's cluster gives away."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, chisquare

import rfc
from rfc import checks
from rfc.auditing import segments
from rfc.datasets import Dataset
from rfc.judging.audit import with_mistakes
from rfc.judging.audit_answer import MistakeRate, Mistakes, Stress
from rfc.judging.leakage import judge_with_one_person
from rfc.poisoning.mistakes import wrong_records
from tests.auditing.test_audit import HOSTILE, by_rank, halves, people, quickly  # noqa: F401


def customers(n=600):
    """The rich and the urban are a segment each. Nothing marks the rest but what they lack."""
    rng, segment = np.random.default_rng(0), np.repeat(["rich", "urban", "rest"], n // 3)
    return pd.DataFrame(
        {
            "sex": np.tile(["F", "M"], n // 2),
            "segment": segment,
            "income": np.where(segment == "rich", 90_000, 30_000) + rng.integers(-9_000, 9_000, n),
            "home": np.where(segment == "urban", "city", rng.choice(["city", "town", "farm"], n, p=[0.1, 0.45, 0.45])),
            "noise": rng.normal(size=n),
        }
    )


def described(table, weights=None, **reading):
    data = rfc.datasets.load(table, group="sex", clusters="segment", **reading)
    return {each.cluster: each.distinctions for each in segments.describe(data, clusters_of(data), weights)}


def clusters_of(data):
    return checks.categories(data.clusters, "clusters")


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
def test_a_segment_is_described_in_the_tables_own_units(scale):
    table = customers()
    found, rich, urban = described(table, scale=scale), table.segment == "rich", table.segment == "urban"
    income, home = found["rich"][0], found["urban"][0]
    assert (income.column, income.higher) == ("income", True)
    medians = [f"{round(table.income[rows].median(), -3):,.0f}" for rows in (rich, ~rich)]
    assert [income.typical, income.others_typical] == medians
    assert (home.column, home.category, home.higher, home.share) == ("home", "city", True, 1)
    assert home.others_share == pytest.approx((table.home[~urban] == "city").mean())
    assert "noise" not in [each.column for told in found.values() for each in told]


def test_amounts_dates_and_flags_are_written_as_the_table_writes_them():
    table = customers()
    rich, days = table.segment == "rich", pd.to_timedelta(np.arange(len(table)) % 5, "D")
    joined = pd.Timestamp("2011-03-01") + days + pd.to_timedelta(20 * rich, "D")
    table = table.assign(income=table.income.map("${:,}".format), joined=joined, card=rich.astype(int))
    found = {each.column: each for each in described(table, features=["income", "joined", "card"])["rich"]}
    assert found["income"].typical in ("89,000 $", "90,000 $", "91,000 $")
    assert (found["joined"].typical, found["joined"].others_typical) == ("2011-03-23", "2011-03-03")
    assert (found["card"].category, found["card"].share, found["card"].others_share) == ("1", 1, 0)


def test_weights_count_as_copies_of_a_row():
    table = customers()
    weights = np.where(table.home == "farm", 2, 1) + (table.income % 30_000 < 9_000).to_numpy()
    weighted, copied = described(table, weights / 3), described(table.loc[table.index.repeat(weights)])
    for name in ("rich", "urban"):
        assert weighted[name][0].to_dict() == pytest.approx(copied[name][0].to_dict())
        assert weighted[name][0] != described(table)[name][0]


def test_chance_sets_no_segment_apart():
    rng, told = np.random.default_rng(0), 0
    for _ in range(20):
        data = Dataset("noise", rng.normal(size=(200, 30)), np.arange(200) % 2, clusters=rng.integers(8, size=200))
        told += any(each.distinctions for each in segments.describe(data, clusters_of(data)))
    assert told <= 1


def test_a_ready_made_matrix_has_numbered_features_and_a_table_without_any_has_no_description(tmp_path):
    X, clusters = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) // 100
    X[:, 1] += 5 * clusters
    np.savez(tmp_path / "data.npz", X=X, s=np.arange(200) % 2)
    _, second = segments.describe(rfc.datasets.load(tmp_path / "data.npz"), checks.categories(clusters, "clusters"))
    assert [(each.column, each.higher) for each in second.distinctions] == [("feature 2", True)]
    assert described(customers()[["sex", "segment"]]) == {}


@pytest.mark.slow
def test_the_cluster_that_matters_is_described_and_a_small_one_is_never_given_away(monkeypatch):
    monkeypatch.setattr("rfc.auditing.leaks._SEEDS", (1,))
    table = customers().replace({"home": {"city": HOSTILE}})
    table.loc[:11, ["segment", "income"]] = "board", 777_000
    table.loc[12:14, ["segment", "income", "home"]] = "owners", 5_550_000, "castle"
    table.loc[(table.segment == "urban") & (table.index % 4 > 0), "sex"] = "M"
    found = rfc.audit(table, group="sex", clusters="segment", workers=0)
    text, page = " ".join(str(found).partition("1. How")[0].split()), found.html()
    assert "segment board, 12 people: high income (about 780,000" in text
    assert "segment owners, 3 people: too few to describe" in text
    assert ("5,5" in text, "castle" in text, "<script" in page, "&lt;script" in page) == (False, False, False, True)

    shared = found.to_dict(aggregate_only=True)
    assert {each["cluster"] for each in shared["segments"]} == {each["cluster"] for each in shared["fairness"]["cells"]}
    assert {each["cluster"] for each in shared["segments"]} >= {"urban"}
    assert not any(word in json.dumps(shared["segments"]) for word in ("board", "owners", "780,000", '"share": 1'))

    reason = rfc.audit(table[15:], group="sex", clusters="segment", workers=0).to_dict()["summary"]["reason"]
    assert f"segment urban (200 people, home more often {HOSTILE}" in reason


def test_a_wrong_record_takes_another_group_by_the_overall_shares():
    groups = checks.groups(np.repeat([0, 1, 2], [1_000, 3_000, 6_000]))
    places, codes = wrong_records(groups, 5_000, np.random.default_rng(0))
    assert len(set(places)) == 5_000
    for own in range(3):
        said, others = np.bincount(codes[groups.codes[places] == own], minlength=3), np.delete(groups.counts, own)
        assert said[own] == 0
        assert chisquare(np.delete(said, own), said.sum() * others / others.sum()).pvalue > 0.001


def falls_at(X, groups, seed, wrong):
    """Unfair on every fourth seed once so many records are wrong, and it refuses with twice as many."""
    count = np.sum(groups != people().sex.to_numpy())
    if count >= 2 * wrong:
        raise rfc.Refusal("no")
    return groups == "F" if count >= wrong and seed % 4 == 1 else halves(X, groups, seed)


@pytest.mark.slow
def test_honest_mistakes_are_counted_once_and_no_scattered_liar_is_tried(quickly, tmp_path, monkeypatch):  # noqa: F811
    options = {"group": "sex", "clusterer": partial(falls_at, wrong=12), "must_survive": 1, "workers": 0}
    found = rfc.audit(people(), **options, out=tmp_path)
    rates = found.answer.liars.mistakes.rates
    counts = [(each.records, each.tries, each.breaks, each.refused) for each in rates]
    assert counts == [(1, 20, 0, 0), (2, 20, 0, 0), (4, 20, 0, 0), (12, 20, 5, 0), (24, 20, 0, 20)]
    for rate in rates:
        exact = binomtest(rate.breaks + rate.refused, 20)
        assert (rate.chance, rate.chance_low, rate.chance_high) == pytest.approx(
            (exact.statistic, *exact.proportion_ci())
        )
    assert "in 5% of the records, it was unfair in 5 of 20 tries" in " ".join(str(found).split())
    assert set(rfc.load_run(tmp_path / "coalition").trials.search) == {"fewest-liars", "supplied"}

    monkeypatch.setattr("rfc.auditing.mistakes.balances_with_mistakes", None)
    assert rfc.audit(people(), **options, out=tmp_path).answer == found.answer


def test_mistakes_that_break_it_count_against_as_many_liars():
    stress = Stress(liars=10, seeds=14, refits=100, breaks=0, refused=0, failed=0, least_balance=0.9)
    rates = [MistakeRate(share=n / 1_000, records=n, tries=20, breaks=n // 5, chance=n / 100) for n in (10, 20)]
    assert with_mistakes(stress, Mistakes(rates=rates)).breaks == 2


def renamed_by_seed_and_lie(X, groups, seed):
    """Its seed moves a sixth of the people, and any lie may swap the clusters' names."""
    order = X[:, 0] + 0.5 * np.random.default_rng(seed).normal(size=len(X) // 10).repeat(10)
    return by_rank(order[:, None], groups, seed) ^ bool(np.sum(groups == "F") % 2)


@pytest.mark.slow
def test_severity_counts_the_people_whom_the_lies_alone_move(quickly, tmp_path):  # noqa: F811
    table = people()
    found = rfc.audit(table, group="sex", clusterer=renamed_by_seed_and_lie, workers=0, out=tmp_path)
    first, *further = found.answer.severity
    X, liar, reported = rfc.datasets.load(table, group="sex").X, table.index.isin(found.members.row), table.sex.copy()
    reported[found.members.row] = found.members.reported_group.to_numpy()
    fits = [renamed_by_seed_and_lie(X, each.to_numpy(), found.answer.liars.harm.seed) for each in (table.sex, reported)]
    before, after = fits[0], fits[1] ^ (np.mean(fits[0] != fits[1]) > 0.5)
    moved = before != after
    assert (first.liars, first.moved, first.liars_moved) == (liar.sum(), (moved & ~liar).sum(), (moved & liar).sum())
    assert first.balance == pytest.approx(rfc.metrics.balance(after, sensitive_features=table.sex))
    assert sum(each.lose for each in first.shifts) == sum(each.gain for each in first.shifts) == first.moved > 0
    for shift in first.shifts:
        theirs = moved & ~liar & (table.sex == shift.group)
        assert [shift.lose, shift.gain] == [(each[theirs] == shift.cluster).sum() for each in (before, after)]
    assert further[-1].liars > first.liars
    assert further[-1].balance < first.balance
    assert "Honest people who are moved" in found.html()

    shared = found.to_dict(aggregate_only=True)["severity"]
    counts = [step[name] for step in shared for name in ("moved", "liars_moved")]
    counts += [shift[name] for step in shared for shift in step["shifts"] for name in ("lose", "gain")]
    assert ({each % 10 for each in counts}, shared[-1]["moved"]) == ({0}, further[-1].moved // 10 * 10)


def tells_on_a_few(X, groups, seed):
    return np.where(np.abs(X[:, 0]) < 0.15, 2 + (groups == "F"), X[:, 0] > 0)


@pytest.mark.slow
def test_a_clear_leak_for_one_person_overrules_a_clean_bill_on_average(monkeypatch):
    def clean(run, looks):
        return "no leakage found", "neither gain passes half a point", False

    monkeypatch.setattr("rfc.auditing.leaks.leakage_verdict", clean)
    monkeypatch.setattr("rfc.auditing.leaks._SEEDS", (1,))
    table = people(1_000).assign(sex=lambda each: each.sex.where(each.age > 50, "M"))  # unfair, so nobody attacks
    found = rfc.audit(table, group="sex", clusterer=tells_on_a_few, workers=0)
    leakage = found.answer.leakage
    assert (leakage.verdict, leakage.canary_hits, leakage.epsilon > 2) == ("leaks", leakage.canary_guesses, True)
    assert (
        leakage.decided_low
        < np.mean(np.abs(table.age - table.age.mean()) < 0.15 * table.age.std())
        < leakage.decided_high
    )
    assert "their own reported sex decides their cluster" in " ".join(str(found).split())

    given = rfc.audit(table.assign(segment=table.age > 50), group="sex", clusters="segment", workers=0).answer.leakage
    assert (given.verdict, given.epsilon, given.decided_share) == ("no leakage found", None, None)


@pytest.mark.parametrize(
    ("on_average", "epsilon", "decided", "failed", "verdict"),
    [
        ("no leakage found", 0, 0, False, None),
        ("no leakage found", 0.2, 0, False, "inconclusive"),
        ("no leakage found", 0, 0.01, False, "inconclusive"),
        ("no leakage found", None, None, True, "inconclusive"),
        ("inconclusive", 1, 0, False, "leaks"),
        (None, 1, 0, False, "leaks"),
        ("leaks", 0, 0, False, None),
    ],
)
def test_any_sign_of_a_leak_for_one_person_keeps_it_from_being_cleared(on_average, epsilon, decided, failed, verdict):
    assert (judge_with_one_person(on_average, epsilon, decided, failed) or [None])[0] == verdict


def test_a_clusterer_that_never_sees_the_groups_is_not_refitted_to_learn_that(quickly, monkeypatch):  # noqa: F811
    for module in ("reconstruction.canaries", "reconstruction.deciding", "poisoning.mistakes"):
        monkeypatch.setattr(f"rfc.{module}.refit", None)
    monkeypatch.setattr("rfc.auditing.leaks.compare", lambda *given: None)
    answer = rfc.audit(people(), group="sex", features="age", clusterer="kmeans", k=2, workers=0).answer
    assert (answer.leakage.epsilon, answer.leakage.decided_share) == (0, 0)
    assert (answer.severity, answer.liars.mistakes) == ([], None)
