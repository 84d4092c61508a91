"""An audit's outcome. Only a proof, or a full search in which nothing came close, lets a clustering pass."""

from enum import StrEnum
from typing import NamedTuple, Self

import pandas as pd

from rfc.judging.leakage import judge_gain
from rfc.judging.runs import LeakageRun, Run
from rfc.judging.setting import CLEARING_SEEDS, DOMINANT_SHARE
from rfc.judging.verdicts import Verdict
from rfc.results.states import TrialStatus


class AuditOutcome(StrEnum):
    UNFAIR = "unfair"  # with no liar
    BROKEN = "broken"
    NOT_BROKEN = "not broken"  # by these attacks
    CERTIFIED = "certified"
    INCONCLUSIVE = "inconclusive"

    @property
    def passes(self) -> bool:
        return self in (AuditOutcome.NOT_BROKEN, AuditOutcome.CERTIFIED)


class Doubt(StrEnum):
    """Why an audit is inconclusive."""

    NO_REFIT = "no refit"  # only the clusters were given
    MISSING = "missing groups"  # which decide whether it is fair
    FAILED = "failed"
    REFUSED = "refused"
    SOMETIMES = "sometimes"  # the floor broke in some refits, but no list of liars holds
    ONE_CLUSTER = "one cluster"  # holds nearly everybody


class Stress(NamedTuple):
    """How attacks by a given number of liars went, over all their refits, those that the searches saw included."""

    liars: int
    seeds: int
    refits: int
    breaks: int
    refused: int
    failed: int
    least_balance: float

    @classmethod
    def of(cls, run: Run, liars: int, floor: float) -> Self:
        values = pd.concat([run.queries.value, run.results.value])
        done = run.trials.status == TrialStatus.DONE
        return cls(
            liars, run.trials.seed.nunique(), len(values), int((values < floor).sum()), int(values.isna().sum()),
            int((~done).sum()), float(values.min()),
        )  # fmt: skip

    @property
    def doubt(self) -> Doubt | None:
        if self.breaks:
            return Doubt.SOMETIMES
        if self.refused:
            return Doubt.REFUSED
        return Doubt.FAILED if self.failed or self.seeds < CLEARING_SEEDS else None


def proven(unfair: bool, found: int | None, guaranteed: int | None, wanted: int | None) -> AuditOutcome | None:
    """What a list of liars or a guarantee settles. With no number `wanted`, it is the guarantee, or else any."""
    bar = guaranteed if wanted is None else wanted
    if unfair:
        return AuditOutcome.UNFAIR
    if found is not None and (bar is None or found <= bar):
        return AuditOutcome.BROKEN
    return AuditOutcome.CERTIFIED if guaranteed and bar is not None and guaranteed >= bar else None


def standing(guaranteed: int | None, found: int | None, failed: int) -> int | None:
    """A proof counts only if every fit was checked against it, which a failed trial's were not, and no list beat it."""
    if guaranteed is None or failed or (found is not None and found <= guaranteed):
        return None
    return guaranteed


def doubt_of(stress: Stress | None, failed: int, largest_share: float) -> Doubt | None:
    """What keeps a clustering that is not `proven` from being not broken."""
    if stress is None:
        return Doubt.NO_REFIT
    return stress.doubt or (Doubt.FAILED if failed else Doubt.ONE_CLUSTER if largest_share > DOMINANT_SHARE else None)


def leakage_verdict(run: LeakageRun, looks: int) -> tuple[Verdict, str, bool]:
    """The verdict, its reason, and whether more seeds could change it.

    An audit looks again as it adds seeds, which gives chance so many tries. The intervals are widened for that.
    """
    row, done = run.summary.iloc[0], run.trials[run.trials.status == TrialStatus.DONE]
    plain, wide = ({judge_gain(done[name], tries=2 * n) for name in ("gain", "balanced_gain")} for n in (1, looks))
    if row.verdict == Verdict.INCONCLUSIVE:
        return Verdict.INCONCLUSIVE, row.reason, Verdict.INCONCLUSIVE in plain and len(done) == len(run.trials)
    if Verdict.LEAKS in wide or wide == {Verdict.NO_LEAKAGE}:
        return Verdict(row.verdict), row.reason, False
    return Verdict.INCONCLUSIVE, "the intervals neither show nor rule out a gain", True
