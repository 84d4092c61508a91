"""What every kind of test concludes with: an outcome, a reason and a next step, in a layman's words."""

from collections.abc import Sequence
from typing import NamedTuple

from rfc.judging.verdicts import Verdict
from rfc.report.blocks import Conclusion
from rfc.report.evidence.trials import Evidence
from rfc.report.narrator import advice
from rfc.report.narrator.advice import Step
from rfc.results.states import CoalitionStatus

NO_PASS = "This is not a pass."
NO_PROOF = "That is no proof of safety: other lies may do more."
_MOST_NAMED, _LONGEST_NAMES = 3, 40


class Headline(NamedTuple):
    headline: str
    reason: str
    step: Step


def concluded(evidence: Evidence, verdict: str, finding: Headline) -> Conclusion:
    """A run that has not ended says so first, and its next step is to end."""
    headline, reason, step = finding
    ended, planned = len(evidence.trials), len(evidence.planned)
    if ended < planned:
        headline = f"After {ended:,} of {planned:,} trials: {headline}"
    if evidence.unfinished:
        reason += " The run has not ended, so this may change."
        step = advice.finish(evidence, evidence.unfinished[0])
    return Conclusion(verdict, headline, reason, *step)


def not_started() -> Conclusion:
    headline = "No trial has started, so there is no verdict yet."
    return Conclusion(Verdict.INCONCLUSIVE, headline, f"Nothing has been tested. {NO_PASS}", advice.FINISH)


def not_yet(evidence: Evidence, what: str) -> Conclusion:
    if not evidence.unfinished:  # a part of an audit
        headline = "This run only checks lists of liars, so it has no verdict of its own."
        return Conclusion(Verdict.INCONCLUSIVE, headline, NO_PASS, "Read the answer of the audit that it is part of.")
    headline = f"No {what} has finished, so there is no verdict yet."
    step = advice.finish(evidence, evidence.unfinished[0])
    return Conclusion(Verdict.INCONCLUSIVE, headline, f"The run has not ended. {NO_PASS}", *step)


def failed(evidence: Evidence, what: str) -> Conclusion:
    headline = f"Every {what} failed, so there is no verdict."
    step = advice.mend(evidence, evidence.trials.run.iloc[0])
    return Conclusion(CoalitionStatus.FAILED, headline, f"Errors stopped the test. {NO_PASS}", *step)


def tally(named: Sequence[tuple[str, Sequence[str]]], total: int) -> str:
    """Each sentence that has any cases, with such as "2 of 3 cases (kfc; sfd)" in its gap."""
    told = []
    for sentence, names in named:
        cases, which = f"{len(names):,} of {total:,} cases", "; ".join(names)
        if len(names) <= _MOST_NAMED and len(which) <= _LONGEST_NAMES:
            cases += f" ({which})"
        if names:
            told.append(sentence.format(cases))
    return " ".join(told)
