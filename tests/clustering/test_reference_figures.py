"""Clean scores beside published ones."""

import pytest

from benchmarks.references import METRICS, REFERENCES


@pytest.mark.parametrize("reference", REFERENCES, ids=lambda each: f"{each.data}-{each.clusterer}-{len(each.params)}")
@pytest.mark.slow
def test_the_reference_is_within_seed_noise(reference, request):
    runs = reference.ours(request.getfixturevalue(reference.data.replace("-", "_")))
    for metric, expected in zip(METRICS, reference.scores, strict=True):
        mean, deviation, rounding = runs[metric].mean(), runs[metric].std(ddof=0), 0.005
        assert abs(mean - expected) <= 2 * deviation + rounding, (metric, mean, deviation)
