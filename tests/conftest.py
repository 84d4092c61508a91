import os

import numpy as np
import pytest

import rfc


def pytest_configure(config):
    # Tests of warnings ask for them with pytest.warns.
    config.addinivalue_line("filterwarnings", "ignore::rfc.ClusteringWarning")
    config.addinivalue_line("filterwarnings", "error::RuntimeWarning:rfc")
    os.environ.pop("RAY_ADDRESS", None)  # never send tests to somebody's cluster


@pytest.fixture(scope="session")
def digits():
    return rfc.datasets.load("digits")


@pytest.fixture(scope="session")
def mnist_usps():
    if not os.environ.get("RFC_DATA"):
        pytest.skip("set RFC_DATA to a folder that holds mnist_usps/mnist_usps.npz")
    return rfc.datasets.load("mnist-usps")


@pytest.fixture
def npz(tmp_path):
    def save(name="people", **arrays):
        np.savez(tmp_path / f"{name}.npz", **arrays)
        return tmp_path / f"{name}.npz"

    return save
