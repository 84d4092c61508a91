"""Leakage: how much a fair model reveals about who is in which group."""

from rfc.reconstruction.audit import reconstruct
from rfc.reconstruction.constraints import METRICS
from rfc.reconstruction.correctors import Correction, correct
from rfc.reconstruction.correctors.program import correct_general
from rfc.reconstruction.targets import TARGETS

__all__ = ["METRICS", "TARGETS", "Correction", "correct", "correct_general", "reconstruct"]
