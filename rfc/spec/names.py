"""The names that an experiment may use, and where each one's code is. Listing them imports nothing."""

from collections import UserDict
from pkgutil import resolve_name
from typing import Any


class Registry(UserDict[str, Any]):
    """A value that is written as `module:name` is imported when it is looked up."""

    def __getitem__(self, name: str) -> Any:
        value = self.data[name]
        return resolve_name(value) if isinstance(value, str) else value


CLUSTERERS = Registry(
    {
        "sfd": "rfc.clustering.sfd:FairletClustering",
        "sfd-published": "rfc.clustering.sfd:as_published",
        "fsc": "rfc.clustering.fsc:FairSpectralClustering",
        "kfc": "rfc.clustering.kfc:FairKCenter",
        "kfc-published": "rfc.clustering.kfc:as_published",
        "fair-kmeans": "rfc.clustering.fair_kmeans:FairKMeans",
        "certified-kmeans": "rfc.clustering.certified:CertifiedKMeans",
        "blind-kmeans": "rfc.clustering.blind:BlindKMeans",
        "robust-kmeans": "rfc.clustering.robust:RobustFairKMeans",
        "cfc": "rfc.clustering.cfc:ConsensusFairClustering",
        "cfc-published": "rfc.clustering.cfc:as_published",
        "fair-lloyd": "rfc.clustering.fair_lloyd:FairLloyd",
        "vfc": "rfc.clustering.vfc:VariationalFairClustering",
        "kmeans": "rfc.clustering.kmeans:GroupBlindKMeans",
    }
)
SEARCHES = Registry(
    racos="rfc.search.racos:Racos",
    ngopt="rfc.search.ngopt:NGOpt",
    random="rfc.search.uniform:RandomSearch",
    regions="rfc.search.regions:Regions",
    aimed="rfc.search.aimed:Aimed",
    crowding="rfc.search.crowding:Crowding",
)
# Whose true groups a score counts, and the words for that.
SCORED = {
    "others": "on the rows that are not the attackers', with their true groups",
    "everyone": "on all rows, liars included, with their true groups",
}
THREATS = Registry(
    groups="rfc.threats.groups:FalseGroups",
    features="rfc.threats.features:ShiftedFeatures",
    injection="rfc.threats.injection:FakeRows",
)
TARGETS = Registry(
    {
        "exponentiated-gradient": "rfc.reconstruction.targets:exponentiated_gradient",
        "threshold-optimizer": "rfc.reconstruction.targets:threshold_optimizer",
        "correlation-remover": "rfc.reconstruction.targets:correlation_remover",
    }
)
# The true labels whose rows a classifier's fairness metric constrains, each set on its own. None is all rows.
CONSTRAINTS: dict[str, tuple[int | None, ...]] = {
    "statistical-parity": (None,),
    "predictive-equality": (0,),
    "equal-opportunity": (1,),
    "equalized-odds": (0, 1),
}
# Whether each of Ferry et al.'s adversaries sees the model's predictions.
ADVERSARIES = {"a-prime": True, "a": False}
SCALINGS = {"standard": "standardised", "minmax": "scaled to [0, 1]", "none": "unscaled"}
TABLE_FORMATS = Registry(
    csv="rfc.report.render.formats:csv", md="rfc.report.render.formats:markdown", tex="rfc.report.render.formats:latex"
)
FORMATS = (*TABLE_FORMATS, "png", "pdf")
