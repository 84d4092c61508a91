"""A driver with a Ray of its own, which is killed."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import rfc
from rfc.engine import journal
from rfc.poisoning import delegation
from tests.samples import blobs, same_tables

pytestmark = pytest.mark.slow
JOB = """
[[attack]]
data = "people.npz"
clusterer = "slow_plugin:cluster"
search = "racos"
budget = 8
seeds = 5
replays = 0
"""
PLUGIN = """
import time
from pathlib import Path

import numpy as np

import rfc.engine.journal
import rfc.poisoning.delegation

rfc.engine.journal.INTERVAL = rfc.poisoning.delegation.STINT_SECONDS = 0  # every query counts as slow
HERE = Path(__file__).parent

def cluster(X, groups, seed):
    if (HERE / "fits").stat().st_size >= int((HERE / "limit").read_text()):
        (HERE / "waiting").touch()
        time.sleep(600)
    with (HERE / "fits").open("a") as file:
        file.write(".")
    return (np.cumsum(groups) + seed) % 3
"""
FITS = 5 * (8 + 3)
STUCK = """
from pathlib import Path

from rfc._util.compiled import kernel

HERE = Path(__file__).parent

@kernel()
def spin(steps):
    value = 1.0
    for step in range(steps):
        value = (value * 1.0001 + step) % 7
    return value

def cluster(X, groups, seed):
    spin(1)
    if list(HERE.glob("run/parts/*.done.arrows")) and not (HERE / "waiting").exists():
        (HERE / "waiting").touch()
        spin(2**62)
    return groups.cumsum() % 2
"""


def test_ctrl_c_ends_a_command_that_is_deep_in_compiled_code_and_keeps_its_finished_trials(tmp_path, npz):
    X, groups, _ = blobs(n=60)
    (tmp_path / "stuck.py").write_text(STUCK)
    options = "--clusterer stuck:cluster --search random --budget 1 --seeds 2 --replays 0 --workers 0 --out run"
    command = [sys.executable, "-m", "rfc", "attack", npz(X=X, s=groups), *options.split()]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as driver:
        try:
            while not (tmp_path / "waiting").exists():
                assert driver.poll() is None, driver.stderr.read()
                time.sleep(0.05)
            time.sleep(0.2)
            driver.send_signal(signal.SIGINT)
            _, log = driver.communicate(timeout=60)  # the loop itself would take centuries
        finally:
            driver.kill()
    assert (driver.returncode, log.count("Stopped."), len(rfc.load_run(tmp_path / "run").trials)) == (130, 1, 1)
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert rfc.load_run(tmp_path / "run").trials.status.tolist() == ["done", "done"]


def test_a_killed_or_interrupted_driver_leaves_no_process_and_resumes(tmp_path, npz, monkeypatch):
    monkeypatch.setattr(journal, "INTERVAL", journal.INTERVAL)  # restored after the plug-in has changed it
    monkeypatch.setattr(delegation, "STINT_SECONDS", delegation.STINT_SECONDS)
    X, groups, _ = blobs(n=120)
    npz(X=X, s=groups)
    for name, text in {"job.toml": JOB, "slow_plugin.py": PLUGIN, "fits": ""}.items():
        (tmp_path / name).write_text(text)
    job, out = tmp_path / "job.toml", tmp_path / "run"

    def stop_after(fits, how):
        (tmp_path / "limit").write_text(str(fits))
        (tmp_path / "waiting").unlink(missing_ok=True)
        command = [sys.executable, "-m", "rfc", "run", job, "--out", out, "--workers", "1"]
        with (tmp_path / "log").open("w") as log:
            driver = subprocess.Popen(command, stderr=log, start_new_session=True)
        try:
            while not (tmp_path / "waiting").exists():
                assert driver.poll() is None, (tmp_path / "log").read_text()
                time.sleep(0.05)
            started = psutil.Process(driver.pid).children(recursive=True)
            assert "raylet" in {process.name() for process in started}
            how(driver.pid)
            driver.wait(120)
        finally:
            driver.kill()
        _, alive = psutil.wait_procs(started, timeout=30)
        assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
        return driver.returncode, (tmp_path / "log").read_text()

    stop_after(36, lambda pid: os.kill(pid, signal.SIGKILL))
    assert 0 < len(rfc.load_run(out).trials) < 5
    status, log = stop_after(48, lambda pid: os.killpg(pid, signal.SIGINT))  # as a terminal does
    assert status == 130
    assert log.count("running it again resumes it") == 1
    assert "Traceback" not in log

    (tmp_path / "limit").write_text("999")
    resumed = rfc.run_job(job, out, workers=0)
    # Each stop costs at most the calls that had not come back: two, of four refits.
    assert FITS <= (tmp_path / "fits").stat().st_size <= FITS + 2 * 4
    same_tables(resumed, rfc.run_job(job, workers=0))
    assert not [path.name for path in out.iterdir() if path.name.startswith(".") or path.is_dir()]
