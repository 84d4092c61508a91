"""Clean scores beside those of the attack paper's code. benchmarks/findings.md gives the figures' origins."""

import numpy as np
import pytest

import rfc
from rfc.clustering import make

METRICS = ("balance", "entropy", "nmi", "acc")


@pytest.mark.parametrize(
    ("data", "name", "params", "reference"),
    [
        ("digits", "sfd-published", {}, (0.02, 2.93, 0.279, 0.397)),
        ("mnist_usps", "sfd-published", {}, (0.31, 3.12, 0.30, 0.40)),
        ("digits", "fsc", {}, (0, 0.35, 0.57, 0.31)),
        ("mnist_usps", "fsc", {}, (0, 0.327, 0.549, 0.450)),
        ("digits", "fsc", {"n_init": 1}, (0, 0.24, 0.50, 0.31)),
        ("mnist_usps", "fsc", {"n_init": 1}, (0, 0.15, 0.52, 0.42)),
    ],
)
@pytest.mark.slow
def test_the_reference_is_within_seed_noise(data, name, params, reference, request):
    data = request.getfixturevalue(data)
    prepared = make(name, random_state=0, **data.settings(name), **params).prepare(data.X)
    runs = [
        rfc.metrics.score(prepared.reseed(seed).cluster(data.groups), sensitive_features=data.groups, y=data.labels)
        for seed in range(20)
    ]
    for metric, expected in zip(METRICS, reference, strict=True):
        ours = [run[metric] for run in runs]
        rounding = 0.005
        assert abs(np.mean(ours) - expected) <= 2 * np.std(ours) + rounding, (metric, np.mean(ours), np.std(ours))
