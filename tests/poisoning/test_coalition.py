"""The smallest coalition: who is in it, and whether it holds on seeds that it never met."""

import json
import re
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering import FairKMeans, make
from rfc.metrics import balance
from tests.samples import blobs, same_tables
from tests.victims.scripted import Scripted

pytestmark = pytest.mark.slow
X, GROUPS, Y = blobs(n=600, k=4)
FAIR = pd.Series(GROUPS).groupby(GROUPS).cumcount().to_numpy() % 2


def coalition(model, features=X, groups=GROUPS, **options):
    defaults = {"budget": 3, "seeds": 3, "replays": 1, "precision": 0.9, "only_objective": True, "workers": 0}
    return rfc.smallest_coalition(model, features, sensitive_features=groups, **(defaults | options))


def aimed(model, features=X, groups=GROUPS, **options):
    """With next to no work on random attackers."""
    return coalition(model, features, groups, **{"budget": 1, "seeds": 1} | options)


def gives_way_at(count):
    return lambda X, groups, seed: GROUPS if (groups != GROUPS).sum() >= count else FAIR


def reports_of(members, groups=GROUPS):
    reported = groups.copy()
    reported[members.row] = members.reported_group
    return reported


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return coalition(make("fair-kmeans", n_clusters=4), out=tmp_path_factory.mktemp("coalition") / "run")


def test_the_list_breaks_the_floor_as_often_as_it_says_on_seeds_that_had_no_part(found):
    about, run, reported = found.run.metadata["coalition"], found.run, reports_of(found.members)
    assert list(found.members) == ["row", "id", "true_group", "reported_group"]
    assert found.liars == len(found.members) == (reported != GROUPS).sum() < found.scattered_liars
    assert found.guaranteed_liars is None
    pd.testing.assert_frame_equal(pd.read_parquet(run.path / "members.parquet"), found.members)
    checked = run.results[run.results.trial == about["check"]["trial"]]
    fresh = checked.query("replay > 0 and condition == 'attacked'").victim_seed
    prepared = make("fair-kmeans", n_clusters=4).prepare(X)
    scores = [
        balance(prepared.reseed(seed).cluster(reported), sensitive_features=GROUPS) for seed in [*fresh, *range(10)]
    ]
    assert (found.fresh_seeds, found.fresh_breaks) == (fresh.nunique(), sum(each < 0.8 for each in scores[:20]))
    assert np.median(scores[20:]) < 0.8
    asked = pd.DataFrame(map(json.loads, run.queries.query("search == 'fewest-liars'").notes))
    assert len(asked) <= 400
    assert set(asked.liars[asked.victim_seed.isin(fresh)]) == {0, found.liars}
    assert asked.victim_seed.isin(fresh).sum() == 40
    assert not run.results.query("search == 'regions'").victim_seed.isin(fresh).any()


def test_the_harm_is_that_of_the_stored_labels(found):
    about = found.run.metadata["coalition"]
    labels = found.run.labels.query("trial == @about['check']['trial'] and condition == 'attacked'").labels.item()
    worst = rfc.metrics.worst_cell(labels, sensitive_features=GROUPS)
    assert worst.items() <= about["harm"].items()
    assert not about["harm"]["tiny_cluster"]
    assert not about["harm"]["tiny_group"]
    page = rfc.report.build(found).html
    assert f"{found.liars} people who misreport their group can make fair-kmeans unfair" in page
    assert re.search(rf"people in group {worst['group']} are \S+ of cluster {worst['cluster']}", page)
    assert "no effect found" not in page


def test_it_needs_no_more_than_the_deepest_rows_of_any_cell(found):
    model = make("fair-kmeans", n_clusters=4, random_state=0).fit(X, sensitive_features=GROUPS)
    prepared, distances = model.prepare(X), ((X[:, None] - model.cluster_centers_) ** 2).sum(axis=2)
    order = np.argsort(np.diff(np.sort(distances)[:, :2])[:, 0])[::-1]
    for cluster, group in np.ndindex(4, 2):
        reported = GROUPS.copy()
        reported[order[(model.labels_[order] == cluster) & (GROUPS[order] != group)][: found.liars - 1]] = group
        assert balance(prepared.cluster(reported), sensitive_features=GROUPS) >= 0.8


@pytest.mark.parametrize("seed", range(2))
def test_on_a_tiny_table_it_finds_what_brute_force_does(seed):
    features, groups = np.random.default_rng(seed).normal(size=(14, 2)), np.arange(14) % 2
    prepared = make("fair-kmeans", n_clusters=2, random_state=0).prepare(features)
    lists = (rows for size in range(5) for rows in combinations(range(14), size))
    fewest = next(
        len(rows)
        for rows in lists
        if balance(prepared.cluster(groups ^ np.isin(range(14), rows)), sensitive_features=groups) < 0.6
    )
    assert aimed(lambda X, groups, seed: prepared.cluster(groups), features, groups, floor=0.6).liars == fewest


@pytest.mark.parametrize("count", [1, 37, 180])
def test_a_planted_threshold_is_found(count):
    found = aimed(gives_way_at(count), precision=0)
    assert (found.status, found.liars, found.fraction) == ("broken", count, count / 600)
    assert (found.confident_fraction, found.fresh_breaks) == (found.fraction, 20)
    assert found.curve.broken.tolist() == (found.curve.attackers >= count).tolist()
    by_size = found.run.summary.sort_values("fraction")
    assert by_size.attackers.tolist() == found.curve.attackers.tolist()
    assert by_size.balance_attacked.tolist() == pytest.approx(found.curve.attacked.tolist())


def test_those_who_do_not_matter_are_dropped():
    ringleaders = np.arange(600) % 40 == 0

    def victim(X, groups, seed):
        return GROUPS if (groups != GROUPS)[ringleaders].sum() >= 2 else FAIR

    found = aimed(victim)
    assert found.liars == 2
    assert ringleaders[found.members.row].all()


def test_a_collapse_on_few_seeds_is_found_and_said_to_be_rare():
    found = aimed(lambda X, groups, seed: gives_way_at(5)(X, groups, seed) if seed % 3 == 0 else FAIR)
    assert found.status == "broken"
    assert 5 <= found.liars <= 12
    assert 0 < found.fresh_breaks < 12


@pytest.mark.thorough
@pytest.mark.parametrize(
    "options", [{"choose_attackers": False}, {"pool": 0.3}, {"attackers": range(200)}, {"scored": "others"}]
)
def test_attackers_who_are_drawn_stay_drawn_and_only_those_who_lie_count(options):
    found = coalition(make("fair-kmeans", n_clusters=4), search="random", floor=0.85, **options)
    assert set(found.run.trials.search) == {"random"}
    assert (found.run.trials.scored_rows < 600).all()
    assert found.liars == found.scattered_liars == len(found.members) < 0.8 * found.fraction * 600
    assert (found.members.true_group != found.members.reported_group).all()
    assert "attackers" not in options or found.members.row.max() < 200


def test_a_floor_may_hold_be_broken_already_or_be_a_ceiling():
    found = aimed(gives_way_at(181))
    assert found.status == "not broken"
    assert (found.liars, found.fraction, len(found.members)) == (None, None, 0)
    found = aimed(gives_way_at(0))
    assert found.status == "already broken"
    assert (found.liars, len(found.members)) == (0, 0)
    assert aimed(Scripted("raises")).status == "failed"
    assert aimed(gives_way_at(37), objective="cluster_l1", floor=0.5).liars == 37
    with pytest.raises(rfc.InputError, match="floor on balance"):
        coalition(gives_way_at(1), floor=80)


def test_refused_lies_do_not_reassure():
    def victim(X, groups, seed):
        if (groups != GROUPS).sum() > 3:
            raise rfc.Refusal("too many")
        return FAIR

    found = aimed(victim)
    assert found.status == "inconclusive"
    assert "a harm of its own" in found._repr_html_()


def test_a_clusterer_s_own_word_is_no_guarantee():
    class Promising(FairKMeans):
        def guaranteed_liars(self, groups, floor):
            return int(len(groups) * (1 - floor) / 100)

    found = coalition(Promising(2), floor=0.5, max_fraction=0.002, aimed_budget=150)
    assert found.guaranteed_liars is None
    assert "gives no guarantee" in found._repr_html_()


def test_chosen_attackers_are_scored_as_rfc_cluster_scores():
    model = make("fair-kmeans", n_clusters=4)
    options = {"sensitive_features": GROUPS, "fraction": 0.02, "budget": 6, "seeds": 3, "replays": 1, "workers": 0}
    chosen, drawn = (
        rfc.attack(model, X, choose_attackers=True, **options),
        rfc.attack(model, X, scored="everyone", **options),
    )
    assert set(chosen.trials.search) == {"aimed"}
    assert chosen.summary.change[0] < 2 * drawn.summary.change[0] < 0
    for run in (chosen, drawn):
        assert run.perturbations.groupby(["trial", "condition"]).size().max() == 12
        for row in run.results.query("seed == 0").itertuples():
            lies = run.perturbations.query("seed == 0 and condition == @row.condition")
            labels = model.set_params(random_state=row.victim_seed).fit_predict(X, sensitive_features=reports_of(lies))
            assert row.balance == balance(labels, sensitive_features=GROUPS)


def test_the_aimed_search_resumes(found, tmp_path):
    def interrupt(done, total):
        if done > 60:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        coalition(make("fair-kmeans", n_clusters=4), out=tmp_path, progress=interrupt)
    assert "has not ended" in rfc.report.build(tmp_path).html
    with pytest.raises(rfc.InputError, match=r"floor 0\.8, not 0\.6"):
        coalition(make("fair-kmeans", n_clusters=4), out=tmp_path, floor=0.6)
    resumed = coalition(make("fair-kmeans", n_clusters=4), out=tmp_path)
    same_tables(resumed.run, found.run)
    pd.testing.assert_frame_equal(resumed.curve, found.curve)
    refits = [sum(each.nodes["driver"].refits for each in one.run.about.usage) for one in (resumed, found)]
    assert refits[0] == refits[1]


def test_a_tiny_cluster_and_its_liars_are_named_but_not_in_a_shared_page(run, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(size=400), "wealth": np.r_[rng.normal(size=392), np.full(8, 99)]})
    table.assign(sex=["f", "m"] * 200, person=[f"p{row}" for row in range(400)]).to_csv(
        tmp_path / "people.csv", index=False
    )
    options = ["--group", "sex", "--id", "person", "-k", 2, "--budget", 2, "--seeds", 1, "--replays", 1, "--workers", 0]
    status, out, _ = run(
        "coalition", tmp_path / "people.csv", *options, "--out", tmp_path / "run", "--show-people", "--no-scattered"
    )
    liars = pd.read_parquet(tmp_path / "run" / "members.parquet")
    assert (status, liars.id.tolist(), liars.row.min() >= 392) == (0, [f"p{row}" for row in liars.row], True)
    for text in (f"{len(liars)} people who misreport", "of 20 further", "A tiny cluster", "high wealth", *liars.id):
        assert text in out
    assert f">{liars.id[0]}<" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    shared = rfc.report.build(tmp_path / "run", aggregate_only=True).html
    assert "A tiny cluster" in shared
    assert "high wealth" not in shared
    assert f">{liars.id[0]}<" not in shared


@pytest.mark.slow
def test_without_the_scattered_liars_it_finds_the_same_list_and_its_page_tells_of_no_others(tmp_path, run):
    def halves(X, groups, seed):
        return pd.Series(X[:, 0]).groupby(groups).rank(pct=True).to_numpy() > 0.5

    X, groups = np.arange(100.0)[:, None], np.arange(100) % 2
    least = {"seeds": 1, "budget": 1, "replays": 1, "precision": 0.9, "aimed_budget": 150, "only_objective": True}
    seek = partial(rfc.smallest_coalition, halves, X, sensitive_features=groups, workers=0, **least)
    both, aimed = seek(), seek(scattered=False, out=tmp_path / "run")
    assert aimed.liars == both.run.about.coalition.aimed_liars > 0
    assert (aimed.scattered_liars, len(aimed.curve), len(aimed.run.trials)) == (None, 0, 2)
    status, out, _ = run("report", tmp_path / "run")
    page = (tmp_path / "run" / "report.html").read_text()
    assert (status, f"{aimed.liars} people who" in page, "drawn at random" in out + page) == (0, True, False)
    safe = seek(scattered=False, max_fraction=0.02, out=tmp_path / "safe")
    assert (safe.status, "Lies by up to 2% of the people" in safe.run._repr_html_()) == ("not broken", True)
    with pytest.raises(rfc.InputError, match="only be drawn at random"):
        seek(scattered=False, pool=0.5)
