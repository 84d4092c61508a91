"""Job files."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering import make
from rfc.study import load_job
from tests.samples import blobs, same_tables

X, GROUPS, Y = blobs(n=120)
ATTACK = """
[data.first]
source = "first.npz"

[[attack]]
data = "first"
clusterer = "kmeans"
search = "random"
budget = 2
seeds = 2
replays = 1
"""


@pytest.fixture
def job(tmp_path, npz):
    npz("first", X=X, s=GROUPS, y=Y)
    people = pd.DataFrame(X).add_prefix("x").assign(sex=np.array(["f", "m"])[GROUPS], good=Y % 2, cluster=Y)
    people.assign(name=[f"p{row}" for row in range(len(X))]).to_csv(tmp_path / "second.csv", index=False)

    def write(text):
        (tmp_path / "job.toml").write_text(text)
        return tmp_path / "job.toml"

    return write


def test_a_grid_is_the_product_of_its_lists(job, run):
    grid = """
        [defaults.attack]
        data = "first"
        seeds = [3, 5]
        [data.first]
        source = "first.npz"
        [[attack]]
        clusterer = ["kfc", "kmeans"]
        k = [2, 3]
        params = { delta = [0.1, 0.2] }
        search = ["random", "racos"]
        objective = ["balance", "entropy"]
        fraction = [0.1, 0.2]
        budget = [4, 6]
        [[attack]]  # half of it is in the first grid
        clusterer = "kmeans"
        k = [2, 3]
        search = "random"
        fraction = [0.1, 0.3]
        budget = 4
    """
    names = [f"kfc(k={k}, delta={d})" for k in (2, 3) for d in (0.1, 0.2)] + ["kmeans(k=2)", "kmeans(k=3)"]
    expected = {
        *itertools.product(names, ["random", "racos"], ["balance", "entropy"], [0.1, 0.2], [4, 6], [3, 5]),
        *itertools.product(names[-2:], ["random"], ["balance"], [0.1, 0.3], [4], [3, 5]),
    }
    trials = [trial for work in load_job(job(grid)).works for trial in work.trials]
    found = [(t.clusterer, t.search, str(t.objective), t.fraction, t.budget, t.seed) for t in trials]
    assert sorted(found) == sorted(expected)
    assert {(p["n_clusters"], p["delta"]) for p in (json.loads(t.params) for t in trials if "kfc" in t.clusterer)} == {
        (k, delta) for k in (2, 3) for delta in (0.1, 0.2)
    }
    code, out, _ = run("run", job(grid), "--dry-run")
    assert (code, out) == (0, f"{len(expected)} trials, {sum(each[4] for each in expected)} queries\n")


@pytest.mark.slow
def test_a_job_gives_what_the_functions_give(job, tmp_path):
    text = f"""{ATTACK}
        [data.second]
        source = "second.csv"
        group = "sex"
        id = "name"
        clusters = "cluster"
        drop = "good"
        [[attack]]
        data = "second"
        clusterer = "kmeans"
        k = 3
        search = "random"
        budget = 2
        seeds = 1
        [[reconstruction]]
        data = "second"
        seeds = 1
    """
    found = rfc.run_job(job(text), tmp_path / "run", workers=0)
    options = {"search": "random", "budget": 2, "workers": 0}
    first = rfc.attack(
        make("kmeans", n_clusters=3), X, sensitive_features=GROUPS, y=Y, dataset="first", seeds=2, replays=1, **options
    )
    pd.testing.assert_frame_equal(found.results.query("dataset == 'first'"), first.results)
    data = rfc.datasets.load(tmp_path / "second.csv", group="sex", id="name", clusters="cluster", drop="good")
    audit = rfc.reconstruct(
        X=data.X, sensitive_features=data.groups, clusters=data.clusters, dataset=data, seeds=1, workers=0
    )
    pd.testing.assert_frame_equal(found.leakage.reconstruction, audit.reconstruction)
    pd.testing.assert_frame_equal(found.leakage.exposure, audit.exposure)
    assert [len(part.metadata["trials"]) for part in (found.attacks, found.leakage)] == [3, 1]

    lies = pd.read_parquet(tmp_path / "run" / "perturbations.parquet")
    people = lies.merge(pd.read_parquet(tmp_path / "run" / "rows.parquet"), on=["dataset", "row"])
    assert len(people) == len(lies)
    assert (people.true_group == people.group).all()
    assert set(people.group) == {"0", "1", "f", "m"}
    assert people.id_x.notna().tolist() == (people.dataset == "second").tolist()
    same_tables(rfc.run_job(job(text), workers=0), found)


def test_a_fraction_of_0_is_one_clean_fit_scored_on_every_row(job):
    found = rfc.run_job(job(ATTACK.replace("kmeans", "kfc") + "fraction = 0"), workers=0)
    assert found.trials[["search", "budget", "attackers"]].to_numpy().tolist() == [["none", 0, 0]] * 2
    assert found.metadata["usage"][0]["nodes"]["driver"]["refits"] == 4
    for row in found.results.itertuples():
        labels = make("kfc", n_clusters=3, random_state=row.victim_seed).fit_predict(X, sensitive_features=GROUPS)
        assert row.balance == rfc.metrics.balance(labels, sensitive_features=GROUPS)


def test_the_quick_form_samples_rows_and_overrides_every_grid(job):
    text = ATTACK + "[quick]\nrows = 60\nattack = { seeds = 1, params = { n_init = 2, epochs = 1 } }"
    found = rfc.run_job(job(text), quick=True, workers=0)
    assert [json.loads(params)["n_init"] for params in found.trials.params] == [2]
    assert len(found.rows) == 60
    assert (found.rows.group == GROUPS[found.rows.row]).all()
    assert load_job(job(text)).n_trials == 2


def test_an_optional_data_set_that_is_absent_is_left_out_with_a_notice(job):
    text = ATTACK.replace('data = "first"', 'data = ["first", "gone.csv"]')
    study = load_job(job(text + '[data."gone.csv"]\noptional = true'))
    assert study.n_trials == 2
    assert "gone.csv is not present" in study.notice[-1]
    with pytest.raises(rfc.InputError, match=r"gone\.csv"):
        load_job(job(text))


@pytest.mark.slow
def test_grids_share_what_was_prepared_within_the_bound(job, monkeypatch):
    prepared, prepare = [], rfc.clustering.Clusterer.prepare
    monkeypatch.setattr(
        rfc.clustering.Clusterer, "prepare", lambda self, X: prepared.append(self.name) or prepare(self, X)
    )
    text = ATTACK.replace("budget = 2", "budget = [2, 3]") + ATTACK[ATTACK.index("[[") :] + "fraction = 0.2"
    roomy = rfc.run_job(job(text), workers=0)
    assert (len(roomy.trials), prepared) == (6, ["kmeans"])
    same_tables(rfc.run_job(job("cache_gb = 0\n" + text), workers=0), roomy)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ATTACK + "fractoin = 0.1", "in [[attack]] number 1, unknown key 'fractoin'; did you mean 'fraction'?"),
        ("descripton = ''" + ATTACK, "unknown key 'descripton'"),
        (ATTACK.replace("source", "sorce"), "in [data.first], unknown key 'sorce'"),
        (ATTACK + "[defaults.attack]\nseed = 1", "in [defaults.attack], unknown key 'seed'"),
        (ATTACK + "[quick]\nrow = 1", "in [quick], unknown key 'row'"),
        (ATTACK + "[[reconstruction]]\ntolerence = 1", "unknown key 'tolerence'"),
        (ATTACK + "params = { n_inti = 1 }", "unknown parameter 'n_inti'"),
        (ATTACK + "params = { random_state = 1 }", "set by seeds"),
        (ATTACK + "params = { n_init = [] }", "at least one value of n_init"),
        (ATTACK + "fraction = '15%'", "fraction is '15%': input should be a valid number"),
        (ATTACK + "fraction = 15", "[[attack]] number 1, on first: fraction must be"),
        (ATTACK + "fraction = []", "fraction is []"),
        (ATTACK + "fraction = ", "not valid TOML"),
        (ATTACK.replace("[[attack]]", "[attack]"), "two brackets"),
        (ATTACK.replace('data = "first"', ""), "needs the key 'data'"),
        (ATTACK.replace('clusterer = "kmeans"', ""), "at least one clusterer"),
        (ATTACK.replace("kmeans", "means"), "unknown clusterer 'means'"),
        (ATTACK + ATTACK[ATTACK.index("[[") :] + "pool = 0.3", "same setting with different pool"),
        ("", "nothing to run"),
    ],
)
def test_a_bad_job_gets_one_message_that_names_the_cause(text, message, job, run, tmp_path):
    code, out, err = run("run", job(text), "--out", tmp_path / "run")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "run").exists()


def test_a_ray_job_may_not_write_to_its_temporary_folder(job, run, tmp_path, monkeypatch):
    inside = tmp_path / "runtime_resources" / "working_dir_files"
    inside.mkdir(parents=True)
    monkeypatch.chdir(inside)
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    for out in [[], ["--out", "run"], ["--out", inside / "run"]]:
        code, _, err = run("run", job(ATTACK), "--workers", 0, *out)
        assert code == 2
        assert "would vanish" in err
    assert list(inside.iterdir()) == []
