from . import auditing, clustering, datasets, deploy, leaderboard, metrics, reconstruction, report, search, study
from ._util.errors import ClusteringWarning, InputError, Refusal
from .auditing import Audit, audit, load_audit
from .datasets.attributes import protected_groups
from .deploy import load_model, monitor, repair, save_model
from .judging.runs import Run, load_run
from .poisoning import Coalition, attack, smallest_coalition
from .reconstruction import reconstruct
from .study import run_job

__version__: str
__all__ = [
    "Audit", "ClusteringWarning", "Coalition", "InputError", "Refusal", "Run", "attack", "audit", "auditing",
    "clustering", "datasets", "deploy", "leaderboard", "load_audit", "load_model", "load_run", "metrics", "monitor",
    "protected_groups", "reconstruct", "reconstruction", "repair", "report", "run_job", "save_model", "search",
    "smallest_coalition", "study",
]  # fmt: skip
