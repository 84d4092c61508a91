"""An audit's outcome, its reason and the next step."""

from rfc.judging.audit_answer import Answer, AuditOutcome, Doubt, Summary
from rfc.judging.verdicts import Verdict
from rfc.report.narrator import sentences
from rfc.report.narrator.audit import fairness, liars, names, records, remedy
from rfc.report.wording import count


def summary(answer: Answer) -> Summary:
    headline, reason = _outcome(answer)
    if answer.leakage.verdict == Verdict.LEAKS:
        reason += f" The clusters also give away some people's {names.column(answer)}."
    return Summary(headline=headline, reason=reason, next_step=_next_step(answer))


def _outcome(answer: Answer) -> tuple[str, str]:
    found = answer.liars
    match answer.outcome:
        case AuditOutcome.UNFAIR:
            return "It is unfair as it stands, before anybody lies.", fairness.worst(answer)
        case AuditOutcome.BROKEN:
            reason = liars.harm(answer)
            if answer.must_survive:
                reason += f" It had to survive {count(answer.must_survive, 'liar')}."
            return f"It is not safe: {_misreporting(answer, found.count)} can make it unfair.", reason
        case AuditOutcome.CERTIFIED if answer.group_use and answer.group_use.is_blind:
            return (
                f"It is proven to stay fair against up to {_misreporting(answer, found.guaranteed)}.",
                f"{records.unsteered(answer)} Their false records cannot hide an unfair cluster, either.",
            )
        case AuditOutcome.CERTIFIED:
            return (
                f"It is proven to stay fair against up to {_misreporting(answer, found.guaranteed)}.",
                "That holds whoever they are and whatever they report, even when the clusters are made again.",
            )
        case AuditOutcome.NOT_BROKEN:
            stress = found.stress
            assert stress
            return (
                f"These attacks did not make it unfair with up to {_misreporting(answer, stress.liars)}.",
                f"It stayed fair in all {stress.refits:,} tries. That is no guarantee: a cleverer attack may exist.",
            )
    return "The audit could not settle it, so do not treat it as safe.", _doubt(answer)


def _misreporting(answer: Answer, people: int | None) -> str:
    who = "1 person who misreports" if people == 1 else f"{people:,} people who misreport"
    return f"{who} their {names.column(answer)}"


def _doubt(answer: Answer) -> str:
    stress, largest = answer.liars.stress, answer.fairness.largest_share
    match answer.doubt:
        case Doubt.NO_REFIT:
            return "It is fair as recorded. But only the finished clusters were given, so no lies could be tried."
        case Doubt.SOMETIMES:
            assert stress
            who = f"With up to {count(stress.liars, 'liar')}" if stress.liars else "Even with no liar"
            return (
                f"{who}, it turned unfair in {stress.breaks:,} of {stress.refits:,} tries. That depends on chance "
                "inside the clusterer, and no one list of people was found that does it reliably."
            )
        case Doubt.REFUSED:
            assert stress
            return f"In {stress.refused:,} of {stress.refits:,} tries it gave no clusters, which is a harm too."
        case Doubt.MISSING | Doubt.PROBABLE:
            return fairness.possible_range(answer)
        case Doubt.CHANCE:
            return f"{fairness.worst(answer)} {fairness.by_chance(answer)}"
        case Doubt.RECORDS:
            wanted = f" It had to survive {answer.must_survive:,}." if answer.must_survive else ""
            return f"{records.unsteered(answer)} {records.survived(answer)}{wanted}"
        case Doubt.ONE_CLUSTER:
            return sentences.crowded(largest)
    return f"{count(answer.failed_trials, 'trial')} failed, so the attacks are incomplete."


def _next_step(answer: Answer) -> str:
    if answer.doubt == Doubt.FAILED and answer.aggregate_only:
        return "Run it without --aggregate-only to see the cause of the failures, and mend that."
    if answer.doubt == Doubt.FAILED:
        return "Mend the cause of the failures, which the detail gives, and run the same command again."
    if answer.doubt == Doubt.MISSING and answer.deploy.action is None:
        return "Ask the people who gave no group, or lower --floor."
    if answer.doubt == Doubt.CHANCE:
        return "Audit the same segments on more people."
    if answer.doubt == Doubt.PROBABLE:
        return "Learn the true groups of a random sample of these people, and audit that."
    return remedy.advice(answer)
