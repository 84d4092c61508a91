"""Carrying out trials of any kind on one pool of workers, into one run folder that can be resumed."""

from rfc.engine.alone import run_alone
from rfc.engine.journal import Journal
from rfc.engine.runner import Progress, Runner, check_lasting, one_ray, open_runner, run_all
from rfc.engine.work import Context, Tables, Trial, TrialJob, Work, trial_id

__all__ = [
    "Context",
    "Journal",
    "Progress",
    "Runner",
    "Tables",
    "Trial",
    "TrialJob",
    "Work",
    "check_lasting",
    "one_ray",
    "open_runner",
    "run_all",
    "run_alone",
    "trial_id",
]
