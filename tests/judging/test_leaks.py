"""A leak that touches few people must not be cleared by the average over all."""

import numpy as np
import pandas as pd
import pytest

from rfc.judging.leakage import SETTING, judge_audits
from rfc.results.schemas import LEAKAGE_SCORES


def judged(moved_gains):
    scores = dict.fromkeys(LEAKAGE_SCORES, 0.5) | {"gain": 0.001, "balanced_gain": 0.001, "moved_gain": moved_gains}
    about = dict.fromkeys(SETTING, "one") | {"status": "done", "stand_in": False, "metric_detected": np.nan}
    about["exposed_group"] = "F"
    return judge_audits(pd.DataFrame(scores | about)).iloc[0]


@pytest.mark.parametrize(
    ("moved_gains", "verdict"),
    [
        ([0.16, 0.17, 0.18], "leaks"),
        ([0.0, 0.17, 0.34], "inconclusive"),
        ([0.17, np.nan, np.nan], "inconclusive"),
        ([0.01, 0.011, 0.012], "no leakage found"),
        ([np.nan] * 3, "no leakage found"),
    ],
)
def test_the_people_who_were_moved_count_by_themselves(moved_gains, verdict):
    assert judged(moved_gains).verdict == verdict
