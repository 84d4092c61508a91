"""Fair clusterers, as scikit-learn estimators that take `sensitive_features`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rfc import checks
from rfc.clustering.base import Clusterer, Clustering, Prepared
from rfc.clustering.cfc import ConsensusFairClustering
from rfc.clustering.fair_kmeans import FairKMeans
from rfc.clustering.fsc import FairSpectralClustering
from rfc.clustering.kfc import FairKCenter
from rfc.clustering.kmeans import GroupBlindKMeans
from rfc.clustering.robust import RobustFairKMeans
from rfc.clustering.sfd import FairletClustering

__all__ = [
    "CLUSTERERS",
    "Clusterer",
    "Clustering",
    "ConsensusFairClustering",
    "FairKCenter",
    "FairKMeans",
    "FairSpectralClustering",
    "FairletClustering",
    "GroupBlindKMeans",
    "Prepared",
    "RobustFairKMeans",
    "make",
]

CLUSTERERS: dict[str, Callable[[], Clusterer]] = {
    "sfd": FairletClustering,
    "sfd-published": partial(FairletClustering, published=True),
    "fsc": FairSpectralClustering,
    "kfc": FairKCenter,
    "kfc-published": partial(FairKCenter, published=True),
    "fair-kmeans": FairKMeans,
    "robust-kmeans": RobustFairKMeans,
    "cfc": ConsensusFairClustering,
    "cfc-published": partial(ConsensusFairClustering, published=True),
    "kmeans": GroupBlindKMeans,
}


def make(name: str, /, **params: Any) -> Clusterer:
    """The clusterer of that name, with the given parameters."""
    model = checks.lookup(name, CLUSTERERS, "clusterer")()
    for param in params:
        checks.one_of(param, model.get_params(), f"{name} parameter")
    return model.set_params(**params)
