"""CFC's settings for each data set, from Table 6 and section 4.3 of the reproducibility study."""

from typing import Any

from rfc.datasets.table import Params
from rfc.spec.values import lookup

_CFC: dict[str, dict[str, Any]] = {
    "digits": {"n_clusters": 10, "order": 2, "alpha": 10, "beta": 50, "width": 36, "min_balance": 0.1},
    "mnist-usps": {"n_clusters": 10, "order": 2, "alpha": 100, "beta": 25, "min_balance": 0.3},
    "office31": {"n_clusters": 31, "order": 1, "alpha": 1, "beta": 100, "min_balance": 0.5},
    "yale": {"n_clusters": 38, "order": 2, "alpha": 50, "beta": 10, "min_balance": 0.1},
    "cora": {"n_clusters": 7, "tau": 1, "epochs": 400},
}


def cfc_settings(name: str) -> dict[str, Any]:
    return dict(lookup(name, _CFC, "data set with published CFC settings"))


def cfc_params(name: str) -> Params:
    """By the clusterer's name, for `Dataset.params`."""
    settings = {key: value for key, value in _CFC.get(name, {}).items() if key != "n_clusters"}
    return {"cfc": settings, "cfc-published": settings} if settings else {}
