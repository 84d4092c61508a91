"""Fair clusterers, as scikit-learn estimators that take `sensitive_features`."""

from rfc.clustering.base import Clusterer, Clustering, Prepared, make
from rfc.clustering.blind import BlindKMeans
from rfc.clustering.certified import CertifiedKMeans
from rfc.clustering.cfc import ConsensusFairClustering
from rfc.clustering.fair_kmeans import FairKMeans
from rfc.clustering.fair_lloyd import FairLloyd
from rfc.clustering.fsc import FairSpectralClustering
from rfc.clustering.kfc import FairKCenter
from rfc.clustering.kmeans import GroupBlindKMeans
from rfc.clustering.robust import RobustFairKMeans
from rfc.clustering.sfd import FairletClustering
from rfc.clustering.vfc import VariationalFairClustering
from rfc.spec.names import CLUSTERERS

__all__ = [
    "CLUSTERERS",
    "BlindKMeans",
    "CertifiedKMeans",
    "Clusterer",
    "Clustering",
    "ConsensusFairClustering",
    "FairKCenter",
    "FairKMeans",
    "FairLloyd",
    "FairSpectralClustering",
    "FairletClustering",
    "GroupBlindKMeans",
    "Prepared",
    "RobustFairKMeans",
    "VariationalFairClustering",
    "make",
]
