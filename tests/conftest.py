import gc
import os
import signal
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
import requests

import rfc
import rfc.engine.workers.opening
from rfc.cli import main
from rfc.clustering import CLUSTERERS

# These start first, so that no process is left with a long file at the end. The first compiles the Numba kernels for
# all, while the second, beside it, needs none.
SLOW_FILES = [
    "test_ray",
    "test_cluster",
    "test_faults",
    "test_placement",
    "test_report",
    "test_coalition",
    "test_audit",
    "test_damage",
    "test_verdict",
    "test_reassurance",
    "test_certified",
    "test_regions",
    "test_own",
]


def pytest_configure(config):
    # Tests of warnings ask for them with pytest.warns.
    config.addinivalue_line("filterwarnings", "ignore::rfc.ClusteringWarning")
    config.addinivalue_line("filterwarnings", "ignore::DeprecationWarning:fairlearn")
    config.addinivalue_line("filterwarnings", "error::RuntimeWarning:rfc")
    os.environ.pop("RAY_ADDRESS", None)  # never send tests to somebody's cluster
    # A shell makes its background jobs ignore Ctrl-C, and the processes that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # For the processes that tests start. Ray's workers would give way to the other test process, and idle BLAS and
    # OpenMP threads would spin on its core.
    os.environ.update(RAY_worker_niceness="0", OPENBLAS_THREAD_TIMEOUT="4", OMP_WAIT_POLICY="passive")


def pytest_collection_modifyitems(items):
    gc.freeze()  # the imports made millions of objects that all stay, and each collection would visit them
    gc.set_threshold(50_000)
    places = {name: place for place, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@pytest.fixture(scope="session", autouse=True)
def quick_cfc():
    """Tests of every clusterer meet a CFC that trains for a moment."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("cfc", "cfc-published"):
            quick = {"epochs": 12, "width": 16, "n_partitions": 4, "batch_size": 32, "max_retries": 0}
            patch.setitem(CLUSTERERS, name, partial(CLUSTERERS[name], **quick))
        yield


@pytest.fixture(scope="session", autouse=True)
def isolating():
    """Ray takes seconds to start, so tests' own clusterers get workers only on request. This gives the real rule."""
    real = rfc.engine.workers.opening._at_once
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rfc.engine.workers.opening._at_once", lambda workers, isolate: real(workers, False))
        yield real


@pytest.fixture(scope="session")
def digits():
    return rfc.datasets.load("digits")


@pytest.fixture(scope="session", autouse=True)
def no_real_downloads():
    real = requests.get

    def get(address, **options):
        assert urlsplit(address).hostname == "127.0.0.1", f"a test tried to download {address}"
        return real(address, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(requests, "get", get)
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture(scope="session")
def real_file():
    """A file of the real data folder, or a skip."""
    folder = os.environ.get("RFC_DATA")

    def find(relative):
        if not folder or not Path(folder, relative).exists():
            pytest.skip(f"set RFC_DATA to a folder that holds {relative}")
        return Path(folder, relative)

    return find


@pytest.fixture(scope="session")
def mnist_usps(real_file):
    real_file("mnist_usps/mnist_usps.npz")
    return rfc.datasets.load("mnist-usps")


@pytest.fixture
def npz(tmp_path):
    def save(name="people", **arrays):
        np.savez(tmp_path / f"{name}.npz", **arrays)
        return tmp_path / f"{name}.npz"

    return save


@pytest.fixture
def run(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return command
