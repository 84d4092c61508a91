"""The words that a run's files use for its kind, and for the states of its trials, refits and corrections."""

from enum import StrEnum, auto


class RunKind(StrEnum):
    ATTACK = auto()
    RECONSTRUCTION = auto()
    MIXED = auto()


class TrialStatus(StrEnum):
    DONE = auto()
    FAILED = auto()


class QueryStatus(StrEnum):
    OK = auto()
    REFUSED = auto()
    UNDEFINED = auto()  # the objective has no value for its labels


class Condition(StrEnum):
    CLEAN = auto()
    RANDOM = auto()
    ATTACKED = auto()


class CorrectionStatus(StrEnum):
    OPTIMAL = auto()
    FEASIBLE = auto()
    INFEASIBLE = auto()
    UNKNOWN = auto()
