"""Features, groups and classes, with the settings that were published for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` has shape (n_rows, n_features); `groups` and `labels` (the true classes, if known) have shape (n_rows,).

    `n_clusters` is the published k, or else the number of classes. `params` maps a clusterer's name to
    its published parameters.
    """

    name: str
    X: np.ndarray
    groups: np.ndarray
    labels: np.ndarray | None = None
    n_clusters: int | None = None
    params: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def settings(self, clusterer: str) -> dict[str, Any]:
        """Keyword arguments for ``rfc.clustering.make(clusterer, ...)`` on this data."""
        k = {} if self.n_clusters is None else {"n_clusters": self.n_clusters}
        return {**k, **self.params.get(clusterer, {})}
