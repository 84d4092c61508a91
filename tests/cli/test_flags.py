"""A flag that was typed counts, also at its default value."""

import json

import pandas as pd
import pytest

from tests.samples import blobs

MINE = """
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
import rfc

def stripes(X, groups, seed, k=2):
    return np.arange(len(groups)) % k

pipeline = make_pipeline(StandardScaler(), rfc.clustering.make("kmeans", n_clusters=2))
"""


@pytest.fixture
def cluster(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    X, groups, _ = blobs(n=400)
    pd.DataFrame(X).add_prefix("x").assign(sex=groups).to_csv("people.csv", index=False)
    (tmp_path / "flags_plugin.py").write_text(MINE)

    def call(*flags):
        out = f"{len(list(tmp_path.iterdir()))}.csv"
        return json.loads(run("cluster", "people.csv", "--group", "sex", "--out", out, "--json", *flags)[1])

    return call


@pytest.mark.slow
def test_a_typed_default_overrides_the_saved_model(cluster):
    cluster("-k", 2, "--clusterer", "certified-kmeans", "--liars", 3, "--floor", 0.6, "--save", "model.json")
    assert cluster("--start", "model.json")["guarantee"]["floor"] == 0.6
    assert cluster("--start", "model.json", "--floor", 0.8)["guarantee"]["floor"] == 0.8
    assert cluster("--start", "model.json")["clusterer"] == "certified-kmeans"
    assert cluster("--start", "model.json", "--clusterer", "fair-kmeans")["clusterer"] == "fair-kmeans"


def test_a_flag_and_a_parameter_may_not_contradict_each_other(cluster):
    certified = "-k", 2, "--clusterer", "certified-kmeans", "--param", "floor=0.6"
    assert cluster(*certified)["guarantee"]["floor"] == 0.6
    assert "--floor is 0.8, but --param says floor=0.6" in cluster(*certified, "--floor", 0.8)["error"]


def test_liars_may_be_a_share(cluster):
    assert cluster("-k", 2, "--liars", 0.02, "--clusterer", "fair-kmeans")["certificate"]["liars"] == 8
    assert cluster("-k", 2, "--liars", 0.02, "--clusterer", "certified-kmeans")["guarantee"]["liars"] == 8


@pytest.mark.parametrize("name", ["stripes", "pipeline"])
def test_k_reaches_a_clusterer_that_has_another_name_for_it(cluster, name):
    found = cluster("-k", 3, "--clusterer", f"flags_plugin:{name}", "--workers", 0)
    assert pd.read_csv(found["out"]).cluster.nunique() == 3


def test_k_is_not_dropped_for_want_of_a_clusterer(cluster, run):
    status, _, err = run("reconstruct", "people.csv", "--group", "sex", "-k", 2)
    assert status == 2
    assert "name one with --clusterer" in err
