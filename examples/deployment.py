"""Fit fair segments once, and place new customers in them: `python examples/deployment.py`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rfc


def made_up_customers(count, seed):
    rng = np.random.default_rng(seed)
    sex = rng.choice(["female", "male"], count)
    return pd.DataFrame(
        {
            "sex": sex,
            "age": rng.integers(18, 80, count),
            "income": rng.normal(np.where(sex == "female", 40_000, 48_000), 9_000).round(),
            "visits": rng.poisson(6, count),
        }
    )


# The segments must keep a balance of 0.8, even if any 10 of today's customers misreport their sex.
data = rfc.datasets.load(made_up_customers(5000, seed=0), group="sex")
model = rfc.clustering.make("blind-kmeans", n_clusters=3, liars=10, floor=0.8, random_state=0)
model.fit(data.X, sensitive_features=data.sensitive_features)
print(f"Balance today: {rfc.metrics.balance(model.labels_, sensitive_features=data.groups):.3f}")

# The saved file also says how to read a table, so whoever loads it needs no preprocessing.
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "segments.json")
    rfc.save_model(model, path, data)
    saved = rfc.load_model(path)

# The rule is a scorecard, and places people without their sex. That is used here only to check the result.
print(saved.scorecard().round(4))
newcomers = made_up_customers(5000, seed=1)
placed = saved.assign(newcomers.drop(columns="sex"))
print(pd.crosstab(placed.cluster, newcomers.sex))
print(f"Balance of the newcomers: {rfc.metrics.balance(placed.cluster, sensitive_features=newcomers.sex):.3f}")
