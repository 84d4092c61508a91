"""Seeded data for the tests."""

from importlib.util import find_spec

import numpy as np
import pandas as pd

from rfc.clustering import CLUSTERERS

INSTALLED = [name for name in CLUSTERERS if find_spec("torch") or not name.startswith("cfc")]


def blobs(seed=0, n=240, d=4, k=3, n_groups=2):
    """Features, groups and classes. Each class leans towards one group."""
    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=n)
    X = 3 * rng.normal(size=(k, d))[y] + rng.normal(size=(n, d))
    groups = np.where(rng.random(n) < 0.35, y % n_groups, rng.integers(n_groups, size=n))
    groups[:n_groups] = np.arange(n_groups)
    return X, groups, y


def awkward(seed, n_groups=None, largest=150):
    """Features, groups and k, of many kinds: ties, duplicates, outliers, odd scales, lopsided or separate groups."""
    rng = np.random.default_rng([seed, 1])
    n, d = rng.integers(12, largest), rng.integers(1, 7)
    n_groups = n_groups or rng.integers(2, 6)
    X, groups, _ = blobs(seed, n, d, rng.integers(1, 6), n_groups)
    kind = seed % 8
    if kind == 1:
        X = X.round()
    elif kind == 2:
        X = X[rng.integers(rng.integers(1, 8), size=n)]
    elif kind == 3:
        X = rng.standard_cauchy((n, d))
    elif kind == 4:
        X = X * 10.0 ** rng.integers(-8, 9)
    elif kind == 5:
        X = X + 20 * groups[:, None]
    elif kind == 6:
        groups[n_groups:] = rng.choice(n_groups, n - n_groups, p=rng.dirichlet(np.full(n_groups, 0.5)))
    elif kind == 7:
        X = X + 1e6
    return X, groups, int(rng.integers(1, 8))


def people(n=60, seed=0):
    """A table as a user might have it."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "customer_id": [f"{number:05}" for number in rng.permutation(n) * 7],
            "sex": rng.choice(["Female", "Male"], n),
            "age": rng.integers(18, 80, n),
            "income": (rng.random(n) * 90_000 - 9_000).round(2),
            "city": rng.choice(["Köln", "São Paulo", "York, PA"], n),
            "joined": (pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D")).date,
            "remark": [f"called about order {number}" for number in range(n)],
            "country": "DE",
            "segment": rng.choice(["gold", "basic"], n),
        }
    )


def cell_counts(labels, groups, k):
    counts = np.zeros((k, groups.max() + 1), int)
    np.add.at(counts, (labels, groups), 1)
    return counts


def same_tables(run, expected):
    """Every table of two runs, timings aside."""
    tables = ["trials", "results", "queries", "perturbations", "labels", "rows", "summary"]
    pairs = [(run.attacks, expected.attacks, tables), (run.leakage, expected.leakage, ["reconstruction", "exposure"])]
    for ours, theirs, names in pairs:
        for name in names if ours or theirs else []:
            found = [getattr(each, name).drop(columns="seconds", errors="ignore") for each in (ours, theirs)]
            pd.testing.assert_frame_equal(*found, check_exact=True)
