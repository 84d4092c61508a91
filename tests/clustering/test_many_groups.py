"""With many clusters and groups, whole counts are found with no search over all tables."""

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering import make
from rfc.clustering.assignment import highs


@pytest.mark.slow
@pytest.mark.parametrize("separate", [False, True])
@pytest.mark.parametrize(
    ("name", "params", "floor"), [("fair-kmeans", {"delta": 0.1}, 0.9), ("certified-kmeans", {"liars": 1}, 0.8)]
)
def test_the_quotas_are_kept_at_little_cost(monkeypatch, name, params, floor, separate):
    monkeypatch.setattr(highs, "solve_whole", lambda *_: pytest.fail("it searched all tables"))
    rng = np.random.default_rng(0)
    groups = rng.integers(12, size=4000)
    X = rng.normal(size=(4000, 4)) + 0.5 * rng.normal(size=(12, 4))[groups]
    X[:5] += 15  # outliers, who are too few for a fair cluster of their own
    if separate:
        groups = rfc.protected_groups(pd.DataFrame({"a": groups // 3, "b": groups % 3}), separate=True)
    model = make(name, n_clusters=10, n_init=1, random_state=0, **params).fit(X, sensitive_features=groups)
    liars = params.get("liars", 0)
    least = rfc.metrics.certified_balance(model.labels_, sensitive_features=groups, liars=liars, scored="everyone")
    assert least >= floor - 1e-9
    assert len(set(model.labels_)) == 10
    assert rfc.metrics.kmeans_cost(X, model.labels_) < 1.25 * model.fractional_cost_
