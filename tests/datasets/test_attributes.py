"""Several protected attributes, small groups, and people who gave no group."""

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering import make
from rfc.metrics import balance, certified_balance, score, worst_cell
from tests.samples import blobs

X, CODES, BLOB = blobs(n=900, k=3)
RNG = np.random.default_rng(1)
RACE = np.where(RNG.random(900) < 0.4, BLOB, RNG.integers(3, size=900))
RACE[(RACE == 2) & (CODES == 0) & (np.cumsum((RACE == 2) & (CODES == 0)) > 2)] = 1  # an intersection of two people
PEOPLE = pd.DataFrame({"sex": np.array(["f", "m"])[CODES], "race": np.array(list("abc"))[RACE]})
SEPARATE = rfc.protected_groups(PEOPLE, separate=True)


def test_a_score_is_that_of_the_worst_attribute():
    found, each = (
        score(BLOB, sensitive_features=SEPARATE, X=X),
        [score(BLOB, sensitive_features=PEOPLE[name], X=X) for name in PEOPLE],
    )
    for name, worst in [("balance", min), ("entropy", min), ("cluster_l1", max), ("cluster_kl", max)]:
        assert found[name] == pytest.approx(worst(scores[name] for scores in each))
    assert abs(found["silhouette_diff"]) == pytest.approx(max(abs(scores["silhouette_diff"]) for scores in each))
    name = min(PEOPLE, key=lambda name: balance(BLOB, sensitive_features=PEOPLE[name]))
    alone = worst_cell(BLOB, sensitive_features=PEOPLE[name])
    assert worst_cell(BLOB, sensitive_features=SEPARATE) == alone | {"group": f"{name}={alone['group']}"}


@pytest.mark.parametrize("name", ["fair-kmeans", "certified-kmeans"])
@pytest.mark.slow
def test_each_attribute_gets_its_quotas_also_for_new_rows(name, tmp_path):
    model = make(name, n_clusters=3, random_state=0).fit(X, sensitive_features=SEPARATE)
    rfc.save_model(model, tmp_path / "m.json")
    batch = rfc.load_model(tmp_path / "m.json").clusterer.assign(
        X[::2], sensitive_features=PEOPLE[::2][["race", "sex"]]
    )
    for labels, people, liars in [(model.labels_, PEOPLE, 4), (batch, PEOPLE[::2], 2)]:
        for column in people:
            least = certified_balance(labels, sensitive_features=people[column], liars=liars, scored="everyone")
            assert balance(labels, sensitive_features=people[column]) > 0.85 if name == "fair-kmeans" else least >= 0.8
    assert np.mean(model.predict(X, sensitive_features=PEOPLE) == model.labels_) > 0.98
    assert model.groups_.tolist() == ["sex=f", "sex=m", "race=a", "race=b", "race=c"]


@pytest.mark.thorough
@pytest.mark.slow
def test_an_attack_and_a_coalition_score_each_attribute():
    options = {"sensitive_features": SEPARATE, "budget": 2, "seeds": 1, "replays": 1, "workers": 0}
    model = make("certified-kmeans", n_clusters=3, liars=3)
    found = rfc.smallest_coalition(model, X, **options, precision=0.9, max_fraction=0.02, aimed_budget=170)
    assert found.guaranteed_liars == 3 < found.liars <= 9
    reported = PEOPLE.copy()
    reported.loc[found.members.row] = found.members.reported_group.str.split(" & ").tolist()
    seed = found.run.results.query("search == 'fewest-liars'").victim_seed.iloc[0]
    labels = model.set_params(random_state=seed).fit_predict(
        X, sensitive_features=rfc.protected_groups(reported, separate=True)
    )
    assert min(balance(labels, sensitive_features=PEOPLE[name]) for name in PEOPLE) < 0.8
    column, _, group = worst_cell(labels, sensitive_features=SEPARATE)["group"].partition("=")
    assert f"people whose {column} is {group} are" in found._repr_html_()

    def own(X, groups, seed):
        return groups.groupby("sex").cumcount() % 2

    assert rfc.attack(own, X, search="random", **options).trials.status.tolist() == ["done"]
    with pytest.raises(rfc.InputError, match="kfc takes neither separate attributes"):
        rfc.attack(make("kfc", n_clusters=3), X, **options)


@pytest.mark.parametrize(("least", "merged"), [(2, ()), (3, ("d", "e")), (5, ("c", "d", "e"))])
def test_small_groups_merge_until_they_are_enough(least, merged):
    values = np.repeat(list("abcde"), [50, 40, 5, 2, 2])
    found = rfc.protected_groups(values, merge_small=least)
    assert found.values.tolist() == np.where(np.isin(values, merged), "(small groups)", values).tolist()
    with pytest.raises(rfc.InputError, match="would leave only one"):
        rfc.protected_groups(values, merge_small=50)


def test_people_who_gave_no_group_go_to_their_nearest_centre_and_count_in_no_quota():
    sex = PEOPLE.sex.mask((BLOB == 0) & (np.arange(900) % 2 == 0))
    groups, given = rfc.protected_groups(sex, keep_missing=True), sex.notna().to_numpy()
    model = make("fair-kmeans", n_clusters=3, random_state=0).fit(X, sensitive_features=groups)
    nearest = model.transform(X[~given]).argmin(axis=1).tolist()
    assert model.labels_[~given].tolist() == nearest
    nobody = rfc.protected_groups(sex[~given], keep_missing=True)
    assert model.predict(X[~given], sensitive_features=nobody).tolist() == nearest
    assert (
        balance(model.labels_, sensitive_features=groups)
        == balance(model.labels_[given], sensitive_features=sex[given])
        >= 0.8
    )


@pytest.mark.slow
def test_the_commands_offer_all_three(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = PEOPLE.assign(a=X[:, 0], b=X[:, 1])
    table.to_csv("t.csv", index=False)
    table.assign(race=table.race.mask(table.index < 30)).to_csv("gaps.csv", index=False)
    both = ["--group", "sex", "--group", "race", "-k", 3, "--clusterer", "fair-kmeans"]
    status, _, err = run("cluster", "t.csv", *both, "--out", "a.csv")
    assert (status, "--merge-small" in err, "--separate" in err) == (2, True, True)
    status, _, err = run("cluster", "t.csv", *both, "--merge-small", 10, "--out", "a.csv", "--save", "m.json")
    assert (status, "merged as small groups: f & c" in err.replace("f & a, ", "").replace("f & b, ", "")) == (0, True)
    assert run("assign", "m.json", "t.csv", "--out", "b.csv")[0] == 0
    assert pd.read_csv("a.csv").group.equals(pd.read_csv("b.csv").group)
    assert "--keep-missing" in run("cluster", "gaps.csv", *both, "--separate", "--out", "c.csv")[2]
    status, out, _ = run("cluster", "gaps.csv", *both, "--separate", "--keep-missing", "--out", "c.csv")
    assert (status, "30 rows gave no group" in out, pd.read_csv("c.csv").cluster.count()) == (0, True, 900)
    quick = ["--budget", 2, "--seeds", 1, "--replays", 1, "--workers", 0, "--out", "run"]
    assert run("attack", "t.csv", *both, "--separate", *quick)[0] == 0
    assert rfc.load_run("run").trials.clean_balance[0] > 0.85


def test_score_prints_the_table_and_marks_cells_that_are_too_small(run, tmp_path):
    rows = "f,big\n" * 40 + "m,big\n" * 50 + "f,tiny\n" * 6 + "m,tiny\n" * 4
    (tmp_path / "s.csv").write_text("sex,segment\n" + rows)
    out = " ".join(run("score", tmp_path / "s.csv", "--group", "sex", "--clusters", "segment")[1].split())
    assert "big 40 (44.4%) 50 (55.6%) 90 tiny 6 (60.0%) * 4 (40.0%) * 10 all 46 (46.0%) 54 (54.0%) 100" in out
    assert "Too small to mean much: 2 cells" in out
