"""An audit and the leaderboard through `ray job submit` on two nodes, one of which is killed during a refit."""

import json
from contextlib import ExitStack

import pandas as pd
import pytest

import rfc
from tests.engine.cluster import nodes
from tests.samples import blobs

pytestmark = [pytest.mark.slow, pytest.mark.thorough]
METHOD = "cluster_victims:stalling"


@pytest.fixture
def submit(tmp_path, monkeypatch):
    nodes.require()
    monkeypatch.setattr(nodes, "PATIENCE", 1500)
    project, signals = nodes.project_in(tmp_path), tmp_path / "signals"
    monkeypatch.syspath_prepend(project)
    signals.mkdir()

    def run(arguments):
        with ExitStack() as stack:
            cluster = nodes.Cluster(tmp_path, stack, SIGNALS=str(signals))
            cluster.head.start_ray("--head", "--port=6379", "--num-cpus=1")
            cluster.worker.start_ray(f"--address={nodes.ADDRESSES['head']}:6379", "--num-cpus=1")
            job = nodes.Job(
                cluster, project, "job", f"{arguments} --clusterer {METHOD} --autoscale --out {tmp_path}/out"
            )
            job.runs_until((signals / "worker.waits").exists)
            cluster.worker.kill()
            assert job.wait() == 0, job.output
        for node in nodes.ADDRESSES:  # both made fits, and only in actors
            assert set((signals / f"{node}.refits").read_text()) == {"1"}
        return tmp_path / "out"

    return run


def test_an_audit_gives_the_same_answer(submit, tmp_path):
    X, groups, _ = blobs(n=300)
    table = tmp_path / "people.csv"
    pd.DataFrame(X, columns=list("abcd")).assign(sex=groups).to_csv(table, index=False)
    disturbed = json.loads((submit(f"audit {table} --group sex -k 2") / "audit.json").read_text())
    rfc.audit(str(table), group="sex", k=2, clusterer=METHOD, workers=0, out=tmp_path / "calm")
    calm = json.loads((tmp_path / "calm/audit.json").read_text())
    assert disturbed["liars"]["count"] > 0
    assert disturbed | {"repeat": None} == calm | {"repeat": None}


def test_the_leaderboard_gives_the_same_results(submit, tmp_path):
    disturbed = pd.read_csv(submit("leaderboard --quick") / "leaderboard.csv")
    rfc.leaderboard.run(METHOD, quick=True, workers=0).save(tmp_path / "calm")
    calm = pd.read_csv(tmp_path / "calm/leaderboard.csv")
    assert disturbed.coalition.max() > 0
    pd.testing.assert_frame_equal(disturbed.drop(columns="time"), calm.drop(columns="time"))
