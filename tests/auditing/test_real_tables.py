"""Audits of the methods and the tables that people really have."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering, Birch, KMeans
from sklearn.compose import make_column_transformer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import rfc
from rfc import checks
from rfc.auditing import leaks, remedy
from rfc.auditing.pipelines import arranged
from rfc.auditing.request import AuditRequest
from rfc.judging.audit_answer import Deploy, Leakage
from rfc.spec import DataSpec, RunSpec
from rfc.spec.audit import AuditSpec
from rfc.spec.data import SurveySpec


@pytest.fixture(autouse=True)
def only_the_verdict(monkeypatch):
    """Leakage and the remedy have their own tests."""
    monkeypatch.setattr(leaks, "measure", lambda *_, **__: Leakage(verdict=None, reason="left out", known=0.15))
    monkeypatch.setattr(remedy, "recommend", lambda *_: Deploy())


@pytest.fixture(scope="module")
def customers():
    """Three clear segments, which have nothing to do with sex."""
    rng = np.random.default_rng(0)
    segment = np.arange(900) % 3
    return pd.DataFrame(
        {
            "income": 20_000 + 30_000 * segment + rng.normal(0, 2000, 900).round(),
            "sex": np.where(np.arange(900) % 5 < 2, "F", "M"),
            "visits": 10 * segment + rng.integers(3, size=900),
            "region": rng.choice(["north", "south"], 900),
        }
    )


def segments(counts, names="FM"):
    cluster, group = np.divmod(np.repeat(np.arange(np.size(counts)), np.ravel(counts)), np.shape(counts)[1])
    return pd.DataFrame({"segment": cluster, "sex": np.array(list(names))[group]}).sample(frac=1, random_state=0)


def pipeline(*columns, **options):
    encode = make_column_transformer((StandardScaler(), ["income", "visits"]), *columns, **options)
    return make_pipeline(encode, KMeans(3, n_init=1, random_state=7))


def request_for(table, clusterer, **reading):
    reading = DataSpec(**{"group": "sex"} | reading)
    request = AuditRequest.of(table, reading, SurveySpec(), AuditSpec(), clusterer)
    return arranged(request, RunSpec(workers=0))


@pytest.mark.parametrize(
    "clusterer",
    [KMeans, "sklearn.cluster:KMeans", GaussianMixture(n_init=3), AgglomerativeClustering(), Birch(), "kmeans"],
)
def test_a_method_that_never_sees_the_group_is_certified_by_its_counts(customers, clusterer):
    found = rfc.audit(customers, group="sex", features=["income", "visits"], clusterer=clusterer, k=3).to_dict()
    expected = rfc.metrics.certified_liars(np.arange(900) % 3, sensitive_features=customers.sex, scored="everyone")
    assert (found["outcome"], found["group_use"], found["liars"]["guaranteed"]) == ("certified", "blind", expected)
    assert "never sees people's sex" in found["summary"]["reason"]


def test_it_is_fitted_once_with_its_own_seed_and_its_clusters_keep_their_names(customers):
    fits = []

    class Noisy(KMeans):
        def fit_predict(self, X):
            fits.append(self.random_state)
            return super().fit_predict(X) - 1

    found = rfc.audit(customers, group="sex", clusterer=Noisy(3, random_state=42), workers=0).to_dict()
    assert fits == [42]
    assert {cell["cluster"] for cell in found["fairness"]["cells"]} == {-1, 0, 1}


def test_a_blind_method_with_an_open_seed_is_judged_by_its_worst_fit(customers):
    class Moody(KMeans):
        def fit_predict(self, X):
            return np.arange(len(X)) % (5 if self.random_state == 3 else 3)

    assert rfc.audit(customers, group="sex", clusterer=Moody(), workers=0).outcome == "unfair"


@pytest.mark.parametrize(
    ("options", "doubt"),
    [({"clusterer": pipeline(), "must_survive": 200}, "false records"), ({"clusterer": DBSCAN(eps=50)}, "one cluster")],
)
def test_being_blind_is_not_enough_to_pass(customers, options, doubt):
    found = rfc.audit(customers, group="sex", **options)
    assert (found.passed, found.to_dict()["doubt"]) == (False, doubt)


def uses_all(table):
    return pd.get_dummies(table).astype(float)


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize(
    ("clusterer", "reading", "use"),
    [
        (pipeline((OneHotEncoder(), ["region"])), {}, "blind"),
        (pipeline((OneHotEncoder(), ["region", "sex"])), {}, "feature"),
        (pipeline((OneHotEncoder(), [1])), {}, "feature"),
        (pipeline(("drop", ["sex"]), remainder=OneHotEncoder()), {}, "blind"),
        (pipeline(remainder=OneHotEncoder()), {}, "feature"),
        (pipeline(remainder=OneHotEncoder()), {"drop": "sex"}, "blind"),
        (pipeline((OneHotEncoder(), ["sex"])), {"features": "income,visits"}, "feature"),
        (make_pipeline(FunctionTransformer(uses_all), KMeans(3)), {}, "feature"),
        (make_pipeline(StandardScaler(), KMeans(3)), {"drop": "region"}, "blind"),
        (make_pipeline(StandardScaler(), KMeans(3)), {}, "blind"),
        (make_pipeline(pipeline()[0], rfc.clustering.make("fair-kmeans", n_clusters=3)), {}, "given"),
    ],
)
def test_a_pipeline_counts_as_blind_only_if_the_group_cannot_reach_it(
    customers, tmp_path, as_file, clusterer, reading, use
):
    customers.to_csv(tmp_path / "customers.csv", index=False)
    assert request_for(tmp_path / "customers.csv" if as_file else customers, clusterer, **reading).group_use == use


def test_a_pipeline_gets_the_table_as_pandas_reads_it_with_the_lies_written_in(customers, tmp_path):
    seen = []

    def look(table):
        seen.append(table)
        return table[["income"]]

    path = tmp_path / "customers.csv"
    customers.assign(age=np.arange(900) % 50 + 20, income=customers.income + 0.5).to_csv(path, index=False)
    request = request_for(path, make_pipeline(FunctionTransformer(look), KMeans(2)), group=None, cut={"age": 40})
    lies = request.data.groups.copy()
    lies[0] = "age>=40"
    request.target.prepare(request.people, 0).solve(checks.groups(lies))
    expected = pd.read_csv(path)
    pd.testing.assert_frame_equal(seen[0], expected)
    pd.testing.assert_frame_equal(seen[-1].iloc[1:], expected.iloc[1:])
    assert seen[-1].age[0] >= 40 > expected.age[0]


def test_a_pipeline_that_fits_on_nothing_is_refused_with_its_own_error(customers):
    with pytest.raises(rfc.InputError, match=r"Pipeline fails.*column"):
        rfc.audit(customers, group="sex", clusterer=pipeline((OneHotEncoder(), ["town"])))


@pytest.mark.slow
def test_lies_in_the_group_column_steer_a_pipeline_that_reads_it(customers):
    def by_rank_within_sex(table):
        return np.ceil(3 * table.groupby("sex").income.rank(pct=True)).to_frame()

    ranked = make_pipeline(FunctionTransformer(by_rank_within_sex), KMeans(3, n_init=1))
    found = rfc.audit(customers.iloc[:300], group="sex", clusterer=ranked, workers=0)
    assert found.outcome == "broken"
    lied = customers.iloc[:300].copy()
    lied.loc[found.members.row, "sex"] = found.members.reported_group.to_numpy()
    assert rfc.metrics.balance(ranked.fit_predict(lied), sensitive_features=customers.sex[:300]) < 0.8
    answer = found.answer
    assert (answer.severity[0].liars, len(answer.liars.mistakes.rates)) == (len(found.members), 5)


def test_finished_segments_pass_only_on_the_users_word(run, tmp_path):
    segments([[400, 600], [410, 590]]).to_csv(tmp_path / "people.csv", index=False)
    command = ["audit", tmp_path / "people.csv", "--group", "sex", "--clusters", "segment", "--must-survive", 20]
    assert run(*command)[0] == 3
    status, out, _ = run(*command, "--group-blind")
    assert status == 0
    assert "rests on your word" in out
    assert "is for --clusters" in run("audit", "demo", "-k", 3, "--group-blind")[2]


@pytest.mark.parametrize(("gaps", "outcome"), [(10, "certified"), (400, "inconclusive")])
def test_people_with_no_group_count_at_their_worst_without_an_option(gaps, outcome):
    table = segments([[400, 600], [410, 590]])
    table.iloc[:gaps, 1] = None
    found = rfc.audit(table, group="sex", clusters="segment", group_blind=True).to_dict()
    least, most = found["fairness"]["bounds"]
    assert (found["outcome"], found["fairness"]["no_group"]) == (outcome, gaps)
    assert least < found["fairness"]["balance"] <= most


def test_shuffled_segments_are_not_called_unfair():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"segment": np.arange(200) % 6, "sex": rng.choice(["F", "M"], 200, p=[0.25, 0.75])})
    found = rfc.audit(table, group="sex", clusters="segment").to_dict()
    fairness = found["fairness"]
    assert (found["outcome"], found["doubt"]) == ("inconclusive", "chance")
    assert fairness["balance"] < 0.8
    assert f"{fairness['people_to_settle']:,} people" in found["summary"]["reason"]
    assert all(cell["share_low"] <= cell["share"] <= cell["share_high"] for cell in fairness["cells"])
    more = pd.concat([table] * (fairness["people_to_settle"] // 200 + 1))
    assert rfc.audit(more, group="sex", clusters="segment").outcome == "unfair"


def test_weights_decide_the_fairness_and_are_no_feature(run, tmp_path):
    table = segments([[500, 500], [500, 500]])
    table["w"] = np.where((table.segment == 0) & (table.sex == "F"), 3, 1)
    assert rfc.audit(table, group="sex", clusters="segment", group_blind=True).passed
    found = rfc.audit(table, group="sex", clusters="segment", group_blind=True, weight="w").to_dict()
    assert (found["outcome"], found["data"]["features"]) == ("unfair", 0)
    assert found["fairness"]["balance"] == pytest.approx((1 / 3) / (1 / 2))  # men overall, and in segment 1
    table.to_csv(tmp_path / "survey.csv", index=False)
    out = run("score", tmp_path / "survey.csv", "--group", "sex", "--clusters", "segment", "--weight", "w", "--json")[1]
    assert json.loads(out)["scores"]["balance"] == pytest.approx(found["fairness"]["balance"])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"w": -1}, {"weight": "w"}, "below 0"),
        ({"w": None}, {"weight": "w"}, "missing in 1 row"),
        ({"w": "heavy"}, {"weight": "w"}, "no number"),
        ({}, {"weight": "w", "clusters": None, "k": 2}, "honour neither"),
        ({"p": 0.2}, {"group": None, "group_probabilities": ["p", "q"]}, "sum to 0.7 in row 5"),
        ({"p": 40}, {"group": None, "group_probabilities": "p"}, "from 0 to 1"),
        ({}, {"group_probabilities": ["p", "q"]}, "takes the place of --group"),
    ],
)
def test_weights_and_probabilities_that_cannot_be_honoured_are_refused(change, options, message):
    table = segments([[50, 50], [50, 50]]).reset_index(drop=True).assign(w=1.0, p=0.5, q=0.5, x=np.arange(200) % 7)
    for name, value in change.items():
        table[name] = [*table[name][:5], value, *table[name][6:]]
    with pytest.raises(rfc.InputError, match=message):
        rfc.audit(table, **{"group": "sex", "clusters": "segment"} | options)


@pytest.mark.parametrize(
    ("counts", "sure", "outcome", "doubt"),
    [
        ([[1000, 1000], [1000, 1000]], 0.99, "certified", None),
        ([[1000, 1000], [1000, 1000]], 0.7, "inconclusive", "probable groups"),
        ([[1800, 200], [200, 1800]], 0.9, "unfair", None),
    ],
)
def test_probable_groups_pass_only_if_their_bounds_do(counts, sure, outcome, doubt):
    table = segments(counts)
    table = table.assign(p_f=np.where(table.sex == "F", sure, 1 - sure)).drop(columns="sex")
    table["p_m"] = 1 - table.p_f
    audit = rfc.audit(table, group_probabilities=["p_f", "p_m"], clusters="segment", group_blind=True)
    found, shares = audit.to_dict(), table.groupby("segment")[["p_f", "p_m"]].mean() / 0.5
    assert (found["outcome"], found["doubt"]) == (outcome, doubt)
    assert found["fairness"]["balance"] == pytest.approx(np.minimum(shares, 1 / shares).min(axis=None))
    assert found["fairness"]["bounds"][0] <= found["fairness"]["balance"] <= found["fairness"]["bounds"][1]
    assert "Without that assumption" in audit.text()
    assert "no group" not in audit.text() + str(found["data"])


def test_with_many_groups_it_names_the_limit_and_what_merging_buys():
    table = segments([[2000, 900, 300, 60, 12]] * 3, "abcde")
    audit = rfc.audit(table, group="sex", clusters="segment", group_blind=True)
    found = audit.to_dict()
    groups, merges = found["limits"]["groups"], found["limits"]["merges"]
    assert [each["group"] for each in groups] == list("edcba")
    assert groups[0]["wrong_records"] == found["liars"]["guaranteed"] < groups[1]["wrong_records"]
    assert "The group e, of 36 people, sets the limit" in audit.text()
    data = rfc.datasets.load(
        table.assign(x=np.arange(len(table)) % 9), group="sex", merge_small=merges[0]["merge_small"]
    )
    model = rfc.clustering.make("certified-kmeans", n_clusters=3, liars=merges[0]["liars"])
    model.check_groups(checks.groups(data.sensitive_features))
    with pytest.raises(rfc.Refusal):
        model.set_params(liars=merges[0]["liars"] + 1).check_groups(checks.groups(data.sensitive_features))
