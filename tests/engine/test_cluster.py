"""`ray job submit` on a head and a worker from `ray start`. One story is played once, and the tests read its record."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import pandas as pd
import pytest

import rfc
from tests.engine.cluster import nodes, victims
from tests.engine.cluster.nodes import Job
from tests.samples import blobs

pytestmark = pytest.mark.slow
JOB = """
[data.people]
source = '{data}'
group = ["sex"]

[[attack]]
data = "people"
clusterer = "cluster_victims:{clusterer}"
search = {searches}
fraction = 0.2
budget = {budget}
seeds = {seeds}
replays = 1
"""


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    """What only the head can see: the data, the project that is submitted, and later the results."""
    disk = tmp_path_factory.mktemp("disk")
    X, groups, _ = blobs(n=100)
    pd.DataFrame(X, columns=list("abcd")).assign(sex=groups).to_csv(disk / "people.csv", index=False)
    project = nodes.project_in(disk)
    (project / "jobs").mkdir()
    for name, searches, budget, seeds in [("held", ["racos", "random"], 30, 4), ("on_gpu", ["random"], 2, 1)]:
        text = JOB.format(data=disk / "people.csv", clusterer=name, searches=searches, budget=budget, seeds=seeds)
        (project / "jobs" / f"{name}.toml").write_text(text)
    return disk


@pytest.fixture(scope="module")
def story(request, tmp_path_factory):
    nodes.require()
    disk, signals, seen = request.getfixturevalue("disk"), tmp_path_factory.mktemp("signals"), SimpleNamespace()
    with ExitStack() as stack:
        cluster = nodes.Cluster(tmp_path_factory.mktemp("nodes"), stack, SIGNALS=str(signals), HEADS_DISK=str(disk))
        cluster.worker.hide(disk)
        seen.routes = [json.loads(node.run("ip", "-json", "route")) for node in cluster.nodes]
        cluster.head.start_ray("--head", "--port=6379", "--num-cpus=2")
        seen.answers = [cluster.get("/api/jobs/", token)[0] for token in (None, "0" * 64, cluster.token)]

        # Three jobs start on the head alone: one is held there, one waits for a GPU, and one is refused.
        project = disk / "project"
        seen.held = Job(cluster, project, "held", f"run jobs/held.toml --out {disk}/held")
        seen.on_gpu = Job(cluster, project, "on_gpu", f"run jobs/on_gpu.toml --out {disk}/on_gpu --autoscale")
        seen.relative = Job(cluster, project, "relative", "run jobs/held.toml --out runs/held")
        seen.relative.wait()
        seen.held.runs_until((signals / "head.waits").exists)
        seen.pending = seen.on_gpu.runs_until(cluster.pending_bundles)

        # The worker joins, serves both, and is killed in the middle of a refit.
        cluster.worker.start_ray(f"--address={nodes.ADDRESSES['head']}:6379", "--num-cpus=3", "--num-gpus=1")
        seen.held.runs_until((signals / "worker.waits").exists)
        seen.on_gpu.wait()
        seen.attempts = [node.attempts_to_leave() for node in cluster.nodes]
        cluster.worker.kill()
        (signals / "go").touch()
        seen.held.wait()
    seen.head, seen.worker = (json.loads((signals / f"{name}.waits").read_text()) for name in nodes.ADDRESSES)
    seen.worker["refits"] = (signals / "worker.refits").stat().st_size
    seen.token = cluster.token
    return seen


def results(job, folder):
    assert job.wait() == 0, job.output
    run = rfc.load_run(folder)
    assert set(run.trials.status) == {"done"}
    return run


def test_the_nodes_have_no_route_out_and_nothing_looked_for_one(story):
    assert [[route["dst"] for route in routes] for routes in story.routes] == [["10.77.0.0/30"]] * 2
    assert story.attempts == [0, 0]


def test_the_jobs_api_wants_the_token(story):
    assert story.answers == [401, 403, 200]


def test_the_head_and_a_node_that_joined_later_both_evaluated_queries(story, disk):
    run = results(story.held, disk / "held")
    (sitting,) = run.about.usage
    assert set(sitting.nodes) == {story.head["id"], story.worker["id"]}
    # Each made more refits than the whole run has that are not queries.
    assert min(usage.refits for usage in sitting.nodes.values()) > len(run.results)


def test_the_worker_had_neither_the_data_nor_the_results_and_got_its_code_from_the_job(story):
    assert {"people.csv", "held"} <= set(story.head["files"])
    assert story.worker["files"] == []
    assert "working_dir_files" in story.worker["rfc"]


def test_losing_a_node_changes_no_result(story, disk, monkeypatch):
    assert story.worker["refits"] == victims.WORKERS_SHARE + 1
    run = results(story.held, disk / "held")
    monkeypatch.syspath_prepend(disk / "project")
    undisturbed = rfc.run_job(disk / "project/jobs/held.toml", workers=0)
    for table in ("trials", "results", "queries", "perturbations", "labels", "summary"):
        ours, expected = (getattr(each, table).drop(columns="seconds", errors="ignore") for each in (run, undisturbed))
        pd.testing.assert_frame_equal(ours, expected, check_exact=True)
    assert run.queries.value.nunique() > 1


def test_autoscale_leaves_a_request_pending_until_a_node_meets_it(story, disk):
    assert story.pending[0] == {"CPU": 1, "GPU": 1}
    (sitting,) = results(story.on_gpu, disk / "on_gpu").about.usage
    assert set(sitting.nodes) == {story.worker["id"]}


def test_a_relative_out_is_refused(story):
    assert story.relative.wait() == 1
    assert "exit code 2" in story.relative.output
    assert "runs/held would vanish" in " ".join(story.relative.output.split())
    assert "Traceback" not in story.relative.output


def test_the_token_is_neither_printed_nor_saved(story, disk):
    files = [path for path in disk.rglob("*") if path.is_file()]
    assert {"held.log", "run.json"} <= {path.name for path in files}
    assert [path for path in files if story.token.encode() in path.read_bytes()] == []
