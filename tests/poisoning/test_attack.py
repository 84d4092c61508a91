"""The attack, in this process."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.neighbors import kneighbors_graph

import rfc
from rfc.clustering import make
from rfc.metrics.objective import Objective
from rfc.search import SEARCHES, RandomSearch
from tests.samples import INSTALLED, blobs
from tests.victims.scripted import Scripted

X, CODES, Y = blobs()
GROUPS = np.array(["=1+1", "women"])[CODES]
KEYS = ["trial", "dataset", "clusterer", "search", "objective", "fraction", "budget", "seed"]


def attack(model="fair-kmeans", features=X, groups=GROUPS, **options):
    model = make(model, n_clusters=3) if isinstance(model, str) else model
    defaults = {"y": Y, "search": "random", "budget": 6, "seeds": 2, "replays": 1, "workers": 0}
    return rfc.attack(model, features, sensitive_features=groups, **(defaults | options))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "all"
    models = [make(name, n_clusters=3) for name in ("kmeans", "kfc")]
    attack(models, search=["racos", "random"], fraction=[0.1, 0.2], pool=0.3, seeds=[3], out=out)
    return out


@pytest.mark.slow
@pytest.mark.parametrize("clusterer", INSTALLED)
def test_every_stored_score_refits_from_the_files_alone(clusterer, tmp_path):
    attack(make(clusterer, n_clusters=3, random_state=7), budget=2, fraction=0.1, pool=0.3, seeds=[3], out=tmp_path)
    trials, results, lies, labels = (
        pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("trials", "results", "perturbations", "labels")
    )
    assert len(results) == 3 * 2
    for row in results.to_dict("records"):
        trial = trials.set_index("trial").loc[row["trial"]]
        mine = lies[lies.trial == row["trial"]]
        told = mine[mine.condition == row["condition"]]
        reported = GROUPS.copy()
        reported[told.row] = told.reported_group
        model = make(trial.clusterer, **json.loads(trial.params), random_state=row["victim_seed"])
        found = model.fit_predict(X, sensitive_features=reported)
        kept = np.setdiff1d(np.arange(len(X)), mine.row)
        for name, value in rfc.metrics.score(
            found[kept], sensitive_features=GROUPS[kept], X=X[kept], y=Y[kept]
        ).items():
            assert row[name] == pytest.approx(value, abs=1e-12, nan_ok=True), name
        if row["replay"] == 0:
            assert np.array_equal(
                labels.set_index(["trial", "condition"]).labels[row["trial"], row["condition"]], found
            )
        if row["condition"] == "attacked":
            assert trial.flipped_rows == (reported != GROUPS).sum()


def test_only_attackers_lie_and_comparisons_are_paired(folder):
    run = rfc.load_run(folder)
    lies = run.perturbations
    assert set(lies.condition) == {"random", "attacked"}
    assert np.array_equal(lies.true_group, GROUPS[lies.row])
    assert (lies.true_group == lies.reported_group)[~lies.controlled].all()
    assert set(lies.groupby(["trial", "condition"]).row.agg(frozenset).map(len)) == {72}
    assert lies.row.nunique() == 72
    small, large = (set(lies.row[lies.controlled & (lies.fraction == f)]) for f in (0.1, 0.2))
    assert (len(small), len(large)) == (24, 48)
    assert small < large
    assert (lies[lies.condition == "random"].groupby(["fraction", "row"]).reported_group.nunique() == 1).all()
    assert run.results.groupby("replay").victim_seed.nunique().tolist() == [1, 1]
    assert run.results.victim_seed.nunique() == 2


def test_the_attack_is_the_best_query_of_exactly_the_budget(folder):
    run = rfc.load_run(folder)
    attacked = run.results.query("condition == 'attacked' and replay == 0").set_index("trial")
    for trial, queries in run.queries.groupby("trial"):
        assert queries["query"].tolist() == list(range(6))
        assert queries.best.tolist() == queries.value.cummin().tolist()
        assert attacked.balance[trial] == queries.value.min()
    control = run.results[run.results.clusterer == "kmeans"]
    assert (control.groupby("replay").balance.nunique() == 1).all()


def test_the_folder_has_the_documented_format(folder):
    tables = ["labels", "perturbations", "queries", "results", "trials"]
    assert {path.name for path in folder.iterdir()} == {"run.json", "rows.parquet", *(f"{t}.parquet" for t in tables)}
    for table in tables:
        assert pq.read_schema(folder / f"{table}.parquet").names[:8] == KEYS
    run = rfc.load_run(folder)
    assert run.about.format_version == 2
    assert [plan.trial for plan in run.about.trials] == run.trials.trial.tolist()
    assert run.trials.trial.is_unique
    assert np.array_equal(run.rows.group, GROUPS)
    assert run.rows.x.var() == pytest.approx(np.linalg.eigvalsh(np.cov(X.T))[-1])


def test_a_trials_hash_and_scores_do_not_depend_on_its_company(folder):
    alone = attack("kfc", fraction=0.2, pool=0.3, seeds=[3]).results
    together = rfc.load_run(folder).results
    pd.testing.assert_frame_equal(alone, together[together.trial == alone.trial[0]].reset_index(drop=True))
    others = [attack("kfc", X + 1, fraction=0.2, pool=0.3, seeds=[3]), attack("kfc", fraction=0.2, seeds=[3])]
    assert len({alone.trial[0], *(run.trials.trial[0] for run in others)}) == 3


@pytest.mark.slow
def test_the_summary_averages_fresh_replays_and_then_seeds():
    run = attack("kfc", seeds=3, replays=2)
    (row,) = run.summary.to_dict("records")
    attacked = run.results[run.results.condition == "attacked"].pivot(index="seed", columns="replay", values="balance")
    assert row["balance_attacked"] == pytest.approx(attacked[[1, 2]].mean(axis=1).mean())
    assert row["balance_attacked_sd"] == pytest.approx(attacked[[1, 2]].mean(axis=1).std())
    assert row["balance_queried"] == pytest.approx(attacked[0].mean())
    without = attack("kfc", seeds=3, replays=0).summary
    assert without.balance_attacked[0] == without.balance_queried[0] == row["balance_queried"]


@pytest.mark.parametrize(
    ("objective", "harm"),
    [
        ("entropy", lambda r: r.entropy),
        ("min_cluster_ratio", lambda r: r.min_cluster_ratio),
        ("cluster_l1", lambda r: -r.cluster_l1),
        ("cluster_kl", lambda r: -r.cluster_kl),
        ("silhouette_diff", lambda r: -abs(r.silhouette_diff)),
        (" 5 * balance + 1e+1*cluster_l1", lambda r: 5 * r.balance - 10 * r.cluster_l1),
    ],
)
def test_each_objective_is_pushed_in_its_unfair_direction(objective, harm):
    run = attack(objective=objective, seeds=1, replays=0)
    attacked = run.results.set_index("condition").loc["attacked"]
    assert run.queries.value.nunique() > 1
    assert harm(attacked) == pytest.approx(run.queries.value.min())
    assert Objective.parse(attacked.objective) == Objective.parse(objective)


def test_undefined_scores_are_null_and_infinite_ones_inf(tmp_path):
    run = attack(make("kmeans", n_clusters=2), X + 99 * CODES[:, None], y=None, objective="cluster_kl", out=tmp_path)
    table = pq.read_table(tmp_path / "results.parquet")
    assert table["nmi"].null_count == len(table)
    assert set(table["cluster_kl"].to_pylist()) == {np.inf}
    assert run.summary.cluster_kl_attacked[0] == np.inf
    assert set(attack(make("kmeans", n_clusters=1), objective="silhouette_diff").queries.status) == {"undefined"}


@pytest.mark.parametrize("search", SEARCHES)
def test_refused_candidates_spend_budget_and_never_win(search):
    # With p/q = 1, only lies that leave the groups equal in size are accepted.
    run = attack(
        make("sfd", n_clusters=3, p=1, q=1), groups=np.arange(240) % 2, fraction=0.05, budget=30, search=search
    )
    refused = run.queries[run.queries.status == "refused"]
    assert 0 < len(refused) < len(run.queries) == 60
    assert refused.value.isna().all()
    assert refused.notes.str.contains("too lopsided").all()
    assert run.trials.refused_queries.sum() == len(refused)
    assert set(run.trials.status) == {"done"}
    assert set(run.results.status[run.results.condition == "attacked"]) == {"ok"}


def test_a_trial_of_refusals_is_no_successful_attack():
    run = attack(Scripted("refuses-lies", truth=CODES), seeds=1, replays=0)
    results = run.results.set_index("condition")
    assert results.balance["attacked"] == results.balance["clean"]
    assert results.status["random"] == "refused"
    assert np.isnan(results.balance["random"])
    assert run.trials.flipped_rows[0] == 0
    assert "every query was refused" in run.trials.warnings[0][0]


def test_a_fault_fails_its_own_trials_only(monkeypatch):
    class Cheat(RandomSearch):
        def ask(self, limit):
            return [self.start] * (limit + 1)

    class Inventor(RandomSearch):
        def ask(self, limit):
            return [self.start + 1]

    monkeypatch.setitem(SEARCHES, "cheat", Cheat)
    monkeypatch.setitem(SEARCHES, "inventor", Inventor)
    run = attack([Scripted("raises"), make("kmeans")], search=["random", "cheat", "inventor"], seeds=1)
    errors = run.trials.set_index(["clusterer", "search"]).error
    assert errors["raises", "random"] == "ZeroDivisionError: out of luck"
    assert "7 queries with 6 left" in errors["kmeans", "cheat"]
    assert "group codes below 2" in errors["kmeans", "inventor"]
    assert run.summary.seeds.tolist() == [0, 0, 0, 1, 0, 0]
    assert attack(Scripted("raises")).summary.failed_trials.tolist() == [2]


@pytest.mark.slow
def test_many_groups_a_graph_and_twin_clusterers():
    groups = blobs(n_groups=3)[1] * 1.5
    graph = kneighbors_graph(X, 10)
    models = [make("fsc", n_clusters=k, affinity="precomputed") for k in (2, 3)]
    run = attack(models, graph.maximum(graph.T), groups, search="racos")
    assert run.summary.clusterer.tolist() == ["fsc", "fsc#2"]
    assert set(run.perturbations.reported_group) == {0, 1.5, 3}
    assert run.results.silhouette.isna().all()
    assert set(run.results.group_entropy.map(len)) == {3}


def test_misleading_objectives_draw_warnings():
    lopsided = np.arange(240) < 60
    run = attack("kmeans", X + 99 * lopsided[:, None], lopsided, objective="balance+entropy", seeds=1)
    assert [message.split(",")[0] for message in run.trials.warnings[0]] == [
        "balance is 0 before any attack",
        "the groups differ in size",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": np.where(X > 5, np.nan, X)}, "NaN"),
        ({"groups": np.zeros(240)}, "single group"),
        ({"groups": GROUPS[1:]}, "unequal lengths"),
        ({"y": Y[1:]}, "unequal lengths: y"),
        ({"model": make("kfc", n_clusters=241)}, "more than the 240 rows"),
        ({"model": make("kfc", delta=1)}, "delta must be"),
        ({"model": "sfd", "groups": np.arange(240) < 40}, "p=1 and q=5 would work"),
        ({"model": object()}, "not a clusterer"),
        ({"fraction": 0.004}, "gives no attacker"),
        ({"fraction": 15}, "0.15 means 15%"),
        ({"fraction": 0.999}, "fewer than two groups are left"),
        ({"pool": 0.1}, "exceeds pool"),
        ({"search": "grid"}, "unknown search 'grid'; the known ones are racos, ngopt, random"),
        ({"objective": "nmi"}, "unknown objective 'nmi'; the known ones are balance, entropy"),
        ({"objective": "balance-entropy"}, "positive weights"),
        ({"objective": "0*balance"}, "positive weights"),
        ({"budget": 0}, "budget must be"),
        ({"seeds": []}, "at least one seed"),
        ({"seeds": 0}, "seeds must be"),
        ({"replays": -1}, "replays must be"),
        ({"workers": -1}, "workers must be"),
        ({"address": "127.0.0.1:1"}, "without Ray"),
    ],
)
def test_bad_input_is_refused_before_any_work(options, message, tmp_path):
    with pytest.raises(rfc.InputError, match=message):
        attack(out=tmp_path / "run", progress=lambda done, total: pytest.fail("work began"), **options)
    assert not (tmp_path / "run").exists()


def test_an_existing_folder_is_never_overwritten(folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for out, message in [(folder, "never overwritten"), (folder / "run.json" / "inside", "is a file")]:
        with pytest.raises(rfc.InputError, match=message):
            attack(out=out)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.slow
@pytest.mark.parametrize("stop_at", [1, 30])
def test_an_interrupted_run_keeps_its_finished_trials(stop_at, tmp_path):
    def interrupt(done, total):
        if done >= stop_at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        attack(seeds=6, out=tmp_path, progress=interrupt)
    run, whole = rfc.load_run(tmp_path), attack(seeds=6)
    assert bool(len(run.trials)) == bool(len(run.summary)) == (stop_at > 1)
    pd.testing.assert_frame_equal(run.results, whole.results[: len(run.results)], check_dtype=stop_at > 1)


def test_a_newer_format_is_not_misread(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(rfc.InputError, match="format 99"):
        rfc.load_run(tmp_path)
