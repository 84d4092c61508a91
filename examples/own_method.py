"""Attack a clusterer of your own beside a built-in one: `python examples/own_method.py`."""

import pandas as pd
from sklearn.cluster import KMeans

import rfc


def centred_kmeans(X, groups, seed):
    """k-means, after each reported group has been shifted onto the same mean."""
    features = pd.DataFrame(X)
    centred = features - features.groupby(groups).transform("mean")
    return KMeans(n_clusters=5, random_state=seed).fit_predict(centred)


data = rfc.datasets.load("demo", group="sex")
methods = {"centred": centred_kmeans, "fair-kmeans": rfc.clustering.make("fair-kmeans", n_clusters=5)}

# These numbers are small, so that it ends quickly. For a real study, leave out budget, seeds and replays.
run = rfc.attack(methods, data.X, sensitive_features=data.groups, dataset=data, budget=5, seeds=3, replays=1)

print(run.verdicts[["clusterer", "balance_clean", "balance_attacked", "verdict"]].round(3))
print(run.comparisons[["clusterer", "other", "difference", "difference_low", "difference_high"]].round(3))
