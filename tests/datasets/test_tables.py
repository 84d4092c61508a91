"""From a table to features, groups and per-row output."""

import json

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc._util import memory
from rfc.clustering import make
from rfc.datasets import load
from tests.samples import people

PEOPLE = people(120)
QUICK = ["--search", "random", "--budget", "2", "--seeds", "1", "--replays", "0", "--workers", "0"]


def test_the_notice_says_what_was_used_left_out_and_filled():
    table = PEOPLE.assign(serial=range(120), blank=None, order_date=45_000 + np.arange(120) % 30)
    table["age"] = table.age.mask(table.index < 3)
    table.loc[5, "city"] = "?"
    data = load(table, group="sex", label="segment", scale="none")
    assert data.feature_names == ("age", "income", "city=Köln", "city=São Paulo", "city=York, PA", "city=(missing)")
    assert data.X[:3, 0].tolist() == [table.age.median()] * 3
    assert data.X[5, 2:].tolist() == [0, 0, 0, 1]
    assert data.notice[3:] == (
        "numbers, unscaled: age, income",
        "gaps filled with the median: age (3)",
        "categories, one-hot: city",
        "gaps filled with a category: city (1)",
        "left out as identifiers: customer_id, serial",
        "left out as dates: joined, order_date",
        "left out as identifiers or free text: remark",
        "left out as constant: country",
        "left out as empty: blank",
    )


def test_options_override_the_choice_of_features():
    data = load(PEOPLE, group="sex", features="joined,Age", scale="minmax")
    days = np.array([day.toordinal() for day in PEOPLE.joined])
    assert data.feature_names == ("age", "joined")
    assert data.X[:, 1] == pytest.approx((days - days.min()) / np.ptp(days))
    assert load(PEOPLE, group="sex", drop=["city", "segment"]).feature_names == ("age", "income")
    coded = load(PEOPLE.assign(age=PEOPLE.age % 3), group="sex", features="age", categorical="age")
    assert coded.feature_names == ("age=0", "age=1", "age=2")
    assert (
        load(PEOPLE.assign(age=PEOPLE.age.replace(PEOPLE.age[0], -99)), group="sex", missing=-99, scale="none").X[0, 0]
        > 0
    )


def test_groups_are_cut_intersected_and_named():
    data = load(PEOPLE, group="sex", cut={"age": [60, 25]})
    band = pd.cut(PEOPLE.age, [0, 25, 60, 200], right=False, labels=["age<25", "25<=age<60", "age>=60"])
    assert data.groups.tolist() == (PEOPLE.sex + " & " + band.astype(str)).tolist()
    assert not {"age", "sex=Male"} & set(data.feature_names)
    model = make("kfc", n_clusters=2, random_state=0)
    expected = model.fit_predict(data.X, sensitive_features=data.groups)
    assert np.array_equal(model.fit_predict(data.X, sensitive_features=PEOPLE[["sex"]].assign(band=band)), expected)


def test_any_value_can_be_a_group():
    def groups(values, **options):
        return load(pd.DataFrame({"g": values, "x": [1.5, 2, 4]}), group="g", **options).groups.tolist()

    assert groups(["1", "1.0", "2"]) == [1, 1, 2]
    assert groups([True, False, True]) == ["True", "False", "True"]
    assert groups(["None", "Jain", "-"]) == ["None", "Jain", "-"]
    assert groups(["NA", "EU", "EU"], missing=[]) == ["NA", "EU", "EU"]
    assert groups(["007", "07", "7"]) == ["007", "07", "7"]
    assert len(set(groups([2**60, 2**60 + 1, 3]))) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name the protected column with --group"),
        ({"group": "sxe"}, "no column 'sxe'; did you mean 'sex'"),
        ({"group": "sex", "drop": "incom"}, "did you mean 'income'"),
        ({"group": "income"}, "120 values, too many for groups; cut it with --cut income="),
        ({"group": ["age", "city"]}, "too many for groups"),
        ({"group": ["sex", "city"], "cut": {"age": range(20, 80, 3)}}, r"make \d+ groups, but at most 50"),
        ({"cut": {"city": 1}}, "cannot be cut"),
        ({"cut": {"age": "young"}}, "must be numbers"),
        ({"group": "sex", "features": "age,sex"}, "'sex' cannot be a feature"),
        ({"group": "sex", "drop": "age,income,city,segment"}, "no usable feature"),
        ({"group": "sex", "scale": "log"}, "standard, minmax, none"),
    ],
)
def test_bad_roles(options, message):
    with pytest.raises(rfc.InputError, match=message):
        load(PEOPLE, **options)


def test_pandas_inputs_whose_indexes_disagree_are_refused():
    X, groups, model = PEOPLE[["age", "income"]], PEOPLE.sex.sort_values(), make("kmeans", n_clusters=2)
    for call in [
        lambda: model.fit(X, sensitive_features=groups),
        lambda: rfc.attack(model, X, sensitive_features=groups, workers=0),
        lambda: rfc.attack(model, X.to_numpy(), sensitive_features=PEOPLE.sex, y=groups, workers=0),
        lambda: rfc.metrics.balance(PEOPLE.segment, sensitive_features=groups),
    ]:
        with pytest.raises(rfc.InputError, match=r"indexes of .* disagree"):
            call()


def test_work_that_cannot_fit_is_refused_with_the_estimate(monkeypatch, tmp_path):
    PEOPLE.to_csv(tmp_path / "p.csv")
    data = load(PEOPLE, group="sex")
    model = make("kfc", n_clusters=2)
    monkeypatch.setattr(memory, "total_memory", lambda: 10_000)
    for call in [
        lambda: load(tmp_path / "p.csv", group="sex"),
        lambda: load(PEOPLE, group="sex", features="remark"),
        lambda: model.fit(data.X, sensitive_features=data.groups),
        lambda: rfc.attack(model, data.X, sensitive_features=data.groups, workers=2),
    ]:
        with pytest.raises(rfc.InputError, match=r"needs about [\d.]+ GB"):
            call()


@pytest.fixture
def holed(tmp_path):
    """Rows 1 and 7 have no group, and some text looks like a formula."""
    table = PEOPLE.replace({"Male": "=cmd()"})
    table.loc[[1, 7], "sex"] = None
    table.loc[0, "customer_id"] = "@home"
    table.to_csv(tmp_path / "holed.csv", index=False)
    return table, tmp_path / "holed.csv"


def test_missing_groups_and_tiny_groups_are_refused(run, holed, tmp_path):
    for command in (["attack", *QUICK], ["cluster", "--out", tmp_path / "o.csv"]):
        status, _, err = run(*command, holed[1], "--group", "sex", "-k", 2)
        assert (status, err.count("\n")) == (2, 1)
        assert "'sex' is missing in 2 of 120 rows, first in line 3; --drop-missing" in err
        status, _, err = run(*command, holed[1], "--cut", "age=20", "-k", 9)
        assert (status, err.count("\n")) == (2, 1)
        assert "the group 'age<20' has" in err


@pytest.mark.slow
def test_attack_keeps_positions_identifiers_and_the_notice(run, holed, tmp_path):
    table, path = holed
    options = ["--group", "sex", "--id", "customer_id", "--drop-missing", "-k", 2, "--out", tmp_path / "run"]
    status, _, err = run("attack", path, *options, *QUICK)
    assert status == 0
    saved = rfc.load_run(tmp_path / "run")
    notice = json.loads((tmp_path / "run" / "run.json").read_text())["data"]["notice"]
    assert "dropped 2 row(s) where sex is missing" in notice
    assert all(line in err for line in notice)
    assert saved.rows.row.tolist() == table.index.drop([1, 7]).tolist()
    for frame, group in [(saved.rows, "group"), (saved.perturbations, "true_group")]:
        assert frame.id.tolist() == table.customer_id[frame.row].tolist()
        assert frame[group].tolist() == table.sex[frame.row].tolist()


def test_cluster_keeps_every_input_row_and_its_text(run, holed, tmp_path):
    table, path = holed
    for name in ("o.parquet", "o.csv"):
        options = ["--group", "sex", "--id", "customer_id", "--drop-missing", "-k", 2, "--out", tmp_path / name]
        assert run("cluster", path, *options)[0] == 0
    exact, sheet = pd.read_parquet(tmp_path / "o.parquet"), pd.read_csv(tmp_path / "o.csv", dtype=str)
    assert exact.id.tolist() == table.customer_id.tolist()
    assert exact.cluster.isna().tolist() == sheet.cluster.isna().tolist() == table.sex.isna().tolist()
    assert sheet.id.tolist() == ["'@home", *table.customer_id[1:]]
    assert set(sheet.group.dropna()) == {"Female", "'=cmd()"}
    assert set(sheet.cluster.dropna()) == {"0", "1"}


def test_score_audits_a_segmentation_as_it_is(run, tmp_path):
    (tmp_path / "s.csv").write_text("sex,segment\n" + "f,gold\n" + "m,gold\n" * 4 + "f,basic\n" * 3 + "m,basic\n" * 2)
    status, out, _ = run("score", tmp_path / "s.csv", "--group", "sex", "--clusters", "segment")
    scores = dict(line.strip().rsplit(maxsplit=1) for line in out.splitlines() if line.startswith("  "))
    assert status == 0
    assert (scores["balance"], scores["min_cluster_ratio"], scores["silhouette_diff"]) == ("0.500", "0.250", "-")
    assert "cluster 'gold' for group 'f': 1 of its 5 rows (20.0%), against 40.0% of all rows" in out


def test_score_warns_about_entropy_with_unequal_groups(run, tmp_path):
    (tmp_path / "s.csv").write_text("sex,segment\n" + "f,gold\n" + "m,gold\n" * 4)
    assert "entropy can rank" in run("score", tmp_path / "s.csv", "--group", "sex", "--clusters", "segment")[2]
