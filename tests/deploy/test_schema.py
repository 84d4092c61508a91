"""A saved model reads a new table as it read the first: the same rows give the same clusters, or a message."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering import make
from rfc.datasets import load
from rfc.datasets.schema.drift import FALSE_ALARMS, Spread, change_of_shares

N, RNG = 400, np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "sex": RNG.choice(["F", "M"], N),
        "income": RNG.lognormal(10.4, 0.5, N).round(),
        "rate": RNG.integers(1, 40, N) / 100,
        "ratio": RNG.integers(300, 1900, N) / 1000,
        "member": RNG.random(N) < 0.4,
        "zip": RNG.choice([1067, 4109, 80331], N),
    }
)


def commas(numbers, digits=3):
    return [f"{each:.{digits}f}".replace(".", ",") for each in numbers]


WRITTEN = TABLE.assign(
    income=TABLE.income.map("£{:,.2f}".format),
    rate=TABLE.rate.map("{:.0%}".format),
    ratio=commas(TABLE.ratio),
    member=TABLE.member.map({True: "TRUE", False: "FALSE"}),
    zip=TABLE.zip.map("{:05}".format),
)
FILES = {
    "typed.parquet": lambda path, rows: TABLE[rows].to_parquet(path),
    "typed.xlsx": lambda path, rows: TABLE[rows].to_excel(path, index=False),
    "typed.dta": lambda path, rows: TABLE[rows].to_stata(path, write_index=False),
    "plain.csv": lambda path, rows: TABLE[rows].to_csv(path, index=False),
    "written.csv": lambda path, rows: WRITTEN[rows].to_csv(path, index=False),
    "written.xlsx": lambda path, rows: WRITTEN[rows].to_excel(path, index=False),
}


@pytest.fixture
def fitted(tmp_path):
    def fit(source, clusterer="fair-kmeans", **options):
        data, path = load(source, **{"group": "sex"} | options), tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        model = make(clusterer, n_clusters=3, n_init=1, random_state=0)
        rfc.save_model(model.fit(data.X, sensitive_features=data.sensitive_features), path, data)
        return rfc.load_model(path), data

    return fit


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, write in FILES.items():
        write(folder / name, slice(None))
        write(folder / f"few-{name}", slice(40))
    return folder


@pytest.mark.parametrize("first", FILES)
def test_the_same_rows_give_the_same_features_in_any_file(first, files, fitted):
    saved, data = fitted(files / first, categorical="member")
    for name in FILES:
        np.testing.assert_allclose(saved.read(files / name).X, data.X, atol=1e-9, err_msg=name)
        np.testing.assert_allclose(saved.read(files / f"few-{name}").X, data.X[:40], atol=1e-9, err_msg=name)


@pytest.mark.parametrize("first", [TABLE, WRITTEN])
def test_one_row_alone_is_read_as_it_was_among_the_others(first, fitted):
    saved, data = fitted(first)
    for row in range(12):
        for table in (TABLE, WRITTEN):
            np.testing.assert_allclose(saved.read(table[row : row + 1]).X, data.X[row : row + 1], atol=1e-9)


def test_a_doubtful_figure_is_read_with_the_fits_marks(fitted):
    saved, data = fitted(WRITTEN)
    above_one = (TABLE.ratio > 1).to_numpy()
    np.testing.assert_array_equal(saved.read(WRITTEN[above_one], accept_drift=True).X, data.X[above_one])


def test_a_percentage_that_could_be_on_either_scale_is_refused(fitted):
    saved, _ = fitted(TABLE.assign(rate=[f"{each:.2f}%" for each in np.geomspace(0.1, 90, N)]))
    with pytest.raises(rfc.InputError, match=r"'rate' holds '0.5', and in the fit that column was in %"):
        saved.read(TABLE[:1].assign(rate=0.5))


def test_groups_are_cut_at_the_same_points_in_any_notation(fitted):
    saved, data = fitted(WRITTEN, group=None, cut={"rate": 29})
    assert saved.read(TABLE).groups.tolist() == data.groups.tolist()
    assert data.groups.tolist() == np.where(TABLE.rate < 0.29, "rate<29", "rate>=29").tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"income": TABLE.income / 1000}, "'income', 100% of its values are below"),
        ({"income": TABLE.income / 12}, "'income', 100% of its values are below"),
        ({"income": TABLE.income * 100}, "'income', .* values are above"),
        ({"income": TABLE.income.where(TABLE.index % 5 > 0, TABLE.income / 1000)}, "'income', 20% of its values"),
        ({"income": np.nan}, "'income', 100% of its rows are empty"),
        ({"income": TABLE.income * (TABLE.index % 2)}, "'income', 50% of its rows are 0"),
        ({"member": TABLE.member.map({True: "ja", False: "nein"})}, "'member', 100% .* that the fit did not have"),
        ({"member": True}, "'member', .* rows are '(TRUE|FALSE)'"),
        ({"income": TABLE.income.map("{:.0f} €".format)}, "'income' is in '€', but in the fit it was in '£'"),
        ({"ratio": TABLE.ratio.map("{}k".format)}, "'ratio' is in 'k', but in the fit it had no unit"),
    ],
)
def test_a_batch_that_is_far_from_the_fit_is_refused(change, message, fitted):
    saved, _ = fitted(WRITTEN)
    for read in (saved.assign, saved.restart):
        with pytest.raises(rfc.InputError, match=message):
            read(TABLE.assign(**change))


def test_the_user_can_say_that_a_change_is_real(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("old.csv", index=False)
    TABLE.assign(income=TABLE.income * 3).to_csv("new.csv", index=False)
    assert run("cluster", "old.csv", "--group", "sex", "-k", 3, "--out", "a.csv", "--save", "m.json")[0] == 0
    status, _, err = run("assign", "m.json", "new.csv", "--out", "b.csv")
    assert (status, "'income'" in err, "--accept-drift" in err, Path("b.csv").exists()) == (2, True, True, False)
    status, _, err = run("assign", "m.json", "new.csv", "--out", "b.csv", "--accept-drift")
    assert (status, "far from the fit, as accepted: in column 'income'" in err) == (0, True)
    with pytest.warns(rfc.ClusteringWarning, match="as accepted"):
        placed = rfc.load_model("m.json").assign("new.csv", accept_drift=True)
    assert placed.cluster.tolist() == pd.read_csv("b.csv").cluster.tolist()
    assert (
        run("cluster", "new.csv", "--start", "m.json", "--accept-drift", "--out", "c.csv", "--save", "n.json")[0] == 0
    )
    assert run("assign", "n.json", "new.csv", "--out", "d.csv")[0] == 0


@pytest.mark.parametrize("n_fitted", [30, 1000])
def test_batches_from_the_fitted_population_are_refused_no_more_often_than_stated(n_fitted):
    """At a level that is high enough to count, and with a new fit for each batch."""
    rng, level, tries = np.random.default_rng(1), 0.05, 150
    draws = [
        lambda n: rng.lognormal(0, 2, n),
        lambda n: rng.poisson(1, n).astype(float),
        lambda n: np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
        lambda n: rng.pareto(1, n) * (rng.random(n) < 0.1),
    ]
    for draw in draws:
        assert sum(bool(Spread.of(draw(n_fitted)).change(draw(30), level)) for _ in range(tries)) <= level * tries
    shares, alarms = 1 / np.arange(1, 61) / np.sum(1 / np.arange(1, 61)), 0
    for _ in range(tries):
        then, now = rng.multinomial(n_fitted, shares), rng.multinomial(30, shares)
        alarms += bool(change_of_shares([""] * 60, np.r_[now[then > 0], now[then == 0].sum()], then[then > 0], level))
    assert alarms <= level * tries
    assert FALSE_ALARMS < 1 / 1000


def test_a_summary_holds_nobodys_value():
    incomes = RNG.lognormal(10, 1, 51).round(2)
    spread = Spread.of(incomes)
    assert not {*spread.edges, spread.least, spread.most} & set(incomes)
    assert spread.counts == tuple(np.histogram(incomes, [0, *spread.edges, np.inf])[0])


PAIRS = TABLE.assign(a=(TABLE.income > 30_000) * 1, b=(TABLE.rate > 0.25) * 1)


@pytest.mark.parametrize("separate", [False, True])
def test_group_columns_are_found_by_name_in_any_order(separate, fitted):
    saved, _ = fitted(PAIRS, group=["a", "b"], separate=separate)
    expected = saved.assign(PAIRS, row_by_row=True)
    assert saved.assign(PAIRS, row_by_row=True, group=["b", "a"]).equals(expected)
    assert saved.assign(PAIRS.rename(columns={"a": "x"}), row_by_row=True, group=["b", "x"]).equals(expected)
    with pytest.raises(rfc.InputError, match="could be mixed up"):
        saved.assign(PAIRS.rename(columns={"a": "x", "b": "y"}), group=["y", "x"])


def test_groups_stay_merged_as_in_the_fit(fitted, tmp_path):
    table = TABLE.assign(race=np.resize(np.repeat(list("abcde"), [8, 5, 4, 2, 1]), N))
    saved, data = fitted(table, group="race", merge_small=50)
    assert set(data.groups) == {"a", "b", "c", "(small groups)"}
    for options in ({}, {"merge_small": 50}):
        refit, half = saved.restart(table[:200], **options)
        assert half.groups.tolist() == saved.read(table[:200], **options).groups.tolist() == data.groups[:200].tolist()
    rfc.save_model(refit.fit(half.X, sensitive_features=half.sensitive_features), tmp_path / "again", half)
    assert rfc.load_model(tmp_path / "again").read(table).groups.tolist() == data.groups.tolist()
    assert set(saved.restart(table, merge_small=0)[1].groups) == set("abcde")
    with pytest.raises(rfc.InputError, match="no other --merge-small"):
        saved.assign(table, merge_small=90)


@pytest.mark.parametrize("clusterer", ["fair-kmeans", "certified-kmeans"])
def test_one_person_of_an_unknown_group_stops_nobody(clusterer, fitted):
    saved, _ = fitted(TABLE, clusterer)
    batch = TABLE[:300].assign(sex=["X", *TABLE.sex[1:300]])
    with pytest.warns(rfc.ClusteringWarning, match="knows no group X, so 1 row"):
        placed = saved.assign(batch)
    assert placed.cluster.notna().all()
    assert placed.group.tolist() == ["(not given)", *TABLE.sex[1:300]]
    assert set(saved.restart(batch)[1].groups) == {"F", "M", "X"}
    with pytest.raises(rfc.InputError, match="knows no group 'Male'"):
        saved.assign(TABLE.replace({"M": "Male"}))


def test_a_row_with_only_its_group_is_placed(fitted, tmp_path):
    saved, _ = fitted(TABLE)
    (tmp_path / "new.csv").write_text(TABLE.to_csv(index=False) + "F,,,,,\n")
    with pytest.warns(rfc.ClusteringWarning, match="gaps, treated as in the fit"):
        assert len(saved.assign(tmp_path / "new.csv")) == N + 1


def test_the_result_has_the_index_of_the_frame(fitted):
    saved, _ = fitted(TABLE)
    expected = saved.assign(TABLE, row_by_row=True).cluster
    shuffled = TABLE[:200].sort_values("income")
    assert shuffled.join(saved.assign(shuffled, row_by_row=True)).cluster.equals(expected[shuffled.index])


def test_a_loaded_estimator_keeps_its_column_names(tmp_path):
    frame = TABLE[["rate", "ratio"]]
    rfc.save_model(make("kmeans", n_clusters=3).fit(frame, sensitive_features=TABLE.sex), tmp_path / "m")
    estimator = rfc.load_model(tmp_path / "m").clusterer
    assert estimator.feature_names_in_.tolist() == ["rate", "ratio"]
    with pytest.raises(rfc.InputError, match="same order"):
        estimator.predict(frame[["ratio", "rate"]], sensitive_features=TABLE.sex)


def test_a_feature_that_was_constant_is_saved(fitted):
    saved, data = fitted(TABLE.assign(one=1 + (TABLE.index % 3) * 2e-16), features="income,one")
    assert not data.X[:, 1].any()
    assert not saved.read(TABLE.assign(one=1)).X[:, 1].any()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("place", "key", "value"),
    [
        (0, "unit", 0),
        (0, "unit", -1),
        (0, "offset", float("nan")),
        (0, "fill", float("inf")),
        (0, "column", "joined"),
        (0, "kind", None),
        (1, "levels", ["York, PA"] * 3),
        (None, "features", 7),
        (None, "groups", 7),
        (None, "merge_small", -1),
    ],
)
def test_a_model_file_with_an_impossible_value_is_refused(version, place, key, value, tmp_path):
    path = Path(__file__).parents[1] / "stored" / "models" / f"format-{version}.json"
    content = json.loads(path.read_text())
    table = content["encoding" if version == 1 else "table"]
    (table if place is None else table["features"][place])[key] = value
    (tmp_path / "m").write_text(json.dumps(content))
    with pytest.raises(rfc.InputError, match=r"cannot use .* as a model"):
        rfc.load_model(tmp_path / "m")


def test_an_estimator_finds_its_group_columns_by_name(tmp_path):
    frame = PAIRS[["rate", "ratio"]]
    model = make("fair-kmeans", n_clusters=3, random_state=0).fit(frame, sensitive_features=PAIRS[["a", "b"]])
    rfc.save_model(model, tmp_path / "m")
    saved, expected = rfc.load_model(tmp_path / "m"), model.predict(frame, sensitive_features=PAIRS[["a", "b"]])
    for estimator in (model, saved.clusterer):
        assert np.array_equal(estimator.predict(frame, sensitive_features=PAIRS[["b", "a"]]), expected)
    assert np.array_equal(saved.assign(PAIRS, row_by_row=True, group=["b", "a"]).cluster, expected)
