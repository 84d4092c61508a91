import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, KFold

import rfc
from tests.samples import blobs


@pytest.mark.parametrize("options", [{"separate": True}, {"merge_small": 5}, {"separate": True, "keep_missing": True}])
def test_grid_search_gives_each_fold_its_own_groups(options):
    X, sex, _ = blobs(n=200)
    people = pd.DataFrame({"sex": sex, "age": np.arange(200) % 2})
    model = rfc.clustering.make("fair-kmeans", n_clusters=2, random_state=0)
    search = GridSearchCV(model, {"delta": [0.1]}, cv=KFold(2), error_score="raise")
    search.fit(pd.DataFrame(X), sensitive_features=rfc.protected_groups(people, **options))
    model.fit(X[100:], sensitive_features=rfc.protected_groups(people[100:], **options))
    assert search.cv_results_["split0_test_score"][0] == pytest.approx(model.score(X[:100]))
