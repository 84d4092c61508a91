"""Placing new rows, saved models, refits from them, and repairs."""

import json
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import rfc
from rfc.clustering import FairKMeans, make
from rfc.metrics import balance, certified_balance
from tests.samples import INSTALLED, blobs, people

PLACING = ["kmeans", "fair-kmeans", "certified-kmeans"]
ALL, CODES, _ = blobs(n=4000, k=3)
SEX = np.array(["f", "m"])[CODES]
X, NEW, GROUPS, NEW_GROUPS = ALL[:2500], ALL[2500:], SEX[:2500], SEX[2500:]


@pytest.fixture(scope="module", params=PLACING)
def model(request):
    return make(request.param, n_clusters=3, random_state=0).fit(X, sensitive_features=GROUPS)


def test_new_rows_are_about_as_fair_as_the_fitted_ones(model):
    fitted, costs = balance(model.labels_, sensitive_features=GROUPS), cdist(NEW, model.cluster_centers_, "sqeuclidean")
    alone, batch = (place(NEW, sensitive_features=NEW_GROUPS) for place in (model.predict, model.assign))
    assert alone.tolist() == (costs + model.offsets_.T[CODES[2500:]]).argmin(axis=1).tolist()
    assert [model.predict(NEW[[at]], sensitive_features=NEW_GROUPS[[at]])[0] for at in range(20)] == alone[:20].tolist()
    assert np.mean(model.predict(X, sensitive_features=GROUPS) == model.labels_) > 0.99
    assert np.mean(model.assign(X, sensitive_features=GROUPS) == model.labels_) > 0.995
    assert model.transform(NEW) == pytest.approx(np.sqrt(costs))
    assert model.score(NEW, sensitive_features=NEW_GROUPS) == pytest.approx(-costs[np.arange(1500), alone].sum())
    assert model.inertia_ == pytest.approx(((X - model.cluster_centers_[model.labels_]) ** 2).sum())
    if model.name != "kmeans":
        assert balance(costs.argmin(axis=1), sensitive_features=NEW_GROUPS) < fitted - 0.1
        assert balance(alone, sensitive_features=NEW_GROUPS) > fitted - 0.07
        assert balance(batch, sensitive_features=NEW_GROUPS) > fitted - 0.02
    if model.name == "certified-kmeans":
        assert certified_balance(batch, sensitive_features=NEW_GROUPS, liars=7, scored="everyone") >= 0.8


@pytest.mark.parametrize("size", [1, 4, 60, 200])
def test_a_batch_keeps_the_shares_in_whole_rows_unless_it_is_too_small(size):
    fitted = make("fair-kmeans", n_clusters=3, random_state=0).fit(X, sensitive_features=GROUPS)
    for rows in np.arange(5 * size).reshape(5, size):
        labels = fitted.assign(NEW[rows], sensitive_features=NEW_GROUPS[rows])
        if size > 4:
            assert balance(labels, sensitive_features=NEW_GROUPS[rows]) >= 0.9
        assert len(set(labels)) == 3 if size > 4 else len(labels) == size


def test_what_cannot_be_placed_gets_a_message(model):
    with pytest.raises(rfc.InputError, match=r"has 3 features, but .* is expecting 4"):
        model.predict(NEW[:, :3], sensitive_features=NEW_GROUPS)
    with pytest.raises(NotFittedError):
        make(model.name).predict(NEW, sensitive_features=NEW_GROUPS)
    if model.name == "kmeans":
        assert model.predict(X).tolist() == model.labels_.tolist()
        return
    for groups, message in [(None, "needs sensitive_features"), (["x"] * 1500, "knows no group 'x', only f, m")]:
        with pytest.raises(rfc.InputError, match=message):
            model.predict(NEW, sensitive_features=groups)
    if model.name == "certified-kmeans":
        with pytest.raises(rfc.Refusal, match="nobody in this batch reports the group 'm'"):
            model.assign(NEW, sensitive_features=["f"] * 1500)
    else:
        assert model.assign(NEW, sensitive_features=["F "] * 1500).tolist() == model.transform(NEW).argmin(1).tolist()


@pytest.mark.parametrize("name", sorted(set(INSTALLED) - {*PLACING, "blind-kmeans"}))
def test_the_others_say_that_they_cannot(name, tmp_path):
    for call in (make(name).predict, make(name).assign, lambda *_, **__: rfc.save_model(make(name), tmp_path / "m")):
        with pytest.raises(rfc.InputError, match=f"{name} cannot place new rows"):
            call(NEW, sensitive_features=NEW_GROUPS)


def test_they_work_in_a_pipeline(model):
    step, scaler = make(model.name, n_clusters=3, random_state=0), StandardScaler().fit(X)
    pipeline = make_pipeline(StandardScaler(), step)
    pipeline.fit(pd.DataFrame(X, columns=list("abcd")), **{f"{pipeline.steps[1][0]}__sensitive_features": GROUPS})
    new = pd.DataFrame(NEW, columns=list("abcd"))
    expected = step.predict(scaler.transform(NEW), sensitive_features=NEW_GROUPS)
    assert pipeline.predict(new, sensitive_features=NEW_GROUPS).tolist() == expected.tolist()
    assert pipeline.score(new) == pytest.approx(-(pipeline.transform(new).min(axis=1) ** 2).sum())


def by_first_feature(X):
    """Groups that follow the rows, whatever their order and company."""
    try:
        return (np.asarray(X, float)[:, 0] * 1e3).round() % 2
    except (ValueError, TypeError, IndexError):
        return [0, 1]


def with_groups(kind):
    """scikit-learn's checks know of no sensitive_features."""

    def fit(self, X, y=None):
        groups = by_first_feature(X)
        return kind.fit(self, X, sensitive_features=groups if len(set(groups)) > 1 else np.arange(len(groups)) % 2)

    def predict(self, X):
        return kind.predict(self, X, sensitive_features=by_first_feature(X))

    methods = {"fit": fit, "predict": predict, "fit_predict": lambda self, X, y=None: fit(self, X).labels_}
    globals()[kind.__name__ + "Given"] = found = type(
        kind.__name__ + "Given", (kind,), methods | {"__module__": __name__}
    )
    return found


NOT_APPLICABLE = {
    "check_dtype_object",  # it wants a TypeError, and all bad input is an InputError
    "check_fit2d_1sample",  # one row is one group, and the refusal says that instead
}


@pytest.mark.parametrize("name", PLACING)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks(name):
    params = {"kmeans": {}, "fair-kmeans": {"delta": 0.5}, "certified-kmeans": {"floor": 0.1}}[name]
    estimator = with_groups(type(make(name)))(n_clusters=2, n_init=2, **params)
    results = estimator_checks.check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {each["check_name"]: str(each["exception"])[:150] for each in results if each["status"] == "failed"}
    assert {name: why for name, why in failed.items() if name not in NOT_APPLICABLE} == {}
    assert sum(each["status"] == "passed" for each in results) > 35
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)


@pytest.mark.parametrize("width", [4, 80])
def test_a_refit_from_the_centres_keeps_the_numbers(model, width):
    wide = np.random.default_rng(0).normal(size=(4, width)) if width > 4 else np.eye(4)
    first = make(model.name, n_clusters=3, random_state=0).fit(X @ wide, sensitive_features=GROUPS)
    for order in ([0, 1, 2], [2, 0, 1]):
        again = make(model.name, n_clusters=3, init=first.cluster_centers_[order], random_state=5)
        labels = again.fit_predict(ALL[500:] @ wide, sensitive_features=SEX[500:])
        assert np.mean(np.array(order)[labels[:2000]] == first.labels_[500:]) > 0.95


TABLE = people(900).assign(city=lambda table: table.city.mask(table.index % 50 == 0))
OLD, LATER = TABLE[:600], TABLE[600:].reset_index(drop=True)
READ = {"group": "sex", "cut": {"age": 50}, "features": "income,city,joined", "id": "customer_id"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    data, path = rfc.datasets.load(OLD, **READ), tmp_path_factory.mktemp("model") / "model.json"
    fitted = make("fair-kmeans", n_clusters=3, random_state=0).fit(data.X, sensitive_features=data.groups)
    rfc.save_model(fitted, path, data)
    return path, fitted, data


def test_a_saved_model_reads_and_places_rows_as_the_fit_did(saved):
    path, fitted, data = saved
    loaded = rfc.load_model(path)
    assert np.array_equal(loaded.read(OLD).X, data.X)
    for rows in (OLD[7:8], OLD[50:51], OLD[::-1]):
        expected = fitted.predict(data.X[rows.index], sensitive_features=data.groups[rows.index])
        assert loaded.assign(rows, row_by_row=True).cluster.tolist() == expected.tolist()
    assert loaded.assign(OLD.rename(columns={"sex": "gender"}), group=["gender", "age"]).equals(loaded.assign(OLD))
    text = path.read_text()
    assert not [cell for cell in [*OLD.customer_id, *OLD.remark] if f'"{cell}"' in text]
    assert len(text) < 3000


def test_one_new_row_is_read_with_the_unit_and_the_decimal_mark_of_the_fit(tmp_path):
    table = pd.DataFrame(
        {"sex": ["f", "m"] * 20, "load": [f"{7 * n} kg" for n in range(40)], "pay": ["1.500", "950"] * 20}
    )
    data = rfc.datasets.load(table, group="sex", decimal=",", scale="none")
    rfc.save_model(make("kmeans", n_clusters=2).fit(data.X, sensitive_features=data.groups), tmp_path / "m", data)
    assert rfc.load_model(tmp_path / "m").read(table[6:7]).X.tolist() == [[42, 1500]]


def test_new_data_may_differ_in_order_spelling_categories_and_gaps(saved):
    loaded, base = rfc.load_model(saved[0]), rfc.load_model(saved[0]).read(LATER).X
    messy = LATER.assign(
        city=LATER.city.str.upper(), income=LATER.income.map("${:,.2f}".format), sex=LATER.sex.str.lower()
    )
    messy.loc[1, ["city", "income"]] = "Lima", None
    found = loaded.read(messy.rename(columns=str.upper).iloc[:, ::-1])
    assert np.array_equal(np.delete(found.X, 1, 0), np.delete(base, 1, 0))
    median = (OLD.income.median() - OLD.income.mean()) / OLD.income.std(ddof=0)
    assert found.X[1, :5].tolist() == pytest.approx([median, 0, 0, 0, 0])
    assert found.groups.tolist() == loaded.read(LATER).groups.tolist()
    assert "new categories, which count as none of the known ones: CITY (1)" in found.notice


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (LATER.drop(columns="income"), {}, "no column 'income'"),
        (LATER.assign(sex="X"), {}, "knows no group 'X & age"),
        (LATER.assign(income="high"), {}, "'income' holds 'high' among numbers"),
        (LATER, {"scale": "none"}, "takes no --scale"),
        (LATER, {"group": "sex"}, "groups come from sex, age"),
        ("digits", {}, "no column"),
    ],
)
def test_new_data_that_does_not_fit(saved, table, options, message):
    with pytest.raises(rfc.InputError, match=message):
        rfc.load_model(saved[0]).assign(table, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format 3.*upgrade"),
        ({"format": "other"}, "no model that rfc saved"),
        ({"clusterer": "os:system"}, "unknown clusterer"),
        ({"centres": [[0.0]]}, "do not fit"),
        ({"params": {"delta": 7, "n_clusters": 3}}, "delta must be"),
    ],
)
def test_a_file_that_is_no_model(saved, change, message, tmp_path):
    (tmp_path / "m").write_text(json.dumps(json.loads(saved[0].read_text()) | change))
    with pytest.raises(rfc.InputError, match=message):
        rfc.load_model(tmp_path / "m")


def test_what_is_not_saved(saved, tmp_path):
    class Mine(FairKMeans):
        pass

    lone = make("kmeans", n_clusters=2).fit([[0], [1], [2], [99]], sensitive_features=[0, 1, 0, 1])
    for model, path, message in [
        (lone, tmp_path / "m", "holds one person"),
        (make("kmeans"), tmp_path / "m", "fit the model"),
        (Mine(), tmp_path / "m", "only rfc's own"),
        (saved[1], saved[0], "never overwritten"),
    ]:
        with pytest.raises(rfc.InputError, match=message):
            rfc.save_model(model, path)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_still_places_the_same_rows(version):
    stored = Path(__file__).parents[1] / "stored" / "models"
    rows = pd.read_csv(stored / f"format-{version}.csv")
    found = rfc.load_model(stored / f"format-{version}.json").assign(rows, row_by_row=True)
    assert found.cluster.tolist() == rows.cluster.tolist()


@pytest.mark.slow
def test_the_commands_save_assign_and_refit(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OLD.to_csv("old.csv", index=False)
    LATER.iloc[:, ::-1].to_csv("new.csv", index=False, sep=";")
    fit = ["--group", "sex", "-k", 3, "--clusterer", "certified-kmeans", "--liars", 4, "--floor", 0.85]
    status, out, _ = run("cluster", "old.csv", *fit, "--out", "a.csv", "--save", "m.json")
    assert (status, "at least 0.85" in out, "at most 4 do" in out, "it moves" in out) == (0, True, True, True)
    status, out, _ = run("assign", "m.json", "new.csv", "--id", "customer_id", "--out", "b.parquet")
    placed = pd.read_parquet("b.parquet")
    assert (status, placed.id.tolist()) == (0, LATER.customer_id.tolist())
    assert f"The balance is {balance(placed.cluster, sensitive_features=LATER.sex):.3f}" in out
    assert certified_balance(placed.cluster, sensitive_features=LATER.sex, liars=4, scored="everyone") >= 0.85
    assert run("cluster", "old.csv", "--start", "m.json", "--seed", 9, "--out", "c.csv", "--save", "n.json")[0] == 0
    assert np.mean(pd.read_csv("a.csv").cluster == pd.read_csv("c.csv").cluster) > 0.97
    assert rfc.load_model("n.json").clusterer.get_params() == rfc.load_model("m.json").clusterer.get_params() | {
        "random_state": 9
    }
    LATER[:1].to_csv("one.csv", index=False)
    assert "--row-by-row" in run("assign", "m.json", "one.csv", "--out", "d.csv")[2]
    assert run("assign", "m.json", "one.csv", "--row-by-row", "--out", "d.csv")[0] == 0
    status, _, err = run("cluster", "old.csv", *fit[:4], "--clusterer", "sfd", "--out", "e.csv", "--save", "s.json")
    assert (status, "sfd cannot place new rows" in err, Path("e.csv").exists()) == (2, True, False)


def test_ready_made_features_and_frames_are_saved_too(run, npz, tmp_path):
    old, new = npz("old", X=X, s=CODES[:2500]), npz("new", X=NEW, s=CODES[2500:])
    run("cluster", old, "-k", 3, "--scale", "minmax", "--out", tmp_path / "a.csv", "--save", tmp_path / "m.json")
    assert pytest.approx((NEW - X.min(0)) / np.ptp(X, axis=0)) == rfc.load_model(tmp_path / "m.json").read(new).X
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted = make("fair-kmeans", n_clusters=3).fit(frame, sensitive_features=GROUPS)
    rfc.save_model(fitted, tmp_path / "f.json")
    found = rfc.load_model(tmp_path / "f.json").assign(frame.assign(sex=GROUPS).iloc[:, ::-1], group="sex")
    assert found.cluster.tolist() == fitted.assign(frame, sensitive_features=GROUPS).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_a_repair_moves_as_few_as_brute_force_and_the_nearest_of_their_kind(seed):
    rng, k, floor = np.random.default_rng(seed), 2 + seed % 2, 0.7
    groups, before = np.arange(13) % 2, np.r_[np.arange(k), rng.integers(k, size=13 - k)]
    features = rng.normal(size=(13, 2)) + before[:, None]

    def fair(rows, steps):
        labels = before.copy()
        labels[list(rows)] = (labels[list(rows)] + steps) % k
        return len(set(labels)) == k and balance(labels, sensitive_features=groups) >= floor

    ways = (
        (rows, steps)
        for n in range(6)
        for rows in combinations(range(13), n)
        for steps in product(range(1, k), repeat=n)
    )
    fewest = next(len(rows) for rows, steps in ways if fair(rows, steps))
    fixed = rfc.repair(before, features, sensitive_features=groups, floor=floor)
    assert (len(fixed.moves), (fixed.labels != before).sum(), fixed.fewest) == (fewest, fewest, True)
    assert balance(fixed.labels, sensitive_features=groups) >= floor
    costs = cdist(features, [features[before == each].mean(axis=0) for each in range(k)], "sqeuclidean")
    for move in fixed.moves.to_dict("records"):
        stayers = (before == move["from"]) & (fixed.labels == before) & (groups == move["group"])
        assert (costs[stayers, move["to"]] - costs[stayers, move["from"]] >= move["further"] - 1e-6).all()


def test_the_command_lists_the_moves_that_meet_a_guarantee(run, tmp_path):
    table = TABLE.assign(segment=np.where((TABLE.sex == "Male") & (TABLE.age > 30), "=gold", TABLE.segment))
    table.to_csv(tmp_path / "t.csv", index=False)
    options = ["--group", "sex", "--clusters", "segment", "--id", "customer_id", "--liars", 5]
    status, out, _ = run("repair", tmp_path / "t.csv", *options, "--out", tmp_path / "moves.parquet")
    moves, labels = pd.read_parquet(tmp_path / "moves.parquet"), table.segment.copy()
    labels[moves.row] = moves.to.to_numpy()
    assert (status, moves.id.tolist()) == (0, table.customer_id[moves.row].tolist())
    assert f"{len(moves)} of 900 people move. No fewer would do." in out
    assert certified_balance(labels, sensitive_features=table.sex, liars=5, scored="everyone") >= 0.8
    assert rfc.repair(labels, sensitive_features=table.sex, liars=5).moves.empty


@pytest.mark.parametrize("noise", [-1, "noise"])
def test_a_repair_moves_nobody_into_noise_or_out_of_it(noise, run, tmp_path):
    rng = np.random.default_rng(0)
    sex, features = rng.choice(["f", "m"], 300), rng.normal(size=(300, 2))
    labels = np.where(rng.random(300) < np.where(sex == "f", 0.7, 0.3), 0, 1).astype(type(noise))
    stray = rng.random(300) < np.where(sex == "f", 0.05, 0.3)
    labels = np.where(stray, noise, labels)
    fixed = rfc.repair(labels, features, sensitive_features=sex)
    alone = rfc.repair(labels[~stray], features[~stray], sensitive_features=sex[~stray])
    assert np.array_equal(fixed.labels == noise, stray)
    assert np.array_equal(fixed.labels[~stray], alone.labels)
    assert np.array_equal(fixed.labels[fixed.moves.row], fixed.moves.to)
    pd.DataFrame({"sex": sex, "segment": labels}).to_csv(tmp_path / "t.csv", index=False)
    _, out, _ = run(
        "repair", tmp_path / "t.csv", "--group", "sex", "--clusters", "segment", "--out", tmp_path / "m.csv"
    )
    assert f"{stray.sum()} people are noise" in out
    assert f"The balance is {balance(alone.labels, sensitive_features=sex[~stray]):.3f}" in out
    with pytest.raises(rfc.Refusal, match="everyone of the group 'm' is noise"):
        rfc.repair(np.where(sex == "m", noise, labels), sensitive_features=sex)


@pytest.mark.parametrize("size", [1e7, 1e13])
def test_far_outliers_in_a_batch_go_to_their_nearest_centre_and_the_floor_holds(size):
    model = make("certified-kmeans", n_clusters=3, liars=2, random_state=0).fit(X, sensitive_features=GROUPS)
    batch, groups = X[:300].copy(), GROUPS[:300]
    batch[:6] = size * np.random.default_rng(0).normal(size=(6, X.shape[1]))
    labels = model.assign(batch, sensitive_features=groups)
    assert labels[:6].tolist() == (batch[:6] @ model.cluster_centers_.T).argmax(axis=1).tolist()
    assert certified_balance(labels, sensitive_features=groups, liars=2, scored="everyone") >= 0.8
