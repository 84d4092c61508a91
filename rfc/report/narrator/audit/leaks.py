"""Does it give away people's groups?"""

import math
from collections.abc import Iterator

from rfc.judging.audit_answer import Answer, Leakage
from rfc.judging.verdicts import Verdict
from rfc.report.blocks import Block, Section
from rfc.report.narrator import sentences
from rfc.report.narrator.audit import names
from rfc.report.wording import interval, percentages


def section(answer: Answer) -> Section:
    leakage, what = answer.leakage, names.column(answer)
    blocks: list[Block] = [_verdict(leakage), *(f"Warning: {warning}." for warning in leakage.warnings)]
    for figures in (_of_one_person(leakage, what), _guesses(leakage, what)):
        text = " ".join(figures)
        if text:
            blocks.append(text)
    return Section(f"Does it give away people's {what}?", blocks)


def facts(answer: Answer) -> Iterator[tuple[str, str]]:
    leakage = answer.leakage
    if leakage.seeds:
        row = {key: math.nan if value is None else value for key, value in leakage}
        text = (
            f"The outsider knows the groups of {leakage.known:.0%} of the people. Over {leakage.seeds} seeds, seeing "
            f"the clusters changes accuracy by {interval(row, 'gain')} and balanced accuracy by "
            f"{interval(row, 'balanced_gain')}, with 95% intervals."
        )
        yield "Leakage", text
    if leakage.canaries:
        text = (
            f"The groups of {leakage.canaries:,} people were replaced by coin tosses between the largest and another. "
            f"With 95% confidence, the epsilon of differential privacy is at least {_cut(leakage.epsilon or 0)}."
        )
        yield "Canary test", text


def _verdict(leakage: Leakage) -> str:
    match leakage.verdict:
        case None:
            tested = "This" if leakage.epsilon is None else "What the clusters add to an outsider's guesses"
            return f"{tested} could not be tested: {leakage.reason}."
        case Verdict.LEAKS:
            return "Yes. Treat people's clusters as being as private as the groups themselves."
        case Verdict.NO_LEAKAGE:
            return "None was found, though a cleverer guesser may exist."
    return f"It is not settled, so do not assume that it is private: {leakage.reason}."


def _of_one_person(leakage: Leakage, what: str) -> Iterator[str]:
    if leakage.decided_share is not None:
        yield _decided(leakage, what)
    if leakage.epsilon:
        yield (
            f"In a test where coin tosses stood in for some people's {what}, an outsider who saw the clusters guessed "
            f"{leakage.canary_hits:,} of {leakage.canary_guesses:,} right, where luck gives half. So a cluster can "
            f"multiply the odds of someone's {what} by at least {_cut(math.exp(leakage.epsilon))} "
            f"(epsilon {_cut(leakage.epsilon)})."
        )
    elif leakage.canaries:
        yield f"A test where coin tosses stood in for some people's {what} showed no leak (epsilon at least 0)."


def _decided(leakage: Leakage, what: str) -> str:
    if not leakage.decided_high:
        return f"Nobody's own reported {what} decides their cluster."
    if not leakage.decided_low:
        return f"Their own reported {what} decides the cluster of at most {leakage.decided_high:.1%} of the people."
    (share,) = percentages(round(leakage.decided_share or 0, 4) or 0.0001)
    if leakage.decided_low != leakage.decided_high:
        share = f"about {share}"
    return f"For {share} of the people, their own reported {what} decides their cluster."


def _cut(bound: float) -> str:
    """Rounded down, because it is a lower bound."""
    return f"{math.floor(100 * bound) / 100:.2f}" if bound < 10 else f"{math.floor(bound):,}"


def _guesses(leakage: Leakage, what: str) -> Iterator[str]:
    if leakage.accuracy is None or leakage.accuracy_without is None:
        return
    yield sentences.guesses(what, "the clusters", leakage.accuracy_without, leakage.accuracy)
    falls_on_small_groups = (leakage.balanced_gain or 0) > 2 * (leakage.gain or 0)
    if leakage.verdict == Verdict.LEAKS and falls_on_small_groups:
        yield sentences.guesses_alike(leakage.balanced_accuracy_without or 0, leakage.balanced_accuracy or 0)
    if leakage.moved_share and leakage.moved_accuracy is not None and leakage.moved_accuracy_without is not None:
        yield sentences.guesses_of_moved(leakage.moved_share, leakage.moved_accuracy_without, leakage.moved_accuracy)
