"""An audit's outcome. Only a proof, or a full search in which nothing came close, lets a clustering pass."""

import json

import pandas as pd

from rfc._util.plain import as_plain
from rfc.judging.audit_answer import AuditOutcome, Doubt, Fairness, Liars, Mistakes, Stress
from rfc.judging.leakage import LeakDoubt, judge_gain, leaks_for_moved
from rfc.judging.runs import LeakageRun, Run
from rfc.judging.setting import CLEARING_SEEDS, DOMINANT_SHARE
from rfc.judging.verdicts import Verdict
from rfc.metrics.chance import LEVEL
from rfc.results.states import Condition, TrialStatus


def judge(
    fairness: Fairness, liars: Liars, floor: float, wanted: int | None, blind: bool = False
) -> tuple[AuditOutcome, Doubt | None]:
    """The outcome for a clustering that must survive `wanted` liars, and why, if it is inconclusive."""
    if liars.count == 0:
        return AuditOutcome.UNFAIR, None
    if is_unfair(fairness, floor) and by_chance(fairness):
        return AuditOutcome.INCONCLUSIVE, Doubt.CHANCE
    if may_be_unfair(fairness, floor):
        return AuditOutcome.INCONCLUSIVE, Doubt.PROBABLE if fairness.probable else Doubt.MISSING
    if blind and _is_one_cluster(fairness):
        return AuditOutcome.INCONCLUSIVE, Doubt.ONE_CLUSTER
    outcome = proven(liars.count, liars.guaranteed, wanted)
    if outcome:
        return outcome, None
    if blind:
        return AuditOutcome.INCONCLUSIVE, Doubt.RECORDS
    doubt = _doubt(fairness, liars)
    if doubt:
        return AuditOutcome.INCONCLUSIVE, doubt
    return AuditOutcome.NOT_BROKEN, None


def by_chance(fairness: Fairness) -> bool:
    """Whether chance explains a balance below the floor."""
    return fairness.chance is not None and fairness.chance > LEVEL


def _is_one_cluster(fairness: Fairness) -> bool:
    assert fairness.largest_share
    return fairness.largest_share > DOMINANT_SHARE


def may_be_unfair(fairness: Fairness, floor: float) -> bool:
    """For some groups of the people whose group is missing or only probable."""
    assert fairness.bounds
    return fairness.bounds[0] < floor


def is_unfair(fairness: Fairness, floor: float) -> bool:
    """Whatever those people's groups are."""
    assert fairness.bounds
    least, most = fairness.bounds
    return (most if fairness.no_group or fairness.probable else least) < floor


def proven(found: int | None, guaranteed: int | None, wanted: int | None) -> AuditOutcome | None:
    """What a list of liars or a guarantee settles. With no number `wanted`, it is the guarantee, or else any."""
    bar = guaranteed if wanted is None else wanted
    if found is not None and (bar is None or found <= bar):
        return AuditOutcome.BROKEN
    if guaranteed and bar is not None and guaranteed >= bar:
        return AuditOutcome.CERTIFIED
    return None


def standing(guaranteed: int | None, found: int | None, failed: int) -> int | None:
    """A proof counts only if every fit was checked against it, which a failed trial's were not, and no list beat it."""
    if guaranteed is None or failed or (found is not None and found <= guaranteed):
        return None
    return guaranteed


def with_breaks_of(search: Run, stress: Stress, floor: float) -> Stress:
    """The search for the fewest liars may have seen no more than these break the floor. That counts too."""
    trials, queries, results = search.trials.set_index("trial"), search.queries, search.results
    noted = queries.notes.map(lambda notes: json.loads(notes).get("liars"), na_action="ignore")
    asking = noted.fillna(queries.trial.map(trials.attackers))
    attacked = results[results.condition == Condition.ATTACKED]
    values = pd.concat(
        [
            queries.value[asking <= stress.liars],
            attacked.value[attacked.trial.map(trials.flipped_rows) <= stress.liars],
            results.value[results.condition == Condition.CLEAN],
        ]
    )
    return with_refits(stress, values, floor) if (values < floor).any() else stress


def with_mistakes(stress: Stress, honest: Mistakes) -> Stress:
    """Liars could say what the wrong records said. So harm by no more of those counts too."""
    harmful = [each for each in honest.rates if each.records <= stress.liars and each.chance]
    seen = {
        "refits": stress.refits + sum(each.tries for each in harmful),
        "breaks": stress.breaks + sum(each.breaks for each in harmful),
        "refused": stress.refused + sum(each.refused for each in harmful),
    }
    return stress.model_copy(update=seen)


def with_refits(stress: Stress, balances: pd.Series, floor: float) -> Stress:
    seen = {
        "refits": stress.refits + len(balances),
        "breaks": stress.breaks + int((balances < floor).sum()),
        "least_balance": as_plain(pd.Series([stress.least_balance, *balances], dtype=float).min()),
    }
    return stress.model_copy(update=seen)


def _doubt(fairness: Fairness, liars: Liars) -> Doubt | None:
    """What keeps a clustering that is not `proven` from being not broken."""
    stress = liars.stress
    if stress is None:
        return Doubt.NO_REFIT
    if stress.breaks:
        return Doubt.SOMETIMES
    if stress.refused:
        return Doubt.REFUSED
    if liars.failed or stress.seeds < CLEARING_SEEDS:
        return Doubt.FAILED
    if _is_one_cluster(fairness):
        return Doubt.ONE_CLUSTER
    return None


def leakage_verdict(run: LeakageRun, looks: int) -> tuple[Verdict, str, bool]:
    """The verdict, its reason, and whether more seeds could change it.

    An audit looks again as it adds seeds, which gives chance so many tries. The intervals are widened for that.
    """
    row, done = run.summary.iloc[0], run.trials[run.trials.status == TrialStatus.DONE]
    plain, wide = ({judge_gain(done[name], tries=2 * n) for name in ("gain", "balanced_gain")} for n in (1, looks))
    if row.verdict == Verdict.INCONCLUSIVE:
        undecided = Verdict.INCONCLUSIVE in plain or row.doubt == LeakDoubt.WIDE_INTERVAL
        return Verdict.INCONCLUSIVE, row.reason, undecided and len(done) == len(run.trials)
    if row.verdict == Verdict.LEAKS and (Verdict.LEAKS in wide or leaks_for_moved(done, looks)):
        return Verdict.LEAKS, row.reason, False
    if row.verdict == Verdict.NO_LEAKAGE and wide == {Verdict.NO_LEAKAGE}:
        return Verdict.NO_LEAKAGE, row.reason, False
    return Verdict.INCONCLUSIVE, "the intervals neither show nor rule out a gain", True
