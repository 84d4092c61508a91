"""Robust Fair Clustering: how unfair does a fair clustering become when some people misreport their group?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rfc.errors import ClusteringWarning, InputError, Refusal

if TYPE_CHECKING:
    from rfc import clustering, datasets, metrics, reconstruction, report, search, study
    from rfc.poisoning import Coalition, attack, smallest_coalition
    from rfc.reconstruction import reconstruct
    from rfc.results import Run, load_run
    from rfc.study import run_job

__version__ = "0.1.0"
__all__ = [
    "ClusteringWarning",
    "Coalition",
    "InputError",
    "Refusal",
    "Run",
    "attack",
    "clustering",
    "datasets",
    "load_run",
    "metrics",
    "reconstruct",
    "reconstruction",
    "report",
    "run_job",
    "search",
    "smallest_coalition",
    "study",
]

_HOMES = {
    "attack": "rfc.poisoning",
    "smallest_coalition": "rfc.poisoning",
    "Coalition": "rfc.poisoning",
    "reconstruct": "rfc.reconstruction",
    "Run": "rfc.results",
    "load_run": "rfc.results",
    "run_job": "rfc.study",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `import rfc` and `rfc --help` are instant.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in __all__:
        return import_module(f"rfc.{name}")
    raise AttributeError(f"module 'rfc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
