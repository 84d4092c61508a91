"""Surroundings that differ from a developer's: uv, a read-only install, other versions of Ray, and a Ray that dies."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
import ray

import rfc
from rfc._util.compiled import kernel
from rfc.clustering import make
from tests.samples import blobs

X, GROUPS, _ = blobs(n=60)
KILLS_THE_AGENT = """
import contextlib, time, numpy, psutil, ray, rfc

def slow(X, groups, seed):
    time.sleep(0.2)
    return groups.cumsum() % 2

def kill(done, total):
    if done:
        print("working folder:", ray.get_runtime_context().runtime_env.get("working_dir"), flush=True)
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "DashboardAgent" in str(process.cmdline()[:1]) or "dashboard/agent.py" in str(process.cmdline()[:3]):
                    process.kill()

rfc.attack(slow, numpy.eye(20), sensitive_features=numpy.arange(20) % 2, budget=500, seeds=1, workers=1, progress=kill)
"""


def attack(**options):
    return rfc.attack(make("kmeans", n_clusters=2), X, sensitive_features=GROUPS, workers=1, **options)


@pytest.mark.thorough
@pytest.mark.slow
def test_under_uv_no_folder_is_copied_and_the_agents_death_is_explained(tmp_path):
    (tmp_path / "script.py").write_text(KILLS_THE_AGENT)
    uv = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    launcher = [uv, "run", "--no-project", "--offline", "--python", sys.executable] if uv else []
    ended = subprocess.run(
        [*launcher, sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert "working folder: None" in ended.stdout
    assert ended.returncode
    assert ended.stderr.count("the local Ray has died") == 1


def test_kernels_compile_where_nothing_can_be_written(monkeypatch):
    def double(value):
        return 2 * value

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", lambda self: open("/dev/null/no"))  # noqa: SIM115
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(double)
    assert kernel()(double)(4) == 8


@pytest.mark.parametrize("change", ["version", "internals"])
def test_a_ray_that_may_not_stay_private_is_not_started(change, monkeypatch):
    monkeypatch.setattr(ray, "init", lambda *arguments, **options: pytest.fail("it was started"))
    if change == "version":
        monkeypatch.setattr(ray, "__version__", "2.49.2")
    else:
        monkeypatch.delattr("ray._private.node.Node.start_api_server")
    with pytest.raises(rfc.InputError, match=r"starts none.*--workers 0.*--address"):
        attack()


def test_a_cluster_with_other_versions_gets_one_line(monkeypatch):
    def init(*arguments, **options):
        ray._private.utils.check_version_info({"ray_version": "2.9.0", "python_version": "3.9.1"}, "node")

    monkeypatch.setattr(ray, "init", init)
    with pytest.raises(rfc.InputError, match=r"^cannot join Ray .* Ray: 2\.9\.0 Python: 3\.9\.1 .*ray job submit$"):
        attack(address="auto")
