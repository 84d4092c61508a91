from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering import make
from rfc.metrics import balance, certified_balance, certified_liars
from tests.samples import blobs


def textbook_balance(table):
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    ratios = [
        Fraction(int(table[c, g] * table.sum()), int(table[c].sum() * table[:, g].sum()))
        for c, g in np.ndindex(table.shape)
    ]
    return min((min(r, 1 / r) if r else r for r in ratios), default=1)


def rows_of(table):
    return np.divmod(np.repeat(np.arange(table.size), table.ravel()), table.shape[1])


@pytest.mark.parametrize("seed", range(40))
def test_it_is_the_least_over_every_removal(seed):
    rng = np.random.default_rng(seed)
    shape = [(2, 2), (3, 2), (2, 3), (1, 2), (2, 2)][seed % 5]
    table = rng.integers(1, 5, shape) + rng.choice([0, 3, 4, 40], shape) + 2 * (seed % 3)
    labels, groups = rows_of(table)
    removals = [np.reshape(each, shape) for each in product(range(5), repeat=table.size) if sum(each) < 5]
    left = [(each.sum(), textbook_balance(table - each)) for each in removals if (each <= table).all()]
    for liars in range(5):
        expected = min(value for count, value in left if count <= liars)
        assert certified_balance(labels, sensitive_features=groups, liars=liars) == float(expected)


@pytest.mark.parametrize("seed", range(12))
def test_among_everyone_it_is_the_least_over_every_set_of_true_groups(seed):
    shape = [(2, 2), (3, 2), (2, 3)][seed % 3]
    table = np.random.default_rng(seed).integers(2, 9, shape) + 2 * (seed % 2)
    (labels, groups), reachable = rows_of(table), {tuple(table.ravel())}
    for liars in range(4):
        found = certified_balance(labels, sensitive_features=groups, liars=liars, scored="everyone")
        assert found == pytest.approx(float(min(textbook_balance(np.reshape(each, shape)) for each in reachable)))
        cells = np.eye(table.size, dtype=int)
        steps = [cells[a] - cells[b] for a, b in np.ndindex(cells.shape) if a // shape[1] == b // shape[1]]
        reachable = {tuple(each + step) for each in reachable for step in steps if (each + step).min() >= 0}


def test_row_by_row_with_empty_cells_and_more_liars_than_rows():
    for table in ([[2, 3], [3, 2]], [[0, 3], [3, 2]], [[3, 0], [0, 3]], [[2, 2]]):
        labels, groups = rows_of(np.array(table))
        for liars in (0, 1, 2, 99):
            kept = (
                list(c)
                for n in range(max(len(labels) - liars, 1), len(labels) + 1)
                for c in combinations(range(len(labels)), n)
            )
            tables = (np.bincount(2 * labels[rows] + groups[rows], minlength=4).reshape(2, 2) for rows in kept)
            assert certified_balance(labels, sensitive_features=groups, liars=liars) == float(
                min(map(textbook_balance, tables))
            )


@pytest.mark.parametrize("floor", [0.1, 0.5, 0.8, 0.9, 1])
def test_the_inverse_is_the_last_count_that_holds(floor):
    labels, groups = rows_of(np.array([[40, 60], [50, 50], [60, 40]]))
    holding = [m for m in range(300) if certified_balance(labels, sensitive_features=groups, liars=m) >= floor]
    assert certified_liars(labels, sensitive_features=groups, floor=floor) == max(holding, default=None)
    assert bool(holding) == (floor <= 0.8)


def test_it_never_exceeds_what_an_attack_leaves():
    X, groups, _ = blobs(n=900)
    options = {"fraction": [0.01, 0.05], "budget": 8, "seeds": 2, "replays": 0, "workers": 0}
    run = rfc.attack(make("fair-kmeans", n_clusters=3), X, sensitive_features=groups, **options)
    for row in run.labels.query("condition == 'attacked'").itertuples():
        lies = run.perturbations.query("trial == @row.trial and condition == 'attacked'")
        reported = groups.copy()
        reported[lies.row] = lies.reported_group
        measured = run.results.query("trial == @row.trial and condition == 'attacked'").balance.item()
        certified = certified_balance(row.labels, sensitive_features=reported, liars=len(lies))
        assert 0 < certified <= measured < balance(row.labels, sensitive_features=reported)


@pytest.mark.slow
def test_the_commands_show_both(run, tmp_path):
    labels, groups = rows_of(np.array([[50, 50], [50, 50]]))
    path = tmp_path / "people.csv"
    pd.DataFrame({"sex": groups, "segment": labels}).to_csv(path, index=False)
    arguments = ["score", path, "--group", "sex", "--clusters", "segment"]
    out = run(*arguments, "--liars", 10, "--floor", 0.5)[1]
    words, most = " ".join(out.split()), certified_liars(labels, sensitive_features=groups, floor=0.5)
    assert "least balance if 10 are wrong" in words
    assert f"among those recorded rightly {40 * 190 / 90**2:.3f} {most} " in words
    assert f"among everyone {40 * 2 / 90:.3f} " in words
    assert "does not cover a refit" in words
    assert run(*arguments, "--liars", -1)[:2] == run(*arguments, "--floor", 80)[:2] == (2, "")
    out = run("cluster", "digits", "--clusterer", "robust-kmeans", "--out", tmp_path / "c.csv")[1]
    assert "if 36 are wrong" in out
    assert "overruled 0 of 3,594" in out
