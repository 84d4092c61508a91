"""A guarantee against every truth that tiny tables allow, with merged groups and people who gave none."""

import json
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc import checks
from rfc.clustering import make
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.metrics import balance, balance_bounds, certified_balance


def merge(values, least):
    """The manual's rule, written out."""
    sizes, joined = Counter(values), []
    for name in sorted(sizes, key=lambda name: (sizes[name], name)):
        if sizes[name] < least or 0 < sum(sizes[each] for each in joined) < least:
            joined.append(name)
    return ["small" if value in joined else value for value in values]


def true_balance(labels, values, least=0):
    values = merge(list(values), least)
    cells, clusters, groups = Counter(zip(labels, values, strict=True)), Counter(labels), Counter(values)
    ratios = [Fraction(cells[c, g] * len(values), clusters[c] * groups[g]) for c in clusters for g in groups]
    return min(min(ratio, 1 / ratio) if ratio else 0 for ratio in ratios)


def truths(labels, reported, liars, names):
    """Every filling of the gaps, with every set of lies. Rows of one cluster and report are alike."""
    gaps = [row for row, value in enumerate(reported) if value is None]
    seen, rows = Counter(), []
    for row, cell in enumerate(zip(labels, reported, strict=True)):
        seen[cell] += 1
        if cell[1] is not None and seen[cell] <= liars:
            rows.append(row)
    for chosen in combinations(rows, liars):
        for values in product(names, repeat=len(gaps) + liars):
            changed = dict(zip([*gaps, *chosen], values, strict=True))
            yield [changed.get(row, value) for row, value in enumerate(reported)]


def grouped(values, least=0):
    return rfc.protected_groups(pd.Series(values, dtype=object), merge_small=least, keep_missing=True)


def certified(k=2, liars=1, floor=0.8):
    return make("certified-kmeans", n_clusters=k, liars=liars, floor=floor, random_state=0, n_init=1)


def column(sizes, gaps=0):
    return [*np.repeat(list("abcde")[: len(sizes)], sizes).tolist(), *[None] * gaps]


@pytest.mark.filterwarnings("ignore::rfc.ClusteringWarning")
@pytest.mark.parametrize(
    ("sizes", "gaps", "least", "liars", "floor"),
    [
        ([16, 14], 3, 0, 1, 0.5),
        ([16, 14], 4, 0, 1, 0.72),  # only if those with no group are spread evenly
        ([14, 12, 12], 2, 0, 1, 0.5),
        ([20, 16, 6, 4], 0, 10, 1, 0.4),  # one lie, and the merged group takes in another
        ([20, 16, 6, 3], 0, 10, 1, 0.4),  # and the reverse
        ([15, 14, 2], 0, 8, 1, 0.5),  # either may be the next smallest
        ([24, 10, 9], 0, 10, 1, 0.4),
        ([24, 20, 7, 2], 1, 11, 1, 0.3),
        ([22, 20, 5, 5], 0, 12, 2, 0.2),
    ],
)
def test_no_truth_behind_the_reports_breaks_the_floor(sizes, gaps, least, liars, floor):
    reported = column(sizes, gaps)
    X = np.random.default_rng(0).normal(size=(len(reported), 1)) + 4 * np.arange(len(reported))[:, None] ** 2 / 100
    model = certified(2, liars, floor).fit(X, sensitive_features=grouped(reported, least))
    batch = model.assign(X[::-1], sensitive_features=grouped(reported))
    names = sorted(set(reported) - {None}) + (["unheard of"] if least else [])
    for labels in (model.labels_.tolist(), batch.tolist()):
        assert (
            min(true_balance(labels, each, least) for each in truths(labels, reported, liars, names)) >= floor - 1e-12
        )


@pytest.mark.parametrize("seed", range(30))
def test_a_certificate_never_says_more_than_the_worst_truth_and_is_exact_without_merging(seed):
    rng, least, liars = np.random.default_rng(seed), [0, 7, 9][seed % 3], seed % 2
    reported = column([14, *rng.integers(9, 13, 1), *rng.integers(2, 9, 1 + bool(least))], rng.integers(3))
    labels = (np.arange(len(reported)) % 2 ^ (rng.random(len(reported)) < 0.1)).tolist()
    names, groups = sorted(set(reported) - {None}), grouped(reported, least)
    worst = min(true_balance(labels, each, least) for each in truths(labels, reported, liars, names))
    said = certified_balance(labels, sensitive_features=groups, liars=liars, scored="everyone")
    assert said <= worst + 1e-12 if least else said == pytest.approx(float(worst))
    if Guarantee(groups, 2, liars, 0.4).kept_by(np.array(labels)):
        assert worst >= Fraction(2, 5)


@pytest.mark.parametrize("seed", range(8))
def test_the_bounds_are_the_least_and_the_most_of_all_fillings(seed):
    rng = np.random.default_rng(seed)
    reported = column(rng.integers(5, 12, 2 + seed % 2), 5)
    labels = rng.integers(2 + seed // 4, size=len(reported)).tolist()
    found = [true_balance(labels, each) for each in truths(labels, reported, 0, sorted(set(reported) - {None}))]
    expected = float(min(found)), float(max(found))
    assert balance_bounds(labels, sensitive_features=grouped(reported)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_a_refit_merges_as_a_table_with_those_lies_would(seed):
    rng, values = np.random.default_rng(seed), np.array(column([20, 12, 10, 7, 3]), object)
    groups, rows = grouped(values, 10), rng.choice(len(values), 6, replace=False)
    codes = groups.codes.copy()
    codes[rows] = (codes[rows] + rng.integers(1, 4, 6)) % 4
    values[rows] = groups.names[codes[rows]]
    assert checks.sensitive(replace(groups, codes=codes)).values.tolist() == grouped(values, 10).values.tolist()


def five_groups():
    """The last two lie far from the rest."""
    values = np.array(column([400, 300, 200, 70, 30]))
    x = np.random.default_rng(0).normal(size=1000) + 20 * (values >= "d")
    return pd.DataFrame({"group": values, "x": x})


def test_one_lie_that_changes_the_merging_breaks_fair_kmeans_and_not_the_guarantee(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = five_groups()
    truth.to_csv("true.csv", index=False)
    truth.assign(group=truth.group.mask(truth.index == 999, "a")).to_csv("lied.csv", index=False)
    fit = ["cluster", "lied.csv", "--group", "group", "--merge-small", 100, "-k", 2, "--clusterer"]
    assert run(*fit, "fair-kmeans", "--out", "fair.csv")[0] == 0
    assert "Guaranteed" in run(*fit, "certified-kmeans", "--out", "fit.csv", "--save", "m.json")[1]
    assert "Guaranteed" in run("assign", "m.json", "true.csv", "--out", "batch.csv")[1]
    fair, *kept = (
        true_balance(pd.read_csv(f"{name}.csv").cluster, truth.group, 100) for name in ("fair", "fit", "batch")
    )
    assert fair < 0.5 < 0.8 <= min(kept)
    data = rfc.datasets.load(truth, group="group", merge_small=100)
    with pytest.raises(rfc.Refusal, match="needs what people reported"):
        certified().fit(data.X, sensitive_features=data.groups)
    attacked = rfc.attack(
        make("fair-kmeans", n_clusters=2),
        data.X,
        sensitive_features=data.sensitive_features,
        perturbation={999: "a"},
        scored="everyone",
        seeds=1,
        replays=1,
        workers=0,
    )
    assert attacked.results.query("condition == 'attacked'").balance.max() < 0.5


@pytest.mark.slow
def test_those_who_give_no_group_count_in_the_guarantee_and_in_the_range(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sex = np.array(["f", "m"] * 500, object)
    table = pd.DataFrame({"sex": sex, "x": np.random.default_rng(0).normal(size=1000) + 3 * (sex == "f")})
    table.assign(sex=table.sex.mask(table.x.rank() > 940)).to_csv("t.csv", index=False)
    answers = {}
    for name in ("fair-kmeans", "certified-kmeans"):
        options = ["--group", "sex", "-k", 3, "--keep-missing", "--clusterer", name, "--out", f"{name}.csv", "--json"]
        answers[name] = json.loads(run("cluster", "t.csv", *options)[1])
        least, most = answers[name]["bounds"]
        assert least <= balance(pd.read_csv(f"{name}.csv").cluster, sensitive_features=sex) <= most
    assert answers["fair-kmeans"]["bounds"][0] < 0.8 < 0.9 <= answers["fair-kmeans"]["balance"]
    assert answers["certified-kmeans"]["bounds"][0] >= 0.8
    pd.read_csv("t.csv").assign(segment=pd.read_csv("fair-kmeans.csv").cluster).to_csv("s.csv", index=False)
    for way in ("--keep-missing", "--drop-missing"):  # dropping a row does not take it out of its segment
        existing = ["s.csv", "--group", "sex", "--clusters", "segment", way]
        status, out, _ = run("score", *existing, "--must-survive", 0)
        assert (status, "between {:.3f} and {:.3f}".format(*answers["fair-kmeans"]["bounds"]) in out) == (3, True)
        repaired = json.loads(run("repair", *existing, "--out", f"moves{way}.csv", "--json")[1])
        assert repaired["bounds"][0] >= 0.8


def test_people_who_are_dropped_do_not_lower_a_share_of_liars():
    table = five_groups().assign(group=["f", "m"] * 500)
    data = rfc.datasets.load(table.assign(group=table.group.mask(table.index < 1)), group="group", drop_missing=True)
    assert certified(liars=0.005).fit(data.X, sensitive_features=data.sensitive_features).liars_ == 5


@pytest.mark.slow
def test_a_guarantee_against_nobody_is_none(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = five_groups().assign(group=["f", "m"] * 500)
    for name, rows in {"all": table, "small": table[:150], "women": table[:300:2]}.items():
        rows.to_csv(f"{name}.csv", index=False)
    fit = ["cluster", "all.csv", "--group", "group", "-k", 2, "--clusterer", "certified-kmeans"]
    run(*fit, "--out", "a.csv", "--save", "m.json")
    assert "at most 1 do" in run("assign", "m.json", "small.csv", "--out", "b.csv")[1]
    for command in (["assign", "m.json", "women.csv"], ["cluster", "women.csv", "--start", "m.json"]):
        status, out, err = run(*command, "--out", "c.csv")
        assert (status, "Guaranteed" in out, "reports the group 'm'" in err) == (2, False, True)
    answer = json.loads(run("assign", "m.json", "women.csv", "--liars", 0, "--out", "d.csv", "--json")[1])
    assert (answer["balance"], answer["guarantee"]) == (None, None)
    assert "Guaranteed" not in run(*fit, "--liars", 0, "--out", "e.csv")[1]
    assert certified(liars=0).guaranteed_liars(table.group, 0.8) is None
    prices = rfc.deploy.price_of_guarantee(table[["x"]], sensitive_features=table.group, n_clusters=2, steps=1)
    assert prices.liars.min() == 1
