"""The least-cost fair assignment of rows to fixed centres, which `kfc` and `fair-kmeans` share.

Only k x groups constraints couple the rows, so the optimum is "nearest centre after a price for each cluster
and group". `prices` finds nearly the right prices cheaply, `exact` solves the linear program over the few rows
that they leave in doubt, and `rounding` makes the result whole.
"""

from typing import Any

import numpy as np

from rfc.clustering.assignment.exact import least_cost
from rfc.clustering.assignment.prices import Dual
from rfc.clustering.assignment.rounding import round_counts


def fair_labels(dual: Dual) -> tuple[np.ndarray, dict[str, Any]]:
    """Finish from warm prices. Returns the labels and the fitted attributes of the fractional optimum."""
    dual.sharpen()
    flow = least_cost(dual)
    labels, counts = round_counts(flow, dual.costs, dual.groups)
    return labels, {"fractional_counts_": counts, "fractional_cost_": flow.cost(dual.costs)}
