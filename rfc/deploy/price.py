"""What a guarantee costs, from one liar up to the most that can be survived."""

import warnings

import numpy as np
import pandas as pd

from rfc import checks
from rfc._util.errors import ClusteringWarning
from rfc.checks import Groups, MatrixLike
from rfc.clustering import make
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.metrics import balance
from rfc.metrics.costs import kmeans_cost
from rfc.spec import FLOOR
from rfc.spec.values import BalanceFloor, Count, checked


def price_of_guarantee(
    X: MatrixLike,
    *,
    sensitive_features: Groups,
    n_clusters: int,
    floor: float = FLOOR,
    steps: int = 8,
    random_state: int = 0,
) -> pd.DataFrame:
    """Compare what fairness and a guarantee cost.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
    sensitive_features : array-like of shape (n_rows,)
    n_clusters : int
    floor : float, default=0.8
        The least balance.
    steps : int, default=8
        `certified-kmeans` is fitted for up to one more than so many counts of liars, from 1 to the most.
    random_state : int, default=0

    Returns
    -------
    DataFrame
        A row for `kmeans`, `fair-kmeans` and `robust-kmeans`, and for each of those fits. The columns are `clusterer`,
        the `liars` that it provably survives, `balance`, `cost` (the summed squared distances from the clusters' means)
        and `extra_cost`, which is a share of the cost of `kmeans`.
    """
    checks.aligned(X=X, sensitive_features=sensitive_features)
    X = make("kmeans", n_clusters=n_clusters).check(X)
    groups = checks.groups(sensitive_features, len(X))
    least = Guarantee(groups, n_clusters, 1, checked(BalanceFloor, floor))
    least.require()
    most = 1 if least.most_liars is None else max(least.most_liars, 1)
    budgets = np.unique(np.linspace(1, most, checked(Count, steps, "steps") + 1).round().astype(int))
    fits: list[tuple[str, dict[str, float]]] = [("kmeans", {}), ("fair-kmeans", {})]
    if groups.plain:
        fits.append(("robust-kmeans", {}))
    fits += [("certified-kmeans", {"liars": liars, "floor": floor}) for liars in budgets.tolist()]
    rows = []
    for name, params in fits:
        with warnings.catch_warnings(action="ignore", category=ClusteringWarning):  # the last budgets are at the limit
            model = make(name, n_clusters=n_clusters, random_state=random_state, **params)
            labels = model.fit_predict(X, sensitive_features=groups)
        cost = kmeans_cost(X, labels)
        rows.append([name, params.get("liars"), balance(labels, sensitive_features=groups), cost])
    table = pd.DataFrame(rows, columns=["clusterer", "liars", "balance", "cost"]).astype({"liars": "Int64"})
    return table.assign(extra_cost=table.cost / table.cost[0] - 1)
