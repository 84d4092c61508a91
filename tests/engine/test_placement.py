"""Workers with GPUs. Ray's GPUs are logical here: it schedules them, and there is no card."""

import os
import time

import numpy as np
import pytest

import rfc
from rfc.clustering import make
from rfc.engine.workers import GpuRequest, placement
from rfc.engine.workers.actors import ActorPool
from rfc.engine.workers.private import private_ray
from tests.samples import blobs

X, GROUPS, _ = blobs()
CPU = {"CPU": 1}


@pytest.mark.parametrize(
    ("nodes", "workers", "cpu_jobs", "gpu", "optional", "expected"),
    [
        ([{"CPU": 8, "GPU": 2}], None, 0, 0.6, False, (2, 0)),
        ([{"CPU": 8, "GPU": 2}], None, 0, 0.25, False, (8, 0)),
        ([{"CPU": 8, "GPU": 2}], None, 9, 0.25, False, (7, 1)),
        ([{"CPU": 8, "GPU": 2}], 3, 9, 1, False, (2, 1)),
        ([{"CPU": 1, "GPU": 1}], None, 9, 1, False, (1, 0)),
        ([{"CPU": 4}, {"CPU": 2, "GPU": 4}], None, 9, 2, False, (2, 4)),
        ([{"CPU": 4}], None, 0, 1, True, (0, 4)),
        ([{"CPU": 8, "GPU": 1, "accelerator_type:M2-Pro": 1}], None, 0, 0.25, True, (0, 8)),
        ([{"CPU": 8, "GPU": 1, "accelerator_type:AMD-Instinct-MI210": 1}], None, 0, 0.25, False, (4, 0)),
        ([{"CPU": 8, "GPU": 1, "accelerator_type:M60": 1}], None, 0, 0.25, True, (4, 0)),
    ],
)
def test_bundles_fill_the_cluster(nodes, workers, cpu_jobs, gpu, optional, expected):
    bundles = placement.choose_bundles(nodes, workers, CPU, cpu_jobs, GpuRequest(CPU | {"GPU": gpu}, 99, optional))
    assert bundles == [CPU | {"GPU": gpu}] * expected[0] + [CPU] * expected[1]


@pytest.mark.parametrize(
    ("nodes", "workers", "gpu", "message"),
    [
        ([{"CPU": 8}], None, 1, "room for 0 worker.*0 GPU"),
        ([{"CPU": 8, "GPU": 2}], 3, 0.6, "room for 2 worker"),
        ([{"CPU": 8, "GPU": 1}] * 2, None, 2, "room for 0 worker"),
        ([{"CPU": 8, "GPU": 2}], None, 1.5, "whole GPUs"),
    ],
)
def test_what_can_never_be_placed_is_refused(nodes, workers, gpu, message):
    with pytest.raises(rfc.InputError, match=message):
        placement.choose_bundles(nodes, workers, CPU, 0, GpuRequest(CPU | {"GPU": gpu}, 99, False))


def probe(folder, gpus=None):
    def cluster(X, groups, seed):
        import ray

        grouped = ray.util.get_current_placement_group() is not None
        (folder / f"{gpus}|{','.join(map(str, ray.get_gpu_ids()))}|{grouped}|{os.getpid()}").touch()
        assert os.environ["CUDA_VISIBLE_DEVICES"] == ",".join(map(str, ray.get_gpu_ids()))
        time.sleep(0.2)
        return np.cumsum(groups) % 2

    cluster.resources = {"GPU": gpus} if gpus else {}
    return cluster


@pytest.mark.thorough
@pytest.mark.slow
class TestWithTwoLogicalGpus:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def cluster():
        with private_ray(num_cpus=3, num_gpus=2, labels={"rfc/node": "gpu"}):
            yield

    @pytest.fixture(autouse=True)
    def every_group_is_released(self, monkeypatch):
        import ray

        # However busy the machine, all workers take part.
        monkeypatch.setattr("rfc.engine.workers.actors._GATHERING", 300)
        yield
        assert {group["state"] for group in ray.util.placement_group_table().values()} <= {"REMOVED"}

    def attack(self, model, **options):
        defaults = {"search": "random", "budget": 16, "seeds": 1, "replays": 0}
        return rfc.attack(model, X, sensitive_features=GROUPS, **(defaults | options))

    def test_gpu_and_cpu_jobs_each_get_their_own_workers(self, tmp_path):
        run = self.attack([probe(tmp_path, 1), probe(tmp_path)])
        assert set(run.trials.status) == {"done"}
        seen = {path.name.rpartition("|")[0] for path in tmp_path.iterdir()}
        # A GPU worker may also take CPU jobs, once it has none of its own left.
        assert seen - {"None|0|True", "None|1|True"} == {"1|0|True", "1|1|True", "None||True"}

    @pytest.mark.parametrize("with_gpu_workers", [False, True])
    def test_an_autoscalers_cpu_workers_stay_off_gpu_nodes(self, with_gpu_workers):
        import ray

        selector = placement.off_gpu_nodes(with_gpu_workers)
        assert len(selector) == (2 if with_gpu_workers else 1)
        for rule in [None, *({key: value} for key, value in selector.items())]:
            group = ray.util.placement_group([CPU], bundle_label_selector=[rule] if rule else None)
            assert group.wait(1 if rule else 30) == (rule is None)
            ray.util.remove_placement_group(group)

    def test_an_impossible_request_names_the_reason(self, tmp_path):
        with pytest.raises(rfc.InputError, match=r"room for 0 worker.*2 GPU"):
            self.attack(probe(tmp_path, 4))

    def test_a_busy_cluster_is_not_waited_for_for_ever(self, tmp_path, monkeypatch):
        with placement.reserve([{"GPU": 2}], all_needed=True):
            monkeypatch.setattr(placement, "PATIENCE", 1)
            with pytest.raises(rfc.InputError, match=r"could not place.*other work"):
                self.attack(probe(tmp_path, 1))

    def test_an_interruption_releases_the_groups(self, tmp_path):
        def interrupt(done, total):
            if done:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            self.attack(probe(tmp_path, 0.5), workers=1, progress=interrupt)

    def test_cfc_shares_the_gpus(self):
        pytest.importorskip("torch")
        import ray

        bundles = []

        def look(done, total):
            groups = ray.util.placement_group_table().values()
            bundles[:] = [group["bundles"][0] for group in groups if group["state"] == "CREATED"]

        model = make("cfc", n_clusters=3, gpus=0.5)
        run = self.attack(model, budget=6, workers=2, progress=look)
        assert bundles == [{"CPU": 1, "GPU": 0.5}] * 2
        if not pytest.importorskip("torch").cuda.is_available():
            assert "trained on the CPU" in run.trials.warnings[0][-1]
            assert run.about.devices["cfc"].device == "cpu"
            assert run.queries.value.tolist() == self.attack(model, budget=6, workers=0).queries.value.tolist()

    def test_the_queries_and_replays_of_different_trials_share_a_gpus_calls(self, monkeypatch):
        pytest.importorskip("torch")
        calls, send = [], ActorPool._send

        def sending(pool, slot, tasks):
            calls.append(tasks)
            send(pool, slot, tasks)

        monkeypatch.setattr(ActorPool, "_send", sending)
        model, options = make("cfc", n_clusters=3), {"search": "regions", "budget": 2, "seeds": 18, "replays": 1}
        run = self.attack(model, workers=1, **options)
        stacks = [[task.job for task in call] for call in calls if call[0].job.stack]
        assert max(len({job.affinity for job in stack}) for stack in stacks) == 16
        assert max(sum(job.refits for job in stack) for stack in stacks) == 16
        assert len(stacks) < 18 * 8 / 8
        if not pytest.importorskip("torch").cuda.is_available():
            alone = self.attack(model, workers=0, **options | {"seeds": [0, 9, 17]})
            assert run.results.query("seed in (0, 9, 17)").value.tolist() == alone.results.value.tolist()
