"""A blind model: made by a repair, saved, printed and exported."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering.blind import Rule
from tests.clustering.test_blind import blind, population

HOSTILE = 'x"); DROP TABLE people; --'
CITIES = ["Köln", "O'Brien'); --", 'say "hi"', "two  spaces", "line\nbreak", "St. Ives.", "%", "\\"]


def customers(n, seed):
    X, groups = population(n, seed)
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "sex": np.array(["F", "M"])[groups],
            "income": (40_000 + 9_000 * X[:, 0]).round(2),
            HOSTILE: X[:, 1].round(4),
            "rfc_x0": rng.integers(18, 80, n),
            "select": rng.choice(CITIES, n),
            "plan": rng.choice([1, 2, 30], n),
            "member": rng.random(n) < 0.5,
            "joined": (pd.Timestamp("1999-06-01") + pd.to_timedelta(rng.integers(4e8, size=n), "s")).astype(str),
        }
    )
    for column in ("income", "select", "joined"):
        table[column] = table[column].mask(rng.random(n) < 0.05)
    return table


OLD, NEW = customers(800, 0), customers(600, 1)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    data = rfc.datasets.load(OLD, group="sex", categorical="plan", features=list(OLD.columns[1:]))
    path = tmp_path_factory.mktemp("blind") / "m.json"
    assert len(data.schema.features) == 7
    model = blind(liars=2).fit(data.X, sensitive_features=data.groups)
    rfc.save_model(model, path, data)
    assert rfc.load_model(path).assign(OLD).cluster.tolist() == model.labels_.tolist()
    return path


@pytest.fixture
def scrambled(path):
    """With random weights, so that every column decides somebody's cluster, and with awkward names."""
    saved, rng = rfc.load_model(path), np.random.default_rng(0)
    weights = rng.normal(size=saved.clusterer.rule_.weights.shape)
    saved.clusterer.rule_ = Rule(weights, np.zeros(3), np.array(["it's", "--", "ü"]))
    return saved


def in_sqlite(table, expression):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("people", database, index=False)
        return [row[0] for row in database.execute(f"SELECT {expression} FROM people ORDER BY rowid")]


def in_duckdb(table, expression):
    with pytest.importorskip("duckdb").connect(config={"threads": 1}) as database:
        database.register("people", table.reset_index(names="place"))
        return [row[0] for row in database.execute(f"SELECT {expression} FROM people ORDER BY place").fetchall()]


def test_the_file_holds_the_scores_and_no_other_fitted_number(path):
    content = json.loads(path.read_text())
    assert (content["centres"], content["offsets"]) == ([], [])
    assert set(content["rule"]) == {"weights", "intercepts", "names", "future_balance"}
    for damage in ({"rule": None}, {"rule": content["rule"] | {"names": [0, 0, 1]}}, {"clusterer": "kmeans"}):
        damaged = path.with_name("damaged.json")
        damaged.write_text(json.dumps(content | damage))
        with pytest.raises(rfc.InputError, match="cannot use"):
            rfc.load_model(damaged)


@pytest.mark.parametrize("sex", [NEW.sex[::-1].to_numpy(), None, "another", NEW.sex.mask(NEW.index > 9)])
def test_whatever_the_group_column_holds_the_clusters_are_the_same(path, sex):
    saved = rfc.load_model(path)
    without = saved.assign(NEW.drop(columns="sex"))
    assert list(without) == ["row", "cluster"]
    assert saved.assign(NEW.assign(sex=sex)).cluster.equals(without.cluster)


def test_adding_up_the_scorecard_by_hand_gives_the_clusters(scrambled):
    card, found = scrambled.scorecard(), []
    since = next(term for column, term in card.index if term.startswith("per day since"))
    for person in NEW[:60].drop(columns="sex").to_dict("records"):
        points = card.loc["", "to start with"].copy()
        for column, value in person.items():
            if pd.isna(value):
                points += card.loc[column, "if empty"]
            elif column == "joined":
                days = pd.Timestamp(value) - pd.Timestamp(since.removeprefix("per day since "))
                points += card.loc[column, since] * (days / pd.Timedelta(days=1))
            elif (column, "per unit") in card.index:
                points += card.loc[column, "per unit"] * value
            else:
                points += card.loc[column, "is " + " ".join(str(value).split())]
        found.append(points.idxmax())
    assert found == scrambled.assign(NEW).cluster[:60].tolist()


@pytest.mark.parametrize("engine", [in_sqlite, in_duckdb])
def test_the_sql_gives_the_same_clusters(scrambled, engine):
    messy = NEW.drop(columns="sex").assign(select=NEW["select"].str.upper().mask(NEW.index < 9, "Lima"))
    messy.loc[9:20, "select"] = " n/a "
    texts = NEW.astype(str).where(NEW.notna(), "")
    dates = NEW.assign(joined=pd.to_datetime(NEW.joined).dt.date, plan=NEW.plan.astype(float))
    for table in (NEW, messy, texts, dates):
        expected = scrambled.assign(table).cluster.tolist()
        assert len(set(expected)) == 3
        assert engine(table, scrambled.sql()) == expected


@pytest.mark.parametrize(
    "table",
    [NEW.drop(columns="income"), NEW.drop(columns="select"), NEW.assign(income="$5"), NEW.assign(joined="31/12/2004")],
)
def test_what_sqlite_would_misread_gets_no_cluster(scrambled, table):
    assert set(in_sqlite(table, scrambled.sql())) == {None}


def test_sql_for_a_wide_table_and_one_cluster(path):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 1100))).add_prefix("c")
    saved = rfc.load_model(path)
    features = tuple(map(rfc.datasets.schema.Numbers, wide.columns))
    saved = replace(saved, schema=replace(saved.schema, features=features))
    for k in (1, 2):
        saved.clusterer.rule_ = Rule(wide.to_numpy()[:k] - 1, np.zeros(k), np.arange(k))
        assert (
            in_sqlite(wide, saved.sql()) == (wide.to_numpy() @ saved.clusterer.rule_.weights.T).argmax(axis=1).tolist()
        )


@pytest.mark.slow
def test_the_commands_default_to_a_blind_model_and_need_no_group_to_use_it(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OLD.to_csv("old.csv", index=False)
    OLD.drop(columns="sex").to_csv("new.csv", index=False)
    fit = json.loads(run("cluster", "old.csv", "--group", "sex", "-k", 3, "--out", "a.csv", "--save", "m", "--json")[1])
    assert (fit["clusterer"], fit["guarantee"]["liars"]) == ("blind-kmeans", 4)
    assert fit["future"]["balance"] < 0.8 < fit["balance"]
    assert fit["future"]["rows_needed"] > 800
    assert run("assign", "m", "new.csv", "--out", "b.csv")[0] == 0
    clusters = pd.read_csv("a.csv").cluster
    assert pd.read_csv("b.csv").cluster.equals(clusters)
    assert "income per unit" in run("scorecard", "m", "--sql", "m.sql")[1]
    assert in_sqlite(OLD, Path("m.sql").read_text(encoding="utf-8")) == clusters.tolist()
    for name in ("blind-kmeans", "certified-kmeans"):
        assert run("cluster", "old.csv", "--start", "m", "--clusterer", name, "--out", f"{name}.csv")[0] == 0
        assert (pd.read_csv(f"{name}.csv").cluster == clusters).mean() > 0.8
    OLD[:60].to_csv("few.csv", index=False)
    status, _, err = run("cluster", "few.csv", "--group", "sex", "-k", 6, "--out", "few-clusters.csv")
    assert (status, "allow at most 0 liar(s)" in err) == (0, True)


@pytest.mark.slow
def test_a_saved_repair_keeps_the_names_and_makes_just_the_moves_listed(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = OLD.assign(tier=np.where(OLD.income > 50_000, "gold", "basic"))
    table.to_csv("t.csv", index=False)
    command = ["repair", "t.csv", "--group", "sex", "--liars", 2]
    assert "Guaranteed" in run(*command, "--clusters", "tier", "--out", "moves.csv", "--save", "m")[1]
    moves, tiers = pd.read_csv("moves.csv"), table.tier.copy()
    tiers[moves.row] = moves.to.to_numpy()
    assert rfc.load_model("m").assign(OLD.drop(columns="sex")).cluster.tolist() == tiers.tolist()
    assert run(*command, "--clusterer", "kmeans", "-k", 2, "--out", "other.csv", "--save", "n")[0] == 0
    assert run(*command, "--out", "none.csv")[0] == 2


def test_a_matrix_without_groups_is_placed(npz, tmp_path):
    X, groups = population(300, 0)
    model = blind(2).fit(X, sensitive_features=groups)
    rfc.save_model(model, tmp_path / "m")
    assert rfc.load_model(tmp_path / "m").assign(npz(X=X)).cluster.tolist() == model.labels_.tolist()


def test_a_blind_repair_gives_the_model_of_its_moves_and_leaves_noise_alone():
    X, groups = population(1500, 0)
    X = pd.DataFrame(X, columns=list("abc"), index=np.arange(1500)[::-1])
    segments = np.digitize(X.b + 0.3 * X.a, [-0.3, 0.8])
    segments[:30] = -1
    fixed = rfc.repair(segments, X, sensitive_features=pd.Series(groups, X.index), liars=3, blind=True)
    assert (fixed.labels[:30] == -1).all()
    assert np.array_equal(fixed.labels[30:], fixed.model.predict(X[30:]))
    assert sorted(fixed.moves.row) == np.flatnonzero(fixed.labels != segments).tolist()
    assert rfc.metrics.certified_liars(fixed.labels[30:], sensitive_features=groups[30:], scored="everyone") >= 3
