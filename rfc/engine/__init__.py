"""The one way to carry out trials: on one pool of workers, into one run folder that can be resumed.

A kind of trial is a `Work`. `run_all` runs those that it has planned. A search that chooses further trials from the
results so far uses `open_runner`, and gives the `Runner` one round after another.
"""

from rfc.engine.alone import FitFailed, run_alone
from rfc.engine.journal import Journal
from rfc.engine.refitting import TRUTH, Reports, refit
from rfc.engine.runner import Progress, Runner
from rfc.engine.series import Stage, folder_names, within
from rfc.engine.starting import check_lasting, one_ray, open_runner, run_all
from rfc.engine.work import Context, Tables, Trial, TrialJob, Work

__all__ = [
    "TRUTH",
    "Context",
    "FitFailed",
    "Journal",
    "Progress",
    "Reports",
    "Runner",
    "Stage",
    "Tables",
    "Trial",
    "TrialJob",
    "Work",
    "check_lasting",
    "folder_names",
    "one_ray",
    "open_runner",
    "refit",
    "run_all",
    "run_alone",
    "within",
]
