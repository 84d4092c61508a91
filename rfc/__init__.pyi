from . import clustering, datasets, metrics, reconstruction, report, search, study
from .errors import ClusteringWarning, InputError, Refusal
from .judging.runs import Run, load_run
from .poisoning import Coalition, attack, smallest_coalition
from .reconstruction import reconstruct
from .study import run_job

__version__: str
__all__ = [
    "ClusteringWarning", "Coalition", "InputError", "Refusal", "Run", "attack", "clustering", "datasets", "load_run",
    "metrics", "reconstruct", "reconstruction", "report", "run_job", "search", "smallest_coalition", "study",
]  # fmt: skip
