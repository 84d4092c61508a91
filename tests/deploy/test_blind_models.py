"""A blind model: made by a repair, saved, printed and exported."""

import numpy as np
import pandas as pd

import rfc
from tests.clustering.test_blind import population


def test_a_blind_repair_gives_the_model_of_its_moves_and_leaves_noise_alone():
    X, groups = population(1500, 0)
    X = pd.DataFrame(X, columns=list("abc"), index=np.arange(1500)[::-1])
    segments = np.digitize(X.b + 0.3 * X.a, [-0.3, 0.8])
    segments[:30] = -1
    fixed = rfc.repair(segments, X, sensitive_features=pd.Series(groups, X.index), liars=3, blind=True)
    assert (fixed.labels[:30] == -1).all()
    assert np.array_equal(fixed.labels[30:], fixed.model.predict(X[30:]))
    assert sorted(fixed.moves.row) == np.flatnonzero(fixed.labels != segments).tolist()
    assert rfc.metrics.certified_liars(fixed.labels[30:], sensitive_features=groups[30:], scored="everyone") >= 3
