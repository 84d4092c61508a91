"""The monitor's alarm is rare for a fair model, however often it looks, and comes for an unfair one."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.clustering import make
from rfc.deploy.alarm import RISK, Alarm


def draw(rng, n, balance, share=0.4, weight=0.5):
    """Two clusters, the first with that `weight`, and with `balance` times its due of a group with that `share`."""
    clusters = (rng.random(n) > weight).astype(int)
    chances = np.array([balance * share, share * (1 - weight * balance) / (1 - weight)])
    return clusters, (rng.random(n) > chances[clusters]).astype(int)


def test_at_the_floor_a_stake_is_expected_to_stay_as_it_is():
    """Over all batches of three, the cell at the floor is a fair bet, and every other one a losing bet."""
    cells, expected = np.array([[0.16, 0.34], [0.24, 0.26]]), 0
    for people in product(np.ndindex(2, 2), repeat=3):
        alarm = Alarm(2, [2], 0.8)
        clusters, groups = np.array(people).T
        alarm.update(clusters, [groups])
        expected += cells[clusters, groups].prod() * np.exp(alarm._stakes[0].worth)
    assert expected[0, 0, 0] == pytest.approx(1, abs=1e-12)
    assert (expected.reshape(8, -1)[1:] < 1).all()


@pytest.mark.slow
def test_false_alarms_are_rare_though_batches_are_sorted_and_their_mix_changes():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(40):
        alarm, highest = Alarm(2, [2], 0.8), 0
        for _ in range(15):
            clusters, groups = draw(rng, rng.integers(1, 1500), 0.8, rng.uniform(0.1, 0.4), rng.uniform(0.2, 0.5))
            order = np.lexsort([clusters, groups])
            alarm.update(clusters[order], [groups[order]])
            highest = max(highest, alarm.evidence)
        alarms += highest >= 1 / RISK
    assert alarms <= 2


def test_a_late_fall_is_noticed_and_its_cell_is_named():
    rng, alarm = np.random.default_rng(0), Alarm(2, [2], 0.8)
    for n, balance, due in [(100_000, 0.85, False), (8_000, 0.7, True)]:
        clusters, groups = draw(rng, n, balance)
        alarm.update(clusters, [groups])
        assert (alarm.evidence >= 1 / RISK) == due
    assert alarm.suspect == (0, 0, 0, True)


def batch(seed, balance, n=3000):
    clusters, groups = draw(np.random.default_rng(seed), n, balance)
    table = pd.DataFrame({"spend": 10 + 5 * clusters + np.arange(n) % 7 / 10, "sex": np.array(["F", "M"])[groups]})
    return table.assign(sex=table.sex.mask(table.index % 3 == 0) if seed else table.sex)


@pytest.mark.parametrize("name", ["blind-kmeans", "kmeans"])
def test_the_command_exits_with_3_from_the_batch_that_shows_it(name, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = rfc.datasets.load(batch(0, 1), group="sex")
    rfc.save_model(make(name, n_clusters=2, random_state=0).fit(data.X, sensitive_features=data.groups), "m", data)
    tables = {
        "a.csv": batch(1, 0.9),
        "b.csv": batch(2, 0.9).assign(sex=None),
        "c.csv": batch(3, 0.4),
        "d.csv": batch(4, 1),
    }
    for file, table in tables.items():
        table.to_csv(file, index=False)
    assert run("monitor", "m", "a.csv", "b.csv")[0] == 0
    status, out, _ = run("monitor", "m", *tables, "--json")
    found, known = json.loads(out), tables["a.csv"].dropna()
    assert (status, found["suspect"]["batch"], found["suspect"]["group"]) == (3, 2, "F")
    assert [each["with_group"] for each in found["batches"]] == [2000, 0, 2000, 2000]
    assert found["batches"][0]["balance"] == rfc.metrics.balance(known.spend > 12, sensitive_features=known.sex)
    assert not rfc.monitor("m", tables.values(), floor=0.3).alarm
    for batches, message in [
        (["a.csv", "./a.csv"], "twice"),
        (["b.csv"], "nobody in these batches has a group"),
        (["a.csv", tables["c.csv"].assign(sex="X")], "knows no group"),
    ]:
        with pytest.raises(rfc.InputError, match=message):
            rfc.monitor("m", batches)
