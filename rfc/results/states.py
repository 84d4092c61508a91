"""The words that a run's files use for its kind, and for the states of its trials, refits and findings."""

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


class CoalitionStatus(StrEnum):
    BROKEN = "broken"
    ALREADY_BROKEN = "already broken"  # with no liar
    NOT_BROKEN = "not broken"  # by any size tried
    INCONCLUSIVE = "inconclusive"  # lies broke it while they were sought, but not on fresh seeds; or were refused
    FAILED = "failed"
