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
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest

import rfc
from rfc.clustering import make
from rfc.engine import Journal
from rfc.engine.forecast import Forecast
from rfc.engine.workers import JobFailed, drive
from rfc.engine.workers.actors import ActorPool
from rfc.engine.workers.connection import connect
from rfc.search import SEARCHES
from tests.samples import INSTALLED, blobs, same_tables
from tests.victims.scripted import Scripted

pytestmark = pytest.mark.slow
X, GROUPS, Y = blobs(n=200)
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
JOB = """
[defaults.attack]
data = "people.npz"
k = 3
objective = "balance+silhouette_diff"
budget = 8
seeds = 1
replays = 1
[[attack]]
clusterer = {clusterers}
search = "regions"
budget = 3
[[attack]]
clusterer = ["kfc", "sfd"]
search = {searches}
[[reconstruction]]
data = "people.npz"
target = "threshold-optimizer"
classifier = "sklearn.naive_bayes:GaussianNB"
seeds = 1
"""


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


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


@pytest.mark.thorough
def test_a_run_with_default_workers_begins_at_once_and_joins_ray_when_that_pays(monkeypatch):
    def attack(**options):
        model = make("kfc", n_clusters=3)
        return rfc.attack(
            model, X, sensitive_features=GROUPS, search="random", budget=20, seeds=3, replays=0, **options
        )

    def until_ray_is_up(pool):
        while not is_open(pool):
            time.sleep(0.1)
        return True

    short, is_open = attack(), ActorPool.is_open
    assert list(short.about.usage[0].nodes) == ["driver"]
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr(Forecast, "seconds_left", 600)
    monkeypatch.setattr(ActorPool, "is_open", until_ray_is_up)
    long = attack()
    here, there = (node.refits for node in long.about.usage[0].nodes.values())
    assert (here, here + there) == (16, 3 * 23)
    assert not sys.modules["ray"].is_initialized()
    same_tables(short, long)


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
        before, environment = set(psutil.Process().children(recursive=True)), dict(os.environ)
        with connect(None, 2):
            yield
            started = set(psutil.Process().children(recursive=True)) - before
        _, alive = psutil.wait_procs(started, timeout=20)
        assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
        assert all(os.getenv(name) == environment.get(name) for name in ("RAY_AUTH_TOKEN", "RAY_USAGE_STATS_ENABLED"))

    def attack(self, model, **options):
        defaults = {"search": "random", "budget": 32, "seeds": 1, "replays": 0}
        return rfc.attack(model, X, sensitive_features=GROUPS, **(defaults | options))

    def test_no_result_of_any_clusterer_search_or_adversary_depends_on_the_workers(self, npz):
        job = npz(X=X, s=GROUPS, y=Y % 2).with_name("job.toml")
        job.write_text(JOB.format(clusterers=INSTALLED, searches=list(SEARCHES)))
        runs = [rfc.run_job(job, workers=n) for n in (0, 2)]
        assert {*runs[0].trials.status, *runs[0].leakage.trials.status} == {"done"}
        # The second ran its searches in its workers.
        steered, whole = (sum(node.jobs for node in run.about.usage[0].nodes.values()) for run in runs)
        assert whole < steered / 2
        same_tables(*runs)

    @pytest.mark.thorough
    @pytest.mark.parametrize("kept", [True, False])
    def test_a_paused_trial_goes_on_in_another_worker_and_repeats_no_refit(self, kept, monkeypatch, tmp_path):
        monkeypatch.setattr("rfc.poisoning.delegation.STINT_SECONDS", 0)
        monkeypatch.setattr("rfc.poisoning.delegation._MOVING_SECONDS", -1000)
        monkeypatch.setattr("rfc.engine.workers.actors._GATHERING", 300)
        starts, tables, steps = [], Journal.tables, []

        def starting(journal):
            starts.append(journal)
            return tables(journal)

        monkeypatch.setattr(Journal, "tables", starting)
        options = {"search": ["regions"], "budget": 30, "seeds": 3, "replays": 1}
        driver, out = os.getpid(), tmp_path if kept else None

        def model(X, groups, seed):
            if os.getpid() != driver:
                time.sleep(0.1)  # so that a slow start cannot hide which worker has less to do
            return (pd.Series(X[:, 0]).groupby(groups).rank(pct=True) > 0.5).to_numpy()

        run = self.attack(model, out=out, progress=lambda done, total: steps.append(done), **options)
        (used,) = run.about.usage[0].nodes.values()
        assert len(starts) > 3  # the worker that had one trial took over one of the other two
        assert (used.refits, steps[-1], steps) == (3 * (30 + 3 * 2), 90, sorted(steps))
        same_tables(run, self.attack(model, workers=0, **options))

    def test_a_users_search_runs_in_a_worker_unless_it_needs_the_driver(self, tmp_path):
        driver, lock = os.getpid(), threading.Lock()

        def travels(problem):
            (tmp_path / str(os.getpid())).touch()
            yield 1 - problem.groups[problem.attackers]

        def holds_a_lock(problem):
            with lock:
                yield 1 - problem.groups[problem.attackers]

        def homesick(problem):
            assert os.getpid() == driver
            yield 1 - problem.groups[problem.attackers]

        run = self.attack(make("kfc", n_clusters=3), search=[travels, holds_a_lock, homesick], workers=1)
        assert (run.trials.status.tolist(), run.queries.value.nunique()) == (["done"] * 3, 1)
        assert [int(path.name) != driver for path in tmp_path.iterdir()] == [True]

    def test_one_trials_candidates_spread_over_the_actors(self, monkeypatch):
        monkeypatch.setattr("rfc.engine.workers.actors._GATHERING", 300)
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

        command = "attack digits --clusterer kmeans --budget 2 --seeds 1 --replays 0 --workers 1 --address"
        jobs = len(ray._private.state.jobs())
        subprocess.run(
            [sys.executable, "-m", "rfc", *command.split(), ray.get_runtime_context().gcs_address], check=True
        )
        assert len(ray._private.state.jobs()) == jobs + 1

    def test_a_run_outlives_an_actor_that_is_killed_on_the_way(self):
        def kill_one(done, total):
            if done > total / 3 and not killed:
                workers = [each for each in psutil.Process().children(recursive=True) if "ray::Worker" in each.name()]
                killed.append(workers[0])
                workers[0].kill()

        killed, options = [], {"search": "racos", "budget": 8, "seeds": 6}
        run = self.attack(make("kmeans"), progress=kill_one, **options)
        assert killed
        same_tables(run, self.attack(make("kmeans"), workers=0, **options))

    def test_a_query_that_always_kills_fails_only_its_trial_and_a_rerun_retries_it(
        self, tmp_path, npz, run, monkeypatch
    ):
        monkeypatch.setattr("rfc.engine.workers.actors._MAX_DEATHS", 2)

        def attack(*more):
            victim = ["--clusterer", "tests.victims.scripted:kills_while_marked", "--param", f"folder={tmp_path}"]
            options = "--search random --budget 1 --seeds 3 --replays 0"
            return run("attack", npz(X=X, s=GROUPS), *victim, *options.split(), *more)

        attack("--workers", 0, "--out", tmp_path / "undisturbed")
        undisturbed = rfc.load_run(tmp_path / "undisturbed")
        marker = tmp_path / f"{undisturbed.results.query('seed == 1').victim_seed.iloc[0]}.kill"
        marker.touch()
        status, _, err = attack("--workers", 1, "--out", tmp_path / "run")
        assert (status, rfc.load_run(tmp_path / "run").trials.status.tolist()) == (1, ["done", "failed", "done"])
        assert "died 2 times" in err
        assert marker.read_text() == ".."
        marker.unlink()
        assert attack("--workers", 0, "--out", tmp_path / "run")[0] == 0
        resumed = rfc.load_run(tmp_path / "run")
        assert resumed.about.usage[-1].nodes["driver"].refits == 1 + 3
        same_tables(resumed, undisturbed)

    def test_a_crash_in_an_audits_first_fit_is_an_error_and_leaves_no_folder(self, tmp_path, monkeypatch):
        monkeypatch.setattr("rfc.engine.workers.actors._MAX_DEATHS", 1)
        table = pd.DataFrame(X).add_prefix("x").assign(sex=GROUPS)
        with pytest.raises(rfc.InputError, match="its worker died"):
            rfc.audit(table, group="sex", clusterer=lambda X, groups, seed: os._exit(1), out=tmp_path / "audit")
        assert not (tmp_path / "audit").exists()

    def outcomes(self, pool, jobs):
        def routine(job):
            try:
                return job.affinity, (yield [job])[0]
            except JobFailed as error:
                return job.affinity, str(error)

        with closing(pool):
            return dict(drive(pool, map(routine, jobs)))

    def test_of_jobs_that_share_a_call_only_the_deadly_one_fails(self, monkeypatch):
        class Quick:
            family = "quick"

            def __init__(self, number):
                self.affinity = number

            def run(self, host):
                return os._exit(1) if self.affinity == 20 else -self.affinity

        calls, watch = [], ActorPool._watch

        def watching(pool, slot, tasks, reference):
            calls.append(tasks or [])
            watch(pool, slot, tasks, reference)

        monkeypatch.setattr("rfc.engine.workers.actors._LARGE_POOL", 1)
        monkeypatch.setattr("rfc.engine.workers.actors._MAX_DEATHS", 1)
        monkeypatch.setattr(ActorPool, "_watch", watching)
        found = self.outcomes(ActorPool(dict, 1, {"CPU": 1}), map(Quick, range(40)))
        assert "its worker died" in found.pop(20)
        assert found == {number: -number for number in range(40) if number != 20}
        assert any(len(call) > 1 and 20 in [task.job.affinity for task in call] for call in calls)

    def test_jobs_do_not_wait_for_ever_for_a_worker(self, monkeypatch):
        monkeypatch.setattr("rfc.engine.workers.actors._MAX_DEATHS", 2)
        jobs = [SimpleNamespace(affinity=number) for number in range(9)]
        nowhere = ActorPool(dict, 0, {}, wanted=lambda up: [{"CPU": 99}], patience=0.5)
        assert (
            list(self.outcomes(nowhere, jobs).values()) == ["no worker is left: none found a place in the cluster"] * 9
        )
        broken = self.outcomes(ActorPool(lambda: 1 / 0, 1, {"CPU": 1}), jobs)
        assert ["cannot start" in each and "ZeroDivisionError" in each for each in broken.values()] == [True] * 9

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
            for n in (0, 1)
        ]
        assert runs[1].trials.error.isna().all()
        pd.testing.assert_frame_equal(*(run.results for run in runs))

    def test_hangs_fail_their_own_trials_even_if_they_cannot_be_interrupted(self, monkeypatch):
        def sleeps(X, groups, seed):
            time.sleep(600)

        def deaf(X, groups, seed):
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            time.sleep(600)

        monkeypatch.setattr("rfc._util.deadline._GRACE", 5)
        run = self.attack([sleeps, deaf, Scripted("works")], budget=1, time_limit=0.5, workers=1)
        assert run.trials.status.tolist() == ["failed", "failed", "done"]
        assert "time limit of 0.5 s" in run.trials.error[0]
        assert "time limit, and its worker was ended" in run.trials.error[1]

    @pytest.mark.thorough
    def test_a_gpu_that_is_required_and_absent_is_refused(self):
        def needy(X, groups, seed):
            return groups

        needy.resources = {"GPU": 99}
        with pytest.raises(rfc.InputError, match="room for 0 worker"):
            self.attack(needy)
