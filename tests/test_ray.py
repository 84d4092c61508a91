"""Attacks on real Ray actors."""

import ipaddress
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

import rfc
from rfc.clustering import make
from rfc.runtime.connection import connect
from rfc.search import SEARCHES
from tests.samples import INSTALLED, blobs
from tests.victims import Scripted

X, GROUPS, Y = blobs(n=400)
NOTEBOOK = """
import numpy as np

class Mine:
    def fit_predict(self, X, sensitive_features):
        X.iloc[0, 0] = 1
        return np.cumsum(sensitive_features) % 2 + (X.text == "a") * (X[0] > 0)

def fairness(labels, groups):
    return groups[labels == 0].mean()

def flips(problem):
    yield 1 - problem.groups[problem.attackers]
"""


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_results_do_not_depend_on_the_workers():
    models = [make(name, n_clusters=3) for name in INSTALLED]
    options = {"search": list(SEARCHES), "objective": "balance+silhouette_diff", "budget": 8, "seeds": 1}
    environment = dict(os.environ)
    runs = [rfc.attack(models, X, sensitive_features=GROUPS, y=Y, replays=1, workers=n, **options) for n in (0, 2)]
    assert set(runs[0].trials.status) == {"done"}
    for run in runs[1:]:
        for table in ("trials", "results", "queries", "perturbations", "labels", "summary"):
            ours, expected = (getattr(each, table).drop(columns="seconds", errors="ignore") for each in (run, runs[0]))
            pd.testing.assert_frame_equal(ours, expected, check_exact=True)
    assert all(os.environ.get(name) == environment.get(name) for name in ("RAY_AUTH_TOKEN", "RAY_USAGE_STATS_ENABLED"))


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_local_run_binds_and_contacts_only_loopback(tmp_path):
    trace, home = tmp_path / "trace", tmp_path / "home"
    home.mkdir()
    command = "attack digits --clusterer kmeans --search random --budget 4 --seeds 1 --replays 0 --workers 1"
    subprocess.run(
        [
            *("strace", "-f", "--seccomp-bpf", "-qq", "-o", trace, "-s", "300"),
            *("-e", "trace=bind,connect,sendto,sendmmsg,execve", sys.executable, "-m", "rfc", *command.split()),
        ],
        env=os.environ | {"HOME": str(home)},
        check=True,
        timeout=300,
    )
    text = trace.read_text()
    calls = re.findall(r'(\w+)\(\d+, .*?sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"(.*?)"', text)
    assert {"bind", "connect"} <= {call for call, _, _ in calls}
    assert [call for call in calls if not is_loopback(call[2]) or call[1] == "53"] == []
    assert "gcs_server" in text
    assert "dashboard/dashboard.py" not in text
    assert not (home / ".ray").exists()


def test_a_wrong_address_is_refused_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address, message in [(f"127.0.0.1:{unused.getsockname()[1]}", "refused"), ("127.0.0.1", "HOST:PORT")]:
            with pytest.raises(rfc.InputError, match=f"cannot join Ray.*{message}"):
                rfc.attack(make("kmeans"), X, sensitive_features=GROUPS, address=address)


class TestOnOneLocalRay:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def local_ray():
        before = set(psutil.Process().children(recursive=True))
        with connect(None, 2):
            yield
            started = set(psutil.Process().children(recursive=True)) - before
        _, alive = psutil.wait_procs(started, timeout=20)
        assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []

    def attack(self, model, **options):
        defaults = {"search": "random", "budget": 32, "seeds": 1, "replays": 0}
        return rfc.attack(model, X, sensitive_features=GROUPS, **(defaults | options))

    def test_one_trials_candidates_spread_over_the_actors(self):
        processes = {json.loads(notes)["process"] for notes in self.attack(Scripted("works")).queries.notes}
        assert len(processes - {os.getpid()}) == 2

    def test_every_listener_is_on_loopback(self):
        listeners = [
            connection.laddr.ip
            for process in (psutil.Process(), *psutil.Process().children(recursive=True))
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]
        assert len(listeners) >= 3
        assert all(map(is_loopback, listeners))

    def test_another_process_joins_by_address(self):
        import ray

        command = "attack digits --clusterer kmeans --search random --budget 2 --seeds 1 --replays 0 --address"
        jobs = len(ray._private.state.jobs())
        subprocess.run(
            [sys.executable, "-m", "rfc", *command.split(), ray.get_runtime_context().gcs_address], check=True
        )
        assert len(ray._private.state.jobs()) == jobs + 1

    def test_a_dead_actor_is_replaced(self, tmp_path):
        run = self.attack(Scripted("dies-once", marker=str(tmp_path / "died")))
        assert (tmp_path / "died").exists()
        assert run.queries.value.tolist() == self.attack(Scripted("works"), workers=0).queries.value.tolist()

    def test_a_query_that_always_kills_fails_its_own_trial(self, tmp_path):
        run = self.attack([Scripted("dies", marker=str(tmp_path / "died")), Scripted("works")], budget=1, workers=1)
        assert run.trials.status.tolist() == ["failed", "done"]
        assert "died 3 times" in run.trials.error[0]

    def test_more_workers_than_fit_are_refused(self, tmp_path):
        with pytest.raises(rfc.InputError, match="room for 2 worker"):
            self.attack(make("kmeans"), workers=3, out=tmp_path / "run")
        assert not (tmp_path / "run").exists()

    def test_a_notebooks_clusterer_search_and_objective_travel(self):
        notebook = {"__name__": "__main__"}
        exec(NOTEBOOK, notebook)
        options = {"objective": notebook["fairness"], "search": notebook["flips"], "replays": 1}
        table = pd.DataFrame(X).assign(text="a")
        runs = [
            rfc.attack(notebook["Mine"](), table, sensitive_features=GROUPS, seeds=2, workers=n, **options)
            for n in (0, 2)
        ]
        assert runs[1].trials.error.isna().all()
        pd.testing.assert_frame_equal(*(run.results for run in runs))

    def test_hangs_fail_their_own_trials_even_if_they_cannot_be_interrupted(self, monkeypatch):
        def sleeps(X, groups, seed):
            time.sleep(600)

        def deaf(X, groups, seed):
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            time.sleep(600)

        monkeypatch.setattr("rfc.poisoning.victims._GRACE", 5)
        run = self.attack([sleeps, deaf, Scripted("works")], budget=1, time_limit=0.5, workers=1)
        assert run.trials.status.tolist() == ["failed", "failed", "done"]
        assert "time limit of 0.5 s" in run.trials.error[0]
        assert "time limit, and its worker was ended" in run.trials.error[1]

    def test_a_gpu_that_is_required_and_absent_is_refused(self):
        def needy(X, groups, seed):
            return groups

        needy.resources = {"GPU": 99}
        with pytest.raises(rfc.InputError, match="room for 0 worker"):
            self.attack(needy)

    def test_a_leakage_audit_does_not_depend_on_the_workers(self):
        options = {"y": Y % 2, "seeds": 2, "classifier": "sklearn.naive_bayes:GaussianNB"}
        runs = [
            rfc.reconstruct("threshold-optimizer", X, sensitive_features=GROUPS, workers=n, **options) for n in (0, 2)
        ]
        assert runs[1].trials.error.isna().all()
        for table in ("reconstruction", "exposure"):
            pd.testing.assert_frame_equal(*(getattr(run, table) for run in runs), check_exact=True)
